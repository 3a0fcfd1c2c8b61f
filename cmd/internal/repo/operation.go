package repo

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The functions here read git's own files, which costs no process.

// unfinished describes the operation that git is in the middle of, and names the branch that a
// rebase has left for now.
func (c Checkout) unfinished() (operation, branch string) {
	for _, dir := range []string{"rebase-merge", "rebase-apply"} {
		if sys.IsDir(filepath.Join(c.GitDir, dir)) {
			head, _, _ := sys.Read(filepath.Join(c.GitDir, dir, "head-name"), 4<<10) // git am has none
			return "a rebase", text.Between(strings.TrimSpace(head), "refs/heads/", "")
		}
	}
	for _, known := range [][2]string{
		{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"BISECT_LOG", "a bisect"},
	} {
		if sys.Exists(filepath.Join(c.GitDir, known[0])) {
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

// MadeHere returns the subjects of the commits that were made in this checkout since a time, as
// opposed to pulled or checked out. known is false if git keeps no reflog to tell.
func (c Checkout) MadeHere(since time.Time) (subjects []string, known bool) {
	reflog, _, err := sys.Read(filepath.Join(c.GitDir, "logs", "HEAD"), 32<<20)
	if err != nil {
		return nil, false
	}
	for line := range strings.Lines(reflog) {
		header, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		action, subject, _ := strings.Cut(message, ": ")
		if !text.HasAnyPrefix(action, "commit", "cherry-pick", "revert") {
			continue
		}
		_, when, _ := strings.Cut(header, "> ")
		seconds, _, _ := strings.Cut(when, " ")
		if n, _ := strconv.ParseInt(seconds, 10, 64); n >= since.Unix() {
			subjects = append(subjects, subject)
		}
	}
	return subjects, true
}
