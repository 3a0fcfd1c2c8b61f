package publish

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNoHandoff is a command that needs a handoff, in a project with none.
var ErrNoHandoff = errors.New("this project has no handoff yet; run handoff-write, or /handoff in Claude Code")

// amendment changes handoffs in place. It holds the lock from the read to the rename.
type amendment struct {
	p        *project.Project
	locked   *store.LockedHandoffs
	handoffs *store.Handoffs
}

func amend(p *project.Project, change func(amendment) (*Written, error)) (*Written, error) {
	p.Git.Start(store.AskIgnored)
	locked, err := p.LockHandoffs()
	if err != nil {
		return nil, err
	}
	defer locked.Close()
	return change(amendment{p, locked, p.Store.Handoffs(store.All)})
}

// rewrite stores an edited handoff. It is sealed again only if it verified before the edit.
func (a amendment) rewrite(h *store.Handoff) (*Written, error) {
	if !a.locked.Holds(h) {
		return nil, fmt.Errorf("%s is tracked by git or not writable, and was left as it is", h.Path)
	}
	if err := h.CheckVersion(); err != nil {
		return nil, err
	}
	h.Name = cmp.Or(h.Name, filepath.Base(a.p.Store.Root))
	content := h.Render()
	if rules.Sealed(a.p.Rules(), h) {
		content = rules.Sign(a.p.Rules(), h.Document)
	}
	if err := a.locked.Rewrite(h.Path, content); err != nil {
		return nil, err
	}
	keep(a.p, h.Document, nil)
	if err := copyToMain(a.p, h.Document); err != nil {
		a.p.Report.Tellf("the handoff is saved, but %v", err)
	}
	return outcome(amended, h), nil
}

// loaded returns the Notes that this session continues, or else those that a new session would get.
func (a amendment) loaded() *store.Handoff {
	state, _ := sessionlog.ReadState(a.p.Store, a.p.Session)
	threads := a.p.Threads(a.handoffs, nil)
	return cmp.Or(threads.ContinuedBy(&state), threads.Newest())
}

// Receipt logs what the loaded handoff lacked, in that handoff.
func Receipt(p *project.Project, lacked string) (*Written, error) {
	entry := p.Now.Format(time.DateOnly) + ": " + document.Neutralise(text.Clip(text.Line(redact.Text(lacked)), 1000))
	if state, _ := sessionlog.ReadState(p.Store, p.Session); home.ValidLabel(state.Label) {
		err := p.Home.Labels().Edit(state.Label, func(raw string) (string, error) {
			return portable.AddToLog(raw, entry)
		})
		if err != nil || state.Parent == "" {
			return &Written{Result: amended, Path: p.Home.Labels().Path(state.Label)}, err
		}
	}
	return amend(p, func(a amendment) (*Written, error) {
		// What was loaded may be another tool's file, or another checkout's, which is not ours to edit.
		for _, h := range []*store.Handoff{a.loaded(), a.handoffs.Current} {
			if h == nil || !a.locked.Holds(h) {
				continue
			}
			if h.Curated() {
				h.Notes = carry.AddToLog(h.Notes, entry)
			} else {
				h.Log = append(h.Log[max(0, len(h.Log)+1-carry.MaxLog):], entry)
			}
			return a.rewrite(h)
		}
		doc := emptyDocument(p)
		doc.Log = []string{entry}
		written := &Written{Result: published, Path: a.locked.CurrentPath(), ID: doc.Meta.ID}
		return written, a.locked.Publish(rules.Sign(p.Rules(), doc), nil)
	})
}

// Withdraw keeps a handoff from being loaded again, by the change to the ledger that is given.
// If h is current, a snapshot with the same rules takes its place. h may be nil.
func Withdraw(p *project.Project, h *store.Handoff, isCurrent bool, change func(*store.Ledger)) error {
	if err := p.Store.UpdateLedger(change); err != nil || h == nil || !isCurrent {
		return err
	}
	_, err := amend(p, func(a amendment) (*Written, error) {
		current := a.handoffs.Current
		if current == nil || current.Meta.ID != h.Meta.ID || !a.locked.Holds(current) {
			return nil, nil
		}
		doc := emptyDocument(p)
		rules.Current(p.Rules(), current).CopyTo(doc)
		if err := a.locked.Publish(rules.Sign(p.Rules(), doc), nil); err != nil {
			return nil, err
		}
		return nil, pruneHistory(p, a.locked)
	})
	return err
}
