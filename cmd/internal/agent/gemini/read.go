package gemini

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// field is short for what every line here does.
func field(object []byte, keys ...string) string { return agent.Field(object, keys...) }

// The stretches of a log that need care.
const (
	copying   = "copying"   // after a summary come the kept messages again, under new ids
	cancelled = "cancelled" // the rewind that follows Esc undoes no work
)

// maxObject is the limit for a log of the old format, which cannot be read in parts.
const maxObject = 256 << 20

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool {
	return field(head, "sessionId") != "" && field(head, "projectHash") != ""
}

// Read implements [agent.Agent]. A log describes what the model remembers. This tells what happened:
// it goes in the file's order, and takes each message and call once.
func (*Agent) Read(r io.Reader, c *agent.Position, visit func(transcript.Event) bool) error {
	rd := &reader{Stream: &agent.Stream{Position: c, Visit: visit}}
	defer c.Recall(&rd.memo)()
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(16) // the read meets any error again
	if opening, _, _ := bytes.Cut(head, []byte("\n")); c.Offset == 0 && string(bytes.Trim(opening, "\ufeff\r ")) == "{" {
		return rd.object(buffered)
	}
	return agent.Records(buffered, c, rd.record)
}

// memo is what the reader keeps from one read to the next.
type memo struct {
	// Mode is the kind of stretch that is being read.
	Mode string `json:"mode,omitempty"`
	// Undone is the request that a rewind has just named.
	Undone string `json:"undone,omitempty"`
	// Unanswered is the last request, until the model replies.
	Unanswered string `json:"unanswered,omitempty"`
}

type reader struct {
	memo
	*agent.Stream
}

// object reads the old format: one indented object, with all messages in a list.
func (r *reader) object(from io.Reader) error {
	log, err := io.ReadAll(io.LimitReader(from, maxObject+1))
	if err != nil {
		return err
	}
	if len(log) > maxObject {
		return sys.TooLarge("this log", maxObject)
	}
	size := int64(len(log))
	log = bytes.TrimPrefix(log, []byte("\ufeff"))
	if !json.Valid(log) {
		r.Damaged++
	}
	r.header(log)
	r.Offset = size
	return nil
}

func (r *reader) record(line []byte) (more bool) {
	first, _, _ := bytes.Cut(bytes.TrimLeft(line, `{" `), []byte(`"`))
	switch string(first) {
	case "$set":
		r.replaced(agent.Member(line, "$set", "messages"))
	case "$patch":
		r.Mode = ""
	case "$rewindTo":
		r.rewind(field(line, "$rewindTo"))
	default:
		if r.Setting.Session == "" && field(line, "type") == "" {
			r.header(line)
		} else {
			r.message(line)
		}
	}
	return !r.Stopped
}

// rewind follows the user's own, and the client's when a request was cancelled or refused before any reply.
func (r *reader) rewind(to string) {
	dropped := r.Event(transcript.Dropped, "")
	dropped.Record = r.Unanswered
	if r.Mode != cancelled {
		r.Undone = to
		dropped.Record = cmp.Or(r.Unanswered, to)
	}
	r.Unanswered = ""
	if dropped.Record != "" {
		r.Emit(dropped)
	}
}

func (r *reader) header(header []byte) {
	r.Setting.Session = field(header, "sessionId")
	r.Setting.Subagent = field(header, "kind") == "subagent"
	agent.Each(header, r.message, "messages")
}

// replaced takes what is new in a list that earlier versions wrote whole.
func (r *reader) replaced(messages []byte) {
	if messages == nil {
		return
	}
	latest := r.Setting.Time
	agent.Each(messages, func(message []byte) {
		if at, _ := time.Parse(time.RFC3339, field(message, "timestamp")); !at.Before(latest) {
			r.message(message)
		}
	})
	r.Mode = ""
}

