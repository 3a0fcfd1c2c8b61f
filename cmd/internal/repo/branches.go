package repo

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Branches returns the names of the local ones.
func (a *Asker) Branches() ([]string, error) {
	out, err := a.checkout.git(a.Context(), "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	return strings.Fields(out), err
}

// DefaultHas reports whether the default branch has a commit's work, here or on the remote.
func (a *Asker) DefaultHas(hash string) bool {
	if !text.IsHex(hash) {
		return false
	}
	defaults, _ := a.checkout.git(a.Context(), "for-each-ref", "--format=%(refname)", // in doubt, it has not
		"refs/heads/main", "refs/heads/master", "refs/heads/trunk", "refs/remotes/origin/HEAD")
	return slices.ContainsFunc(strings.Fields(defaults), func(branch string) bool {
		_, err := a.checkout.git(a.Context(), "merge-base", "--is-ancestor", hash, branch)
		return err == nil || a.Absorbed(hash, branch)
	})
}

// Unpushed returns a branch's newest commits that no remote is known to have, a line each.
func (a *Asker) Unpushed(branch string) []string {
	tip := "HEAD"
	if branch != "" && a.HasBranch(branch) {
		tip = "refs/heads/" + branch
	}
	// It fails before the first commit.
	out, _ := a.checkout.git(a.Context(), "log", "--max-count=20", "--format=%h %s", tip, "--not", "--remotes", "--")
	return slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return line == "" })
}

// HasMerged reports whether HEAD has all of a branch, here or as a remote last had it.
func (a *Asker) HasMerged(branch string) bool {
	local := "refs/heads/" + branch
	// If git fails, it is not merged.
	merged, _ := a.checkout.git(a.Context(), "for-each-ref", "--merged=HEAD", "--format=%(refname)", local, "refs/remotes/*/"+branch)
	return slices.Contains(strings.Fields(merged), local) || (merged != "" && !a.HasBranch(branch))
}

// HasBranch reports whether there is one of that name.
func (a *Asker) HasBranch(branch string) bool {
	_, err := a.checkout.git(a.Context(), "show-ref", "--verify", "--quiet", "refs/heads/"+branch)
	return err == nil
}
