package record

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

func (k *Keeper) summarise(state *journal.State, facts *journal.Facts) error {
	clone, err := k.p.Clone()
	if err != nil {
		return err
	}
	ownChanges := state.Real && facts.Changes != nil
	if ownChanges {
		k.Add(archive.Line{Git: facts.Changes})
	}
	if k.IsEmpty() {
		return nil
	}
	summary := Summarise(k.p, state, facts)
	summary.Clone = clone.ID
	if summary.Previous == "" {
		summary.Previous = previousAsLoaded(k.p, state)
	}
	if all, _ := k.p.Archive(); summary.Previous == "" && state.Attached.IsZero() {
		summary.Previous = previousByTime(all, summary)
	}
	return k.SetSummary(summary)
}

// previousAsLoaded places a session by what it was given, for the states of release 1.0.0, which name no previous one.
func previousAsLoaded(p *project.Project, state *journal.State) string {
	if state.Follows != "" || state.Parent == "" {
		return state.Follows
	}
	handoffs := p.Store.Handoffs(store.All)
	id := state.Parent
	for range handoffs.All() { // parents that were edited could form a ring
		h := handoffs.ByID(id)
		if h == nil {
			break
		}
		if h.Session != state.ID {
			return h.Session
		}
		id = h.Meta.Parent // its own Notes lead to those before
	}
	return ""
}

// previousByTime places a session that no loader saw, or whose state was lost.
func previousByTime(all archive.Project, s *archive.Summary) string {
	if old := all.Summary(s.ID); old != nil {
		return old.Previous
	}
	for _, other := range all.Recent(s.Clone, 8) {
		sameKind := other.Worktree == s.Worktree && (s.Unattended || !other.Unattended)
		if sameKind && other.End.Before(s.End) {
			return other.ID
		}
	}
	return ""
}

// Summarise returns what later sessions will be told of one.
func Summarise(p *project.Project, state *journal.State, facts *journal.Facts) *archive.Summary {
	d := Resolve(p, &facts.Digest, state, facts.Changes)
	addUnfinished(d, state)
	return &archive.Summary{
		ID: state.ID, Agent: p.AgentOf(state).Traits().Name, Worktree: state.Worktree, Previous: state.Previous, Branch: state.Branch,
		Start: cmp.Or(state.Started, d.Start), End: cmp.Or(state.Active, d.End), Ended: state.Ended, Ending: d.Ending,
		Requests: state.Requests, Real: state.Real, Unattended: state.Unattended, NotesTime: state.NotesTime,
		Highlights: d.Highlights(),
	}
}
