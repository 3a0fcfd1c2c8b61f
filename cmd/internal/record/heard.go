package record

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Hooks are told of a prompt and of a reply before the transcript shows them, and sometimes instead.
// They wait in the state. One that the transcript passes over goes to the log by itself.

const (
	maxPrompts = 4
	maxStops   = 8
)

// Prompted keeps a prompt until the transcript shows it.
func Prompted(state *sessionlog.State, prompt sessionlog.Prompt) {
	heard := &state.Heard
	prompt.Text = text.ClipLines(clean(prompt.Text), 8<<10)
	n := len(heard.Prompts)
	if n > 0 && heard.Prompts[n-1].Text == prompt.Text && prompt.Time.Sub(heard.Prompts[n-1].Time) < time.Second {
		return // two copies of the hook are installed
	}
	heard.Prompts = append(heard.Prompts[max(0, n+1-maxPrompts):], prompt)
}

func clean(s string) string { return strings.TrimSpace(text.Printable(redact.Text(s))) }

func ending(reply string) string { return strings.TrimPrefix(text.Tail(reply, 120), "…") }

// stop ends the turn. If its reply is not in the transcript yet, it waits.
func (r *Recorder) stop(stop sessionlog.Stop) {
	heard := &r.State.Heard
	stop.Why = document.Neutralise(clean(text.Head(text.Line(stop.Why), 100)))
	stop.Prompt = text.Head(stop.Prompt, 64)
	arrived := func() bool {
		return stop.Reply == "" || (heard.LastReply != "" && strings.HasSuffix(stop.Reply, heard.LastReply))
	}
	if !arrived() { // most have, and need not be redacted again
		stop.Reply = text.Clip(clean(stop.Reply), 64<<10)
	}
	n := len(heard.Stops)
	switch {
	case arrived():
		r.closeTurn(stop)
	case n > 0 && heard.Stops[n-1].Reply == stop.Reply && heard.Stops[n-1].Prompt == stop.Prompt:
		// The hook ran twice.
	default:
		stop.Begun = heard.Open && n == 0
		heard.Stops = append(heard.Stops, stop)
	}
	if surplus := max(0, len(heard.Stops)-maxStops); r.State.SawTranscript() {
		r.giveUpOn(surplus)
	} else {
		heard.Stops = heard.Stops[surplus:]
	}
}

func (r *Recorder) closeTurn(stop sessionlog.Stop) {
	r.State.Heard.Open = false
	r.dump.Close(stop.Time, stop.Why)
}

// giveUpOn takes the first n stops from the agent's word alone.
func (r *Recorder) giveUpOn(n int) {
	heard := &r.State.Heard
	for _, stop := range heard.Stops[:n] {
		for !stop.Begun && len(heard.Prompts) > 0 && heard.Prompts[0].Time.Before(stop.Time) {
			r.addHeard(heard.Prompts[0].Event())
			heard.Prompts = heard.Prompts[1:]
		}
		r.addHeard(stop.Event())
		r.closeTurn(stop)
	}
	heard.Stops = heard.Stops[n:]
}

func (r *Recorder) addHeard(e transcript.Event) {
	r.add(e)
	r.show(e)
}

// settleHeard deals with what an event shows to be in the transcript, or never to come.
// It returns what to do once the event itself has been taken.
func (r *Recorder) settleHeard(e transcript.Event) (after func()) {
	heard := &r.State.Heard
	after = func() {}
	switch e.Kind {
	case transcript.Request:
		if !e.MidTurn {
			r.nextTurn(e)
		}
	case transcript.Reply, transcript.APIError:
		awaited := slices.IndexFunc(heard.Stops, func(stop sessionlog.Stop) bool {
			return !e.MidTurn && strings.HasSuffix(text.Line(stop.Reply), ending(text.Line(e.Text)))
		})
		if awaited >= 0 {
			r.giveUpOn(awaited)
			stop := heard.Stops[0]
			heard.Stops = heard.Stops[1:]
			after = func() { r.closeTurn(stop) }
		}
	default:
	}
	r.settlePrompts(e)
	return after
}

// nextTurn gives up on the reply of the turn before a request.
func (r *Recorder) nextTurn(request transcript.Event) {
	heard := &r.State.Heard
	for len(heard.Stops) > 0 && (heard.Stops[0].Begun || request.Time.After(heard.Stops[0].Time)) {
		r.giveUpOn(1)
	}
	if len(heard.Stops) > 0 {
		heard.Stops[0].Begun = true
	}
}

// settlePrompts forgets the prompts that an event shows to be in the transcript. One that the reader
// took for the agent's own text goes to the log, if the event is the model's answer to it.
func (r *Recorder) settlePrompts(e transcript.Event) {
	heard := &r.State.Heard
	if len(heard.Prompts) == 0 {
		return
	}
	before := func(prompt sessionlog.Prompt) bool { return e.Time.IsZero() || !prompt.Time.After(e.Time) }
	switch e.Kind {
	case transcript.Request:
		opening := text.Head(text.Line(e.Text), 40)
		i := slices.IndexFunc(heard.Prompts, func(prompt sessionlog.Prompt) bool {
			return strings.HasPrefix(text.Line(prompt.Text), opening)
		})
		heard.Prompts = slices.DeleteFunc(heard.Prompts[i+1:], before)
	case transcript.Reply, transcript.Call:
		heard.Prompts = slices.DeleteFunc(heard.Prompts, func(prompt sessionlog.Prompt) bool {
			if before(prompt) && prompt.Disputed {
				r.addHeard(prompt.Event())
			}
			return before(prompt)
		})
	default:
	}
}

// noteTurn keeps track of where the transcript stands.
func (r *Recorder) noteTurn(e transcript.Event) {
	heard := &r.State.Heard
	switch e.Kind {
	case transcript.Reply, transcript.APIError:
		heard.LastReply = ending(e.Text)
	case transcript.Request, transcript.Call, transcript.Result:
		heard.LastReply = ""
	case transcript.Interrupt:
		heard.Open = false
		return
	default:
		return
	}
	heard.Open = true
	if e.Kind != transcript.Result {
		r.State.Reading.Failed = e.Kind == transcript.APIError
	}
}
