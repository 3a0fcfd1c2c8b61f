package document_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/handoff-toolkit/handoff/pkg/document"
)

const cleanNotes = "---\nstatus: blocked\nsummary: \"commit 1234e56: rows\"\n---\n## Goal\nParse rows.\n" +
	"## Files touched\n- `a.go` — anchor `func Parse`, the entry\n## Open threads\n- [a3f] one (2026-01-02)\n- two\n" +
	"## Expected state\n- `go vet` → `ok`\n- [DoD] `go test` -> `FAIL`\n## Rules\n- Keep it.\n"

func TestNotesAsPeopleSaveThem(t *testing.T) {
	want := document.ParseNotes(cleanNotes).Markdown()
	rapid.Check(t, func(t *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "form") }
		saved := regexp.MustCompile(`(?m)^(## .*|- )`).ReplaceAllStringFunc(cleanNotes, func(match string) string {
			title, isHeading := strings.CutPrefix(match, "## ")
			if !isHeading {
				return pick("- ", "* ", "+ ", "• ", "1. ", "12) ")
			}
			return fmt.Sprintf(pick("# %s", "\n#### %s\n", "## %s:", "**%s**", "\n%s\n====="), pick(title, strings.ToUpper(title), strings.ToLower(title)))
		})
		saved = pick("", "\ufeff", "\n") + strings.ReplaceAll(saved, "\n", pick("\n", "\r\n", "\r"))
		if got := document.ParseNotes(saved).Markdown(); got != want {
			t.Fatalf("%q gave\n%s", saved, got)
		}
	})
}

func TestAliases(t *testing.T) {
	for heading, topic := range map[string]document.Topic{
		"## Map": document.FilesTouched, "## Open threads / blockers": document.OpenThreads, "## Continue work": document.NextStep,
		"**First action:** go": document.NextStep, "## Don’t do": document.DontDo, "## Do NOT do": document.DontDo,
		"## Expected state of the world": document.ExpectedState, "## Receipts": document.Log, "## Rules of thumb": document.Prose,
		"```\n## Rules": document.Prose, "    ## Rules": document.Prose,
	} {
		if got := document.ParseNotes("Intro.\n" + heading + "\n- found").Text(topic); !strings.Contains(got, "found") {
			t.Errorf("%q: got %q", heading, got)
		}
	}
}

func FuzzNotes(f *testing.F) {
	f.Add(cleanNotes)
	f.Add("Rules\n---\n1. a\n   - b\n```\n## Log\n")
	f.Fuzz(func(t *testing.T, raw string) {
		notes := document.ParseNotes(raw)
		notes.Files()
		notes.Predicates()
		notes.Field("summary")
		rules := notes.Items(document.Rules)
		if again, _ := document.ParseItems(document.FormatItems(rules)); len(again) > len(rules) {
			t.Errorf("%d rules became %d", len(rules), len(again))
		}
		if len(rules) > 0 && !strings.Contains(strings.ToLower(strings.NewReplacer("'", "", "’", "").Replace(document.Neutralise(raw))), "rules") {
			t.Errorf("rules came from nowhere: %v", rules)
		}
		if crlf := document.ParseNotes(strings.ReplaceAll(raw, "\n", "\r\n")); !strings.ContainsAny(raw, "\r\x1b") && crlf.Markdown() != notes.Markdown() {
			t.Errorf("CRLF gave %q, LF %q", crlf.Markdown(), notes.Markdown())
		}
	})
}

func ExampleParseNotes() {
	notes := document.ParseNotes(cleanNotes)
	fmt.Println(notes.Field("summary"))
	fmt.Println(notes.Files())
	fmt.Println(notes.Items(document.OpenThreads))
	fmt.Println(notes.Predicates())
	// Output:
	// commit 1234e56: rows
	// [{a.go [func Parse]}]
	// [[a3f] one (2026-01-02) two]
	// [{go vet ok false} {go test FAIL true}]
}

func ExampleParse() {
	written := document.Document{Name: "app", Notes: "## Next step\nShip it."}
	read, err := document.Parse(written.Render())
	if err == nil {
		fmt.Println(document.ParseNotes(read.Notes).Text(document.NextStep))
	}
	// Output: Ship it.
}