func (r *reader) message(message []byte) {
	r.Record = field(message, "id")
	r.Time, _ = time.Parse(time.RFC3339, field(message, "timestamp")) // zero if absent
	if r.Time.After(r.Setting.Time) {
		r.Setting.Time = r.Time
	}
	switch field(message, "type") {
	case "user":
		r.user(message)
	case "gemini":
		r.model(message)
	case "error":
		if words := strings.Join(agent.Texts(message, "content"), ""); strings.HasPrefix(words, "[API Error") && r.Remember(r.Record) {
			r.Emit(r.Event(transcript.APIError, strings.Trim(words, "[]")))
		}
	case "info":
		r.Mode = ""
		if field(message, "content") == "Request cancelled." && r.Remember(r.Record) {
			r.Mode = cancelled
			r.GiveUp()
			r.Emit(r.Event(transcript.Interrupt, ""))
		}
	}
}

func (r *reader) user(message []byte) {
	content := strings.Join(agent.Texts(message, "content"), "")
	if content == "" || r.Mode == copying || !r.Remember(r.Record) {
		return
	}
	if strings.HasPrefix(content, "<session_context>") {
		r.Setting.Dir = cmp.Or(r.Setting.Dir, workspace(content))
	}
	_, summary, opened := strings.Cut(content, "<state_snapshot>")
	if opened && strings.HasSuffix(strings.TrimSpace(content), "</state_snapshot>") {
		r.Mode = copying
		r.Emit(r.Event(transcript.Compaction, ""))
		r.Emit(r.Event(transcript.Summary, strings.TrimSuffix(strings.TrimSpace(summary), "</state_snapshot>")))
		return
	}
	e := r.Event(transcript.Request, typed(content))
	if e.Text == "" || r.Setting.Subagent {
		return
	}
	e.Text = cmp.Or(typed(strings.Join(agent.Texts(message, "displayContent"), "")), e.Text)
	// A rewind names the request that it undoes.
	e.Follows = text.Hash(r.Record)[:8]
	if r.Undone != "" {
		e.Follows = text.Hash(r.Undone)[:8] + " " + e.Follows
	}
	r.Undone = ""
	r.Unanswered = r.Record
	r.Mode = ""
	r.GiveUp()
	r.Emit(e)
}

// workspace returns the launch directory, which only the client's opening message names.
func workspace(context string) string {
	for _, lead := range []string{"**Workspace Directories:**\n  - ", "working in the directory: "} {
		if _, rest, found := strings.Cut(context, lead); found {
			dir, _, _ := strings.Cut(rest, "\n")
			return dir
		}
	}
	return ""
}

// typed returns the part of a user's message that a person wrote.
func typed(message string) string {
	var kept strings.Builder
	for found := true; found; {
		var before string
		before, message, found = strings.Cut(message, "<hook_context>")
		kept.WriteString(before)
		_, message, _ = strings.Cut(message, "</hook_context>")
	}
	message, _, _ = strings.Cut(kept.String(), "--- Content from referenced files ---")
	message = strings.TrimSpace(message)
	injected := agent.OpensWithElement(message, "session_context") || text.HasAnyPrefix(message, "System: ",
		"[System: ", "I ran the following shell command:", "This is the Gemini CLI.")
	if injected || message == "Please continue." {
		return ""
	}
	return message
}

// model takes a reply, which is written again each time that one of its calls moves on.
func (r *reader) model(message []byte) {
	model := field(message, "model")
	madeUp := model == "" && agent.Member(message, "content") != nil
	if madeUp || (model == "" && r.Mode == copying) {
		return
	}
	r.Mode = ""
	r.Unanswered = ""
	calls := agent.Member(message, "toolCalls")
	reply := r.Event(transcript.Reply, strings.TrimSpace(strings.Join(agent.Texts(message, "content"), "")))
	reply.MidTurn = len(calls) > len("[]")
	if reply.Text != "" && r.Remember(r.Record) {
		r.Emit(reply)
	}
	if usage := r.Event(transcript.Usage, ""); !r.Skim {
		usage.Tokens = agent.Count(message, "tokens", "input")
		usage.Model = text.Head(model, 200)
		if usage.Tokens > 0 {
			r.Emit(usage)
		}
	}
	agent.Each(calls, r.call)
}
