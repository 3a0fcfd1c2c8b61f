// Package changes finds out from git what a session changed, shell commands included.
// Start at [Baseline], and then [Since].
package changes

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxDirty = 2000

// stamp changes whenever a file of a checkout does.
func stamp(root, name string) string { return cmp.Or(sys.Stamp(filepath.Join(root, name)), "gone") }

// Baseline records the working tree, so that what shell commands change can be told later. It is nil if git gave no answer.
func Baseline(git *repo.Asker, worktree string) *sessionlog.Baseline {
	status, err := git.Status()
	if err != nil {
		return nil
	}
	baseline := &sessionlog.Baseline{Worktree: worktree, Head: status.Head}
	if len(status.Changes) <= maxDirty {
		baseline.Dirty = map[string]string{}
		for _, c := range status.Changes {
			baseline.Dirty[c.Path] = stamp(git.Root, c.Path)
		}
	}
	return baseline
}

// Session is what is known of one beforehand.
type Session struct {
	// Digest must be resolved. Baseline may be nil; then it goes by file times.
	Digest   *digest.Digest
	Baseline *sessionlog.Baseline
	// Started is zero if no hook saw that.
	Started  time.Time
	RanShell bool
}

// period is when a session ran.
type period struct{ from, to time.Time }

func (d period) holds(t time.Time) bool {
	return !d.from.IsZero() && !t.Before(d.from) && !t.After(d.to)
}

// comparison sets one repository against the state in which a session found it.
type comparison struct {
	Session
	git    *repo.Asker
	period period
	// prefix leads from the project's root to the repository's.
	prefix string
}

// Since compares the working tree with how a session found it. It returns nil if git gave no answer.
// limit is for each other repository that the session may have changed.
func Since(git *repo.Asker, s Session, now time.Time, limit time.Duration) *sessionlog.Changes {
	c := comparison{Session: s, git: git}
	c.period = period{cmp.Or(s.Started, s.Digest.Start).Truncate(time.Second), now.Add(time.Hour)}
	if s.Baseline == nil && s.Started.IsZero() {
		c.period.to = cmp.Or(s.Digest.End, now).Add(time.Minute)
	}
	others := otherRepositories(git.Root, s, limit)
	changes := &sessionlog.Changes{}
	status, err := git.Status()
	if err == nil {
		changes.Head = status.Head
		changes.Branch = status.Branch
		c.compare(status, &changes.Git)
		changes.Git.Ignored = ignoredOf(git, s.Digest, slices.Concat(changes.Git.Uncommitted, changes.Git.Committed))
	} else if git.Checkout().InGit() || len(others) == 0 {
		return nil
	}
	for _, other := range others {
		if status, err := other.Status(); err == nil {
			c.git = other
			c.Baseline = nil
			c.prefix = filepath.ToSlash(other.Root) + "/"
			if below, inside := repo.Within(git.Root, other.Root); inside {
				c.prefix = below + "/"
			}
			// The outer repository sees the inner one as a single entry.
			isInner := func(path string) bool { return strings.TrimSuffix(path, "/")+"/" == c.prefix }
			changes.Git.Uncommitted = slices.DeleteFunc(changes.Git.Uncommitted, isInner)
			c.compare(status, &changes.Git)
		}
	}
	return changes
}

func (c comparison) compare(status *repo.Status, git *digest.Git) {
	if c.Baseline == nil {
		c.Baseline = &sessionlog.Baseline{}
		if len(c.Digest.Commits) == 0 {
			c.Baseline.Head = status.Head
		}
	}
	git.Unfinished = cmp.Or(git.Unfinished, status.Unfinished)
	git.Uncommitted = append(git.Uncommitted, c.uncommitted(status)...)
	if c.Baseline.Head != status.Head {
		c.addCommits(status.Head, git)
	}
}

func (c comparison) uncommitted(status *repo.Status) (paths []string) {
	edited := map[string]bool{}
	for _, f := range c.Digest.Files {
		edited[f.Path] = true
	}
	for _, change := range status.Changes[:min(10*maxDirty, len(status.Changes))] {
		if edited[c.prefix+change.Path] || (len(paths) < maxDirty && c.changed(change.Path)) {
			paths = append(paths, redact.Text(c.prefix+change.Path))
		}
	}
	return paths
}

func (c comparison) changed(name string) bool {
	if c.Baseline.Dirty != nil {
		return c.Baseline.Dirty[name] != stamp(c.git.Root, name)
	}
	path := filepath.Join(c.git.Root, name)
	// Deleting a file changes its directory.
	return c.period.holds(cmp.Or(sys.Modified(path), sys.Modified(filepath.Dir(path))))
}

// addCommits adds the session's own. A pull or a checkout brings others, whatever their dates.
func (c comparison) addCommits(head string, git *digest.Git) {
	commits, _, _ := c.git.Since(c.Baseline.Head) // if this fails, the transcript's own commits remain
	madeHere := sync.OnceValue(func() []string { return c.git.MadeHere(head, c.period.from) })
	for _, commit := range slices.Backward(commits) {
		own := digest.Commit{Hash: commit.Hash, Subject: text.Clip(redact.Text(commit.Subject), 200)}
		inTranscript := slices.ContainsFunc(c.Digest.Commits, own.Same)
		// A script or an alias commits without our seeing it.
		mayBeUnseen := c.RanShell && c.period.holds(commit.Time)
		isOwn := inTranscript || (mayBeUnseen && slices.Contains(madeHere(), commit.Subject))
		if !isOwn {
			continue
		}
		git.Commits = append(git.Commits, own)
		for _, file := range commit.Files {
			git.Committed = append(git.Committed, c.prefix+file)
		}
	}
	slices.Sort(git.Committed)
	committed := slices.Compact(git.Committed)
	git.Committed = committed[:min(maxDirty, len(committed))]
}

// Now says how the files that a session edited stand today.
func Now(git *repo.Asker, d *digest.Digest) *digest.Git {
	now := &digest.Git{}
	status, err := git.Status()
	if err != nil {
		return now
	}
	c := comparison{Session: Session{Digest: d, Baseline: &sessionlog.Baseline{}}, git: git}
	now.Uncommitted = c.uncommitted(status)
	now.Ignored = ignoredOf(git, d, now.Uncommitted)
	return now
}

// ignoredOf asks git about those of a session's last files that it has said nothing of.
func ignoredOf(git *repo.Asker, d *digest.Digest, known []string) []string {
	var names []string
	for _, f := range d.Files[max(0, len(d.Files)-100):] {
		if filepath.IsLocal(f.Path) && !slices.Contains(known, f.Path) && sys.Exists(filepath.Join(git.Root, f.Path)) {
			names = append(names, f.Path)
		}
	}
	if names == nil {
		return nil
	}
	return git.Checkout().Ignored(git.Context(), names)
}
