package load

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/changes"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Gap is the time between two of a session's turns, and the others that may have worked in it.
type Gap struct {
	since  time.Time
	others []string
	// watched means that the session's state names some of them.
	watched bool
}

// GapOf looks only at the files' times. Call it before the new turn is noted.
func GapOf(p *project.Project, state *sessionlog.State) Gap {
	since := state.Active
	if state.Source != agent.Compact && state.Attached.After(since) { // a start has told of all before it
		since = state.Attached
	}
	others := slices.Concat(sessionlog.ChangedSince(p.Store, since), state.Beside)
	slices.Sort(others)
	others = slices.DeleteFunc(slices.Compact(others), func(id string) bool { return id == state.ID })
	return Gap{since, others, state.Beside != nil}
}

// Meanwhile tells a session what the others did in its checkout during a gap. It is empty if they changed nothing.
func Meanwhile(p *project.Project, gap Gap) string {
	const most = 3
	if len(gap.others) == 0 {
		return ""
	}
	worked, busy := gap.catchUp(p)
	if busy != nil || gap.watched {
		_, _ = p.Update(func(s *lifecycle.Session) error { // without it, only work that no hook sees is missed
			s.State.Beside = busy
			return nil
		})
	}
	if worked == nil {
		return ""
	}
	v := NewView(p, p.Store.Handoffs(thread.MaxLoaded), p.CloseEnded())
	d := newDraft(v)
	d.in.Paused = true
	d.in.Room = briefing.Room{Characters: 3000, Bytes: 4500}
	var named []string
	for _, state := range v.states {
		if !slices.Contains(worked, state.ID) {
			continue
		}
		name := "session " + agent.ShortID(state.ID) + d.where(&state)
		report := gap.report(p, &state)
		if h := v.handoffs.NotesBy(state.ID); h != nil && h.Time.After(gap.since) {
			d.in.Others = append(d.in.Others, threadLine(p, h))
		} else if report == nil {
			continue
		}
		named = append(named, name)
		if len(named) <= most {
			d.addReport(name, briefing.Report{Digest: report}, state.ID)
		} else {
			d.in.Others = append(d.in.Others, "So did "+name+aboutSession(v, state.ID))
		}
	}
	if named == nil {
		return ""
	}
	p.Report.Tellf("the model was told what happened here since its last turn: %s", strings.Join(named, "; "))
	return "<system-reminder>\n" + briefing.Render(&d.in) + "</system-reminder>\n"
}

// catchUp reads what is new of the others. It returns those that did something, and those that are in mid-turn.
func (gap Gap) catchUp(p *project.Project) (worked, busy []string) {
	for _, id := range gap.others {
		state, known := sessionlog.ReadState(p.Store, id)
		if !known || state.Worktree != p.Store.Worktree() {
			continue
		}
		wentOn := state.Active.After(gap.since) || sys.Modified(state.Transcript).After(gap.since)
		if wentOn && sys.Size(state.Transcript) > state.Reading.Size {
			// What was read before stands.
			_, _ = p.Life().Update(id, func(s *lifecycle.Session) error { return s.Reader().CatchUpTurn(nil) })
		}
		if wentOn || state.NotesTime.After(gap.since) {
			worked = append(worked, id)
		}
		if state.Busy && (state.Phase == sessionlog.Running || state.Phase == sessionlog.Stalled) {
			busy = append(busy, id)
		}
	}
	return worked, busy
}

// report returns what a session did during the gap, or nil if it can have changed nothing.
func (gap Gap) report(p *project.Project, state *sessionlog.State) *digest.Digest {
	whole := state.Started.After(gap.since)
	session := sessions.Session{State: *state, Facts: &sessionlog.Facts{}}
	acted := false
	// What cannot be read is not told.
	_, _, _ = sessionlog.Read(sessionlog.Path(p.Store, state.ID), 0, func(line sessionlog.Line) {
		e := line.Event
		if e == nil && whole {
			session.Add(line)
		}
		isOwn := e != nil && !e.Copied
		if isOwn && (whole || e.Time.After(gap.since)) {
			session.Add(line)
			acts := e.Tool != nil && (e.Tool.Edits() || e.Tool.Action == transcript.RunShell)
			acted = acted || acts
		}
	})
	if !acted {
		return nil
	}
	report := session.Report("")
	if report != nil && session.Changes == nil {
		report.Merge(changes.Now(p.Git.Asker, report))
	}
	return report
}
