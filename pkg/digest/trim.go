package digest

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	commandBytes = 2 << 10
	outputBytes  = 400
	labelBytes   = 200
	pathBytes    = 4096
)

// Trim returns what is worth keeping of an event, redacted: words whole, and of a tool call what it did
// and how it ended. It holds no file's contents, and no output but an error's or a check's.
// A [Digest] takes nothing else, so what is stored tells the same as the transcript.
func Trim(e transcript.Event) (kept transcript.Event, worthKeeping bool) {
	e.Offset = 0
	e.Session = ""
	switch {
	case e.Kind == transcript.Result && e.Tool != nil:
		return trimResult(e)
	case e.Subagent:
		return e, false
	}
	switch e.Kind {
	case transcript.Request, transcript.Reply, transcript.Summary:
		e.Text = prose(e.Text)
	case transcript.APIError, transcript.PullRequest, transcript.Plan, transcript.Title:
		e.Text = short(e.Text, labelBytes)
	case transcript.Call: // its result says the rest
		e.Text = prose(e.Text)
		e.Tool = nil
		return e, true
	case transcript.Interrupt, transcript.Compaction:
		return e, true
	default:
		return e, false
	}
	return e, e.Text != ""
}

func short(s string, n int) string { return text.Clip(text.Line(redact.Text(s)), n) }

func prose(s string) string { return strings.TrimSpace(text.Printable(redact.Text(s))) }

func wasStopped(tool *transcript.Tool) bool {
	return tool.Outcome == transcript.Denied || (tool.Outcome == transcript.Unknown && tool.Task == "")
}

func trimResult(e transcript.Event) (transcript.Event, bool) {
	tool := e.Tool
	output := e.Text
	e.Text = ""
	e.Tool = &transcript.Tool{
		ID: text.Head(tool.ID, 80), Name: text.Head(text.Line(tool.Name), 80),
		Action: tool.Action, Outcome: tool.Outcome, RefusedBy: tool.RefusedBy,
	}
	if tool.Outcome == transcript.Denied {
		e.Text = prose(output) // the user's reason
	}
	kept := e.Tool
	switch {
	case text.ContainsAny(slashed(tool.Path), "/.cache/handoff/drafts/", "/handoff_drafts/"): // saving is not part of the work
		return e, false
	case tool.Action == transcript.RunShell:
		return trimCommand(e, ShortenCommand(*tool), output), true
	case wasStopped(tool):
		kept.Command = short(withoutFileContents(tool.Command), labelBytes)
		kept.Subject = short(tool.Subject, labelBytes)
		kept.Path = text.Head(redact.Text(slashed(tool.Path)), pathBytes)
		return e, !e.Subagent
	case tool.Action == transcript.Delegate:
		const reportBytes = 8 << 10
		kept.Subject = short(tool.Subject, labelBytes)
		if tool.Outcome == transcript.Succeeded {
			e.Text = text.ClipLines(prose(output), reportBytes)
		}
		return e, true
	case tool.Outcome == transcript.Failed && tool.Action != "":
		return e, false
	case tool.Edits():
		kept.Path = text.Head(redact.Text(absolute(e.Dir, tool.Path)), pathBytes)
		return e, true
	case tool.Action == "" && len(tool.Answers) == 0: // a tool that we do not know may do anything
		return e, true
	case tool.Action == transcript.ProposePlan:
		kept.Path = short(tool.Path, 2*labelBytes)
		kept.Subject = short(tool.Subject, labelBytes)
	case len(tool.Answers) > 0:
		for _, a := range tool.Answers {
			kept.Answers = append(kept.Answers, transcript.Answer{Question: short(a.Question, commandBytes), Answer: prose(a.Answer)})
		}
	case tool.Action == transcript.SetTodos, tool.Action == transcript.ChangeTodo:
		for _, todo := range tool.Todos {
			kept.Todos = append(kept.Todos, transcript.Todo{
				ID:     short(todo.ID, 40),
				Text:   short(todo.Text, labelBytes),
				Status: short(todo.Status, 40),
			})
		}
	default:
		return e, false
	}
	return e, !e.Subagent
}

