package claudecode

import (
	"slices"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	// maxWaiting bounds the halves of pairs that are kept. Real turns run a few dozen calls at once.
	maxWaiting = 256
)

func (p *parser) call(b *block) {
	tool := &transcript.Tool{ID: string(b.id), Name: agent.Decode(b.name)}
	tool.Action = actionOf(tool.Name)
	var task transcript.Todo
	var plan string
	_ = jsonparser.ObjectEach(b.input, func(key, value []byte, kind jsonparser.ValueType, _ int) error { // arguments are optional
		if kind == jsonparser.Array && string(key) == "todos" {
			tool.Todos = todos(value)
		}
		if kind != jsonparser.String && kind != jsonparser.Number {
			return nil
		}
		switch string(key) {
		case "file_path", "notebook_path", "planFilePath", "path":
			tool.Path = agent.Decode(value)
		case "command":
			tool.Command = agent.Decode(value)
		case "description":
			if tool.Action == transcript.Delegate {
				tool.Subject = agent.Decode(value)
			}
		case "plan":
			plan = strings.TrimSpace(agent.Decode(value))
			title, _, _ := strings.Cut(plan, "\n")
			tool.Subject = strings.TrimLeft(title, "# ")
		case "taskId":
			task.ID = agent.Decode(value)
		case "subject":
			task.Text = agent.Decode(value)
		case "status":
			task.Status = agent.Decode(value)
		}
		return nil
	})
	if tool.Name == "TaskCreate" || tool.Name == "TaskUpdate" {
		tool.Todos = []transcript.Todo{task}
	}
	shown := *tool
	if !p.at.Skim {
		shown.Input = agent.InputOf(b.input)
	}
	call := p.event(transcript.Call, plan)
	call.Tool = &shown
	p.emit(call)

	call.Tool = tool
	call.Text = ""
	answers := func(e *transcript.Event) bool { return e.Kind == transcript.Result && e.Tool.ID == tool.ID }
	result, answered := takeFrom(&p.early, answers)
	if !answered {
		result, answered = p.take(answers)
	}
	if !answered {
		p.wait(call)
		return
	}
	result.Offset = call.Offset
	p.complete(call, result)
}

func actionOf(tool string) transcript.Action {
	switch tool {
	case "Bash", "PowerShell":
		return transcript.RunShell
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return transcript.EditFile
	case "Read":
		return transcript.ReadFile
	case "ExitPlanMode":
		return transcript.ProposePlan
	case "TodoWrite":
		return transcript.SetTodos
	case "TaskCreate", "TaskUpdate":
		return transcript.ChangeTodo
	case "AskUserQuestion":
		return transcript.AskUser
	case "Agent", "Task":
		return transcript.Delegate
	case "Grep", "Glob", "LS", "WebFetch", "WebSearch", "ToolSearch", "Skill", "EnterPlanMode",
		"TaskList", "TaskGet", "TaskOutput", "BashOutput", "TaskStop", "KillShell":
		return transcript.LookUp
	}
	return ""
}

func todos(list []byte) []transcript.Todo {
	items := []transcript.Todo{}
	_, _ = jsonparser.ArrayEach(list, func(item []byte, _ jsonparser.ValueType, _ int, _ error) { // keep what can be read
		items = append(items, transcript.Todo{Text: field(item, "content"), Status: field(item, "status")})
	})
	return items
}

func (p *parser) result(b *block, r *record) {
	result := p.event(transcript.Result, "")
	result.Tool = &transcript.Tool{ID: string(b.id), Outcome: transcript.Succeeded}
	call, found := p.take(func(e *transcript.Event) bool {
		return e.Kind == transcript.Call && e.Tool.ID == result.Tool.ID
	})
	holdsFile := found && !b.isError && call.Tool.Action == transcript.ReadFile
	if !holdsFile || !p.at.Skim {
		result.Text = contentText(b.content, b.contentKind)
	}
	if b.isError {
		result.Text = failure(result.Tool, result.Text, r)
	}
	if !found {
		readDetails(result.Tool, r.toolResult)
		p.early = append(p.early, result)
		if len(p.early) > maxWaiting {
			p.releaseEarlyResults()
		}
		return
	}
	// The details of a read or an edit repeat the whole file, and hold nothing that we need.
	if call.Tool.Action != transcript.ReadFile && !call.Tool.Edits() {
		readDetails(result.Tool, r.toolResult)
	}
	p.complete(call, result)
}

// complete emits a call's result.
func (p *parser) complete(call, result transcript.Event) {
	result = join(call, result)
	p.launch(&result)
	p.emit(result)
	switch result.Tool.Name {
	case "TaskOutput":
		p.notice(result.Text)
	case "TaskStop", "KillShell":
		if result.Tool.Outcome == transcript.Succeeded {
			task := wordAfter(strings.Replace(result.Text, "shell: ", "task: ", 1), "task: ")
			p.finish("<status>stopped</status><task-id>" + task + "</task-id>")
		}
	}
}

