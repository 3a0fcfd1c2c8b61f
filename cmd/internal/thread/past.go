package thread

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// PastSession is a session, known from its State or failing that from the Snapshot that it published.
type PastSession struct {
	ID         string
	Time       time.Time
	Branch     string
	Unattended bool
	State      *sessionlog.State
	Snapshot   *store.Handoff
}

// FromState describes a session by its state.
func FromState(state *sessionlog.State) *PastSession {
	return &PastSession{ID: state.ID, Time: state.Active, Branch: state.Branch, Unattended: state.Unattended, State: state}
}

// FromSnapshot describes a session by the handoff without Notes that it published.
func FromSnapshot(h *store.Handoff) *PastSession {
	return &PastSession{ID: h.Session, Time: h.Time, Branch: h.Meta.Branch, Unattended: h.Meta.Unattended, Snapshot: h}
}

// Name is what handoff-load show takes for the session.
func (s *PastSession) Name() string {
	if s.Snapshot != nil {
		return s.Snapshot.Meta.ID
	}
	return s.ID
}

// ended returns the sessions of this checkout that are over and pass a test, newest first.
func (in *Input) ended(pass func(*sessionlog.State) bool) (found []*PastSession) {
	for i := range in.States {
		state := &in.States[i]
		ours := state.Worktree == in.Worktree || in.Removed(state.Worktree)
		if ours && pass(state) && !in.Running(state) {
			found = append(found, FromState(state))
		}
	}
	return found
}

// Unsaved returns the real sessions of this checkout that are over and left no Notes, newest first.
func (in *Input) Unsaved() []*PastSession {
	found := in.ended(func(state *sessionlog.State) bool { return state.Real && !state.WroteNotes() })
	seen := map[string]bool{}
	for _, h := range in.Handoffs.All() {
		onlyRecord := !seen[h.Session] && in.States.Of(h.Session) == nil
		if !h.Curated() && h.HasWork() && onlyRecord {
			seen[h.Session] = true
			found = append(found, FromSnapshot(h))
		}
	}
	slices.SortStableFunc(found, func(a, b *PastSession) int { return b.Time.Compare(a.Time) })
	return only(found, func(s *PastSession) bool {
		return in.Handoffs.NotesBy(s.ID) == nil && !in.Withdrawn(s.ID) && !in.Outdated(s.Time, s.Branch)
	})
}

// JustCleared finds the session that this terminal ran before me. With no process id to go by,
// it is the last one that was cleared.
func (in *Input) JustCleared(me *sessionlog.State) (cleared *sessionlog.State) {
	began := func(state *sessionlog.State) time.Time {
		if in.SharedProcess { // the terminal in use is the likeliest
			return state.Active
		}
		return cmp.Or(state.Attached, state.Active)
	}
	for i := range in.States {
		state := &in.States[i]
		switch {
		case state.ID == me.ID || !state.SameClient(me):
		case in.SharedProcess && in.Running(state):
		case me.PID == 0:
			if state.Cleared() {
				return state
			}
		case cleared == nil || began(state).After(began(cleared)):
			cleared = state
		}
	}
	return cleared
}

// ForkedFrom returns the Notes that a forked conversation was continuing.
func (in *Input) ForkedFrom(me *sessionlog.State) *store.Handoff {
	if origin := in.JustCleared(me); origin != nil && me.PID != 0 {
		return in.ContinuedBy(origin)
	}
	return in.Newest()
}
