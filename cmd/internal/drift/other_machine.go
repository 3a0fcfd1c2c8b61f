package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Ancestry is the part of a repository that OtherMachine needs.
type Ancestry interface {
	Status() (*repo.Status, error)
	Contains(hash string) bool
}

// OtherMachine compares the work that another machine left with this checkout. Code travels by the user's own git.
func OtherMachine(git Ancestry, machine string, left *sessionlog.Changes) (findings []Finding) {
	add := func(kind, format string, args ...any) {
		findings = append(findings, Finding{Drift, kind, text.Line(fmt.Sprintf(format, args...))})
	}
	machine = text.Code(machine)
	now, err := git.Status()
	if err == nil && left.Branch != "" && left.Branch != now.Branch {
		add("branch", "%s was on branch %s, and this is %s", machine, text.Code(left.Branch), text.Code(cmp.Or(now.Branch, "HEAD")))
	}
	isElsewhere := err == nil && text.IsHex(left.Head) && left.Head != now.Head
	if isElsewhere && !git.Contains(left.Head) {
		add("commits", "commits from %s are missing here: %s. Push them there, and pull here",
			machine, some(missing(git, left), 6, "; "))
	}
	if files := slices.Clone(left.Git.Uncommitted); len(files) > 0 {
		add("file", "left uncommitted on %s, and so not here: %s", machine, some(files, 10, ", "))
	}
	return findings
}

// missing names the session's commits that are not here, newest first, and its HEAD if that is another's.
func missing(git Ancestry, left *sessionlog.Changes) (names []string) {
	const most = 12
	for _, c := range slices.Backward(left.Git.Commits) {
		if len(names) == most || git.Contains(c.Hash) {
			break
		}
		names = append(names, c.Hash+" "+text.Clip(c.Subject, 80))
	}
	if len(names) == 0 || !strings.HasPrefix(names[0], text.Head(left.Head, 7)) {
		names = slices.Insert(names, 0, text.Head(left.Head, 7)+" (its HEAD)")
	}
	return names
}