// ShortenCommand returns a shell's call with its command fit to store. It first reads from the
// whole command what that does.
func ShortenCommand(tool transcript.Tool) transcript.Tool {
	if tool.Action != transcript.RunShell || tool.Shell != nil {
		return tool
	}
	tool.Secret = tool.Secret || redact.ShowsSecretFile(tool.Command)
	shown := withoutFileContents(tool.Command)
	tool.Shell = readScript(tool.Command).facts(shown)
	tool.Command = text.ClipLines(redact.Text(shown), commandBytes)
	return tool
}

// trimCommand fills in the result of a command, whose directories so far lead from where it was started.
func trimCommand(e transcript.Event, tool transcript.Tool, output string) transcript.Event {
	place := func(dir string) string {
		if dir == "" || (e.Dir == "" && !path.IsAbs(dir)) {
			return ""
		}
		return text.Head(redact.Text(absolute(e.Dir, dir)), pathBytes)
	}
	shell := *tool.Shell
	shell.Commits = madeCommits(&tool, output)
	for i, c := range shell.Commits {
		shell.Commits[i].Dir = place(c.Dir)
	}
	shell.PullRequest = openedPullRequest(&tool, output)
	shell.Dir = place(shell.Dir)
	if !shell.ChangesBefore && !shell.ChangesAfter {
		shell.Dir = ""
	}
	e.Tool.Shell = &shell
	e.Tool.Command = tool.Command
	e.Tool.Task = short(tool.Task, 80)
	e.Tool.OutputFile = short(tool.OutputFile, 2*labelBytes)
	readable := func() string {
		ran := &transcript.Tool{Action: tool.Action, Outcome: tool.Outcome, Secret: tool.Secret}
		return redact.Event(transcript.Event{Kind: transcript.Result, Tool: ran, Text: text.ClipLines(output, 32<<10)}).Text
	}
	switch {
	case tool.Outcome == transcript.Denied, tool.Outcome == transcript.Started, output == "":
	case shell.Check != "":
		e.Text = checkOutput(readable(), shell.ShowsFile)
	case tool.Outcome == transcript.Failed && !shell.ShowsFile:
		e.Text = text.Tail(strings.TrimSpace(readable()), 2*outputBytes)
	}
	return e
}

// IsBareHandoff recognises the request to save, which is no part of the work.
func IsBareHandoff(request string) bool {
	name := request[strings.LastIndexByte(request, ':')+1:]
	return text.HasAnyPrefix(request, "/", "$") && text.InList("handoff handover", strings.TrimLeft(name, "/$"))
}

// openedPullRequest goes by the address that the forge's tool prints on a line of its own.
func openedPullRequest(tool *transcript.Tool, output string) (url string) {
	if tool.Outcome != transcript.Succeeded || tool.Shell.ShowsFile || !text.ContainsAny(tool.Command, "gh pr create", "glab mr create") {
		return ""
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		isAddress := strings.HasPrefix(line, "https://") && !strings.Contains(line, " ")
		if isAddress && text.ContainsAny(line, "/pull/", "/merge_requests/") {
			url = short(line, labelBytes)
		}
	}
	return url
}

// Commands is [ShortenCommand] with a memory, since a session runs the same few over and over, and meets each as a call and as a result.
type Commands map[string]transcript.Tool

// Shorten works on the zero value too.
func (c *Commands) Shorten(tool transcript.Tool) transcript.Tool {
	const most, longest = 64, 4 << 10
	if tool.Action != transcript.RunShell || tool.Shell != nil || len(tool.Command) > longest {
		return ShortenCommand(tool)
	}
	short, known := (*c)[tool.Command]
	if !known {
		if len(*c) == 0 || len(*c) == most {
			*c = Commands{}
		}
		short = ShortenCommand(transcript.Tool{Action: tool.Action, Command: tool.Command})
		(*c)[tool.Command] = short
	}
	tool.Command = short.Command
	tool.Secret = tool.Secret || short.Secret
	tool.Shell = new(*short.Shell)
	tool.Shell.Commits = slices.Clone(short.Shell.Commits)
	return tool
}
