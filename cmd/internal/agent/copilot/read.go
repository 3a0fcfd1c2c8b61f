package copilot

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// field is short for what every line here does.
func field(object []byte, keys ...string) string { return agent.Field(object, keys...) }

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool { return field(head, "type") == "session.start" }

// memo is what the reader keeps from one read to the next.
type memo struct {
	// Requests counts them. A rewind shortens the log, so the next request gets the number of one that was undone.
	Requests int `json:"requests,omitempty"`
}

type reader struct {
	memo
	*agent.Stream
}

// Read implements [agent.Agent]. It skips the records of hooks and of the model's input, which hold our briefing or the history again.
func (*Agent) Read(r io.Reader, c *agent.Position, visit func(transcript.Event) bool) error {
	rd := &reader{Stream: &agent.Stream{Position: c, Visit: visit}}
	defer c.Recall(&rd.memo)()
	return agent.Records(r, c, rd.record)
}

// envelope is what all records have.
type envelope struct {
	kind, id, time string
	subagent       bool
	data           []byte
}

func (*envelope) Enter(_, _ []byte) int { return 0 }

func (e *envelope) Set(key, value []byte, kind jsonparser.ValueType) {
	switch string(key) {
	case "type":
		e.kind = string(value)
	case "id":
		e.id = string(value)
	case "timestamp":
		e.time = string(value)
	case "agentId":
		e.subagent = kind == jsonparser.String
	case "data":
		e.data = value
	}
}

func (r *reader) record(line []byte) (more bool) {
	var e envelope
	if _, err := agent.Split(line, &e); err != nil {
		r.Damaged++
		return true
	}
	r.Record = e.id
	r.Time, _ = time.Parse(time.RFC3339, e.time) // zero if absent
	r.Setting.Subagent = e.subagent
	if e.subagent {
		r.call(e.kind, e.data)
	} else {
		r.conversation(e.kind, e.data)
	}
	return !r.Stopped
}

func (r *reader) conversation(kind string, data []byte) {
	switch kind {
	case "session.start", "session.resume":
		r.Running = nil
		r.place(agent.Member(data, "context"))
	case "session.context_changed":
		r.place(data)
	case "user.message":
		r.request(data)
	case "assistant.message":
		reply := r.Event(transcript.Reply, strings.TrimSpace(field(data, "content")))
		reply.MidTurn = len(agent.Member(data, "toolRequests")) > len("[]")
		if reply.Text != "" {
			r.Emit(reply)
		}
	case "session.usage_record":
		r.usage(agent.Member(data, "usage"))
	case "session.compaction_complete":
		if agent.IsTrue(data, "success") {
			r.Emit(r.Event(transcript.Compaction, ""))
			r.Emit(r.Event(transcript.Summary, field(data, "summaryContent")))
		}
	case "session.error":
		r.Emit(r.Event(transcript.APIError, field(data, "message")))
	case "abort":
		r.GiveUp()
		r.Emit(r.Event(transcript.Interrupt, ""))
	default:
		r.call(kind, data)
	}
}

func (r *reader) place(context []byte) {
	r.Setting.Dir = cmp.Or(field(context, "cwd"), r.Setting.Dir)
	r.Setting.Branch = cmp.Or(field(context, "branch"), r.Setting.Branch)
}

func (r *reader) request(data []byte) {
	e := r.Event(transcript.Request, strings.TrimSpace(field(data, "content")))
	if source := field(data, "source"); e.Text == "" || (source != "" && source != "user") {
		return
	}
	e.MidTurn = field(data, "delivery") == "steering"
	if !e.MidTurn {
		r.GiveUp()
		r.Requests++
		e.Follows = text.Hash(strconv.Itoa(r.Requests))[:8]
	}
	r.Emit(e)
}

func (r *reader) usage(usage []byte) {
	e := r.Event(transcript.Usage, "")
	e.Tokens = agent.Count(usage, "inputTokens")
	e.Window = agent.Count(usage, "maxPromptTokens")
	e.Model = text.Head(field(usage, "model"), 200)
	purpose := field(usage, "interactionType")
	isAside := text.ContainsAny(purpose, "compaction", "background", "subagent")
	if e.Tokens > 0 && !isAside {
		r.Emit(e)
	}
}
