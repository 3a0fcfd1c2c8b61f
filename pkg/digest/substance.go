package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const commandBytes = 2 << 10

// Substance returns what is worth keeping of an event for good, redacted: words whole, and of a
// tool call what it did and how it ended, without file contents or output other than an error's.
// A Digest of these tells the same as one of the events themselves, but for a check's output.
func Substance(e transcript.Event) (kept transcript.Event, worthKeeping bool) {
	e.Offset = 0
	e.Session = ""
	switch e.Kind {
	case transcript.Usage, transcript.Model:
		return e, false
	case transcript.Result:
		return substanceOfResult(e)
	case transcript.Call:
		if e.Text == "" || e.Tool == nil {
			return e, false
		}
		e.Tool = &transcript.Tool{Name: e.Tool.Name, Action: e.Tool.Action}
	default:
	}
	e = redact.Event(e)
	return e, !e.Subagent
}

func substanceOfResult(e transcript.Event) (transcript.Event, bool) {
	if e.Tool == nil || (e.Tool.Command == "" && len(reduceResult(e)) == 0) {
		return e, false
	}
	tool := *e.Tool
	tool.Input = ""
	tool.Command = withoutFileContents(tool.Command)
	switch {
	case tool.Outcome == transcript.Denied: // the text is the user's reason
	case tool.Does() != transcript.RunShell:
		e.Text = ""
	default:
		e.Text = whatWentWrong(e)
	}
	e.Tool = &tool
	output := e.Text
	e = redact.Event(e)
	if output == "" {
		e.Text = "" // and so there is nothing to withhold
	}
	e.Tool.Command = text.ClipLines(e.Tool.Command, commandBytes)
	return e, true
}

// withoutFileContents drops the here-documents that a script writes to files.
func withoutFileContents(script string) string {
	if !strings.Contains(script, "<<") {
		return script
	}
	for _, c := range commandsOf(script) {
		if c.stdin != "" && (c.writes || slices.Contains(c.words, "tee")) {
			script = strings.Replace(script, c.stdin, "…\n", 1)
		}
	}
	return script
}

// whatWentWrong keeps of a command's output the end of an error, a check's failures, and the commits that it names.
func whatWentWrong(e transcript.Event) string {
	s := readScript(e.Tool.Command, "")
	var lines []string
	for _, commit := range s.commitFacts(e.Tool, e.Text) {
		if commit.Commit != "" {
			lines = append(lines, "[commit "+commit.Commit+"] "+commit.Subject)
		}
	}
	failed := e.Tool.Outcome == transcript.Failed
	if s.check != "" {
		first, _, _ := strings.Cut(checkOutput(e), "\n")
		if failed || tellsOfFailure(first) {
			lines = append(lines, checkOutput(e))
		}
	} else if failed {
		e.Text = text.ClipLines(e.Text, 32<<10)
		lines = append(lines, text.Tail(strings.TrimSpace(redact.Event(e).Text), 2*outputBytes))
	}
	return strings.Join(lines, "\n")
}
