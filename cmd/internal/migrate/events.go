package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// actionOf knows Claude Code's tools, which version 1 stored by name alone.
func actionOf(tool *transcript.Tool) transcript.Action {
	for names, action := range map[string]transcript.Action{
		"Bash PowerShell": transcript.RunShell, "Write Edit MultiEdit NotebookEdit": transcript.EditFile,
		"Read": transcript.ReadFile, "Grep Glob LS WebFetch WebSearch": transcript.LookUp,
		"ExitPlanMode": transcript.ProposePlan, "AskUserQuestion": transcript.AskUser,
		"TodoWrite": transcript.SetTodos, "TaskCreate TaskUpdate": transcript.ChangeTodo,
	} {
		if tool.Action == "" && text.InList(names, tool.Name) {
			return action
		}
	}
	return tool.Action
}

func callBefore(e transcript.Event) transcript.Event {
	return transcript.Event{Kind: transcript.Call, Time: e.Time, Record: e.Record, Dir: e.Dir, Branch: e.Branch}
}

// convertEvent trims a stored event anew, which masks what the old rules missed. A result gets its call back.
func convertEvent(e transcript.Event) []transcript.Event {
	if e.Tool != nil {
		e.Tool.Action = actionOf(e.Tool)
		e.Tool = unreduced(*e.Tool)
	}
	kept, isKept := digest.Trim(e)
	switch {
	case !isKept:
		return nil
	case e.Kind != transcript.Result, e.Subagent, e.Tool.Outcome == transcript.Unknown:
		return []transcript.Event{kept}
	case e.Tool.Task != "" && e.Tool.Outcome != transcript.Started: // word of its end, which may come after the turn
		return []transcript.Event{kept}
	}
	return []transcript.Event{callBefore(kept), kept}
}

// unreduced makes a command again of each fact to which a state had reduced one.
func unreduced(tool transcript.Tool) *transcript.Tool {
	shell := &transcript.Shell{}
	switch tool.Action {
	case "check", "masked_check":
		shell.Check = redact.Text(tool.Command)
		shell.Masked = tool.Action == "masked_check"
	case "commit", "amend":
		shell.Commits = []transcript.Commit{{
			Subject: redact.Text(tool.Subject),
			Dir:     tool.Path,
			Amends:  tool.Action == "amend",
		}}
		tool.Command = "git commit"
		tool.Outcome = transcript.Succeeded
	case "may_change":
		shell.ChangesBefore = true
		shell.Dir = tool.Path
	case "background":
	case transcript.RunShell:
		if tool.Command == "git commit" && tool.Subject != "" {
			tool.Action = "commit"
			return unreduced(tool)
		}
		return &tool
	default:
		return &tool
	}
	tool.Name = "Bash"
	tool.Action = transcript.RunShell
	tool.Command = redact.Text(tool.Command)
	tool.Shell = shell
	return &tool
}

// withFacts adds to a session's words the results that they lack. With no words, it returns all of facts.
func withFacts(words, facts []transcript.Event) []transcript.Event {
	if len(words) == 0 {
		return facts
	}
	if len(facts) > 0 { // a dump does not say where the session ran
		words[0].Dir = cmp.Or(words[0].Dir, facts[0].Dir)
	}
	have := map[string]bool{}
	for _, e := range words {
		have[factOf(e)] = true
	}
	var lacking []transcript.Event
	for _, e := range facts {
		if fact := factOf(e); fact != "" && !have[fact] {
			lacking = append(lacking, e)
		}
	}
	// They go before the last words, which say how the session ended.
	at := len(words)
	for at > 0 && words[at-1].Kind != transcript.Result && words[at-1].Kind != transcript.Request {
		at--
	}
	if at == len(words) && words[at-1].Kind == transcript.Request {
		at--
	}
	return slices.Insert(words, at, lacking...)
}

// factOf says what a result adds to a report, whichever store it comes from.
func factOf(e transcript.Event) string {
	switch tool := e.Tool; {
	case e.Kind == transcript.PullRequest:
		return e.Text
	case tool == nil:
		return ""
	case tool.Shell != nil && len(tool.Shell.Commits) > 0:
		return "commit " + tool.Shell.Commits[0].Subject
	case tool.Shell != nil && tool.Shell.Check != "":
		return "check " + tool.Shell.Check + string(tool.Outcome) + strconv.FormatBool(e.Text == "")
	case tool.Shell != nil:
		return ""
	default:
		return fmt.Sprint(tool.Action, tool.Outcome, tool.Path, tool.Subject, tool.Answers, tool.Todos)
	}
}

// unnamedUntil returns the time of the last event that has no record's id.
func unnamedUntil(lines []sessionlog.Line) (until time.Time) {
	for _, line := range lines {
		if e := line.Event; e != nil && e.Record == "" && e.Time.After(until) {
			until = e.Time
		}
	}
	return until
}

// oldReading is how far a transcript had been read. Each agent's fields lay side by side in it.
type oldReading struct {
	Cursor struct {
		agent.Position
		oldMemo
	} `json:"cursor"`
	Size   int64  `json:"size"`
	Mark   string `json:"mark"`
	Failed bool   `json:"failed"`
	Own    bool   `json:"own"`
}

type oldMemo struct {
	Delivered []string `json:"delivered,omitempty"`
	Parent    string   `json:"parent,omitempty"`
	Aside     string   `json:"aside,omitempty"`
	Anchor    string   `json:"anchor,omitempty"`
	Linked    bool     `json:"linked,omitempty"`
	Mode      string   `json:"mode,omitempty"`
	Depth     int      `json:"depth,omitempty"`
}

func (r oldReading) convert() sessionlog.Reading {
	at := r.Cursor.Position
	at.Remembered = r.Cursor.Delivered
	at.Memo = string(codec.Append(nil, &r.Cursor.oldMemo))
	for _, e := range slices.Concat(at.Waiting, at.Running) {
		if e.Tool != nil {
			e.Tool.Action = actionOf(e.Tool)
			*e.Tool = digest.ShortenCommand(*e.Tool)
		}
	}
	return sessionlog.Reading{Position: at, Size: r.Size, TailHash: r.Mark, Failed: r.Failed, Own: r.Own}
}
