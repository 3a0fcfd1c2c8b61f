package drift_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

type fakeGit struct {
	status    repo.Status
	commits   []repo.Commit
	rewritten bool
	err       error
}

func (g fakeGit) Status() (*repo.Status, error) { return &g.status, g.err }

func (fakeGit) Absorbed(_, _ string) bool { return false }

func (g fakeGit) Since(string) ([]repo.Commit, bool, error) { return g.commits, g.rewritten, nil }

func kinds(findings []drift.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Severity+" "+f.Kind)
	}
	return strings.Join(all, ", ")
}

func TestCommits(t *testing.T) {
	moved := repo.Status{Head: "bbbb", Branch: "main"}
	for name, c := range map[string]struct {
		git  fakeGit
		want string
	}{
		"the same, abbreviated":   {fakeGit{status: repo.Status{Head: "aaaa1111", Branch: "main"}}, ""},
		"new commits":             {fakeGit{status: moved, commits: []repo.Commit{{Files: []string{"a.go"}}}}, "drift commits, drift commits"},
		"rewritten":               {fakeGit{status: moved, rewritten: true}, "broken premise history"},
		"another branch":          {fakeGit{status: repo.Status{Head: "bbbb", Branch: "x"}, commits: []repo.Commit{{}}}, "drift branch, drift commits"},
		"one that lacks the work": {fakeGit{status: repo.Status{Head: "bbbb", Branch: "x"}, rewritten: true}, "drift branch, broken premise history"},
		"git fails":               {fakeGit{err: repo.ErrNoGit}, "drift git"},
	} {
		if got := kinds(drift.Commits(c.git, "aaaa", "main")); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func projectWith(t *testing.T, content string) string {
	root := repo.Resolve(t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "a.go"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestFiles(t *testing.T) {
	root := projectWith(t, "one two two")
	recorded := map[string]string{"a.go": text.Hash("one two two"), "./a.go": "other", "planned.go": ""}
	for item, want := range map[string]string{
		"`a.go` anchor `one`":               "",
		"`./a.go`":                          "drift file",
		"`gone.go`":                         "broken premise file",
		"`planned.go`":                      "",
		"`../outside.go`":                   "",
		"`a.go` anchor `one`, anchor `two`": "drift anchor",
		"`a.go` anchor `three`":             "drift anchor, broken premise anchor",
	} {
		if got := kinds(drift.Files(root, document.ParseNotes("## Files touched\n- "+item), recorded)); got != want {
			t.Errorf("%s: got %q, want %q", item, got, want)
		}
	}
}

func TestLint(t *testing.T) {
	root := projectWith(t, "one")
	const sound = "## Next step\nGo on.\n**DoD:** it passes\n"
	for notes, want := range map[string]string{
		sound:                                  "",
		"**DoD:** none\n":                      "",
		"## Next step\nGo on.":                 "no DoD",
		sound + "See a.go:12.":                 "is a line number",
		sound + "It is on line 7.":             "is a line number",
		sound + "Use example.com:8080.":        "",
		sound + "As discussed above.":          "points at a conversation",
		sound + "## Files touched\n- `b.go`":   "does not exist",
		sound + "## Expected state\n- it runs": "not of the form",
	} {
		got := strings.Join(drift.Lint(root, document.ParseNotes(notes)), "; ")
		if !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%q: got %q, want %q", notes, got, want)
		}
	}
}
