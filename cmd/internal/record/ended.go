package record

import (
	"cmp"
	"os"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// CloseEnded catches up and archives the sessions that are over, and returns all of the project's sessions.
func CloseEnded(p *project.Project) journal.States {
	states, lost := journal.List(p.Store)
	for _, id := range lost {
		states = append(states, journal.State{ID: id, Worktree: p.Worktree()})
	}
	for i := range states {
		state := &states[i]
		ours := state.Worktree == p.Worktree() || p.Adopts(state.Worktree)
		if !ours || upToDate(state) {
			continue
		}
		ended := cmp.Or(state.Ended, journal.Killed)
		if p.Running(state, states) {
			if ended = pause(p, state); ended == "" {
				continue
			}
		}
		closed, err := Update(p, state.ID, func(r *Recorder) error {
			if !r.State.Attached.Equal(state.Attached) || !r.State.Active.Equal(state.Active) {
				return nil // it went on meanwhile
			}
			return closeSession(r, ended)
		})
		if err == nil {
			*state = *closed
		} else if !p.Sandboxed() {
			p.Report.Tellf("session %s could not be caught up: %v", state.ID, err)
		}
	}
	states.Sort()
	return states
}

func upToDate(state *journal.State) bool {
	if !state.Settled || !state.Summarised {
		return false
	}
	size := sys.Size(state.Transcript)
	return size == 0 || size == state.Reading.Size
}

// pause says why a session counts as over though its process lives, or nothing if it does not.
func pause(p *project.Project, state *journal.State) string {
	if state.ID == p.Session {
		return ""
	}
	traits := p.AgentOf(state).Traits()
	switch last := lastUnread(p, state); {
	case last == transcript.APIError:
		return journal.Halted
	case traits.SharesProcess && (!state.Busy || last == transcript.Interrupt):
		return journal.Idle
	case traits.StopsSilently && state.Busy && last != transcript.Interrupt:
		return journal.Stalled
	}
	return ""
}

// lastUnread looks at the end of a transcript that no hook has read, since a usage limit may fire none.
func lastUnread(p *project.Project, state *journal.State) (last transcript.Kind) {
	size := sys.Size(state.Transcript)
	if size <= state.Reading.Size {
		return ""
	}
	file, err := os.Open(state.Transcript)
	if err != nil {
		return ""
	}
	defer file.Close()
	scan(p.AgentOf(state), From(file, max(state.Reading.Cursor.Offset, size-32<<10)), func(e transcript.Event) bool {
		switch e.Kind {
		case transcript.APIError, transcript.Interrupt:
			if !e.Subagent && !e.Time.Before(state.Active.Truncate(time.Millisecond)) {
				last = e.Kind
			}
		case transcript.Request, transcript.Reply, transcript.Call:
			last = e.Kind
		default:
		}
		return true
	})
	return last
}

func closeSession(r *Recorder, ended string) error {
	state := r.State
	neverSeen := state.Active.IsZero()
	if neverSeen && !r.journal.Damaged {
		if _, fromBash := dump.BashCursor(r.p.Store.SessionsDir(), state.ID); fromBash {
			ended = journal.NotRecorded
		}
	}
	if ended == journal.Killed && state.Ended == "" {
		state.Settled = false
	}
	lastRead := state.Reading.Record
	facts, err := r.Checkpoint(ended)
	if err != nil {
		return err
	}
	workedUnseen := (ended == journal.Killed || state.Paused()) && state.Reading.Record != lastRead
	if workedUnseen || neverSeen {
		if changed := lastChange(state.Transcript, dump.Path(r.p.Store, state.ID)); changed.After(state.Active) {
			state.Active = changed
		}
	}
	if err := r.Archive(facts, false); err != nil {
		TellUnarchived(r.p, err)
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

// Leave closes the session in the project that it has just moved from, with what it did there.
func Leave(p *project.Project) {
	if p.MovedFrom == "" || !sys.IsDir(p.MovedFrom) {
		return
	}
	old := p.At(repo.Find(p.MovedFrom)).As("")
	if _, known := journal.ReadState(old.Store, p.Session); !known {
		return
	}
	_, err := Update(old, p.Session, func(r *Recorder) error {
		r.State.Ended = journal.Moved
		r.State.Settled = true
		r.State.Transcript = ""
		return nil
	})
	if err != nil {
		p.Report.Tellf("the session could not be closed in %s: %v", text.Path(p.MovedFrom), err)
	}
}
