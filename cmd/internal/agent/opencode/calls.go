package opencode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// call takes a call in whichever state it is.
func (r *reader) call(part []byte) {
	state := agent.Member(part, "state")
	status := field(state, "status")
	tool := toolOf(part, agent.Member(state, "input"))
	r.Time = cmp.Or(timeAt(state, "time", "start"), r.Time)
	if status != "pending" && !r.Waits(tool.ID) {
		r.Call(tool, "")
	}
	if status != "completed" && status != "error" {
		return
	}
	r.TakeID(tool.ID)
	r.Time = cmp.Or(timeAt(state, "time", "end"), r.Time)
	if status == "error" {
		r.fail(tool, state)
	} else {
		r.complete(tool, state)
	}
}

func toolOf(part, input []byte) transcript.Tool {
	tool := transcript.Tool{ID: field(part, "callID"), Name: field(part, "tool")}
	switch tool.Name {
	case "bash":
		tool.Action = transcript.RunShell
		tool.Command = field(input, "command")
	case "write", "edit", "multiedit", "apply_patch":
		tool.Action = transcript.EditFile
		tool.Path = field(input, "filePath")
	case "read":
		tool.Action = transcript.ReadFile
		tool.Path = field(input, "filePath")
	case "todowrite":
		tool.Action = transcript.SetTodos
		agent.Each(input, func(todo []byte) {
			tool.Todos = append(tool.Todos, transcript.Todo{Text: field(todo, "content"), Status: field(todo, "status")})
		}, "todos")
	case "question":
		tool.Action = transcript.AskUser
	case "task":
		tool.Action = transcript.Delegate
		tool.Subject = field(input, "description")
	case "glob", "grep", "list", "webfetch", "websearch", "codesearch", "skill", "todoread", "lsp", notesTool:
		tool.Action = transcript.LookUp
	}
	return tool
}

func (r *reader) complete(tool transcript.Tool, state []byte) {
	metadata := agent.Member(state, "metadata")
	var patched []string
	agent.Each(metadata, func(file []byte) {
		patched = append(patched, field(file, "filePath"))
		if moved := field(file, "movePath"); moved != "" {
			patched = append(patched, moved)
		}
	}, "files")
	switch {
	case tool.Action == transcript.RunShell: // the call of a command that failed is completed too
		r.Result(tool, agent.OutcomeOf(field(metadata, "exit")), field(state, "output"))
	case tool.Action == transcript.EditFile && patched != nil:
		r.Edited(tool, patched)
	case tool.Action == transcript.Delegate:
		_, report, _ := strings.Cut(field(state, "output"), "<task_result>")
		report, _, _ = strings.Cut(report, "</task_result>")
		r.Result(tool, transcript.Succeeded, strings.TrimSpace(report))
	default:
		tool.Answers = answers(agent.Member(state, "input"), metadata)
		r.Result(tool, transcript.Succeeded, "")
	}
}

func answers(input, metadata []byte) (given []transcript.Answer) {
	n := 0
	agent.Each(input, func(question []byte) {
		var chosen []string
		agent.Each(metadata, func(answer []byte) {
			chosen = append(chosen, agent.Decode(answer))
		}, "answers", "["+strconv.Itoa(n)+"]")
		if chosen != nil {
			given = append(given, transcript.Answer{Question: field(question, "question"), Answer: strings.Join(chosen, ", ")})
		}
		n++
	}, "questions")
	return given
}

func (r *reader) fail(tool transcript.Tool, state []byte) {
	message := field(state, "error")
	switch {
	case strings.HasPrefix(message, "The user rejected permission"):
		if r.Setting.Driver == transcript.Script { // it says so though nobody was asked
			tool.RefusedBy = transcript.ByPrintMode
		}
		_, reason, _ := strings.Cut(message, "feedback: ")
		r.Result(tool, transcript.Denied, reason)
	case strings.HasPrefix(message, "The user has specified a rule"):
		tool.RefusedBy = transcript.ByRule
		r.Result(tool, transcript.Denied, "")
	case agent.IsTrue(state, "metadata", "interrupted") || message == "Tool execution aborted":
		r.Result(tool, transcript.Unknown, "")
	default:
		r.Result(tool, transcript.Failed, message)
	}
}
