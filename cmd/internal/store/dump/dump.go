// Package dump writes a session's turns as Markdown, in the format of the bash tool's raw dump,
// and reads them back. Start at [Writer].
package dump

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	title        = "# Raw session dump"
	turnHeading  = "## Turn at "
	turnMarker   = "<!-- HANDOFF_TURN: "
	cursorMarker = "<!-- HANDOFF_CURSOR: v=1 offset="
	stopOpening  = "_Stopped "
	userLabel    = "**User:**"
	modelLabel   = "**Assistant:**"
	callsLabel   = "**Tool calls:**"
	resultLabel  = "**Tool result**"
	clock        = "2006-01-02 15:04:05 UTC"

	resultRunes = 800
	inputRunes  = 300
	maxEarly    = 8
)

// Finished is why a turn usually stops.
const Finished = "finished"

// Progress is what a Writer must remember from one run to the next.
type Progress struct {
	Open      bool      `json:"open,omitempty"` // a turn has begun and not been closed
	Last      time.Time `json:"last,omitzero"`
	LastReply string    `json:"last_reply,omitempty"` // the end of the last event, if it was a reply
	Why       string    `json:"why,omitempty"`        // how the turn ends if nothing follows
	// Early holds the stops whose reply has not reached the transcript yet.
	Early []Stop `json:"early,omitempty"`
}

// Stop is the client's word that a turn has ended.
type Stop struct {
	Time   time.Time `json:"time"`
	Why    string    `json:"why"`
	Reply  string    `json:"reply,omitempty"`
	Prompt string    `json:"prompt,omitempty"`
	// Begun means that the turn's request is in the dump, so the next request starts another turn.
	Begun bool `json:"begun,omitempty"`
}

// Writer collects Markdown, redacted and neutralised.
type Writer struct {
	*Progress
	bytes.Buffer
	Now time.Time
	// Unmarked leaves out the markers, which only a dump on disk needs.
	Unmarked bool
}

// Header opens a new dump.
func Header(session, transcriptPath string, now time.Time) string {
	return title + "\n\n**Session ID:** `" + session + "`\n**Started:** " + text.Minute(now) +
		"\n\n_Secrets are redacted as a best effort and long tool output is cut. The whole transcript is\n" +
		text.Code(document.Neutralise(text.Path(transcriptPath))) + "._\n\n---\n" + Cursor(0)
}

// Cursor is the line that says how much of the transcript the text above it covers.
func Cursor(offset int64) string { return cursorMarker + strconv.FormatInt(offset, 10) + " -->\n" }

// Event writes one event of the main thread.
func (w *Writer) Event(e transcript.Event) {
	switch e.Kind {
	case transcript.Request:
		if !e.MidTurn {
			w.nextTurn(e)
		}
		w.write(e, userLabel+"\n\n"+clean(e.Text)+"\n\n")
	case transcript.Reply, transcript.APIError:
		w.reply(e)
	case transcript.Call:
		e = redact.Event(e)
		name := text.Code(clean(text.Line(e.Tool.Name)))
		input := document.Neutralise(text.Line(text.Characters(e.Tool.Input, inputRunes)))
		w.write(e, callsLabel+"\n\n- "+name+" — "+input+"\n\n")
	case transcript.Result:
		// Every secret starts before it ends, so the head can be redacted without the far rest.
		e.Text = text.Head(e.Text, 4*resultRunes+2048)
		output := document.Neutralise(text.Characters(redact.Event(e).Text, resultRunes))
		outcome := ""
		if e.Tool.Outcome != transcript.Succeeded {
			outcome = " " + strings.Replace(string(e.Tool.Outcome), "unknown", "outcome unknown", 1)
		}
		w.write(e, resultLabel+" ("+text.Code(document.Neutralise(text.Line(e.Tool.ID)))+"):"+outcome+"\n\n"+text.Fenced("", output))
	case transcript.Interrupt:
		w.close(cmp.Or(e.Time, w.Now), "interrupted by the user (Esc)")
	default:
	}
}

