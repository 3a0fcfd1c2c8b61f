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
	noteDriver(state, e)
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

// noteDriver takes the transcript's word on who is at the keyboard.
func noteDriver(state *sessionlog.State, e transcript.Event) {
	ofEarlierRun := e.Copied || (state.Resumed && e.Time.Before(state.Attached))
	state.Teammate = state.Teammate || e.Driver == transcript.Teammate
	switch {
	case state.Teammate:
		state.Unattended = true
	case e.Typed && !e.Subagent && !ofEarlierRun:
		state.Typed = true
		state.Unattended = false
	case e.Driver != "" && state.PID == 0 && !state.Typed: // a hook knows better
		state.Unattended = true
	}
}

// noteCall counts the work since the last Notes, apart from saving them.
func noteCall(state *sessionlog.State, result transcript.Event) {
	isOlder := !result.Time.IsZero() && result.Time.Before(state.NotesTime) && state.NotesTime.Sub(result.Time) < time.Minute
	saves := result.Tool.Shell != nil && result.Tool.Shell.OnlyHandoff
	if state.WroteNotes() && !isOlder && !saves {
		state.Reminders.Calls++
	}
}

// noteCarrier follows the request that held the briefing. If the agent drops it, another is owed.
func noteCarrier(state *sessionlog.State, e transcript.Event) {
	switch {
	case e.Kind == transcript.Request && state.Carrier == sessionlog.NextRequest:
		state.Carrier = e.Record
	case e.Kind == transcript.Dropped && e.Record == state.Carrier:
		state.Briefed = false
		state.Carrier = ""
	}
}

func changesOrDecides(tool *transcript.Tool) bool {
	onlySaves := tool != nil && tool.Shell != nil && tool.Shell.OnlyHandoff
	if tool == nil || tool.RefusedBy != "" || onlySaves {
		return false
	}
	if tool.Outcome == transcript.Unknown {
		return tool.Action == transcript.ProposePlan
	}
	decides := tool.Outcome == transcript.Denied || tool.Answers != nil || tool.Action == transcript.ProposePlan
	commits := tool.Shell != nil && len(tool.Shell.Commits) > 0
	return decides || commits || tool.Edits()
}
