package copilot

import (
	"cmp"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// call takes the records that tell of tool calls, and ignores any other.
func (r *reader) call(kind string, data []byte) {
	switch kind {
	case "tool.execution_start", "tool.user_requested":
		r.Call(toolOf(data), "")
	case "tool.execution_complete":
		for _, tool := range r.TakeID(field(data, "toolCallId")) {
			r.complete(tool, data)
		}
	case "human_response.recorded":
		r.amend(data, func(tool *transcript.Tool) { tool.Answers = answers(agent.Member(data, "response")) })
	case "permission.completed":
		r.amend(data, func(tool *transcript.Tool) { tool.RefusedBy = refuser(field(data, "result", "kind")) })
	case "system.notification":
		r.endInBackground(field(data, "kind", "shellId"), field(data, "kind", "exitCode"), "")
	}
}

func toolOf(data []byte) transcript.Tool {
	args := agent.Member(data, "arguments")
	tool := transcript.Tool{ID: field(data, "toolCallId"), Name: field(data, "toolName")}
	switch tool.Name {
	case "bash", "powershell", "local_shell":
		tool.Action = transcript.RunShell
		tool.Command = field(args, "command")
	case "create", "edit":
		tool.Action = transcript.EditFile
		tool.Path = field(args, "path")
	case "apply_patch":
		tool.Action = transcript.EditFile
		tool.Path = agent.FirstPatched(field(data, "arguments"))
	case "view":
		tool.Action = transcript.ReadFile
		tool.Path = field(args, "path")
	case "ask_user":
		tool.Action = transcript.AskUser
	case "task":
		tool.Action = transcript.Delegate
		tool.Subject = field(args, "description")
	case "grep", "rg", "glob", "web_fetch", "web_search", "skill", "sql", "report_intent", "read_bash", "list_bash", "read_agent":
		tool.Action = transcript.LookUp
		fallthrough
	default:
		tool.Input = agent.InputOf(args)
	}
	return tool
}

// amend changes the waiting call that a record names.
func (r *reader) amend(data []byte, change func(*transcript.Tool)) {
	id := field(data, "toolCallId")
	for _, call := range r.Waiting {
		if call.Tool != nil && call.Tool.ID == id {
			change(call.Tool)
		}
	}
}

func answers(response []byte) []transcript.Answer {
	var values []string
	_ = jsonparser.ObjectEach(response, func(_, value []byte, _ jsonparser.ValueType, _ int) error { // a refusal has none
		values = append(values, agent.Decode(value))
		return nil
	}, "content")
	if values == nil {
		return nil
	}
	return []transcript.Answer{{Question: field(response, "message"), Answer: strings.Join(values, ", ")}}
}

// refuser says who gave a verdict, if that was not the user.
func refuser(verdict string) string {
	switch {
	case !strings.HasPrefix(verdict, "denied"), verdict == "denied-interactively-by-user":
		return ""
	case strings.Contains(verdict, "could-not-request"):
		return transcript.ByPrintMode
	case strings.Contains(verdict, "hook"):
		return transcript.ByHook
	}
	return transcript.ByRule
}

func (r *reader) complete(tool transcript.Tool, data []byte) {
	if !agent.IsTrue(data, "success") {
		r.fail(tool, agent.Member(data, "error"))
		return
	}
	output := ""
	if tool.Action != transcript.ReadFile {
		output = withoutHooksText(field(data, "result", "content"))
	}
	var edited []string
	agent.Each(data, func(edit []byte) { edited = append(edited, field(edit, "path")) }, "fileEdits")
	switch {
	case tool.Action == transcript.RunShell:
		r.command(tool, field(data, "shellExecution", "exitCode"), output)
	case edited != nil:
		r.Edited(tool, edited)
	case tool.Name == "read_bash":
		output, shell, status := cutReport(output)
		r.Result(tool, transcript.Succeeded, "")
		r.endInBackground(shell, status, output)
	default:
		r.Result(tool, transcript.Succeeded, output)
	}
}

func withoutHooksText(output string) string {
	output, _, found := strings.Cut(output, " Additional guidance from postToolUse hooks:")
	if i := strings.LastIndex(output, "\n\nTool \""); found && i >= 0 {
		return output[:i]
	}
	return output
}

func (r *reader) fail(tool transcript.Tool, failure []byte) {
	message := field(failure, "message")
	switch field(failure, "code") {
	case "interrupted":
		r.Result(tool, transcript.Unknown, "")
	case "denied", "rejected":
		if tool.RefusedBy == "" && !strings.HasPrefix(message, "The user rejected") {
			tool.RefusedBy = transcript.ByClient
		}
		_, reason, _ := strings.Cut(message, "User feedback: ")
		r.Result(tool, transcript.Denied, reason)
	default:
		r.Result(tool, transcript.Failed, message)
	}
}

// cutReport takes off the line that the client adds to a command's output. status is empty while that runs.
func cutReport(report string) (output, shell, status string) {
	start := strings.LastIndex("\n"+report, "\n<")
	if start < 0 {
		return report, "", ""
	}
	_, line, found := strings.Cut(strings.TrimSuffix(report[start:], ">"), "shellId: ")
	if !found {
		return report, "", ""
	}
	shell, _, _ = strings.Cut(line, " ")
	_, status, _ = strings.Cut(line, "completed with exit code ")
	return strings.TrimSuffix(report[:start], "\n"), shell, status
}

// command goes by the exit status, since the call of a command that failed is a success too.
func (r *reader) command(tool transcript.Tool, status, report string) {
	output, shell, reported := cutReport(report)
	status = cmp.Or(status, reported)
	if status != "" || shell == "" {
		r.Result(tool, agent.OutcomeOf(status), output)
		return
	}
	tool.Task = "shell " + shell
	r.Result(tool, transcript.Started, "")
	running := r.Event(transcript.Result, "")
	running.Tool = &tool
	r.AddRunning(running)
}

func (r *reader) endInBackground(shell, status, output string) {
	if status == "" {
		return
	}
	if started, found := r.TakeRunning(func(tool *transcript.Tool) bool { return tool.Task == "shell "+shell }); found {
		r.Result(*started.Tool, agent.OutcomeOf(status), output)
	}
}
