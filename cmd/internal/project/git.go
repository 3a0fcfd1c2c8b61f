package project

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// Git asks each question once, and all within one time limit.
type Git struct {
	checkout repo.Checkout
	context  func() context.Context
	status   func() (*repo.Status, error)
	tracking func() repo.Tracking
	ignored  func() bool
	recent   func() ([]repo.Commit, error)
	since    map[string]history
	// listsCurrent means that git status showed the current handoff.
	listsCurrent bool
}

type history struct {
	commits   []repo.Commit
	rewritten bool
	err       error
}

func newGit(p *Project) *Git {
	g := &Git{checkout: p.Store.Checkout, since: map[string]history{}}
	g.context = sync.OnceValue(func() context.Context {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(p.Limits.Timeout, cancel)
		return ctx
	})
	g.status = sync.OnceValues(g.askStatus)
	g.tracking = sync.OnceValue(func() repo.Tracking {
		paths := []string{store.CurrentPath, store.HistoryPath, store.SessionsPath, store.ExportPath}
		if name, inside := p.PinName(); inside {
			paths = append(paths, name)
		}
		return p.Store.Tracking(g.context(), paths...)
	})
	g.ignored = sync.OnceValue(func() bool { return g.Ignores(store.CurrentPath) })
	g.recent = sync.OnceValues(func() ([]repo.Commit, error) { return g.checkout.Recent(g.context(), 10) })
	return g
}

func (g *Git) askStatus() (*repo.Status, error) {
	status, err := g.checkout.Status(g.context())
	if err != nil {
		return nil, err
	}
	g.listsCurrent = slices.ContainsFunc(status.Changes, func(c repo.Change) bool {
		return strings.EqualFold(c.Path, store.CurrentPath)
	})
	// Our own files are ignored from the first write on.
	status.Changes = slices.DeleteFunc(status.Changes, func(c repo.Change) bool {
		return c.Code == "??" && strings.HasPrefix(c.Path, ".claude/handoff_")
	})
	return status, nil
}

// Question is something that git can be asked ahead of time.
type Question int

// The questions.
const (
	Status Question = iota
	Tracking
	Ignored
	Recent
)

// Start asks in the background, so that the answers are ready when they are needed.
func (g *Git) Start(questions ...Question) {
	for _, question := range questions {
		go func() {
			// Whoever needs an answer gets its error.
			switch question {
			case Status:
				_, _ = g.status()
			case Tracking:
				g.tracking()
			case Ignored:
				g.ignored()
			case Recent:
				_, _ = g.recent()
			}
		}()
	}
}

// InferIgnored spares a process. If the current handoff is there, untracked and absent from
// git status, that is git's word that it ignores the file.
func (g *Git) InferIgnored() {
	g.ignored = func() bool {
		_, err := g.status()
		return err == nil && !g.listsCurrent && g.tracking().Untracked(store.CurrentPath)
	}
}

// Status returns the state of the working tree.
func (g *Git) Status() (*repo.Status, error) { return g.status() }

// Tracking says which of our files git tracks.
func (g *Git) Tracking() repo.Tracking { return g.tracking() }

// Recent returns the ten newest commits.
func (g *Git) Recent() ([]repo.Commit, error) { return g.recent() }

// Ignores asks anew each time, since we may just have excluded the file.
func (g *Git) Ignores(name string) bool { return g.checkout.Ignores(g.context(), name) }

// Origin has a limit of its own, since walking a long history must not use up the others'.
func (g *Git) Origin() repo.Origin {
	ctx, cancel := context.WithTimeout(g.context(), 3*time.Second)
	defer cancel()
	return g.checkout.Origin(ctx)
}

// TimedOut reports whether the time limit has passed.
func (g *Git) TimedOut() bool { return g.context().Err() != nil }

// Since is [repo.Checkout.Since].
func (g *Git) Since(base string) (commits []repo.Commit, rewritten bool, err error) {
	h, asked := g.since[base]
	if !asked {
		h.commits, h.rewritten, h.err = g.checkout.Since(g.context(), base)
		g.since[base] = h
	}
	return h.commits, h.rewritten, h.err
}

// Branch returns the branch that is checked out, or nothing.
func (g *Git) Branch() string {
	if branch := g.checkout.LooseBranch(); branch != "" { // that spares waiting for git
		return branch
	}
	if status, err := g.status(); err == nil {
		return status.Branch
	}
	return ""
}

// Commit returns the commit that a revision names.
func (g *Git) Commit(rev string) (repo.Commit, error) { return g.checkout.Commit(g.context(), rev) }

// Contains is [repo.Checkout.Contains].
func (g *Git) Contains(hash string) bool { return g.checkout.Contains(g.context(), hash) }
