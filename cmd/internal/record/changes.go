package record

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxDirty = 2000

// stamp changes whenever a file of the project does.
func stamp(p *project.Project, name string) (stamp string, modified time.Time) {
	info, err := os.Lstat(filepath.Join(p.Store.Root, name))
	if err != nil {
		return "gone", time.Time{}
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), info.ModTime()
}

// SetBaseline records the working tree, unless the session has a record of it already, so that
// what shell commands change can be told later.
func (r *Recorder) SetBaseline() {
	facts, factsErr := r.journal.Facts()
	status, statusErr := r.p.Git.Status()
	if factsErr != nil || statusErr != nil || facts.Baseline != nil {
		return
	}
	baseline := &journal.Baseline{Worktree: r.p.Worktree(), Head: status.Head}
	if len(status.Changes) <= maxDirty {
		baseline.Dirty = map[string]string{}
		for _, c := range status.Changes {
			baseline.Dirty[c.Path], _ = stamp(r.p, c.Path)
		}
	}
	r.journal.SetBaseline(baseline)
}

// period is when a session ran.
type period struct{ from, to time.Time }

func (d period) holds(t time.Time) bool {
	return !d.from.IsZero() && !t.Before(d.from) && !t.After(d.to)
}

// comparison sets one repository against the state in which a session found it.
type comparison struct {
	p        *project.Project // at that repository
	baseline *journal.Baseline
	period   period
	digest   *digest.Digest
	ranShell bool
	// prefix leads from the project's root to the repository's.
	prefix string
}

// changesOf compares the working tree with the session's baseline; with none, it goes by file times.
// It returns nil if git gave no answer.
func changesOf(p *project.Project, state *journal.State, facts *journal.Facts) *journal.Changes {
	c := comparison{p: p, baseline: facts.Baseline, digest: Resolve(p, &facts.Digest, state, nil), ranShell: mayHaveRunShell(state)}
	c.period = period{cmp.Or(state.Started, c.digest.Start).Truncate(time.Second), p.Now.Add(time.Hour)}
	if c.baseline != nil && c.baseline.Worktree != p.Worktree() {
		c.baseline = nil
	}
	if c.baseline == nil && state.Started.IsZero() {
		c.period.to = cmp.Or(c.digest.End, p.Now).Add(time.Minute)
	}
	others := otherRepositories(p, c.digest, c.ranShell)
	changes := &journal.Changes{}
	status, err := p.Git.Status()
	if err == nil {
		changes.Head = status.Head
		changes.Branch = status.Branch
		c.compare(status, &changes.Git)
	} else if p.Store.InGit() || len(others) == 0 {
		return nil
	}
	for _, other := range others {
		if status, err := other.Git.Status(); err == nil {
			c.p = other
			c.baseline = nil
			c.prefix = filepath.ToSlash(p.ShortPath(other.Store.Root)) + "/"
			// The outer repository sees the inner one as a single entry.
			isInner := func(path string) bool { return strings.TrimSuffix(path, "/")+"/" == c.prefix }
			changes.Git.Uncommitted = slices.DeleteFunc(changes.Git.Uncommitted, isInner)
			c.compare(status, &changes.Git)
		}
	}
	return changes
}

// mayHaveRunShell is true with no transcript to say otherwise.
func mayHaveRunShell(state *journal.State) bool { return state.RanShell || lacksTranscript(state) }

func (c comparison) compare(status *repo.Status, git *digest.Git) {
	if c.baseline == nil {
		c.baseline = &journal.Baseline{}
		if len(c.digest.Commits) == 0 {
			c.baseline.Head = status.Head
		}
	}
	git.Unfinished = cmp.Or(git.Unfinished, status.Unfinished)
	git.Uncommitted = append(git.Uncommitted, c.uncommitted(status)...)
	if c.baseline.Head != status.Head {
		c.addCommits(git)
	}
}

func (c comparison) uncommitted(status *repo.Status) (paths []string) {
	edited := map[string]bool{}
	for _, f := range c.digest.Files {
		edited[f.Path] = true
	}
	for _, change := range status.Changes[:min(10*maxDirty, len(status.Changes))] {
		if edited[c.prefix+change.Path] || (len(paths) < maxDirty && c.changed(change.Path)) {
			paths = append(paths, redact.Text(c.prefix+change.Path))
		}
	}
	return paths
}

func (c comparison) changed(path string) bool {
	now, modified := stamp(c.p, path)
	if c.baseline.Dirty == nil {
		if modified.IsZero() { // deleting a file changes its directory
			_, modified = stamp(c.p, filepath.Dir(path))
		}
		return c.period.holds(modified)
	}
	return c.baseline.Dirty[path] != now
}

// addCommits adds the session's own. A pull or a checkout brings others, whatever their dates.
func (c comparison) addCommits(git *digest.Git) {
	commits, _, _ := c.p.Git.Since(c.baseline.Head) // if this fails, the transcript's own commits remain
	madeHere, known := c.p.Store.MadeHere(c.period.from)
	for _, commit := range slices.Backward(commits) {
		own := digest.Commit{Hash: commit.Hash, Subject: text.Clip(redact.Text(commit.Subject), 200)}
		inTranscript := slices.ContainsFunc(c.digest.Commits, own.Same)
		// A script or an alias commits without our seeing it.
		local := !known || slices.Contains(madeHere, commit.Subject)
		unseen := c.ranShell && local && c.period.holds(commit.Time)
		if !inTranscript && !unseen {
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

// Resolve returns a copy of a digest that is ready to read. changes may be nil.
func Resolve(p *project.Project, d *digest.Digest, state *journal.State, changes *journal.Changes) *digest.Digest {
	resolved := d.Clone()
	root := cmp.Or(state.Root, state.Worktree, p.Store.Main)
	roots := []string{root}
	// The agent records paths as the user spelled them, perhaps through a symlink.
	if below, inside := repo.Within(root, repo.Resolve(d.Dir)); inside && d.Dir != "" {
		roots = append(roots, strings.TrimSuffix(d.Dir, "/"+below))
	}
	var git *digest.Git
	if changes != nil {
		git = &changes.Git
	}
	resolved.Resolve(roots, git)
	return resolved
}
