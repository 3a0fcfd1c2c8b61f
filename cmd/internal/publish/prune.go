package publish

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
)

const maxBranches = 20

// pruneHistory keeps the newest few handoffs, and any that someone may still need.
func pruneHistory(p *project.Project, locked *store.LockedHandoffs) error {
	keep := int(p.Settings.HistoryKeep)
	if keep == 0 || p.Store.CountHistory() <= keep {
		return locked.Prune(nil)
	}
	handoffs := p.Store.Handoffs(store.All)
	spared := sparedHandoffs(p, handoffs)
	inUse := idsInUse(p)
	older := slices.Clone(handoffs.History[min(keep, len(handoffs.History)):])
	older = slices.DeleteFunc(older, func(h *store.Handoff) bool {
		return slices.Contains(spared, h) || inUse[h.Session] || inUse[h.Meta.ID]
	})
	for _, h := range older {
		if err := keepHandoff(p, archive.Handoff{Document: h.Document, Durable: true}); sys.Forbidden(err) {
			return nil // in a sandbox, a later write prunes
		} else if err != nil {
			archive.TellFailure(p.Report, err)
			return nil
		}
	}
	return locked.Prune(older)
}

func sparedHandoffs(p *project.Project, handoffs *store.Handoffs) []*store.Handoff {
	history := &store.Handoffs{History: handoffs.History}
	spared := []*store.Handoff{
		history.Find((*store.Handoff).Curated),
		history.Find(func(h *store.Handoff) bool { return h.Rules != "" }),
	}
	heads := p.Threads(handoffs, nil).Heads()
	for _, head := range heads[:min(thread.MaxThreads, len(heads))] {
		if p.Now.Sub(head.Time) < thread.Life {
			spared = append(spared, head)
		}
	}
	// A start on any branch loads that branch's newest Notes.
	branches := map[string]bool{}
	for _, h := range handoffs.All() {
		if h.Curated() && !branches[h.Meta.Branch] && len(branches) < maxBranches {
			branches[h.Meta.Branch] = true
			spared = append(spared, h)
		}
	}
	return spared
}

// idsInUse returns the sessions that are running, and the handoffs that they continue.
func idsInUse(p *project.Project) map[string]bool {
	inUse := map[string]bool{}
	states, _ := sessionlog.List(p.Store)
	for i := range states {
		state := &states[i]
		switch {
		case state.PID == 0:
		case state.Phase == sessionlog.Running && p.Life().Running(state, states):
			inUse[state.ID] = true
			inUse[state.Parent] = true
		case state.Cleared() && p.Now.Sub(state.Active) < 2*time.Second:
			inUse[state.Parent] = true // it hands that to the session about to start
		}
	}
	delete(inUse, "")
	return inUse
}
