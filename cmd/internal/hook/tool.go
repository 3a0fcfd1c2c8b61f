package hook

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ToolDone runs between tool calls. It asks the model for Notes when a compaction or a usage limit is near,
// and says what happened meanwhile if no prompt began the turn. Most often it has nothing to do, and only reads.
func ToolDone(p *project.Project) (context string, err error) {
	publish.WaitingDraft(p)
	life := p.Life()
	glance, worthStoring := life.Glance()
	if !worthStoring && !life.BeginsTurn(&glance) && !lostBriefing(p, &glance) {
		if causes, _ := causesOf(p, &glance); causes.Why == "" {
			return "", nil
		}
	}
	var causes meter.Causes
	var gap load.Gap
	// Calls that end together take the lock in turn, and only the first finds a cause.
	state, err := p.Update(func(s *lifecycle.Session) (err error) {
		if life.BeginsTurn(s.State) {
			gap = load.GapOf(p, s.State)
			s.Prompted()
		}
		causes, err = useUpCauses(p, s)
		return err
	})
	if err != nil {
		return "", err
	}
	context = load.Meanwhile(p, gap)
	if lostBriefing(p, state) {
		briefing, err := briefAgain(p)
		return briefing + context, err
	}
	if causes.Why != "" {
		p.Report.Tellf("%s, so the model was asked to save Notes and go on (HANDOFF_AUTO_NOTES=0 turns this off)", causes.Why)
		context += briefing.AskForNotes(causes.Why, howToSave(p))
	}
	return context, nil
}

func causesOf(p *project.Project, state *sessionlog.State) (meter.Causes, meter.Figure) {
	unattended := state.Unattended || (p.Env.Unattended && !state.Typed)
	if unattended || !p.Settings.Meter.AutoNotes {
		return meter.Causes{}, meter.Figure{}
	}
	state.Usage.Learn(cmp.Or(p.Hook.Model, state.Usage.Model), p.Hook.Context.Window)
	status := sessionlog.ReadFigures(p.Store, p.Session, p.Now)
	figure := measure(p, meter.Inputs{Usage: state.Usage, Status: status})
	causes := meter.NewCauses(state, figure, state.Usage.Limits.With(status.Limits...), p.Now.Unix())
	return causes, figure
}

// useUpCauses returns those to ask for now. Fresh Notes use none up, since the work may go on.
func useUpCauses(p *project.Project, s *lifecycle.Session) (meter.Causes, error) {
	if err := s.Gauge(); err != nil {
		return meter.Causes{}, err
	}
	if causes, _ := causesOf(p, s.State); causes.Why == "" {
		return causes, nil
	}
	// Only a full read shows the work since the Notes.
	if err := s.Reader().CatchUpTurn(nil); err != nil {
		return meter.Causes{}, err
	}
	causes, figure := causesOf(p, s.State)
	if meter.NotesAreFresh(s.State, figure) {
		return meter.Causes{}, nil
	}
	causes.UseUp(s.State)
	return causes, nil
}

// howToSave names the way that needs no permission in the session's agent.
func howToSave(p *project.Project) string {
	write := p.Command("handoff-write")
	traits := p.Agent.Traits()
	if traits.Name == agent.Custom { // its commands are told no session
		write += " --session-id " + p.Session
	}
	if traits.NotesTool != "" {
		return "Call the tool " + text.Code(traits.NotesTool) + " with them."
	}
	if traits.NotesOnStdin {
		return "Run " + text.Code(write+" --notes - <<'EOF'") + ", followed by the Notes and `EOF`."
	}
	return "Write them to the file " + text.Code(p.DraftPath()) + ", and then run " + text.Code(write+" --draft") + " exactly so."
}
