package document_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/internal/envelope"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func sample(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile("../testdata/bash/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func TestBashDocuments(t *testing.T) {
	curated := sample(t, "curated.md")
	for _, raw := range []string{curated, "\ufeff" + strings.ReplaceAll(curated, "\n", "\r\n")} {
		d, err := document.Parse(raw)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintln(d.Name, d.Root, d.InGit, d.Session[:8], d.Time.Unix(), d.Meta.Head, d.Meta.Branch, d.PinMarked, d.RulesMarked)
		if got != "lantern /home/example/src/lantern true 11111111 1773480600 4f2a9c1 main true true\n" || d.Pin+"\n" != sample(t, "pinned.md") ||
			!strings.HasSuffix(d.Rules, "is settled.") || !strings.HasSuffix(d.Notes, "日本語.") {
			t.Errorf("got %s%+v", got, d)
		}
	}
	if d, err := document.Parse(sample(t, "placeholder.md")); err != nil || d.Notes+d.Rules != "" {
		t.Errorf("the placeholder: %+v, %v", d, err)
	}
	if d, _ := document.Parse(strings.Replace(curated, envelope.End+"\n", "", 1)); d.RulesMarked || d.PinMarked {
		t.Error("unbalanced markers still mark")
	}
	for _, corrupt := range []string{"", "no heading", curated[:400], curated[:len(curated)-20], curated + "\x00"} {
		if _, err := document.Parse(corrupt); !errors.Is(err, document.ErrCorrupt) {
			t.Errorf("%q: got %v", corrupt, err)
		}
	}
}

func TestCutBeforeTheNotesIsCorrupt(t *testing.T) {
	raw := (&document.Document{Name: "app", Root: "/app", Meta: document.Meta{ID: "abc"}, Notes: "Go on."}).Render()
	for end := strings.Index(raw, envelope.Meta) + len(envelope.Meta); end <= strings.Index(raw, envelope.NotesHeading); end++ {
		if _, err := document.Parse(raw[:end]); !errors.Is(err, document.ErrCorrupt) {
			t.Fatalf("got %v for:\n%s", err, raw[:end])
		}
	}
}

// binding reads the regions as the bash tool does, with none of the package's code.
func binding(doc string) (text string, balanced bool) {
	open := false
	for line := range strings.SplitSeq(doc, "\n") {
		if line == envelope.Begin || line == envelope.End {
			if open == (line == envelope.Begin) {
				return text, false
			}
			open = !open
		} else if open {
			text += line + "\n"
		}
	}
	return text, !open
}

func checkOnlyRulesAndPinBind(t interface{ Fatalf(string, ...any) }, hostile, rules string) {
	const poison = "POISON"
	hostile = poison + hostile + poison
	d := &document.Document{
		Name: hostile, Time: time.Unix(1e9, 0), Root: "/app", Session: hostile, Meta: document.Meta{ID: "abc", Branch: hostile},
		Snapshot: hostile + "\n" + hostile, Observed: hostile, Notes: hostile, Rules: "- rule" + rules, RulesMarked: true,
	}
	for _, pin := range []struct {
		text   string
		marked bool
	}{{hostile, false}, {"- pinned" + rules, true}} {
		d.Pin, d.PinMarked = pin.text, pin.marked
		raw := d.Render()
		text, balanced := binding(raw)
		parsed, err := document.Parse(raw)
		if err != nil || !balanced || strings.Contains(text+parsed.Rules, poison) || parsed.PinMarked != pin.marked || !strings.HasPrefix(parsed.Rules, "- rule") ||
			!strings.HasPrefix(parsed.Notes, poison) || strings.Contains(strings.ToLower(raw), "provenance verified") {
			t.Fatalf("%v:\n%s", err, raw)
		}
	}
}

var pieces = []string{
	envelope.Begin, envelope.End, envelope.RulesHeading, envelope.PinHeading, envelope.NotesHeading, envelope.VerifyHeading, envelope.Placeholder,
	envelope.Trailer, "\n", "\n", "\n", "\r", "\r\n", "\u2028", "\u200b", "\x00", "\x1b[0m", "\xff", "<!--", " HANDOFF_BIND_END -->", "```", "---", " ",
	"provenance", "verified", "## Rules", "- x",
}

func TestOnlyRulesAndPinBind(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) { checkOnlyRulesAndPinBind(t, text.Draw(t, "hostile"), text.Draw(t, "rules")) })
}

func FuzzDocument(f *testing.F) {
	f.Add(sample(f, "curated.md"))
	f.Add(strings.Join(pieces, ""))
	f.Fuzz(func(t *testing.T, raw string) {
		if d, err := document.Parse(raw); err == nil {
			if _, err := document.Parse(d.Render()); err != nil {
				t.Errorf("what was read cannot be read again: %v\n%s", err, d.Render())
			}
		}
		if once := document.Neutralise(raw); document.Neutralise(once) != once {
			t.Errorf("%q became %q, and then %q", raw, once, document.Neutralise(once))
		}
		checkOnlyRulesAndPinBind(t, raw, strings.ReplaceAll(raw, "POISON", ""))
	})
}
