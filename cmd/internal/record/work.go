package record

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// NoteWork keeps the counts that tell a real session from a slight one. e is a trimmed event,
// and replaying says that it may be an old one.
func NoteWork(state *sessionlog.State, e transcript.Event, replaying bool) {
	const realAfter = 3 // requests
	if !e.Subagent && e.Branch != "" {
		state.Branch = e.Branch
	}
	if e.Driver == transcript.Teammate {
		state.Teammate = true
	}
	// A hook knows better, unless it is a teammate's.
	if e.Driver != "" && (state.Teammate || state.PID == 0) {
		state.Unattended = true
	}
	switch {
	case e.Kind == transcript.Request && !digest.IsBareHandoff(e.Text):
		state.Requests++
		state.Real = state.Real || state.Requests >= realAfter
	case changesOrDecides(e.Tool), e.Kind == transcript.Call && e.Text != "": // the latter proposes a plan
		state.Real = true
	default:
		return
	}
	// The turn that wrote the Notes can reach the transcript after them, though not long after.
	lag := state.NotesTime.Sub(e.Time)
	tooLate := lag > time.Minute && !replaying
	if e.Time.IsZero() || lag < 0 || tooLate {
		state.Worked = true
	}
}

func changesOrDecides(tool *transcript.Tool) bool {
	if tool == nil || tool.RefusedBy != "" || (tool.Shell != nil && tool.Shell.OnlyHandoff) {
		return false
	}
	if tool.Outcome == transcript.Unknown {
		return tool.Action == transcript.ProposePlan
	}
	decides := tool.Outcome == transcript.Denied || tool.Answers != nil || tool.Action == transcript.ProposePlan
	commits := tool.Shell != nil && len(tool.Shell.Commits) > 0
	return decides || commits || tool.Edits()
}
