package publish

import (
	"cmp"
	"errors"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Automatic is the write at the end of a session or before a compaction. It records the session,
// and publishes only if that displaces nothing of value.
func Automatic(p *project.Project) (*Written, error) {
	p.Git.InferIgnored()
	current, _ := p.Store.Current() // a damaged one is dealt with under the lock
	if !current.Curated() {
		p.Git.Start(store.AskTracking)
		if current == nil || current.Meta.Head != p.Store.LooseHead() {
			p.Git.Start(store.AskRecent)
		}
	}
	w := &write{p: p, Request: Request{automatic: true}}
	if err := w.observe(); err != nil {
		return nil, err
	}
	written, err := w.publishIfWorthIt(current)
	return written, cmp.Or(w.recorded(), err)
}

func (w *write) publishIfWorthIt(current *store.Handoff) (*Written, error) {
	p := w.p
	switch skipReasons := strings.ReplaceAll(p.Settings.SkipReasons, ",", " "); {
	case p.Gone || text.InList(skipReasons, p.Hook.Reason):
		return outcome(skipped, current), nil
	case w.mustKeep(current):
		_ = w.recorded() // pruning needs its locks
		p.Prune(nil)
		return outcome(kept, current), refreshPin(p, current)
	}
	written, err := w.run()
	if errors.Is(err, project.ErrGitTooSlow) && p.Hook.Event == agent.SessionEnd {
		return outcome(skipped, current), nil // the next load finds the session's state
	}
	return written, err
}

// mustKeep reports whether an automatic write has to leave the current handoff in place.
func (w *write) mustKeep(current *store.Handoff) bool {
	if current == nil {
		return false
	}
	// A shared server ends a session a minute late, when the next one may have published.
	endsLate := w.p.Agent.Traits().SharesProcess && current.Session != w.p.Session && current.Time.After(w.state.Active)
	if endsLate && current.HasWork() {
		return true
	}
	othersWork := current.HasWork() && current.Session != w.p.Session
	scriptOverPerson := w.state.Unattended && !current.Meta.Unattended
	worthLess := !w.state.Real || scriptOverPerson
	if current.Curated() || (othersWork && worthLess) {
		// Real work may take the place of a handoff that came with a clone.
		return !w.state.Real || !w.p.Git.Tracked(current)
	}
	// Rules that cannot be carried stay where the user can still trust them.
	untaken := current.Rules != "" && !w.p.Git.Tracked(current) && rules.HasUntaken(rules.Current(w.p.Rules(), current), current)
	return untaken || current.CheckVersion() != nil
}

// hidesLoss reports whether a snapshot would paper over a lost document, whose rules the user
// may still want back.
func (w *write) hidesLoss() bool {
	if w.handoffs.Current != nil || len(w.handoffs.History) == 0 {
		return false
	}
	return !w.state.Real || w.handoffs.History[0].Rules != ""
}
