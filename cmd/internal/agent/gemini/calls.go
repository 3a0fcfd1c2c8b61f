package gemini

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// call takes a call in whichever state it is, and passes on only what is new.
func (r *reader) call(call []byte) {
	tool := toolOf(call)
	// Ids are not unique in every version.
	tool.ID = text.Head(r.Record, 8) + tool.ID
	if r.Seen(tool.ID) {
		return
	}
	if !r.Waits(tool.ID) {
		r.Call(tool, "")
	}
	status := field(call, "status")
	if !isOver(status) {
		return
	}
	r.Remember(tool.ID)
	r.TakeID(tool.ID)
	response := agent.Member(call, "result", "[0]", "functionResponse", "response")
	output := withoutHooksText(cmp.Or(field(response, "error"), field(response, "output")))
	tool.Agent = field(call, "agentId")
	outcome := transcript.Succeeded
	switch {
	case status == "cancelled" && strings.Contains(output, "User denied"):
		outcome = transcript.Denied
		output = ""
	case status == "cancelled":
		outcome = transcript.Unknown
	case status == "error" && strings.Contains(output, "denied by policy"):
		outcome = transcript.Denied
		tool.RefusedBy = transcript.ByRule
	case status == "error" && tool.Action == transcript.RunShell && !strings.Contains(output, "Exit Code: "):
		outcome = transcript.Denied
		tool.RefusedBy = transcript.ByClient
	case tool.Action == transcript.RunShell:
		outcome, output = commandOutcome(&tool, output)
	case status == "error":
		outcome = transcript.Failed
	case tool.Action == transcript.EditFile:
		tool.Path = cmp.Or(field(call, "resultDisplay", "filePath"), tool.Path)
	case tool.Action == transcript.AskUser:
		tool.Answers = answers(agent.Member(call, "args"), []byte(output))
	}
	r.Result(tool, outcome, output)
}

func isOver(status string) bool { return text.InList("success error cancelled", status) }

// withoutHooksText drops what hooks have appended to a result. The client escapes any tag inside that.
func withoutHooksText(result string) string {
	for strings.HasSuffix(result, "</hook_context>") && strings.Contains(result, "<hook_context>") {
		result = strings.TrimRight(result[:strings.LastIndex(result, "<hook_context>")], "\n")
	}
	return result
}

func toolOf(call []byte) transcript.Tool {
	args := agent.Member(call, "args")
	tool := transcript.Tool{ID: field(call, "id"), Name: field(call, "name"), Input: agent.InputOf(args)}
	switch tool.Name {
	case "run_shell_command":
		tool.Action = transcript.RunShell
		tool.Command = field(args, "command")
	case "write_file", "replace", "edit":
		tool.Action = transcript.EditFile
		tool.Path = field(args, "file_path")
	case "read_file":
		tool.Action = transcript.ReadFile
		tool.Path = cmp.Or(field(args, "file_path"), field(args, "absolute_path"))
	case "write_todos":
		tool.Action = transcript.SetTodos
		agent.Each(args, func(todo []byte) {
			tool.Todos = append(tool.Todos, transcript.Todo{Text: field(todo, "description"), Status: field(todo, "status")})
		}, "todos")
	case "ask_user":
		tool.Action = transcript.AskUser
	case delegate:
		tool.Action = transcript.Delegate
	case "exit_plan_mode":
		tool.Action = transcript.ProposePlan
		tool.Path = cmp.Or(field(args, "plan_path"), field(args, "plan_filename"))
	case "list_directory", "glob", "grep_search", "search_file_content", "read_many_files", "google_web_search", "web_fetch",
		"activate_skill", "enter_plan_mode", "update_topic", "get_internal_docs":
		tool.Action = transcript.LookUp
	}
	return tool
}

// commandOutcome reads the lines that the client adds to a command's output, since a failure too has the status "success".
func commandOutcome(tool *transcript.Tool, report string) (outcome transcript.Outcome, output string) {
	report = strings.TrimSuffix(strings.TrimPrefix(report, "<untrusted_context>\n"), "\n</untrusted_context>")
	if strings.HasPrefix(report, "Command was automatically cancelled") || strings.HasPrefix(report, "Command was cancelled") {
		return transcript.Unknown, ""
	}
	if text.HasAnyPrefix(report, "Command moved to background", "Command is running in background") {
		tool.Task = tool.ID
		return transcript.Started, ""
	}
	outcome = transcript.Succeeded
	lines := strings.Split(strings.TrimSpace(report), "\n")
	for ; len(lines) > 1; lines = lines[:len(lines)-1] {
		name, value, _ := strings.Cut(lines[len(lines)-1], ": ")
		tellsHow := name == "Exit Code" || name == "Signal"
		if !tellsHow && !slices.Contains([]string{"Process Group PGID", "Background PIDs", "Error"}, name) {
			break
		}
		if tellsHow && value != "0" && value != "(none)" {
			outcome = transcript.Failed
		}
	}
	output = strings.Join(lines, "\n")
	if _, after, found := strings.Cut(output, "Output: "); found {
		output = after
	}
	return outcome, output
}

func answers(args, output []byte) (given []transcript.Answer) {
	n := 0
	agent.Each(args, func(question []byte) {
		if answer := field(output, "answers", strconv.Itoa(n)); answer != "" {
			given = append(given, transcript.Answer{Question: field(question, "question"), Answer: answer})
		}
		n++
	}, "questions")
	return given
}
