package hook

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

// Stop records the turn that has just ended.
func Stop(p *project.Project) error {
	stop := dump.Stop{Time: p.Now, Why: dump.Finished, Reply: p.Hook.Reply, Prompt: p.Hook.PromptID}
	if p.Hook.Event == agent.StopFailure {
		stop.Why = "API error (" + cmp.Or(p.Hook.Error, "unknown") + ")"
	}
	if p.Env.SavesNothing {
		stop.Reply = ""
	}
	record.Leave(p)
	firstWithoutLoader := false
	_, err := record.Update(p, p.Session, func(r *record.Recorder) error {
		firstWithoutLoader = r.State.Attached.IsZero() && r.State.Dump.Length == 0
		record.Prompted(r.State, p.Now)
		meter.StopRan(&r.State.Reminders)
		err := r.CatchUpTurn(func(w *dump.Writer) { w.Stop(stop) })
		record.Stopped(p, r.State)
		r.ArchiveIfLong()
		endsOnError := r.State.Reading.Failed && p.Hook.Reply == ""
		if p.Hook.Event == agent.StopFailure || endsOnError {
			r.State.Ended = journal.Halted
		}
		return err
	})
	if firstWithoutLoader { // nothing else prunes
		record.Prune(p, nil)
	}
	publish.LeftDraft(p)
	pushLater(p)
	return err
}

// Compacted forgets every figure from before a compaction.
func Compacted(p *project.Project) error {
	_, err := record.Update(p, p.Session, func(r *record.Recorder) error {
		record.Compacted(p, r.State)
		return nil
	})
	publish.LeftDraft(p)
	return err
}

// Prompt runs before the model sees a prompt. It claims the loaded handoff, and returns any
// nudge and any rules that are due.
func Prompt(p *project.Project) (context string, err error) {
	record.Leave(p)
	publish.LeftDraft(p)
	config := p.Settings.Meter
	var rulesDue bool
	var message string
	_, err = record.Update(p, p.Session, func(r *record.Recorder) error {
		reminders := &r.State.Reminders
		record.Prompted(r.State, p.Now)
		record.Submitted(p, r.State)
		if meter.StopIsMissing(reminders, r.ReadUsage(), config) {
			p.Report.Tellf("the Stop hook is not running, so turns are not being recorded. Run %s --doctor for the fix",
				p.Command("handoff-install"))
		}
		figure := measure(p, r)
		compacted := meter.Rearm(reminders, r.State.Usage)
		rulesDue = meter.RulesDue(reminders, cmp.Or(r.TranscriptSize(), 4*figure.Tokens), compacted, config)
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
	if rulesDue {
		context = Rules(p) + context
	}
	return context, nil
}

func measure(p *project.Project, r *record.Recorder) meter.Figure {
	in := meter.Inputs{
		Usage:          r.State.Usage,
		Status:         journal.ReadFigures(p.Store, p.Session, p.Now),
		TranscriptSize: r.TranscriptSize(),
		KnownWindow:    p.Agent.Window,
	}
	figure := meter.Measure(in, p.Settings.Meter)
	if figure.Window == 0 || figure.Tokens == 0 {
		return figure // the agent's settings could not change that, so they need not be read
	}
	in.Compaction = p.Agent.Compaction(p.Store.Root, in.Model())
	return meter.Measure(in, p.Settings.Meter)
}

// Rules returns the binding rules alone: for a session that has left them far behind, and for a subagent.
func Rules(p *project.Project) string {
	const room = 8000               // the nudge shares the agent's cap
	current, _ := p.Store.Current() // a damaged one has no rules
	set := rules.Active(p, &store.Handoffs{Current: current})
	if len(set.Binding) == 0 {
		if len(set.Reference) > 0 {
			p.Report.TellOnce("rules do not bind: " + set.Why)
		}
		return ""
	}
	rules.Announce(p, p.Store.Ledger().Told, set.Binding)
	return "<system-reminder>\n" + briefing.Rules(set.Binding, room, p.Command) + "</system-reminder>\n"
}
