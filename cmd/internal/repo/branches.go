package repo

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Branches returns the names of the local ones.
func (a *Asker) Branches() ([]string, error) {
	out, err := a.checkout.git(a.Context(), "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	return strings.Fields(out), err
}

// DefaultHas reports whether the default branch has a commit, here or on the remote.
func (a *Asker) DefaultHas(hash string) bool {
	if !text.IsHex(hash) {
		return false
	}
	holders, _ := a.checkout.git(a.Context(), "for-each-ref", "--contains", hash, "--count=1", // in doubt, it has not
		"refs/heads/main", "refs/heads/master", "refs/heads/trunk", "refs/remotes/origin/HEAD")
	return holders != ""
}

// LastOn returns the commit at which this checkout last left a branch, if that was after a time.
func (c Checkout) LastOn(branch string, after time.Time) (hash string) {
	reflog, _, _ := sys.Read(filepath.Join(c.GitDir, "logs", "HEAD"), 32<<20) // without one, nothing is known
	for line := range strings.Lines(reflog) {
		header, message, _ := strings.Cut(line, "\t")
		words := strings.Fields(header)
		if len(words) < 4 || !strings.HasPrefix(message, "checkout: moving from "+branch+" to ") {
			continue
		}
		if seconds, _ := strconv.ParseInt(words[len(words)-2], 10, 64); seconds >= after.Unix() {
			hash = words[0]
		}
	}
	return hash
}

// Unpushed returns a branch's newest commits that no remote is known to have, a line each.
func (a *Asker) Unpushed(branch string) []string {
	tip := "HEAD"
	if branch != "" && a.HasBranch(branch) {
		tip = "refs/heads/" + branch
	}
	out, _ := a.checkout.git(a.Context(), "log", "--max-count=20", "--format=%h %s", tip, "--not", "--remotes", "--") // it fails before the first commit
	return slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return line == "" })
}
