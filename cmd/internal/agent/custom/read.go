package custom

import (
	"cmp"
	"encoding/json"
	"io"
	"strconv"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	kinds    = "request reply call result interrupt api_error usage model compaction summary pull_request plan title"
	actions  = "shell edit read plan todos todo ask delegate look"
	outcomes = "ok failed denied unknown started ended"
)

// Recognises implements [agent.Agent].
func (Agent) Recognises(head []byte) bool { return text.InList(kinds, agent.Field(head, "kind")) }

// Read implements [agent.Agent].
func (Agent) Read(r io.Reader, c *agent.Position, visit func(transcript.Event) bool) error {
	s := &agent.Stream{Position: c, Visit: visit}
	return agent.Records(r, c, func(line []byte) bool {
		var e transcript.Event
		switch {
		case json.Unmarshal(line, &e) != nil || !isWellFormed(e):
			s.Damaged++
		case text.InList(kinds, string(e.Kind)):
			place(s, &e, line)
			take(s, e)
		}
		return !s.Stopped
	})
}

func isWellFormed(e transcript.Event) bool {
	if e.Kind != transcript.Call && e.Kind != transcript.Result {
		return e.Kind != "" && e.Tokens >= 0 && e.Window >= 0
	}
	return e.Tool != nil && isOneOrNone(outcomes, string(e.Tool.Outcome)) && isOneOrNone(actions, string(e.Tool.Action))
}

func isOneOrNone(list, word string) bool { return word == "" || text.InList(list, word) }

// place makes an event the stream's current record. Its id must tell it from every other session's records, but for a fork's copy.
func place(s *agent.Stream, e *transcript.Event, line []byte) {
	id := cmp.Or(e.Record, strconv.FormatInt(s.Offset, 10))
	if e.Time.IsZero() {
		id += s.Owner
	}
	s.Record = text.Hash(id + string(line))
	s.Time = e.Time
	s.Setting.Dir = cmp.Or(e.Dir, s.Setting.Dir)
	s.Setting.Branch = cmp.Or(e.Branch, s.Setting.Branch)
	s.Setting.Subagent = e.Subagent
	s.Setting.Driver = e.Driver
}

// take passes on only the fields that an event of its kind has.
func take(s *agent.Stream, given transcript.Event) {
	e := s.Event(given.Kind, given.Text)
	e.Copied = given.Copied
	switch e.Kind {
	case transcript.Call:
		s.Call(toolOf(given), given.Text)
		return
	case transcript.Result:
		result(s, given)
		return
	case transcript.Request, transcript.Interrupt:
		if !given.MidTurn && !given.Subagent {
			s.GiveUp()
		}
	default:
	}
	e.MidTurn = given.MidTurn
	e.Replaces = given.Replaces
	e.Tokens = given.Tokens
	e.Window = given.Window
	e.Model = text.Head(given.Model, 200)
	e.Limits = given.Limits
	s.Emit(e)
}

// toolOf leaves out what is ours to work out.
func toolOf(e transcript.Event) transcript.Tool {
	tool := *e.Tool
	tool.Shell = nil
	tool.Outcome = ""
	if tool.Action == "" && tool.Command != "" {
		tool.Action = transcript.RunShell
	}
	return tool
}

// result need not repeat what its call has said, nor have a call at all.
func result(s *agent.Stream, e transcript.Event) {
	tool := toolOf(e)
	for _, call := range s.TakeID(tool.ID) {
		tool.Name = cmp.Or(tool.Name, call.Name)
		tool.Action = cmp.Or(tool.Action, call.Action)
		tool.Path = cmp.Or(tool.Path, call.Path)
		tool.Command = cmp.Or(tool.Command, call.Command)
		tool.Subject = cmp.Or(tool.Subject, call.Subject)
		if tool.Todos == nil {
			tool.Todos = call.Todos
		}
	}
	unstated := transcript.Succeeded
	if tool.Action == transcript.RunShell {
		unstated = transcript.Ended
	}
	s.Result(tool, cmp.Or(e.Tool.Outcome, unstated), e.Text)
}
