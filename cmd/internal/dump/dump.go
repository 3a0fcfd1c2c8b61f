// Package dump writes a session's turns as Markdown, laid out as the bash tool's raw dump is.
// It is for people to read: nothing is ever taken from it. Start at [Writer].
package dump

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	title       = "# Raw session dump"
	turnHeading = "## Turn at "
	// Marker stands in the header of each dump of this format.
	Marker = "<!-- HANDOFF_DUMP: v=2 -->"
	// Clock is how a dump writes a time.
	Clock       = "2006-01-02 15:04:05 UTC"
	resultRunes = 800
	inputRunes  = 300
)

// Finished is why a turn usually stops.
const Finished = "finished"

// Progress is what a Writer must remember from one run to the next. It is committed with the log, so a turn is in the dump exactly once.
type Progress struct {
	// Length is how much of the file is final. Up to Size, a reply follows that the transcript has yet to show.
	Length int64     `json:"length,omitempty"`
	Size   int64     `json:"size,omitempty"`
	Open   bool      `json:"open,omitempty"` // a turn has begun and not been closed
	Last   time.Time `json:"last,omitzero"`
	Why    string    `json:"why,omitempty"` // how the turn ends if nothing follows
}

// Writer collects Markdown, redacted and neutralised.
type Writer struct {
	*Progress
	bytes.Buffer
	Now time.Time
}

// Header opens a new dump.
func Header(session, transcriptPath string, now time.Time) string {
	return title + "\n\n**Session ID:** `" + session + "`\n**Started:** " + text.Minute(now) + "\n" + Marker +
		"\n\n_Secrets are redacted as a best effort and long tool output is cut. The whole transcript is\n" +
		text.Code(document.Neutralise(text.Path(transcriptPath))) + "._\n\n---\n"
}

// Event writes one event of the main thread.
func (w *Writer) Event(e transcript.Event) {
	if e.Kind == transcript.Request || e.Kind == transcript.Reply || e.Kind == transcript.APIError {
		e.Text = redact.Text(e.Text)
	}
	w.Redacted(e)
}

// Redacted is Event for one whose words, if it is a request or a reply, are redacted already.
func (w *Writer) Redacted(e transcript.Event) {
	switch e.Kind {
	case transcript.Request:
		if !e.MidTurn {
			w.Close(cmp.Or(w.Last, e.Time, w.Now), cmp.Or(w.Why, "interrupted before it finished"))
		}
		w.write(e, "**User:**\n\n"+document.Neutralise(e.Text)+"\n\n")
	case transcript.Reply, transcript.APIError:
		w.write(e, "**Assistant:**\n\n"+document.Neutralise(e.Text)+"\n\n")
		if e.Kind == transcript.APIError {
			w.Why = "API error"
		} else if !e.MidTurn {
			w.Why = Finished
		}
	case transcript.Call:
		name := text.Code(clean(text.Line(e.Tool.Name)))
		input := document.Neutralise(text.Line(text.Characters(inputOf(e), inputRunes)))
		w.write(e, "**Tool calls:**\n\n- "+name+" — "+input+"\n\n")
	case transcript.Result:
		outcome := ""
		if e.Tool.Outcome != transcript.Succeeded {
			outcome = " " + strings.Replace(string(e.Tool.Outcome), "unknown", "outcome unknown", 1)
		}
		id := text.Code(document.Neutralise(text.Line(e.Tool.ID)))
		w.write(e, "**Tool result** ("+id+"):"+outcome+"\n\n"+text.Fenced("", outputOf(e)))
	case transcript.Interrupt:
		w.Close(cmp.Or(e.Time, w.Now), "interrupted by the user (Esc)")
	default:
	}
}

// handlesFile reports whether a tool's arguments or its output may hold a file's contents.
func handlesFile(tool *transcript.Tool) bool {
	name := strings.ToLower(tool.Name)
	isOnAFile := tool.Action == transcript.ReadFile || tool.Action == transcript.EditFile || tool.Path != ""
	return isOnAFile || text.ContainsAny(name, "file", "grep", "edit", "patch", "read")
}

func inputOf(call transcript.Event) string {
	var shown struct {
		Command string `json:"command,omitempty"`
		Path    string `json:"file_path,omitempty"`
	}
	switch tool := call.Tool; {
	case tool.Action == transcript.RunShell:
		shown.Command = digest.ShortenCommand(*tool).Command
	case handlesFile(tool):
		shown.Path = redact.Text(tool.Path)
	default:
		return redact.Event(call).Tool.Input
	}
	return string(codec.Append(nil, &shown))
}

func outputOf(result transcript.Event) string {
	tool := digest.ShortenCommand(*result.Tool)
	showsFile := handlesFile(&tool)
	if tool.Shell != nil {
		showsFile = tool.Shell.ShowsFile
	}
	if showsFile && tool.Outcome != transcript.Denied && result.Text != "" {
		return "[a file's contents are not kept]"
	}
	// Every secret starts before it ends, so the head can be redacted without the far rest.
	result.Text = text.Head(result.Text, 4*resultRunes+2048)
	result.Tool = &transcript.Tool{Action: tool.Action, Outcome: tool.Outcome, Secret: tool.Secret}
	return document.Neutralise(text.Characters(redact.Event(result).Text, resultRunes))
}

func clean(s string) string { return document.Neutralise(redact.Text(s)) }

func (w *Writer) write(e transcript.Event, markdown string) {
	w.Last = cmp.Or(e.Time, w.Now)
	w.Why = ""
	if !w.Open {
		w.Open = true
		w.WriteString("\n" + turnHeading + w.Last.UTC().Format(Clock) + "\n\n")
	}
	w.WriteString(markdown)
}

// Close ends the turn, if one is open.
func (w *Writer) Close(at time.Time, why string) {
	if w.Open {
		w.Open = false
		w.WriteString("\n_Stopped " + at.UTC().Format(Clock) + ": " + why + "._\n")
	}
}

// End closes a turn that the end of the session left open.
func (w *Writer) End(why string) { w.Close(cmp.Or(w.Last, w.Now), cmp.Or(w.Why, why)) }
