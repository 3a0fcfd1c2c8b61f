package publish

import (
	"cmp"
	"sync"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// occasion returns the reason for the session's end, if it ends now, and what set off the write.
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
	caughtUp := make(chan *journal.Facts, 1)
	w.recorded = sys.Begin(func() error {
		defer close(caughtUp)
		_, err := record.Update(p, p.Session, func(r *record.Recorder) error { return w.record(r, ended, caughtUp) })
		return err
	})
	var err error
	facts := <-caughtUp
	if facts == nil {
		// In a sandbox a command may read the state and not write it.
		err = w.recorded()
		w.recorded = func() error { return nil }
		w.state, _ = journal.ReadState(p.Store, p.Session)
		facts, _ = journal.ReadFacts(p.Store, p.Session)
	}
	state := w.state
	state.Worked = state.Worked && w.notes == nil
	w.observed = sync.OnceValue(func() string {
		if facts == nil {
			return ""
		}
		return record.Report(p, &state, facts, trigger).Markdown()
	})
	return err
}

// record sends a copy of the facts as soon as they are known.
func (w *write) record(r *record.Recorder, ended string, caughtUp chan<- *journal.Facts) error {
	p := w.p
	lastRead := r.State.Reading.Record
	facts, err := r.Checkpoint(ended)
	if err != nil {
		return err
	}
	if r.State.Reading.Record != lastRead || r.State.Active.IsZero() || ended == agent.Clear {
		r.State.Active = p.Now
	}
	if p.Hook.Event == agent.PreCompact {
		r.State.Trigger = text.Head(p.Hook.Trigger, 20)
	}
	w.state = *r.State
	archives := ended != "" || w.notes != nil
	caughtUp <- &journal.Facts{Digest: *facts.Digest.Clone(), Changes: facts.Changes, Damaged: facts.Damaged}
	if !archives {
		return nil
	}
	if err := r.Archive(facts, false); err != nil && !sys.Forbidden(err) { // in a sandbox a later hook does it
		record.TellUnarchived(p, err)
	}
	return nil
}
