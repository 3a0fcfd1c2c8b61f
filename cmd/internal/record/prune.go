package record

import (
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

const (
	keepRealSessions   = 12
	keepSlightSessions = 4
)

// Prune deletes the states and dumps of old sessions. states may be nil.
func Prune(p *project.Project, states journal.States) {
	if p.Settings.HistoryKeep == 0 {
		return
	}
	if states == nil {
		if journal.Count(p.Store) <= keepRealSessions+keepSlightSessions {
			return
		}
		states, _ = journal.List(p.Store)
	}
	for _, state := range surplus(states) {
		if p.Running(state, states) {
			continue
		}
		if removed, _ := journal.Remove(p.Store, state); removed { // one that stays is tried again next time
			p.Home.ForgetRoot(state.ID)
		}
	}
	// Sweeping lists a directory that every project shares, so only one session in sixteen does it.
	if p.Now.UnixMilli()%16 == 0 {
		journal.Sweep(p.Store, p.Now)
		p.Home.Sweep(p.Now)
	}
}

// surplus returns the sessions past the newest few of their kind.
func surplus(states journal.States) []*journal.State {
	var substantial, slight []*journal.State
	for i := range states {
		// A session that has not been caught up may yet turn out to be real.
		if state := &states[i]; state.Real || state.Ended == "" {
			substantial = append(substantial, state)
		} else {
			slight = append(slight, state)
		}
	}
	return slices.Concat(substantial[min(keepRealSessions, len(substantial)):], slight[min(keepSlightSessions, len(slight)):])
}
