package load

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

// Portable returns what a new session would be given, as Notes that another person or tool can read:
// the newest Notes if there are any, and what was observed of the latest work.
func (v *View) Portable() (*document.Document, error) {
	p := v.p
	c := inHand(v)
	doc := &document.Document{Name: filepath.Base(p.Store.Root), Root: p.Store.Root, Time: p.Now, Session: p.Session}
	if c.Notes != nil && !c.Notes.External {
		doc.Notes = c.Notes.Notes + "\n\n"
		doc.Meta.ID = c.Notes.Meta.ID // so that it is not taken for someone else's
	}
	if observed := v.latestWork(c); observed != "" {
		doc.Notes += "## What the last session did\n\n" + publish.WithoutLocalPaths(p, observed)
	}
	if doc.Notes == "" {
		return nil, errors.New("there is nothing to export: no session has worked here, and there are no Notes")
	}
	doc.Rules = document.FormatItems(rules.Current(p.Rules(), v.handoffs.Current).Items())
	if status, err := p.Git.Status(); err == nil {
		doc.Meta.Head = status.Head
		doc.Meta.Branch = status.Branch
	}
	return doc, nil
}

// latestWork reports on this session if it has done something, and otherwise on the newest that has, running or not.
func (v *View) latestWork(c thread.Choice) string {
	for _, state := range slices.Concat(sessionlog.States{*v.me}, v.states) {
		if state.Active.IsZero() || state.Worktree != v.p.Store.Worktree() {
			continue
		}
		if state.Phase == sessionlog.Running && state.Log != "" {
			state = *v.caughtUp(state.ID)
		}
		if state.Real {
			c.Later = thread.FromState(&state)
			break
		}
	}
	past := cmp.Or(c.Later, c.Slight)
	if past == nil {
		return ""
	}
	report, _ := v.recall(past)
	return report.Markdown()
}

func (v *View) caughtUp(id string) *sessionlog.State {
	state, _ := v.p.Life().Update(id, func(s *lifecycle.Session) error { // what cannot be caught up is told as it was
		_, err := s.Observe(sessionlog.Running, "")
		return err
	})
	return state
}
