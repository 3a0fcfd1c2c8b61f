package digest

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Git is what git saw change between a session's start and its end. Paths are relative to the root.
type Git struct {
	Uncommitted []string `json:"uncommitted,omitempty"`
	Committed   []string `json:"committed,omitempty"`
	Commits     []Commit `json:"commits,omitempty"` // oldest first
	// Ignored are those of the files that it edited which git does not look at.
	Ignored []string `json:"ignored,omitempty"`
	// Unfinished describes a rebase, merge or the like that git was in the middle of.
	Unfinished string `json:"unfinished,omitempty"`
}

// Resolve prepares a finished Digest for a reader: paths become relative, and what git saw is
// merged in. roots are the spellings of the project's root; if none holds the session's directory,
// that directory serves. git may be nil. Add no events afterwards.
func (d *Digest) Resolve(roots []string, git *Git) {
	roots = slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return root == "" || root == "/" })
	for i, root := range roots {
		roots[i] = slashed(root)
	}
	if len(d.Dir) > 1 && !slices.ContainsFunc(roots, func(root string) bool { return within(root, d.Dir) }) {
		roots = append(roots, d.Dir)
	}
	d.Files = slices.DeleteFunc(d.Files, func(f File) bool { return f.Path == d.Plan && !within(d.Dir, f.Path) })
	for _, root := range roots {
		makeRelative(d, root)
	}
	// A commit in a temporary directory outside the project is a test's.
	d.Commits = slices.DeleteFunc(d.Commits, func(c Commit) bool {
		return text.HasAnyPrefix(c.Dir, "/tmp/", "/private/", "/var/folders/", "/var/tmp/")
	})
	if git != nil {
		d.Merge(git)
	}
}

// Merge adds what git saw to a Digest that is resolved.
func (d *Digest) Merge(git *Git) {
	d.Unfinished = git.Unfinished
	mergeFiles(d, git)
	mergeCommits(d, git.Commits)
}

func makeRelative(d *Digest, root string) {
	for i, f := range d.Files {
		d.Files[i].Path = strings.TrimPrefix(f.Path, root+"/")
	}
	for i, c := range d.Commits {
		if within(root, c.Dir) {
			d.Commits[i].Dir = ""
		}
	}
	relative := func(s string) string { return strings.Replace(s, "`"+root+"/", "`", 1) }
	fromRoot := strings.NewReplacer("cd "+root+" && ", "", "cd "+root+"/", "cd ")
	for i := range d.EarlierChecks {
		d.EarlierChecks[i].Command = fromRoot.Replace(d.EarlierChecks[i].Command)
	}
	if d.Check != nil {
		d.Check.Command = fromRoot.Replace(d.Check.Command)
	}
	for _, list := range [][]string{d.Decisions, d.CutOff, d.Refusals} {
		for i := range list {
			list[i] = relative(list[i])
		}
	}
	for _, m := range d.Said {
		if m.By == Verdict || m.By == Choice {
			m.Sentences[0].Text = relative(m.Sentences[0].Text)
		}
	}
}

func mergeFiles(d *Digest, git *Git) {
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
	mark(git.Ignored, ignored)
	mark(git.Committed, committed)
	mark(git.Uncommitted, uncommitted)
	// git saw no change in these, so the rewind restored them.
	d.Files = slices.DeleteFunc(d.Files, func(f File) bool { return f.State == rewound && !path.IsAbs(f.Path) })
}

// mergeCommits prefers git's record of a commit, which always has the hash.
func mergeCommits(d *Digest, commits []Commit) {
	if len(commits) > 0 {
		d.Commits = slices.DeleteFunc(d.Commits, func(c Commit) bool { return c.Subject == NoSubject && c.Dir == "" })
	}
	for _, c := range commits {
		c.Subject = short(c.Subject, labelBytes)
		d.Commits = slices.DeleteFunc(d.Commits, func(seen Commit) bool {
			return seen.Same(c) && !slices.Contains(commits, seen)
		})
		d.Commits = remember(d.Commits, c)
	}
}

// Same reports whether two records name one commit, perhaps before and after a rebase.
func (c Commit) Same(other Commit) bool {
	if c.Subject == other.Subject {
		return true
	}
	n := min(len(c.Hash), len(other.Hash))
	return n > 0 && c.Hash[:n] == other.Hash[:n]
}