// Skip takes note of an event that the dump holds already.
func (w *Writer) Skip(e transcript.Event) {
	switch e.Kind {
	case transcript.Reply, transcript.APIError:
		w.LastReply = ending(clean(e.Text))
		w.Why = Finished
	case transcript.Request, transcript.Call, transcript.Result:
		w.LastReply = ""
		w.Why = ""
	default:
	}
}

func clean(s string) string { return document.Neutralise(redact.Text(s)) }

func ending(reply string) string { return strings.TrimPrefix(text.Tail(reply, 120), "…") }

func (w *Writer) write(e transcript.Event, markdown string) {
	w.Last = cmp.Or(e.Time, w.Now)
	w.LastReply = ""
	w.Why = ""
	if !w.Open {
		w.Open = true
		w.WriteString("\n" + turnHeading + w.Last.UTC().Format(clock) + "\n\n")
		if e.Record != "" && !w.Unmarked {
			w.WriteString(turnMarker + text.Hash(e.Record) + " -->\n")
		}
	}
	w.WriteString(markdown)
}

func (w *Writer) close(at time.Time, why string) {
	if w.Open {
		w.Open = false
		w.WriteString("\n" + stopOpening + at.UTC().Format(clock) + ": " + why + "._\n")
	}
}

// nextTurn closes the turn before a request, including one whose reply never reached the transcript.
func (w *Writer) nextTurn(request transcript.Event) {
	for len(w.Early) > 0 && w.Early[0].Begun {
		w.flush(1)
	}
	if len(w.Early) > 0 {
		w.Early[0].Begun = true
	}
	w.close(cmp.Or(w.Last, request.Time, w.Now), cmp.Or(w.Why, "interrupted before it finished"))
}

func (w *Writer) reply(e transcript.Event) {
	body := clean(e.Text)
	awaited := -1
	for i := len(w.Early) - 1; i >= 0 && !e.MidTurn; i-- {
		if strings.HasSuffix(w.Early[i].Reply, ending(body)) {
			awaited = i
		}
	}
	w.flush(max(0, awaited))
	w.write(e, modelLabel+"\n\n"+body+"\n\n")
	w.LastReply = ending(body)
	if e.Kind == transcript.APIError {
		w.Why = "API error"
	} else if !e.MidTurn {
		w.Why = Finished
	}
	if awaited >= 0 {
		w.close(w.Early[0].Time, w.Early[0].Why)
		w.Early = w.Early[1:]
	}
}

// flush writes the first n early stops from the client's word alone.
func (w *Writer) flush(n int) {
	for _, stop := range w.Early[:n] {
		w.write(transcript.Event{Time: stop.Time}, modelLabel+"\n\n"+stop.Reply+"\n\n")
		w.close(stop.Time, stop.Why)
	}
	w.Early = w.Early[n:]
}

// Stop ends the turn. If its reply is not in the transcript yet, it waits among the early stops.
func (w *Writer) Stop(stop Stop) {
	stop.Reply = text.Clip(clean(strings.TrimSpace(stop.Reply)), 64<<10)
	stop.Why = clean(text.Head(text.Line(stop.Why), 100))
	stop.Prompt = text.Head(stop.Prompt, 64)
	n := len(w.Early)
	switch {
	case stop.Reply == "", w.LastReply != "" && strings.HasSuffix(stop.Reply, w.LastReply):
		w.close(stop.Time, stop.Why)
	case n > 0 && w.Early[n-1].Reply == stop.Reply && w.Early[n-1].Prompt == stop.Prompt:
		// The hook ran twice.
	default:
		stop.Begun = w.Open && n == 0
		w.Early = append(w.Early, stop)
		w.flush(max(0, len(w.Early)-maxEarly))
	}
}

// End closes a turn that the end of the session left open.
func (w *Writer) End(why string) {
	if len(w.Early) == 0 {
		w.close(cmp.Or(w.Last, w.Now), cmp.Or(w.Why, why))
	}
}

// Provisional returns the early stops as they read for now. That text goes after the cursor,
// and is replaced when the transcript catches up: so a late reply is recorded at once, and once.
func (w *Writer) Provisional() []byte {
	progress := *w.Progress
	preview := Writer{Progress: &progress, Now: w.Now}
	preview.flush(len(preview.Early))
	return preview.Bytes()
}
