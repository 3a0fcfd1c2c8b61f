package opencode

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// A line holds a message as "info", and perhaps one of its parts as "part", both as the client's database has them.
// Beside them stand "began", the session's time; "subagent"; "script"; and from the plugin "live", "window" and "undone".

// field is short for what every line here does.
func field(object []byte, keys ...string) string { return agent.Field(object, keys...) }

// timeAt is zero if there is none.
func timeAt(object []byte, keys ...string) time.Time {
	if milliseconds, err := jsonparser.GetInt(object, keys...); err == nil {
		return time.UnixMilli(milliseconds).UTC()
	}
	return time.Time{}
}

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool {
	return field(head, "v") == "1" && field(head, "began") != ""
}

// memo is what the reader keeps from one read to the next.
type memo struct {
	// Undone is the first request that the user has taken back since the last one.
	Undone string `json:"undone,omitempty"`
	// Live means that the waiting calls were seen to start, and so may still be running.
	Live bool `json:"live,omitempty"`
}

type reader struct {
	memo
	*agent.Stream
	// copied means that the message is older than its session, which is a fork.
	copied bool
}

// Read implements [agent.Agent].
func (*Agent) Read(r io.Reader, c *agent.Position, visit func(transcript.Event) bool) error {
	rd := &reader{}
	rd.Stream = &agent.Stream{Position: c, Visit: func(e transcript.Event) bool {
		e.Copied = rd.copied
		return visit(e)
	}}
	defer c.Recall(&rd.memo)()
	return agent.Records(r, c, rd.row)
}

// recordOf names a message by its time, since a fork gives its copies new ids.
func recordOf(info []byte) string { return field(info, "role") + field(info, "time", "created") }

func (r *reader) row(line []byte) (more bool) {
	if undone := agent.Member(line, "undone"); field(undone, "role") == "user" {
		r.Undone = cmp.Or(r.Undone, recordOf(undone))
	}
	info := agent.Member(line, "info")
	part := agent.Member(line, "part")
	r.Record = recordOf(info)
	r.Time = timeAt(info, "time", "created")
	r.copied = r.Time.Before(timeAt(line, "began"))
	r.Setting.Subagent = agent.IsTrue(line, "subagent")
	r.Setting.Dir = cmp.Or(field(line, "dir"), r.Setting.Dir)
	r.Setting.Driver = ""
	if agent.IsTrue(line, "script") {
		r.Setting.Driver = transcript.Script
	}
	switch kind := field(part, "type"); {
	case kind == "tool":
		r.Live = agent.IsTrue(line, "live")
		r.call(part)
	case r.Setting.Subagent:
	case kind == "text":
		r.text(info, part)
	case part == nil:
		r.end(info, agent.Count(line, "window"))
	}
	return !r.Stopped
}

func (r *reader) text(info, part []byte) {
	words := strings.TrimSpace(field(part, "text"))
	r.Time = cmp.Or(timeAt(part, "time", "end"), r.Time)
	switch {
	case words == "" || agent.IsTrue(part, "synthetic") || agent.IsTrue(part, "ignored"):
	case field(info, "role") == "user":
		r.request(words)
	case agent.IsTrue(info, "summary"):
		r.Emit(r.Event(transcript.Compaction, ""))
		r.Emit(r.Event(transcript.Summary, words))
	default:
		r.Emit(r.Event(transcript.Reply, words))
	}
}

func (r *reader) request(words string) {
	e := r.Event(transcript.Request, words)
	e.MidTurn = r.Live && len(r.Waiting) > 0
	if !e.MidTurn {
		r.GiveUp()
	}
	e.Follows = text.Hash(r.Record)[:8]
	if r.Undone != "" {
		e.Follows = text.Hash(r.Undone)[:8] + " " + e.Follows
	}
	r.Undone = ""
	r.Emit(e)
}

// end takes a reply that is over.
func (r *reader) end(info []byte, window int64) {
	r.Time = cmp.Or(timeAt(info, "time", "completed"), r.Time)
	usage := r.Event(transcript.Usage, "")
	usage.Tokens = agent.Count(info, "tokens", "total")
	usage.Model = text.Head(field(info, "modelID"), 200)
	usage.Window = window
	switch failure := field(info, "error", "name"); {
	case failure == "MessageAbortedError":
		r.GiveUp()
		r.Emit(r.Event(transcript.Interrupt, ""))
	case failure != "":
		r.Emit(r.Event(transcript.APIError, cmp.Or(field(info, "error", "data", "message"), failure)))
	case usage.Tokens > 0 && !agent.IsTrue(info, "summary"):
		r.Emit(usage)
	}
}
