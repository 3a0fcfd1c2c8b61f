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

// comparison sets the working tree against the state in which a session found it.
type comparison struct {
	p        *project.Project
	baseline *journal.Baseline
	period   period
	digest   *digest.Digest
}

// changesOf compares the working tree with the session's baseline; with none, it goes by file times.
// It returns nil if git gave no answer.
func changesOf(p *project.Project, state *journal.State, facts *journal.Facts) *journal.Changes {
	status, err := p.Git.Status()
	if err != nil {
		return nil
	}
	c := comparison{p: p, baseline: facts.Baseline, digest: Resolve(p, &facts.Digest, state, nil)}
	c.period = period{cmp.Or(state.Started, c.digest.Start).Truncate(time.Second), p.Now.Add(time.Hour)}
	if c.baseline == nil || c.baseline.Worktree != p.Worktree() {
		c.baseline = &journal.Baseline{}
		if len(c.digest.Commits) == 0 {
			c.baseline.Head = status.Head
		}
		if state.Started.IsZero() {
			c.period.to = cmp.Or(c.digest.End, p.Now).Add(time.Minute)
		}
	}
	changes := &journal.Changes{Head: status.Head, Branch: status.Branch}
	changes.Git.Uncommitted = c.uncommitted(status)
	if c.baseline.Head != status.Head {
		c.addCommits(&changes.Git)
	}
	return changes
}

func (c comparison) uncommitted(status *repo.Status) (paths []string) {
	edited := map[string]bool{}
	for _, f := range c.digest.Files {
		edited[f.Path] = true
	}
	for _, change := range status.Changes[:min(10*maxDirty, len(status.Changes))] {
		if edited[change.Path] || (len(paths) < maxDirty && c.changed(change.Path)) {
			paths = append(paths, redact.Text(change.Path))
		}
	}
	return paths
}

func (c comparison) changed(path string) bool {
	now, modified := stamp(c.p, path)
	if c.baseline.Dirty == nil {
		return c.period.holds(modified)
	}
	return c.baseline.Dirty[path] != now
}

func (c comparison) addCommits(git *digest.Git) {
	commits, _, _ := c.p.Git.Since(c.baseline.Head) // if this fails, the transcript's own commits remain
	for _, commit := range slices.Backward(commits) {
		// A pull or a checkout brings commits that the session did not make.
		seen := slices.ContainsFunc(c.digest.Commits, func(own digest.Commit) bool { return own.Subject == commit.Subject })
		if seen || c.period.holds(commit.Time) {
			subject := text.Clip(redact.Text(commit.Subject), 200)
			git.Commits = append(git.Commits, digest.Commit{Hash: commit.Hash, Subject: subject})
			git.Committed = append(git.Committed, commit.Files...)
		}
	}
	slices.Sort(git.Committed)
	committed := slices.Compact(git.Committed)
	git.Committed = committed[:min(maxDirty, len(committed))]
}

// Resolve returns a copy of a digest that is ready to read. changes may be nil.
func Resolve(p *project.Project, d *digest.Digest, state *journal.State, changes *journal.Changes) *digest.Digest {
	resolved := *d
	resolved.Files = slices.Clone(d.Files)
	resolved.Decisions = slices.Clone(d.Decisions)
	resolved.CutOff = slices.Clone(d.CutOff)
	resolved.Commits = slices.Clone(d.Commits)
	root := cmp.Or(state.Worktree, p.Store.Main)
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
	return &resolved
}
