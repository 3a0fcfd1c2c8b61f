// Package retention decides which sessions keep their log and dump in the project, and deletes the others
// once they are archived. Start at [Prune].
package retention

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

// How many sessions of each kind stay.
const (
	keepRealSessions     = 12
	keepScriptedSessions = 6
	keepSlightSessions   = 4
	// keepBranches is for how many branches and worktrees the newest session stays, however old.
	keepBranches = 20
)

// Prune deletes the logs and dumps of old sessions. states may be nil.
func Prune(l *lifecycle.Life, states sessionlog.States) {
	if states == nil {
		if sessionlog.Count(l.Store) <= keepRealSessions+keepSlightSessions {
			return
		}
		states, _ = l.List()
	}
	for _, state := range surplus(states) {
		if l.Running(state, states) {
			continue
		}
		if err := archiveForGood(l, state); err != nil {
			archive.TellFailure(l.Report, err)
			break
		}
		if removed, _ := sessionlog.Remove(l.Store, state); removed { // one that stays is tried again next time
			l.Home.ForgetRoot(state.ID)
		}
	}
	// Sweeping lists a directory that every project shares, so only one session in sixteen does it.
	if l.Now.UnixMilli()%16 == 0 {
		sessionlog.Sweep(l.Store, l.Now)
		l.Home.Sweep(l.Now)
	}
}

// archiveForGood makes sure of the archive, which may have been lost since the session ended.
func archiveForGood(l *lifecycle.Life, state *sessionlog.State) error {
	if state.GitRecorded && state.Events == 0 && !state.Real {
		return nil // nothing was said in it
	}
	_, err := l.Update(state.ID, func(s *lifecycle.Session) error {
		s.Deadline = time.Time{} // what is not read now is lost
		if err := s.Reader().CatchUp(""); err != nil {
			return err
		}
		return s.Archive(nil, true)
	})
	return err
}

// surplus returns the sessions past the newest few of their kind. A script's sessions push out no person's.
func surplus(states sessionlog.States) (old []*sessionlog.State) {
	var attended, scripted, slight int
	newestOn := map[[2]string]bool{}
	for i := range states {
		state := &states[i]
		var keep bool
		switch {
		case !state.Real && state.Phase != sessionlog.Running: // one that has not been caught up may yet turn out to be real
			slight++
			keep = slight <= keepSlightSessions
		case state.Unattended:
			scripted++
			keep = scripted <= keepScriptedSessions
		default:
			attended++
			place := [2]string{state.Worktree, state.Branch}
			keep = attended <= keepRealSessions || (!newestOn[place] && len(newestOn) < keepBranches)
			newestOn[place] = true
		}
		if !keep {
			old = append(old, state)
		}
	}
	return old
}
