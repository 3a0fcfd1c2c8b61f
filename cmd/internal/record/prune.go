package record

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

// How many sessions of each kind keep their state and dump in the project.
const (
	keepRealSessions     = 12
	keepScriptedSessions = 6
	keepSlightSessions   = 4
	// keepBranches is for how many branches and worktrees the newest session stays, however old.
	keepBranches = 20
)

// Prune deletes the states and dumps of old sessions, once they are archived. states may be nil.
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
		if archived, err := archiveForGood(p, state); err != nil {
			TellUnarchived(p, err)
			break
		} else if !archived {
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

// archiveForGood makes sure of the archive, which may have been switched on or lost since the session ended.
func archiveForGood(p *project.Project, state *journal.State) (archived bool, err error) {
	if state.Settled && state.Reading.Size+state.Dump.Size == 0 && !state.Real {
		return true, nil // nothing was said in it
	}
	after, err := Update(p, state.ID, func(r *Recorder) error {
		r.State.Summarised = false
		if err := r.CatchUp(nil); err != nil {
			return err
		}
		facts, err := r.facts()
		if err != nil {
			return err
		}
		return r.Archive(facts, true)
	})
	return after.Summarised, err
}

// surplus returns the sessions past the newest few of their kind. A script's sessions push out no person's.
func surplus(states journal.States) (old []*journal.State) {
	var attended, scripted, slight int
	newestOn := map[[2]string]bool{}
	for i := range states {
		state := &states[i]
		var keep bool
		switch {
		case !state.Real && state.Ended != "": // one that has not been caught up may yet turn out to be real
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
