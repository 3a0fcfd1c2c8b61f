package publish

import (
	"cmp"
	"sync"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// occasion returns the agent's reason for the session's end, if it ends now, and what set off the write.
func (w *write) occasion() (ended, trigger string) {
	switch hook := w.p.Hook; {
	case !w.automatic || !w.p.FromAgent():
	case hook.Event == agent.PreCompact:
		return "", "PreCompact (" + text.Head(hook.Trigger, 20) + ")"
	case hook.Event == agent.SessionEnd || hook.Reason != "":
		ended = cmp.Or(hook.Reason, "other")
	}
	return ended, "handoff-write"
}

// observe brings the writer's own record up to date. Archiving it goes on beside the rest of the write, until w.recorded.
func (w *write) observe() error {
	p := w.p
	w.recorded = func() error { return nil }
	w.observed = func() string { return "" }
	if p.Session == "" {
		w.state.Unattended = p.Env.Unattended
		return nil
	}
	ended, trigger := w.occasion()
	caughtUp := make(chan *sessionlog.Facts, 1)
	w.recorded = sys.Begin(func() error {
		defer close(caughtUp)
		_, err := p.Update(func(s *lifecycle.Session) error { return w.record(s, ended, caughtUp) })
		return err
	})
	var err error
	facts := <-caughtUp
	if facts == nil {
		// In a sandbox a command may read the state and not write it.
		err = w.recorded()
		w.recorded = func() error { return nil }
		w.state, _ = sessionlog.ReadState(p.Store, p.Session)
		facts, _ = sessionlog.Fold(sessionlog.Path(p.Store, p.Session), sessionlog.CachePath(p.Store, p.Session))
	}
	state := w.state
	state.Worked = state.Worked && w.notes == nil
	w.observed = sync.OnceValue(func() string {
		if facts == nil {
			return ""
		}
		return (&sessions.Session{State: state, Facts: facts}).Report(trigger).Markdown()
	})
	return err
}

// record sends the facts as soon as they are known.
func (w *write) record(s *lifecycle.Session, ended string, caughtUp chan<- *sessionlog.Facts) error {
	p := w.p
	phase := sessionlog.Running
	if ended != "" {
		phase = sessionlog.Ended
	}
	before := s.State.Events
	facts, err := s.Observe(phase, ended)
	if err != nil {
		return err
	}
	if s.State.Events != before || s.State.Active.IsZero() || ended == agent.Clear {
		s.State.Active = p.Now
	}
	if p.Hook.Event == agent.PreCompact {
		s.State.Trigger = text.Head(p.Hook.Trigger, 20)
	}
	w.state = *s.State
	caughtUp <- facts
	if ended == "" && w.notes == nil {
		return nil
	}
	if err := s.Archive(facts, false); err != nil && !sys.Forbidden(err) { // in a sandbox a later hook does it
		archive.TellFailure(p.Report, err)
	}
	return nil
}
