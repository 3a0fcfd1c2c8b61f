package carry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

var (
	today   = time.Date(2026, 2, 2, 0, 0, 0, 0, time.UTC)
	earlier = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

func items(list string) []document.Item {
	parsed, _ := document.ParseItems(list)
	return parsed
}

// idOf is the id that a text gets when nothing has taken it.
func idOf(wording string, length int) string { return text.Hash(wording)[:length] }

func TestMerge(t *testing.T) {
	const old = "- [abc] Flaky test (2026-01-01)"
	added := "- [" + idOf("new", 3) + "] New (2026-02-02)"
	for _, c := range []struct{ name, carried, stated, closing, want, unknown string }{
		{"left out, it stays", old, "- New", "", old + "\n" + added, ""},
		{"renewed by its text", old, "- flaky  test.", "", "- [abc] flaky  test. (2026-02-02)", ""},
		{"reworded by its id", old, "- [abc] Slow test (2026-01-01)", "", "- [abc] Slow test (2026-02-02)", ""},
		{"stated twice", "", "- new\n- New", "", added, ""},
		{"closed", old, "", "[ABC] fff", "", "fff"},
		{"pasted from another handoff", "", old, "", old, ""},
		{"the author's own date", "", "- Due (2027-01-01)", "", "- [" + idOf("due (2027-01-01)", 3) + "] Due (2027-01-01) (2026-02-02)", ""},
		{"an id that is taken", "", old + "\n- [abc] New (2026-01-01)", "", old + "\n" + added, ""},
		{"a hash that is taken", "- [" + idOf("new", 3) + "] Old", "- New", "", "- [" + idOf("new", 3) + "] Old\n- [" + idOf("new", 4) + "] New (2026-02-02)", ""},
	} {
		m := carry.NewMerger(today, strings.Fields(c.closing))
		got := document.FormatItems(m.Merge(items(c.carried), items(c.stated)))
		if unknown := strings.Join(m.Unknown(), " "); got != c.want || unknown != c.unknown {
			t.Errorf("%s: got %q and unknown %q, want %q", c.name, got, unknown, c.want)
		}
	}
}

func TestParseNotes(t *testing.T) {
	for raw, want := range map[string]string{
		"a\x00b":                                "the Notes hold NUL bytes, so they are binary, or UTF-16 with no byte order mark; save them as UTF-8",
		" \n":                                   "the Notes are empty",
		"---\nstatus: done\n---":                "---\nstatus: done\n---",
		"## Notes from this session\ntext":      "text",
		"text\n## Notes from this session\nend": "text\n\n## Quoted: Notes from this session\n\nend",
		"## Observed\nAPI_TOKEN=hunter2":        "## Quoted: Observed\n\nAPI_TOKEN=[REDACTED]",
	} {
		notes, err := carry.ParseNotes(raw)
		got := fmt.Sprint(err)
		if err == nil {
			got = notes.Markdown()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func TestNotesCarryTheirParents(t *testing.T) {
	parent := &document.Document{Time: earlier, Log: []string{"second"}, Notes: "## Open threads\n- [aaa] One\n- [bbb] Two\n## Don't do\n- [ccc] Retry\n## Log\n- first"}
	notes := document.ParseNotes("## Open threads\n- [x] Two\n## Log\n- first\n- third")
	carry.NewMerger(today, nil).Notes(notes, []*document.Document{parent})
	const want = "### Open threads / blockers\n\n- [aaa] One (2026-01-01)\n\n### Log\n\n- first\n- second\n- third\n\n" +
		"### Threads ticked off\n\n- Two\n\n### Don't do\n\n- [ccc] Retry (2026-01-01)"
	if got := notes.Markdown(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRulesOf(t *testing.T) {
	doc := &document.Document{Time: earlier, Rules: "- Listed\n\n### Heading\n\nA paragraph\nof prose.\n\n\n\n### Git\nNever push.\n\nOne line."}
	if got := carry.Texts(carry.RulesOf(doc)); !slices.Equal(got, []string{"Listed", "A paragraph of prose.", "### Git Never push.", "One line."}) {
		t.Errorf("got %q", got)
	}
}

func TestRulesHaveALimit(t *testing.T) {
	long := func(id string, n int) string { return "- [" + id + "] " + strings.Repeat(id, n/3) + " (2026-01-01)\n" }
	for _, c := range []struct {
		name, carried, stated, closing, want string
		refused                              int
	}{
		{"there is room", long("aaa", 2000), long("bbb", 900), "", "aaa bbb", 0},
		{"there is none", long("aaa", 2000), long("bbb", 2000), "", "aaa", 1},
		{"closing makes room", long("aaa", 2000), long("bbb", 2000), "aaa", "bbb", 0},
		{"a rule that would outgrow it stays as it was", long("aaa", 2000), long("aaa", 4000), "", "aaa", 1},
		{"rules past the limit already stay", long("aaa", 4000), "", "", "aaa", 0},
	} {
		notes := document.ParseNotes("## Rules\n" + c.stated)
		rules, refused := carry.NewMerger(today, strings.Fields(c.closing)).Rules(items(c.carried), notes)
		var ids []string
		for _, rule := range rules {
			ids = append(ids, rule.ID)
		}
		kept := strings.Contains(notes.Markdown(), "Refused as rules")
		if strings.Join(ids, " ") != c.want || len(refused) != c.refused || kept != (c.refused > 0) {
			t.Errorf("%s: got %v, and %d refused", c.name, ids, len(refused))
		}
	}
}

func TestGoalAndDecisionsAreCarried(t *testing.T) {
	parent := &document.Document{Time: earlier, Notes: "## Goal\nShip it.\n## Key decisions\n- [aaa] SQLite\n\nNo daemon, in prose."}
	for stated, want := range map[string]string{
		"## Status\nGood.":  "### Goal\n\nShip it.\n\n### Status\n\nGood.",
		"Plain text.":       "Plain text.\n\n### Goal\n\nShip it.",
		"## Goal\nTest it.": "### Goal\n\nTest it.",
		"---\na: b\n---":    "---\na: b\n---\n\n### Goal\n\nShip it.",
	} {
		notes := document.ParseNotes(stated)
		carry.NewMerger(today, nil).Notes(notes, []*document.Document{parent})
		want += "\n\n### Key decisions\n\n- [aaa] SQLite (2026-01-01)\n- [" + idOf("no daemon, in prose", 3) + "] No daemon, in prose. (2026-01-01)"
		if got := notes.Markdown(); got != want {
			t.Errorf("%q: got:\n%s", stated, got)
		}
	}
}

func TestOnlyRules(t *testing.T) {
	for notes, want := range map[string]bool{"# Title\n## Rules\n- a": true, "## Rules\n- a\n## Goal\nb": false, "---\na: b\n---\n## Rules\n- a": false} {
		if got := carry.OnlyRules(document.ParseNotes(notes)); got != want {
			t.Errorf("%q: got %t", notes, got)
		}
	}
}
