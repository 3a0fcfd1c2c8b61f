package codex

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// modelItem reads what the model was given or gave. A call waits until an event or its output ends it.
func (r *reader) modelItem(item []byte) {
	if r.Mode == imported {
		return
	}
	switch field(item, "type") {
	case "function_call":
		r.call(field(item, "call_id"), field(item, "name"), field(item, "arguments"))
	case "custom_tool_call":
		r.call(field(item, "call_id"), field(item, "name"), field(item, "input"))
	case "local_shell_call":
		r.Call(shellCall(field(item, "call_id"), commandOf(agent.Member(item, "action"))), "")
	case "function_call_output", "custom_tool_call_output":
		if calls := r.TakeID(field(item, "call_id")); calls != nil {
			r.output(calls, strings.Join(agent.Texts(item, "output"), ""))
		}
	}
}

func (r *reader) call(id, name, input string) {
	args := []byte(input)
	tool := transcript.Tool{ID: id, Name: name, Input: input}
	r.SetsGoal = name == "create_goal" || (name == "exec" && strings.Contains(input, "tools.create_goal"))
	switch name {
	case "exec":
		r.script(id, input)
		return
	case "apply_patch":
		r.patch(id, cmp.Or(field(args, "input"), input))
		return
	case "exec_command", "shell", "shell_command":
		tool = shellCall(id, commandOf(args))
	case "write_stdin":
		tool.Action = transcript.LookUp
		tool.Task = field(args, "session_id")
	case "update_plan":
		tool.Action = transcript.SetTodos
		tool.Todos = steps(input)
	case "request_user_input":
		tool.Action = transcript.AskUser
		agent.Each(args, func(question []byte) {
			// Until the answer comes, its place holds the id by which it will be found.
			tool.Answers = append(tool.Answers, transcript.Answer{Question: field(question, "question"), Answer: field(question, "id")})
		}, "questions")
	case "view_image", "wait", "wait_agent", "close_agent", "list_agents", "tool_search":
		tool.Action = transcript.LookUp
	}
	r.Call(tool, "")
}

// output ends the calls that no event has. A script may have made several.
func (r *reader) output(calls []transcript.Tool, output string) {
	for _, tool := range calls {
		switch {
		case tool.Action == transcript.RunShell:
			r.commandOutput(tool, output, len(calls) == 1)
		case tool.Action == transcript.EditFile:
			r.Result(tool, patchOutcome(output), "")
		case tool.Name == "write_stdin":
			r.polled(tool.Task, output)
		case tool.Action == transcript.AskUser:
			tool.Answers = answered(tool.Answers, []byte(output))
			r.Result(tool, transcript.Succeeded, "")
		default:
			if tool.Name == "spawn_agent" {
				tool.Agent = field([]byte(output), "agent_id")
			}
			r.Result(tool, transcript.Succeeded, output)
		}
	}
}

func answered(questions []transcript.Answer, output []byte) (answers []transcript.Answer) {
	for _, q := range questions {
		var chosen []string
		_ = json.Unmarshal(agent.Member(output, "answers", q.Answer, "answers"), &chosen) // none is no answer
		if len(chosen) > 0 {
			answers = append(answers, transcript.Answer{Question: q.Question, Answer: strings.Join(chosen, "; ")})
		}
	}
	return answers
}

// script announces the calls that a piece of JavaScript spells out. In this "code mode" the
// events tell what really ran, but older versions leave most of them out.
func (r *reader) script(id, source string) {
	for _, command := range valuesOf("cmd", source) {
		tool := shellCall(id, command)
		tool.Name = inScript
		r.Call(tool, "")
	}
	if todos := steps(source); todos != nil && strings.Contains(source, "update_plan") {
		tool := transcript.Tool{ID: id, Name: "update_plan", Action: transcript.SetTodos, Todos: todos}
		r.Result(tool, transcript.Succeeded, "")
	}
}

func steps(source string) (todos []transcript.Todo) {
	statuses := valuesOf("status", source)
	for i, step := range valuesOf("step", source) {
		if i < len(statuses) {
			todos = append(todos, transcript.Todo{Text: step, Status: statuses[i]})
		}
	}
	return todos
}

// valuesOf returns the strings that stand after a key in JSON or in JavaScript.
func valuesOf(key, source string) (values []string) {
	const most = 64
	for len(values) < most {
		before, after, found := strings.Cut(source, key)
		if !found {
			break
		}
		source = after
		startsKey := before != "" && strings.ContainsAny(before[len(before)-1:], "{,\"' \t\n")
		after, isKey := strings.CutPrefix(strings.TrimLeft(after, `"' `), ":")
		if !startsKey || !isKey {
			continue
		}
		if value, rest, isString := cutString(strings.TrimSpace(after)); isString {
			values = append(values, value)
			source = rest
		}
	}
	return values
}

// cutString reads the literal at the start of s, in any of JavaScript's three quotes.
func cutString(s string) (value, rest string, found bool) {
	if s == "" || !strings.ContainsAny(s[:1], "\"'`") {
		return "", s, false
	}
	quote := s[0]
	var b strings.Builder
	for s = s[1:]; s != "" && s[0] != quote; {
		char, _, tail, err := strconv.UnquoteChar(s, quote)
		if err != nil { // an escape that Go lacks stands for its character
			char, tail = rune(s[min(1, len(s)-1)]), s[min(2, len(s)):]
		}
		b.WriteRune(char)
		s = tail
	}
	return b.String(), strings.TrimPrefix(s, string(quote)), true
}
