package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// withAbroad adds a state for each of the newest sessions of other machines.
func withAbroad(p *project.Project, states journal.States) journal.States {
	all, err := p.Archive()
	if err != nil {
		return states
	}
	var latestHere time.Time
	if i := slices.IndexFunc(states, func(state journal.State) bool { return state.Real && state.ID != p.Session }); i >= 0 {
		latestHere = states[i].Active
	}
	for _, machine := range all.Machines() {
		for _, pointer := range append(machine.Sessions, machine.Notes, machine.Slight) {
			summary := all.Summary(pointer.Session)
			if summary == nil || states.Of(summary.ID) != nil {
				continue
			}
			state := summary.State()
			state.Worktree = p.Worktree()
			if state.Active.After(latestHere) && !p.Store.Linked() {
				state.Branch = "" // the newest work counts on any branch, since its own may not be here yet
			}
			states = append(slices.Clip(states), state)
			states.Sort()
		}
	}
	return states
}

// ArchiveAll brings the archive up to date with a checkout's sessions, running ones included, so that they can be sent.
func ArchiveAll(p *project.Project) (err error) {
	states := CloseEnded(p)
	FirstRun(p, states)
	for _, state := range states {
		stale := !state.Summarised || (sys.Size(state.Transcript) > 0 && sys.Size(state.Transcript) != state.Reading.Size)
		if state.Worktree != p.Worktree() || state.Ended != "" || !stale {
			continue
		}
		_, _ = p.Git.Status() // asked before the lock, for which a hook would wait
		_, failed := Update(p, state.ID, func(r *Recorder) error {
			facts, err := r.Checkpoint("")
			if err != nil {
				return err
			}
			return r.Archive(facts, false)
		})
		err = cmp.Or(err, failed)
	}
	return err
}
