package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// Git is what git saw change between a session's start and its end. Paths are relative to the root.
type Git struct {
	Uncommitted []string `json:"uncommitted,omitempty"`
	Committed   []string `json:"committed,omitempty"`
	Commits     []Commit `json:"commits,omitempty"` // oldest first
}

// Resolve prepares a finished Digest for a reader: paths become relative, and what git saw is
// merged in. roots are the spellings of the project's root; if none holds the session's directory,
// that directory serves. git may be nil. Add no events afterwards.
func (d *Digest) Resolve(roots []string, git *Git) {
	roots = slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return root == "" || root == "/" })
	for i, root := range roots {
		roots[i] = slashed(root)
	}
	if len(d.Dir) > 1 && !slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(d.Dir+"/", root+"/") }) {
		roots = append(roots, d.Dir)
	}
	for _, root := range roots {
		for i, f := range d.Files {
			d.Files[i].Path = strings.TrimPrefix(f.Path, root+"/")
		}
		for _, list := range [][]string{d.Decisions, d.CutOff} {
			for i := range list {
				list[i] = strings.Replace(list[i], "`"+root+"/", "`", 1)
			}
		}
	}
	if git != nil {
		d.mergeFiles(git)
		d.mergeCommits(git.Commits)
	}
}

func (d *Digest) mergeFiles(git *Git) {
	index := make(map[string]int, len(d.Files))
	for i, f := range d.Files {
		index[f.Path] = i
	}
	mark := func(paths []string, state string) {
		for _, p := range paths {
			p = redact.Text(p)
			if i, ok := index[p]; ok {
				d.Files[i].State = state
			} else {
				index[p] = len(d.Files)
				d.Files = append(d.Files, File{Path: p, State: state, Shell: true})
			}
		}
	}
	mark(git.Committed, committed)
	mark(git.Uncommitted, uncommitted)
}

// mergeCommits prefers git's record of a commit, which always has the hash.
func (d *Digest) mergeCommits(commits []Commit) {
	for _, c := range commits {
		c.Subject = short(c.Subject, labelBytes)
		d.Commits = slices.DeleteFunc(d.Commits, func(seen Commit) bool {
			return seen.Subject == c.Subject || seen.Hash != "" && (strings.HasPrefix(c.Hash, seen.Hash) || strings.HasPrefix(seen.Hash, c.Hash))
		})
		d.Commits = remember(d.Commits, c)
	}
}
