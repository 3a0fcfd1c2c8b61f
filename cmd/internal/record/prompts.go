package record

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// The prompt hook sees what the user typed before the transcript does, and sometimes instead.

// lacksTranscript reports whether turns have ended and none of them was saved.
func lacksTranscript(state *journal.State) bool { return state.Turns > 0 && state.Reading.Size == 0 }

// Submitted keeps the prompt of this hook until the transcript shows it.
func Submitted(p *project.Project, state *journal.State) {
	const most = 4
	state.Busy = true
	if p.Hook.Prompt == "" || p.Env.SavesNothing {
		return
	}
	prompt := journal.Prompt{Text: text.ClipLines(redact.Text(p.Hook.Prompt), 1200), Time: p.Now, Disputed: p.Hook.PromptIsDisputed}
	n := len(state.Prompts)
	if n > 0 && state.Prompts[n-1].Text == prompt.Text && p.Now.Sub(state.Prompts[n-1].Time) < time.Second {
		return // two copies of the hook are installed
	}
	state.Prompts = append(state.Prompts[max(0, n+1-most):], prompt)
}

// settlePrompts forgets the prompts that an event shows to be in the transcript. It returns one
// that the reader took for the agent's own text, if the event is the model's answer to it.
func settlePrompts(state *journal.State, e transcript.Event) (missed []transcript.Event) {
	if len(state.Prompts) == 0 {
		return nil
	}
	before := func(prompt journal.Prompt) bool { return e.Time.IsZero() || !prompt.Time.After(e.Time) }
	switch e.Kind {
	case transcript.Request:
		opening := text.Head(text.Line(redact.Text(e.Text)), 40)
		i := slices.IndexFunc(state.Prompts, func(prompt journal.Prompt) bool { return strings.HasPrefix(text.Line(prompt.Text), opening) })
		state.Prompts = slices.DeleteFunc(state.Prompts[i+1:], before)
	case transcript.Reply, transcript.Call:
		state.Prompts = slices.DeleteFunc(state.Prompts, func(prompt journal.Prompt) bool {
			if before(prompt) && prompt.Disputed {
				missed = append(missed, prompt.Event())
			}
			return before(prompt)
		})
	default:
	}
	return missed
}

// Stopped counts a turn, and tells the user once if the agent is saving no transcript.
func Stopped(p *project.Project, state *journal.State) {
	state.Turns++
	state.Busy = false
	state.Usage.Learn(cmp.Or(text.Head(p.Hook.Model, 200), state.Usage.Model), p.Hook.Context.Window)
	// The first turn may end before the file exists.
	missing := state.Turns > 2 && lacksTranscript(state)
	if p.Env.SavesNothing || missing {
		p.Report.TellOnce("this session has no transcript, so the next one will learn little more than what git shows; " + p.Skill("handoff") + " still saves Notes")
	}
}
