package repo

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// Asker asks git each question once, and all within one time limit.
type Asker struct {
	Root string
	// Context ends at the time limit, which runs from the first question.
	Context func() context.Context
	// Recent returns the ten newest commits.
	Recent func() ([]Commit, error)

	checkout Checkout
	status   func() (*Status, error)
	since    map[string]history
}

type history struct {
	commits   []Commit
	rewritten bool
	err       error
}

// NewAsker starts no process. Untracked files whose paths begin with hidden do not count as changes.
func NewAsker(c Checkout, limit time.Duration, hidden string) *Asker {
	a := &Asker{Root: c.Root, checkout: c, since: map[string]history{}}
	a.Context = sync.OnceValue(func() context.Context {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(limit, cancel)
		return ctx
	})
	a.Recent = sync.OnceValues(func() ([]Commit, error) { return c.Recent(a.Context(), 10) })
	a.status = sync.OnceValues(func() (*Status, error) {
		status, err := c.Status(a.Context())
		if err != nil {
			return nil, err
		}
		status.Changes = slices.DeleteFunc(status.Changes, func(change Change) bool {
			name := strings.ToLower(change.Path)
			hides := change.Code == "??" && strings.HasPrefix(name, hidden)
			if hides {
				status.Hidden = append(status.Hidden, name)
			}
			return hides
		})
		return status, nil
	})
	return a
}

// Status returns the state of the working tree.
func (a *Asker) Status() (*Status, error) { return a.status() }

// Checkout is the one that it asks about.
func (a *Asker) Checkout() Checkout { return a.checkout }

// Ignores asks anew each time, since we may just have excluded the file.
func (a *Asker) Ignores(name string) bool { return a.checkout.Ignores(a.Context(), name) }

// TimedOut reports whether the time limit has passed.
func (a *Asker) TimedOut() bool { return a.Context().Err() != nil }

// Since is [Checkout.Since].
func (a *Asker) Since(base string) (commits []Commit, rewritten bool, err error) {
	h, asked := a.since[base]
	if !asked {
		h.commits, h.rewritten, h.err = a.checkout.Since(a.Context(), base)
		a.since[base] = h
	}
	return h.commits, h.rewritten, h.err
}

// Branch returns the branch that is checked out, or nothing.
func (a *Asker) Branch() string {
	if branch := a.checkout.LooseBranch(); branch != "" { // that spares waiting for git
		return branch
	}
	if status, err := a.Status(); err == nil {
		return status.Branch
	}
	return ""
}

// Commit returns the commit that a revision names.
func (a *Asker) Commit(rev string) (Commit, error) { return a.checkout.Commit(a.Context(), rev) }

// Contains is [Checkout.Contains].
func (a *Asker) Contains(hash string) bool { return a.checkout.Contains(a.Context(), hash) }
