package digest

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	longRequestBytes = 1200 // for the first request and the latest
	replyBytes       = 900
	pendingBytes     = 700
	outputBytes      = 400
	labelBytes       = 200
)

// Reduce returns the little that a [Digest] needs of an event, redacted and shortened; often that
// is nothing. Adding the results tells a Digest the same facts as adding the event, so a caller
// can store them and fold them later.
func Reduce(e transcript.Event) []transcript.Event {
	if e.Kind == transcript.Result && e.Tool != nil {
		return reduceResult(e)
	}
	if e.Subagent {
		return nil
	}
	switch e.Kind {
	case transcript.Request:
		if isBareHandoff(e.Text) {
			return nil
		}
		e.Text = short(e.Text, longRequestBytes)
	case transcript.Reply:
		e.Text = text.Tail(text.Line(redact.Text(e.Text)), replyBytes)
	case transcript.Summary:
		e.Text = short(pendingWork(e.Text), pendingBytes)
	case transcript.APIError, transcript.PullRequest, transcript.Plan:
		e.Text = short(e.Text, labelBytes)
	case transcript.Interrupt, transcript.Compaction:
		return []transcript.Event{bare(e)}
	default:
		return nil
	}
	if e.Text == "" {
		return nil
	}
	return []transcript.Event{bare(e)}
}

func bare(e transcript.Event) transcript.Event {
	e.Record = ""
	e.Offset = 0
	return e
}

func short(s string, n int) string { return text.Clip(text.Line(redact.Text(s)), n) }

// isBareHandoff recognises the request to save, which would otherwise always be the latest.
func isBareHandoff(request string) bool {
	name := request[strings.LastIndexByte(request, ':')+1:]
	return strings.HasPrefix(request, "/") && text.InList("handoff handover", strings.TrimPrefix(name, "/"))
}

// isSaving recognises the calls that save a handoff, which are not part of the work.
func isSaving(tool *transcript.Tool) bool {
	program, _, _ := strings.Cut(tool.Command, " --")
	return strings.Contains(slashed(tool.Path), "/.cache/handoff/drafts/") || strings.HasSuffix(strings.TrimRight(program, `"'`), "handoff-write")
}

func reduceResult(e transcript.Event) []transcript.Event {
	tool := e.Tool
	kept := transcript.Tool{Name: text.Head(text.Line(tool.Name), 80), Action: tool.Action, Outcome: tool.Outcome}
	said := ""
	switch stopped := tool.Outcome == transcript.Denied || tool.Outcome == transcript.Unknown; {
	case isSaving(tool), stopped && e.Subagent:
		return nil
	case stopped:
		kept.Command = short(tool.Command, labelBytes)
		kept.Subject = short(tool.Subject, labelBytes)
		kept.Path = text.Head(redact.Text(slashed(tool.Path)), 4096)
		if tool.Outcome == transcript.Denied {
			said = short(e.Text, requestBytes)
		}
	case tool.Does() == transcript.RunShell:
		return reduceCommand(e)
	case tool.Outcome == transcript.Failed:
		return nil
	case tool.Edits():
		kept.Path = text.Head(redact.Text(absolute(e.Dir, tool.Path)), 4096)
	case e.Subagent:
		return nil
	case tool.Does() == transcript.ProposePlan:
		kept.Path = short(tool.Path, 2*labelBytes)
		kept.Subject = short(tool.Subject, labelBytes)
	case len(tool.Answers) > 0:
		for _, a := range tool.Answers {
			kept.Answers = append(kept.Answers, transcript.Answer{Question: short(a.Question, labelBytes), Answer: short(a.Answer, requestBytes)})
		}
	case tool.Does() == transcript.SetTodos, tool.Does() == transcript.ChangeTodo:
		for _, todo := range tool.Todos {
			kept.Todos = append(kept.Todos, transcript.Todo{ID: short(todo.ID, 40), Text: short(todo.Text, labelBytes), Status: short(todo.Status, 40)})
		}
	default:
		return nil
	}
	e.Text = said
	e.Tool = &kept
	return []transcript.Event{bare(e)}
}

// reduceCommand keeps a shell command only for the check that it ran and the commits that it made.
func reduceCommand(e transcript.Event) (events []transcript.Event) {
	tool := e.Tool
	if tool.Command == commitCommand && e.Text == "" && tool.Subject != "" {
		return []transcript.Event{e} // reduced already
	}
	add := func(output string, kept transcript.Tool) {
		fact := bare(e)
		kept.Name = tool.Name
		kept.Action = tool.Action
		fact.Text = output
		fact.Tool = &kept
		events = append(events, fact)
	}
	check, commits := classify(tool.Command)
	if check != "" && !e.Subagent {
		output := text.Tail(strings.TrimSpace(text.Printable(redact.Event(e).Text)), outputBytes)
		add(output, transcript.Tool{Command: short(check, 2*labelBytes), Outcome: tool.Outcome})
	}
	if commits {
		for _, c := range commitsMade(tool, e.Text) {
			add("", transcript.Tool{Command: commitCommand, Outcome: transcript.Succeeded, Commit: short(c.Hash, 64), Subject: short(c.Subject, labelBytes)})
		}
	}
	return events
}

// pendingWork takes from a compaction summary the part about what is left to do.
func pendingWork(summary string) string {
	for _, closing := range []string{"If you need specific details from before compaction", "Please continue the conversation from",
		"Continue the conversation from where", "</summary>"} {
		summary, _, _ = strings.Cut(summary, closing)
	}
	if strings.HasPrefix(summary, "This session is being continued") {
		_, summary, _ = strings.Cut(summary, "\n")
		if i := strings.LastIndex(summary, "Pending Tasks"); i >= 0 {
			pending, _, _ := strings.Cut(summary[i:], "\n8.")
			if j := strings.LastIndex(summary, "Next Step"); j > i+len(pending) {
				pending += " " + summary[j:]
			}
			return pending
		}
		return text.Tail(redact.Text(strings.TrimPrefix(strings.TrimSpace(summary), "Summary:")), pendingBytes)
	}
	return summary
}
