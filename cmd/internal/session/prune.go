package session

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

const (
	// threadLife is how long a thread's newest handoff is spared, and mentioned at startup.
	threadLife = 14 * 24 * time.Hour
	maxThreads = 100

	keepRealSessions   = 12
	keepSlightSessions = 4
)

// pruneHistory keeps the newest few handoffs, and any that someone may still need.
func (s *Session) pruneHistory(cabinet *store.Cabinet) error {
	keep := int(s.Settings.HistoryKeep)
	if keep == 0 || s.Store.CountHistory() <= keep {
		return cabinet.Prune(nil)
	}
	shelf := s.Store.Shelf(everything)
	history := &store.Shelf{History: shelf.History}
	spared := []*store.Entry{history.Find((*store.Entry).Curated), history.Find(func(e *store.Entry) bool { return e.Rules != "" })}
	heads := s.newView(shelf, nil).heads()
	for _, head := range heads[:min(maxThreads, len(heads))] {
		if s.Now.Sub(head.Time) < threadLife {
			spared = append(spared, head)
		}
	}
	states, _ := s.Store.Sessions()
	needed := map[string]bool{}
	for i := range states {
		// A session that was just cleared hands its parent to the one about to start.
		if state := &states[i]; state.PID != 0 && (s.running(state, states) && state.Ended == "" || state.Ended == claudecode.Clear && s.Now.Sub(state.Active) < 2*time.Second) {
			needed[state.ID], needed[state.Parent] = state.Ended == "", true
		}
	}
	delete(needed, "")
	return cabinet.Prune(slices.DeleteFunc(slices.Clone(shelf.History[min(keep, len(shelf.History)):]), func(e *store.Entry) bool {
		return slices.Contains(spared, e) || needed[e.Session] || needed[e.Meta.ID]
	}))
}

// pruneSessions deletes the states and dumps of old sessions. states may be nil.
func (s *Session) pruneSessions(states []store.State) {
	if s.Settings.HistoryKeep == 0 || states == nil && s.Store.CountSessions() <= keepRealSessions+keepSlightSessions {
		return
	}
	if states == nil {
		states, _ = s.Store.Sessions()
	}
	substantial, slight := 0, 0
	for i := range states {
		state := &states[i]
		// A session that has not been caught up may yet turn out to be real.
		count, keep := &slight, keepSlightSessions
		if state.Real || state.Ended == "" {
			count, keep = &substantial, keepRealSessions
		}
		if *count++; *count > keep && !s.running(state, states) {
			_ = s.Store.RemoveSession(*state) // it is tried again next time
		}
	}
	// Sweeping lists a directory that every project shares, so only one session in sixteen does it.
	if s.Now.UnixMilli()%16 == 0 {
		s.Store.Sweep(s.Now)
	}
}
