package claudecode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// launch turns the result of a command that went on in the background into what it is: a start.
func (p *parser) launch(result *transcript.Event) {
	tool := result.Tool
	if tool.Action != transcript.RunShell || tool.Outcome != transcript.Succeeded {
		return
	}
	firstLine, _, _ := strings.Cut(result.Text, "\n")
	if strings.HasPrefix(firstLine, "Command ") && strings.Contains(firstLine, "background") {
		tool.Task = cmp.Or(tool.Task, wordAfter(firstLine, "ID: "))
	}
	if tool.Task == "" {
		return
	}
	tool.Outcome = transcript.Started
	tool.OutputFile = wordAfter(result.Text, "written to: ")
	running := *result
	running.Text = ""
	running.Tool = new(*tool)
	p.at.AddRunning(running)
}

func wordAfter(s, label string) string {
	_, s, _ = strings.Cut(s, label)
	for word := range strings.FieldsSeq(s) {
		return strings.TrimRight(word, ".,)")
	}
	return ""
}

// notice reads the client's word on a command in the background: a notification, or the result of asking.
func (p *parser) notice(body string) {

	if text.HasAnyPrefix(strings.TrimSpace(body), "<system-reminder>", "[SYSTEM") {
		_, body, _ = strings.Cut(body, "<task-notification>")
	} else if !strings.HasPrefix(strings.TrimSpace(body), "<") {
		return
	}
	for one := range strings.SplitSeq(body, "</task-notification>") {
		p.finish(one)
	}
}

func (p *parser) finish(notice string) {
	head, _, _ := strings.Cut(notice, "<output>")
	outcome, over := outcomeOf(head)
	if !over {
		return
	}
	task := cmp.Or(element(head, "task-id"), element(head, "task_id"), element(head, "shell-id"))
	call := element(head, "tool-use-id")
	started, found := p.at.TakeRunning(func(tool *transcript.Tool) bool { return tool.Task == task || tool.ID == call })
	if report := element(notice, "result"); !found && report != "" && outcome == transcript.Succeeded {
		result := p.event(transcript.Result, report)
		result.Tool = &transcript.Tool{ID: task, Name: "Agent", Action: transcript.Delegate, Outcome: outcome}
		p.emit(result)
	}
	if !found {
		if task = text.Head(task, 80); task != "" && !slices.Contains(p.at.Ended, task) {
			p.at.Ended = append(p.at.Ended[max(0, len(p.at.Ended)+1-agent.MaxRunning):], task)
		}
		return
	}
	result := p.event(transcript.Result, cmp.Or(element(notice, "output"), element(head, "summary")))
	result.Dir = started.Dir
	result.Subagent = started.Subagent
	result.Tool = started.Tool
	result.Tool.Outcome = outcome
	p.emit(result)
}

func outcomeOf(notice string) (outcome transcript.Outcome, over bool) {
	_, code, _ := strings.Cut(element(notice, "summary"), "exit code ")
	code = cmp.Or(element(notice, "exit_code"), code, "0")
	switch element(notice, "status") {
	case "completed":
		if !strings.HasPrefix(code, "0") {
			return transcript.Failed, true
		}
		return transcript.Succeeded, true
	case "failed":
		return transcript.Failed, true
	case "killed", "stopped":
		return transcript.Unknown, true
	}
	return "", false
}
