package record

import (
	"cmp"
	"os"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Killed is the end of a session that never sent SessionEnd.
const Killed = "killed"

// facts returns the session's facts, reading its transcript again if the journal lost some.
func (r *Recorder) facts() (*journal.Facts, error) {
	facts, err := r.journal.Facts()
	if err != nil || facts.Damaged == 0 || r.file == nil {
		return facts, err
	}
	r.State.Dump.From = r.State.Reading.Cursor.Offset
	r.State.Rebuilt = FromTranscript
	r.restart()
	if err := r.CatchUp(nil); err != nil {
		return nil, err
	}
	if facts, err = r.journal.Facts(); err != nil {
		return nil, err
	}
	facts.Damaged = 0
	return facts, r.journal.Fold(facts)
}

// Facts returns a session's stored facts. If its journal is damaged, it is repaired and state follows.
func Facts(p *project.Project, state *journal.State) (*journal.Facts, error) {
	facts, err := journal.ReadFacts(p.Store, state.ID)
	if err != nil || facts.Damaged == 0 {
		return facts, err
	}
	var whole *journal.Facts
	repaired, repairErr := Update(p, state.ID, func(r *Recorder) (err error) {
		r.openTranscript()
		whole, err = r.facts()
		return err
	})
	if repairErr == nil {
		*state = repaired
		facts = whole
	}
	return facts, nil
}

// Checkpoint catches the session up and records the working tree. If ended is set, it closes the session.
func (r *Recorder) Checkpoint(ended string) (*journal.Facts, error) {
	if err := r.CatchUp(endOfDump(ended)); err != nil {
		return nil, err
	}
	facts, err := r.facts()
	if err != nil {
		return nil, err
	}
	state := r.State
	if ended != "" {
		state.Ended = text.Head(ended, 40)
	}
	if state.Settled || state.Worktree != r.p.Worktree() || r.p.Gone {
		return facts, nil
	}
	changes := changesOf(r.p, state, facts)
	if changes == nil {
		// If git ran out of time, the next load asks again.
		state.Settled = ended != "" && !r.p.Git.TimedOut()
		return facts, nil
	}
	state.Settled = ended != ""
	state.Branch = changes.Branch
	facts.Changes = changes
	r.journal.SetChanges(changes)

	// With no shell command, the changes that git sees are someone else's.
	if mayHaveRunShell(state) && changes.Any() {
		state.Real = true
	}
	return facts, nil
}

func endOfDump(ended string) func(*dump.Writer) {
	why := "the session ended (" + text.Head(text.Line(ended), 40) + ")"
	switch ended {
	case "":
		return nil
	case Killed:
		why = "the session was killed or crashed"
	}
	return func(w *dump.Writer) { w.End(why) }
}

// CloseEnded catches up the sessions that are over, and returns all of the project's sessions.
func CloseEnded(p *project.Project) journal.States {
	states, lost := journal.List(p.Store)
	for _, id := range lost {
		states = append(states, journal.State{ID: id, Worktree: p.Worktree()})
	}
	for i := range states {
		state := &states[i]
		if state.Worktree != p.Worktree() || upToDate(state) || p.Running(state, states) {
			continue
		}
		closed, err := Update(p, state.ID, func(r *Recorder) error {
			if !r.State.Attached.Equal(state.Attached) {
				return nil // it was resumed meanwhile
			}
			return closeSession(r)
		})
		if err != nil {
			p.Report.Tellf("session %s could not be caught up: %v", state.ID, err)
			continue
		}
		*state = closed
	}
	states.Sort()
	return states
}

func upToDate(state *journal.State) bool {
	size := sys.Size(state.Transcript)
	return state.Settled && (size == 0 || size == state.Reading.Size)
}

func closeSession(r *Recorder) error {
	state := r.State
	ended := cmp.Or(state.Ended, Killed)
	neverSeen := state.Active.IsZero()
	if neverSeen && !r.journal.Damaged {
		if _, fromBash := dump.BashCursor(r.p.Store.SessionsDir(), state.ID); fromBash {
			ended = "not recorded"
		}
	}
	if ended == Killed {
		state.Settled = false
	}
	lastRead := state.Reading.Record
	if _, err := r.Checkpoint(ended); err != nil {
		return err
	}
	workedUnseen := ended == Killed && state.Reading.Record != lastRead
	if workedUnseen || neverSeen {
		if changed := lastChange(state.Transcript, dump.Path(r.p.Store, state.ID)); changed.After(state.Active) {
			state.Active = changed
		}
	}
	return nil
}

// lastChange returns when the first of the files that exists was modified.
func lastChange(paths ...string) time.Time {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime().UTC()
		}
	}
	return time.Time{}
}
