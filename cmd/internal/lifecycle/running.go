package lifecycle

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Running reports whether a session's agent is alive and has started no other since.
func (l *Life) Running(state *sessionlog.State, all sessionlog.States) bool {
	if state.ID == l.Session {
		return true
	}
	if state.Phase != sessionlog.Running || state.PID == 0 {
		return false
	}
	replaced := func(other sessionlog.State) bool {
		return other.SameClient(state) && other.Attached.After(state.Attached)
	}
	if !l.Agents.Named(state.Reader()).Traits().SharesProcess && slices.ContainsFunc(all, replaced) {
		return false
	}
	// A sandbox hides every process from a command, its own agent included.
	hidden := l.Env.PID != 0 && !l.IsHook() && sys.ProcessStart(l.Env.PID) == ""
	if hidden || l.Sandboxed() {
		return true
	}
	return state.ProcessStart != "" && sys.ProcessStart(state.PID) == state.ProcessStart
}

// Sandboxed reports whether this is a command of the model's that cannot write under the home directory.
func (l *Life) Sandboxed() bool {
	return l.Agent.Traits().Sandboxes && !l.IsHook() && sys.Forbidden(sys.Writable(l.Home.Path()))
}

// phaseOf says where a session stands now, which its last hook could not know.
func (l *Life) phaseOf(state *sessionlog.State, all sessionlog.States) sessionlog.Phase {
	switch running := l.Running(state, all); {
	case state.ID == l.Session:
		return sessionlog.Running
	case running:
		a := l.Agents.Named(state.Reader())
		return pause(a.Traits(), state.Busy, lastUnread(a, state))
	case state.Phase == sessionlog.Running && state.Custom: // nothing shows whether it is over
		return sessionlog.Idle
	case state.Phase == sessionlog.Running:
		return sessionlog.Killed
	}
	return state.Phase
}

// pause says whether a session counts as over though its process lives. last is the kind of its transcript's last event.
func pause(traits agent.Traits, busy bool, last transcript.Kind) sessionlog.Phase {
	switch {
	case last == transcript.APIError:
		return sessionlog.AtLimit
	case traits.SharesProcess && (!busy || last == transcript.Interrupt):
		return sessionlog.Idle
	case traits.StopsSilently && busy && last != transcript.Interrupt:
		return sessionlog.Stalled
	}
	return sessionlog.Running
}

// lastUnread looks at the end of a transcript that no hook has read, since a usage limit may fire none.
func lastUnread(a agent.Agent, state *sessionlog.State) (last transcript.Kind) {
	size := sys.Size(state.Transcript)
	if size <= state.Reading.Size {
		return ""
	}
	file, err := sys.OpenAny(state.Transcript)
	if err != nil {
		return ""
	}
	defer file.Close()
	from := max(state.Reading.Position.Offset, size-32<<10)
	_ = a.Read(sys.From(file, from), &agent.Position{Skim: true}, func(e transcript.Event) bool { // an error only ends the search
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

// SessionOfProcess finds a command's session in an agent that does not name it: the one that its process ran last.
func SessionOfProcess(states sessionlog.States, pid int, start string) (id string) {
	var latest time.Time
	for _, state := range states {
		ours := state.PID == pid && state.ProcessStart == start
		open := state.Phase == sessionlog.Running || state.Phase.Paused()
		for _, seen := range []time.Time{state.Attached, state.Active} {
			if ours && open && !seen.Before(latest) {
				id = state.ID
				latest = seen
			}
		}
	}
	return id
}
