package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	userBytes   = 16 << 10 // of a request, a plan or a summary
	modelBytes  = 8 << 10
	outputBytes = 400
	labelBytes  = 200
	pathBytes   = 4096
)

// What Reduce makes of a shell command. These are stored, and mark a result as reduced already.
const (
	ranCheck        transcript.Action = "check"
	ranMaskedCheck  transcript.Action = "masked_check"
	ranInBackground transcript.Action = "background"
	madeCommit      transcript.Action = "commit"
	amendedCommit   transcript.Action = "amend"
	mayChange       transcript.Action = "may_change"
)

// Reduce returns the little that a [Digest] needs of an event, redacted and shortened; often that
// is nothing. Adding the results tells a Digest the same facts as adding the event, so a caller
// can store them and fold them later.
func Reduce(e transcript.Event) []transcript.Event {
	e.Record = ""
	e.Offset = 0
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
		e.Text = prose(e.Text, userBytes)
	case transcript.Reply:
		e.Text = prose(e.Text, modelBytes)
	case transcript.Summary:
		e.Text = prose(e.Text, userBytes)
	case transcript.Call:
		return []transcript.Event{{Kind: transcript.Call, Time: e.Time, Text: prose(e.Text, userBytes)}}
	case transcript.APIError, transcript.PullRequest, transcript.Plan:
		e.Text = short(e.Text, labelBytes)
	case transcript.Interrupt, transcript.Compaction:
		return []transcript.Event{e}
	default:
		return nil
	}
	if e.Text == "" {
		return nil
	}
	return []transcript.Event{e}
}

func short(s string, n int) string { return text.Clip(text.Line(redact.Text(s)), n) }

// prose is short for text that keeps its lines.
func prose(s string, n int) string {
	return text.ClipLines(strings.TrimSpace(text.Printable(redact.Text(s))), n)
}

// isBareHandoff recognises the request to save, which would otherwise always be the latest.
func isBareHandoff(request string) bool {
	name := request[strings.LastIndexByte(request, ':')+1:]
	return text.HasAnyPrefix(request, "/", "$") && text.InList("handoff handover", strings.TrimLeft(name, "/$"))
}

func reduceResult(e transcript.Event) []transcript.Event {
	tool := e.Tool
	action := tool.Does()
	kept := transcript.Tool{Name: text.Head(text.Line(tool.Name), 80), Action: tool.Action, Outcome: tool.Outcome}
	stopped := tool.Outcome == transcript.Denied || tool.Outcome == transcript.Unknown
	switch {
	case isReduced(action):
		return []transcript.Event{e}
	case text.ContainsAny(slashed(tool.Path), "/.cache/handoff/drafts/", "/handoff_drafts/"): // saving is not part of the work
		return nil
	case action == transcript.RunShell:
		return reduceCommand(e)
	case stopped:
		return reduceStopped(e)
	case tool.Outcome == transcript.Failed && action != "":
		return nil
	case tool.Edits():
		kept.Path = text.Head(redact.Text(absolute(e.Dir, tool.Path)), pathBytes)
	case action == "" && len(tool.Answers) == 0:
		// A tool that we do not know may do anything.
		return []transcript.Event{fact(e, "", transcript.Tool{Action: mayChange})}
	case e.Subagent:
		return nil
	case action == transcript.ProposePlan:
		kept.Path = short(tool.Path, 2*labelBytes)
		kept.Subject = short(tool.Subject, labelBytes)
	case len(tool.Answers) > 0:
		for _, a := range tool.Answers {
			kept.Answers = append(kept.Answers, transcript.Answer{Question: short(a.Question, labelBytes), Answer: short(a.Answer, 3*requestBytes)})
		}
	case action == transcript.SetTodos, action == transcript.ChangeTodo:
		for _, todo := range tool.Todos {
			kept.Todos = append(kept.Todos, transcript.Todo{ID: short(todo.ID, 40), Text: short(todo.Text, labelBytes), Status: short(todo.Status, 40)})
		}
	default:
		return nil
	}
	return []transcript.Event{fact(e, "", kept)}
}

func isReduced(action transcript.Action) bool {
	return slices.Contains([]transcript.Action{ranCheck, ranMaskedCheck, ranInBackground, madeCommit, amendedCommit, mayChange}, action)
}

// fact returns a result that holds only what is given.
func fact(e transcript.Event, said string, kept transcript.Tool) transcript.Event {
	e.Text = said
	e.Tool = &kept
	return e
}

// reduceStopped keeps a call that was refused or cut off.
func reduceStopped(e transcript.Event) []transcript.Event {
	tool := e.Tool
	if e.Subagent {
		return nil
	}
	kept := transcript.Tool{
		Name:      text.Head(text.Line(tool.Name), 80),
		Action:    tool.Action,
		Outcome:   tool.Outcome,
		RefusedBy: tool.RefusedBy,
		Command:   short(tool.Command, labelBytes),
		Subject:   short(tool.Subject, labelBytes),
		Path:      text.Head(redact.Text(slashed(tool.Path)), pathBytes),
	}
	said := ""
	if tool.Outcome == transcript.Denied {
		said = prose(e.Text, modelBytes)
	}
	return []transcript.Event{fact(e, said, kept)}
}

// reduceCommand keeps a shell command only for the check that it ran, the commits that it made,
// and whether it may have changed a file.
func reduceCommand(e transcript.Event) (events []transcript.Event) {
	tool := e.Tool
	if tool.Command == "git commit" && e.Text == "" && tool.Subject != "" { // as version 1 of the state has it
		return []transcript.Event{fact(e, "", transcript.Tool{Action: madeCommit, Commit: tool.Commit, Subject: tool.Subject})}
	}
	s := readScript(tool.Command, slashed(e.Dir))
	stopped := tool.Outcome == transcript.Denied || (tool.Outcome == transcript.Unknown && tool.Task == "")
	switch {
	case s.onlySaves():
		return nil
	case stopped && (s.check == "" || tool.Outcome == transcript.Denied):
		return reduceStopped(e)
	case stopped:
		events = reduceStopped(e)
	}
	add := func(said string, kept transcript.Tool) {
		kept.Task = short(tool.Task, 80)
		events = append(events, fact(e, said, kept))
	}
	changes := func() {
		add("", transcript.Tool{Action: mayChange, Path: text.Head(redact.Text(s.dir), pathBytes), Outcome: tool.Outcome})
	}
	if tool.Task != "" && !e.Subagent {
		add("", transcript.Tool{
			Action:     ranInBackground,
			Outcome:    tool.Outcome,
			Command:    short(tool.Command, labelBytes),
			OutputFile: short(tool.OutputFile, 2*labelBytes),
		})
	}
	if s.changesBefore {
		changes()
	}
	if s.check != "" && !e.Subagent {
		add(checkOutput(e), s.checkFact(tool))
	}
	if s.changesAfter {
		changes()
	}
	for _, commit := range s.commitFacts(tool, e.Text) {
		add("", commit)
	}
	return events
}

// DoesWork reports whether a shell command does more than run the handoff tools.
func DoesWork(command string) bool {
	return command != "" && (!strings.Contains(command, "handoff-") || !readScript(command, "").onlySaves())
}
