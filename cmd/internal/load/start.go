package load

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Brief writes the briefing for a session that starts from source. left is the working tree as a
// resumed session left it. If the agent itself asks, what the session was given is recorded.
func (v *View) Brief(source string, left *sessionlog.Changes) *Briefing {
	p := v.p
	var c thread.Choice
	var b *Briefing
	switch {
	case loadsOnce(p) && p.FromAgent() && !freshContext(source):
		b = &Briefing{}
	case source == agent.Resume:
		b = meanwhile(v, left, v.threads.ContinuedBy(v.me))
	case source == agent.Fork:
		c.Notes = v.threads.ForkedFrom(v.me)
		b = meanwhile(v, left, c.Notes)
	default:
		c = choose(v, source)
		b = brief(v, c, source)
	}
	// An agent that briefs at a prompt gets here twice: first for the user, and then for the model.
	early := p.Agent.Traits().BriefsAtPrompt && p.Hook.Event == agent.SessionStart
	toldAlready := p.Hook.Event == agent.Prompt && source != agent.Compact
	if p.IsHook() && b.Message != "" && !toldAlready {
		p.Report.Tellf("%s", b.Message)
	}
	if !p.FromAgent() {
		return b
	}
	v.storeMarks()
	remember(v, c, source)
	isOffered := b.Text != "" || !loadsOnce(p)
	if p.IsHook() && !early && isOffered {
		rules.Announce(p.Rules(), v.threads.Ledger.Told, b.Rules)
		spend(v, c.Notes)
	}
	return b
}

func loadsOnce(p *project.Project) bool { return p.Settings.Load == "once" }

// freshContext reports whether a start follows on from work in the same terminal, with its context emptied.
func freshContext(source string) bool { return source == agent.Clear || source == agent.Compact }

// remember records what the session was given. The briefing stands even if this fails.
func remember(v *View, c thread.Choice, source string) {
	p := v.p
	if source == agent.Fork {
		c.Task = cmp.Or(v.threads.JustCleared(v.me), &sessionlog.State{}).Task
	}
	id, name := v.taskFor(c)
	_, err := p.Update(func(r *lifecycle.Session) error {
		if r.State.Task == "" && (source != agent.Resume || !r.State.Real) {
			r.State.Task = id
			r.State.TaskName = name
		}
		if source == agent.Fork && c.Notes != nil {
			r.State.Continue(c.Notes.Meta, time.Now().UTC())
		} else {
			offer(p, r.State, c)
		}
		r.State.Reminders.Rules = r.State.Progress() + 1
		r.State.Reminders.RulesFresh = source == agent.Compact
		if source != agent.Compact {
			r.SetBaseline()
		}
		return nil
	})
	if err != nil {
		p.Report.TellOnce("this session cannot be recorded: " + err.Error())
	}
}

// offer makes a choice the session's own. Its next prompt claims it.
func offer(p *project.Project, state *sessionlog.State, c thread.Choice) {
	if previous := c.Previous(); previous != "" && previous != state.ID {
		state.Previous = previous
	}
	if c.Later != nil && c.Later.ID != state.ID {
		state.Follows = c.Later.ID
	}
	switch h := c.Notes; {
	case h == nil:
	case !h.External:
		state.Continue(h.Meta, time.Now().UTC())
		state.Offered = h.Meta.ID
	case portable.IsExport(p.Portable(), h):
		state.Export = text.Hash(h.Raw)
	default:
		state.Label = cmp.Or(portable.LabelOf(p.Portable(), h), state.Label)
	}
}

// spend withdraws the Notes that were loaded, if HANDOFF_LOAD=once asks for that.
func spend(v *View, h *store.Handoff) {
	if !loadsOnce(v.p) || h == nil || h.External {
		return
	}
	if v.threads.Withdrawn(h.Meta.ID) || !mayClaim(v.p, h) {
		return
	}
	spent := func(l *store.Ledger) { l.Spent = append(l.Spent, h.Meta.ID) }
	if err := publish.Withdraw(v.p, h, h == v.handoffs.Current, spent); err != nil {
		v.p.Report.Tellf("the handoff was loaded but not archived: %v", err)
	}
}

// mayClaim keeps a script from taking a person's Notes for its own.
func mayClaim(p *project.Project, h *store.Handoff) bool {
	return !p.Env.Unattended || h.Meta.Unattended
}