func readDetails(tool *transcript.Tool, details []byte) {
	_ = jsonparser.ObjectEach(details, func(key, value []byte, kind jsonparser.ValueType, _ int) error { // details are optional
		switch string(key) {
		case "answers":
			return jsonparser.ObjectEach(value, func(question, answer []byte, _ jsonparser.ValueType, _ int) error {
				tool.Answers = append(tool.Answers, transcript.Answer{Question: string(question), Answer: agent.Decode(answer)})
				return nil
			})
		case "task":
			tool.Todos = []transcript.Todo{{ID: field(value, "id")}}
		case "gitOperation":
			tool.Commit = field(value, "commit", "sha")
		case "backgroundTaskId":
			if kind == jsonparser.String {
				tool.Task = agent.Decode(value)
			}
		case "agentId":
			tool.Agent = agent.Decode(value)
		case "file":
			tool.Path = field(value, "filePath")
		case "filePath":
			if kind == jsonparser.String {
				tool.Path = agent.Decode(value)
			}
		case "interrupted":
			if isTrue(value) {
				tool.Outcome = transcript.Unknown
			}
		}
		return nil
	})
}

// join completes a result with what its call asked for.
func join(call, result transcript.Event) transcript.Event {
	tool := *call.Tool
	outcome := result.Tool
	tool.Outcome = outcome.Outcome
	tool.Answers = outcome.Answers
	tool.Commit = outcome.Commit
	tool.Agent = outcome.Agent
	tool.RefusedBy = outcome.RefusedBy
	tool.Task = outcome.Task
	// The client wraps its own errors so. A command that ran gives only its output.
	if tool.Action == transcript.RunShell && tool.Outcome == transcript.Failed && strings.HasPrefix(result.Text, "<tool_use_error>") {
		tool.Outcome = transcript.Denied
		tool.RefusedBy = transcript.ByClient
		result.Text = ""
	}
	if tool.Action == transcript.Delegate {
		result.Text = reportIn(result.Text)
	}
	if tool.Path == "" {
		tool.Path = outcome.Path
	}
	if tool.Name == "TaskCreate" && len(tool.Todos) == 1 {
		task := tool.Todos[0]
		if len(outcome.Todos) == 1 {
			task.ID = outcome.Todos[0].ID
		} else if rest, ok := strings.CutPrefix(result.Text, "Task #"); ok {
			task.ID, _, _ = strings.Cut(rest, " ")
		}
		tool.Todos = []transcript.Todo{task}
	}
	if tool.Name == "AskUserQuestion" && tool.Answers == nil {
		tool.Answers = quotedAnswers(result.Text)
	}
	result.Tool = &tool
	result.Dir = call.Dir
	return result
}

// reportIn leaves of a subagent's result what the subagent said. One that runs in the background reports later.
func reportIn(result string) string {
	if text.HasAnyPrefix(result, "Async agent launched", "Spawned successfully") {
		return ""
	}
	report, _, _ := strings.Cut(result, "\nagentId: ")
	return report
}

// quotedAnswers reads `"question"="answer", "question"="answer".` from a result that has no details.
func quotedAnswers(s string) (answers []transcript.Answer) {
	start := strings.IndexByte(s, '"')
	end := strings.LastIndexByte(s, '"')
	if start == end {
		return nil
	}
	for pair := range strings.SplitSeq(s[start+1:end], `", "`) {
		if question, answer, ok := strings.Cut(pair, `"="`); ok {
			answers = append(answers, transcript.Answer{Question: question, Answer: answer})
		}
	}
	return answers
}

// endTurn gives up on the calls that a new request left without a result.
func (p *parser) endTurn() {
	p.releaseEarlyResults()
	waiting := p.at.Waiting
	p.at.Waiting = nil
	p.memo.Delivered = nil
	for _, e := range waiting {
		e.Offset = p.base.Offset
		switch {
		case e.Kind == transcript.Request && p.dequeued:
			p.wait(e)
		case !e.Subagent:
			// A request typed straight in means that the client had lost its queue.
			for _, e := range (agent.Position{Waiting: []transcript.Event{e}}).Unfinished() {
				p.emit(e)
			}
		}
	}
	p.dequeued = false
}

// releaseEarlyResults emits the results whose call never came. Each leaves a stub with no
// text behind, so that a call read later still learns its outcome.
func (p *parser) releaseEarlyResults() {
	for _, result := range p.early {
		p.emit(result)
		result.Text = ""
		p.wait(result)
	}
	p.early = nil
}

func (p *parser) wait(e transcript.Event) {
	p.at.Waiting = append(p.at.Waiting, e)
	if len(p.at.Waiting) > maxWaiting {
		p.at.Waiting = slices.Delete(p.at.Waiting, 0, 1)
	}
}

func (p *parser) take(match func(*transcript.Event) bool) (transcript.Event, bool) {
	return takeFrom(&p.at.Waiting, match)
}

func takeFrom(events *[]transcript.Event, match func(*transcript.Event) bool) (transcript.Event, bool) {
	for i := range *events {
		if e := &(*events)[i]; e.Tool != nil && match(e) {
			found := *e
			*events = slices.Delete(*events, i, i+1)
			return found, true
		}
	}
	return transcript.Event{}, false
}
