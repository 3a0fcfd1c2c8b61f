package repo

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// unfinished describes the operation that git is in the middle of, and names the branch that a
// rebase has left for now.
// It reads git's own files, which costs no process.
func (c Checkout) unfinished(ctx context.Context) (operation, branch string) {
	for _, dir := range []string{"rebase-merge", "rebase-apply"} {
		if sys.IsDir(filepath.Join(c.GitDir, dir)) {
			head, _, _ := sys.Read(filepath.Join(c.GitDir, dir, "head-name"), 4<<10) // git am has none
			return "a rebase", text.Between(strings.TrimSpace(head), "refs/heads/", "")
		}
	}
	refs := ""
	if sys.IsDir(filepath.Join(c.GitDir, "reftable")) { // there, these two are no files
		refs, _ = c.git(ctx, "for-each-ref", "--include-root-refs", "CHERRY_PICK_HEAD", "REVERT_HEAD") // in doubt, there is none
	}
	for _, known := range [][2]string{
		{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"BISECT_LOG", "a bisect"},
	} {
		if sys.Exists(filepath.Join(c.GitDir, known[0])) || strings.Contains(refs, known[0]) {
			return known[1], ""
		}
	}
	return "", ""
}

func (s *Status) setUnfinished(operation, branch string) {
	if operation == "" {
		return
	}
	s.Branch = cmp.Or(s.Branch, branch)
	s.Unfinished = operation
	if s.Branch != "" {
		s.Unfinished += " on branch " + text.Code(s.Branch)
	}
	if len(s.conflicts) > 0 {
		s.Unfinished += ", with conflicts in " + text.Opening(text.Path(strings.Join(s.conflicts, ", ")), 200)
	}
}
