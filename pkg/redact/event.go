package redact

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const withheld = "[REDACTED: contents of a secrets file]"

// Event redacts every text of e. If a tool read or wrote a file that exists to hold secrets
// (.env, .ssh, a wallet), the contents are withheld whatever they look like, and Tool.Secret is set.
func Event(e transcript.Event) transcript.Event {
	e.Text = Text(e.Text)
	if e.Tool == nil {
		return e
	}
	tool := *e.Tool
	e.Tool = &tool
	tool.Secret = tool.Secret || secretFile(tool.Path) || ShowsSecretFile(tool.Command)
	switch {
	case !tool.Secret:
		if e.Kind == transcript.Result && tool.Action != transcript.ReadFile {
			e.Text = searchHits(e.Text)
		}
	case e.Kind == transcript.Result && tool.Outcome != transcript.Denied:
		e.Text = withheld
	case e.Kind == transcript.Call && tool.Action != transcript.ReadFile:
		tool.Input = withheld
	}
	tool.Input = Text(tool.Input)
	tool.Command = Text(tool.Command)
	tool.Subject = Text(tool.Subject)
	tool.Todos = slices.Clone(tool.Todos)
	tool.Answers = slices.Clone(tool.Answers)
	for i, todo := range tool.Todos {
		tool.Todos[i].Text = Text(todo.Text)
	}
	for i, a := range tool.Answers {
		tool.Answers[i] = transcript.Answer{Question: Text(a.Question), Answer: Text(a.Answer)}
	}
	return e
}

// searchHits withholds the lines of a search's output that came from a secrets file.
func searchHits(output string) string {
	if !strings.Contains(output, ":") {
		return output
	}
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		if file, _, ok := strings.Cut(text.Head(line, 300), ":"); ok && !strings.Contains(file, " ") && secretFile(file) {
			lines[i] = file + ":" + mask
		}
	}
	return strings.Join(lines, "\n")
}
