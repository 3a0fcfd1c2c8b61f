package hook

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Stop records the turn that has just ended.
func Stop(p *project.Project) error {
	leave(p)
	firstWithoutLoader := false
	_, err := p.Update(func(s *lifecycle.Session) error {
		firstWithoutLoader = s.State.Attached.IsZero() && s.State.Dump.Length == 0
		meter.StopRan(&s.State.Reminders)
		return s.Stopped()
	})
	if firstWithoutLoader { // nothing else prunes, or makes the checkout known to sync and to forgetting
		_, _ = p.Archive() // whoever needs it reports the failure
		p.Prune(nil)
	}
	publish.LeftDraft(p)
	PushLater(p)
	return err
}

// leave closes the session in the project that it has just moved from, with what it did there.
func leave(p *project.Project) {
	if p.MovedFrom == "" || !sys.IsDir(p.MovedFrom) {
		return
	}
	if err := p.At(repo.Find(p.MovedFrom)).As("").Life().Leave(p.Session); err != nil {
		p.Report.Tellf("the session could not be closed in %s: %v", text.Path(p.MovedFrom), err)
	}
}

// Compacted forgets every figure from before a compaction.
func Compacted(p *project.Project) error {
	_, err := p.Update(func(r *lifecycle.Session) error {
		p.Life().Compacted(r.State)
		return nil
	})
	publish.LeftDraft(p)
	return err
}

// Prompt runs before the model sees a prompt. It claims the loaded handoff, and returns any
// nudge and any rules that are due.
func Prompt(p *project.Project) (context string, err error) {
	leave(p)
	publish.LeftDraft(p)
	config := p.Settings.Meter
	var rulesDue bool
	var message string
	var gap load.Gap
	state, err := p.Update(func(r *lifecycle.Session) error {
		reminders := &r.State.Reminders
		gap = load.GapOf(p, r.State)
		r.Prompted()
		if meter.StopIsMissing(reminders, r.ReadUsage(), config) {
			p.Report.Tellf("the Stop hook is not running, so turns are not being recorded. Run %s --doctor for the fix",
				p.Command("handoff-install"))
		}
		status := sessionlog.ReadFigures(p.Store, p.Session, p.Now)
		figure := measure(p, meter.Inputs{Usage: r.State.Usage, Status: status, TranscriptSize: r.TranscriptSize()})
		compacted := meter.Rearm(reminders, r.State.Usage)
		rulesDue = meter.RulesDue(reminders, cmp.Or(r.State.Drained+r.TranscriptSize(), 4*figure.Tokens), compacted, config)
		context, message = meter.Nudge(reminders, figure, r.TranscriptSize(), p.Env.Desktop, p.Skill("handoff"), config)
		return nil
	})
	if err != nil {
		// A nudge that could not be recorded would come again at every prompt, so none is given.
		return "", err
	}
	if message != "" {
		p.Report.Tellf("%s", message)
	}
	context += load.Meanwhile(p, gap) + syncNews(p, state)
	if lostBriefing(p, state) {
		briefing, err := briefAgain(p)
		return briefing + context, err
	}
	if rulesDue {
		context = Rules(p, len(context)) + context
	}
	return context, nil
}

// measure adds to the inputs what the agent knows.
func measure(p *project.Project, in meter.Inputs) meter.Figure {
	in.KnownWindow = p.Agent.Window
	figure := meter.Measure(in, p.Settings.Meter)
	if figure.Window == 0 || figure.Tokens == 0 {
		return figure // the agent's settings could not change that, so they need not be read
	}
	in.Compaction = p.Agent.Compaction(p.Store.Root, in.Model())
	return meter.Measure(in, p.Settings.Meter)
}

// Rules returns the binding rules alone: for a session that has left them far behind, and for a subagent.
// taken is how many bytes of the agent's cap the hook's other text has.
func Rules(p *project.Project, taken int) string {
	room := min(8000, 9500-taken)
	current, _ := p.Store.Current() // a damaged one has no rules
	set := rules.Active(p.Rules(), &store.Handoffs{Current: current})
	if len(set.Binding) == 0 {
		if len(set.Reference) > 0 {
			p.Report.TellOnce("rules do not bind: " + set.Why)
		}
		return ""
	}
	rules.Announce(p.Rules(), p.Store.Ledger().Told, set.Binding)
	return "<system-reminder>\n" + briefing.Rules(set.Binding, room, p.Command) + "</system-reminder>\n"
}
