package lifecycle

import (
	"cmp"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/changes"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Observe catches the session up and records the working tree. With any phase but Running it closes
// the session, for the agent's reason; follow it with [Session.Archive] then.
func (s *Session) Observe(phase sessionlog.Phase, reason string) (*sessionlog.Facts, error) {
	l := s.life
	state := s.State
	reason = text.Head(text.Line(reason), 40)
	if err := s.Reader().CatchUp(endOfDump(phase, reason)); err != nil {
		return nil, err
	}
	ends := phase != sessionlog.Running
	if ends {
		state.Phase = phase
		state.Reason = reason
	}
	facts, err := s.Facts()
	if err != nil {
		return nil, err
	}
	if state.GitRecorded || state.Worktree != l.Store.Worktree() || l.Gone {
		state.GitRecorded = state.GitRecorded || (ends && l.Store.Adopts(state.Worktree))
		return facts, nil
	}
	facts.Changes = nil
	// With no transcript, nothing says that it ran no command.
	known := changes.Session{
		Digest:   facts.Resolved(state.Status),
		Started:  state.Started,
		RanShell: state.RanShell || state.LacksTranscript(),
	}
	if facts.Baseline != nil && facts.Baseline.Worktree == state.Worktree {
		known.Baseline = facts.Baseline
	}
	seen := changes.Since(l.Git, known, l.Now, l.Wait)
	if seen == nil {
		// If git ran out of time, the next load asks again.
		state.GitRecorded = ends && !l.Git.TimedOut()
		return s.Facts()
	}
	state.GitRecorded = ends
	if phase != sessionlog.Killed || state.Branch == "" { // by now, another may be checked out
		state.Branch = seen.Branch
	}
	facts.Changes = seen
	s.log.Add(sessionlog.Line{Git: seen})
	// With no shell command, the changes that git sees are someone else's.
	state.Real = state.Real || (known.RanShell && seen.Any())
	return facts, nil
}

func endOfDump(phase sessionlog.Phase, reason string) string {
	switch phase {
	case sessionlog.Killed:
		return "the session was killed or crashed"
	case sessionlog.Ended:
		return "the session ended (" + reason + ")"
	default:
		return "" // it may go on
	}
}

// CloseEnded catches up and archives those of the checkout's sessions that are over, and returns them all.
// It takes them as [sessions.Sessions.List] gave them.
func (l *Life) CloseEnded(states sessionlog.States, lost []string) sessionlog.States {
	for _, id := range lost {
		states = append(states, sessionlog.State{ID: id, Status: sessionlog.Status{Worktree: l.Store.Worktree(), Phase: sessionlog.Running}})
	}
	for i := range states {
		state := &states[i]
		ours := state.Worktree == l.Store.Worktree() || l.Store.Adopts(state.Worktree)
		if !ours || upToDate(state) {
			continue
		}
		phase := l.phaseOf(state, states)
		if phase == sessionlog.Running {
			continue
		}
		closed, err := l.Update(state.ID, func(s *Session) error {
			wentOn := !s.State.Attached.Equal(state.Attached) || !s.State.Active.Equal(state.Active)
			if wentOn && state.Log != "" {
				return nil
			}
			return s.close(phase)
		})
		if err == nil {
			*state = *closed
		} else if !l.Sandboxed() {
			l.Report.Tellf("session %s could not be caught up: %v", state.ID, err)
		}
	}
	states.Sort()
	return states
}

func upToDate(state *sessionlog.State) bool {
	if !state.GitRecorded || state.Archived != state.Lines || holdsUnsavedText(state) {
		return false
	}
	size := sys.Size(state.Transcript)
	return size == 0 || size == state.Reading.Size
}

// holdsUnsavedText reports whether hooks were told words of which the agent itself has saved nothing.
func holdsUnsavedText(state *sessionlog.State) bool {
	return !state.SawTranscript() && len(state.Heard.Prompts)+len(state.Heard.Stops) > 0
}

func (s *Session) close(phase sessionlog.Phase) error {
	state := s.State
	neverSeen := state.Active.IsZero()
	if state.Phase != sessionlog.Running {
		phase = state.Phase
	} else if phase == sessionlog.Killed {
		state.GitRecorded = false
	}
	before := state.Events
	facts, err := s.Observe(phase, state.Reason)
	if err != nil {
		return err
	}
	workedUnseen := (phase == sessionlog.Killed || phase.Paused()) && state.Events != before
	if workedUnseen || neverSeen {
		changed := cmp.Or(sys.Modified(state.Transcript), sys.Modified(s.DumpPath))
		if changed.After(s.life.Now) { // a clock that was wrong must not make it the newest for ever
			changed = s.life.Now
		}
		if changed.After(state.Active) {
			state.Active = changed
		}
	}
	if holdsUnsavedText(state) {
		if err := s.dropUnsavedText(); err != nil {
			return err
		}
	}
	if err := s.Archive(facts, false); err != nil {
		archive.TellFailure(s.life.Report, err)
	}
	return nil
}

// dropUnsavedText takes an agent that never wrote a transcript to have been told to keep nothing.
func (s *Session) dropUnsavedText() error {
	s.State.Heard = sessionlog.Heard{}
	s.State.Dump = dump.Progress{}
	return cmp.Or(os.RemoveAll(s.DumpPath), s.log.Rewrite(func(*sessionlog.Line) bool { return true }))
}

// Leave closes a session in the checkout that it has just moved from, with what it did there.
func (l *Life) Leave(id string) error {
	if _, known := sessionlog.ReadState(l.Store, id); !known {
		return nil
	}
	_, err := l.Update(id, func(s *Session) error {
		s.State.Phase = sessionlog.Moved
		s.State.GitRecorded = true
		s.State.Transcript = ""
		return s.Archive(nil, false)
	})
	return err
}
