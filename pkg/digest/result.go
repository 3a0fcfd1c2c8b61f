package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// addResult takes a trimmed result.
func addResult(d *Digest, e transcript.Event) {
	tool := e.Tool
	if tool.Shell != nil {
		addCommand(d, e)
		return
	}
	if !e.Subagent {
		d.Ending = midTurn
	}
	switch {
	case wasStopped(tool):
		addStopped(d, e)
	case tool.Edits():
		addEdit(d, e)
	case tool.Action == transcript.ProposePlan:
		decide(d, "approved "+describe(tool), "")
		d.Plan = cmp.Or(tool.Path, d.Plan)
		d.PlanVerdict = "approved"
	case tool.Answers != nil:
		for _, a := range tool.Answers {
			decision := clip(a.Question, requestBytes) + " → " + clip(text.Line(a.Answer), longRequestBytes)
			d.Decisions = remember(d.Decisions, decision)
			sayLine(d, Choice, decision)
		}
	case tool.Action == "", tool.Action == transcript.Delegate:
		mayHaveChanged(d, e.Time, true)
	default:
		addTodos(d, tool)
	}
}

// addCommand takes of a shell command the check that it ran, the commits that it made, and whether it may have changed a file.
func addCommand(d *Digest, e transcript.Event) {
	tool := e.Tool
	shell := tool.Shell
	if shell.OnlyHandoff {
		return
	}
	if wasStopped(tool) && !e.Subagent {
		d.Ending = midTurn
		addStopped(d, e)
	}
	if tool.Outcome == transcript.Denied || (wasStopped(tool) && shell.Check == "") {
		return
	}
	if tool.Task != "" && !e.Subagent {
		addTask(d, tool)
	}
	isInBackground := tool.Task != "" || shell.Detached
	if !e.Subagent && !isInBackground && !wasStopped(tool) {
		// A failure stays in view for two more commands.
		d.Commands = newest(remember(d.Commands, ranLine(e)), 3)
	}
	if shell.ChangesBefore {
		mayHaveChanged(d, e.Time, true)
	}
	if shell.Check != "" && !e.Subagent {
		addCheck(d, e)
	}
	if shell.ChangesAfter {
		mayHaveChanged(d, e.Time, true)
	}
	if shell.Dir != "" {
		d.Dirs = remember(d.Dirs, shell.Dir)
	}
	if shell.PullRequest != "" {
		d.PullRequests = remember(d.PullRequests, shell.PullRequest)
	}
	for _, commit := range shell.Commits {
		addCommit(d, commit)
	}
}

func addStopped(d *Digest, e transcript.Event) {
	tool := e.Tool
	switch {
	case tool.RefusedBy != "":
		refusal := describe(tool) + " did not run: " + tool.RefusedBy + " refused it"
		d.Refusals = newest(remember(d.Refusals, refusal), 5)
	case tool.Action == transcript.ProposePlan && e.Text == "":
		// A plan that is accepted with a cleared context is stored just as one that is denied.
		// Only what follows tells them apart.
		d.Proposed = describe(tool)
	case tool.Outcome == transcript.Denied && tool.Action == transcript.AskUser:
		if e.Text == "" {
			decide(d, "dismissed the model's question", "")
		} else {
			decide(d, "answered the model's question in their own words", e.Text)
		}
	case tool.Outcome == transcript.Denied:
		decide(d, "denied "+describe(tool), e.Text)
		if tool.Action == transcript.ProposePlan {
			d.PlanVerdict = "denied"
		}
	default:
		d.CutOff = remember(d.CutOff, describe(tool))
		if tool.Action == transcript.RunShell || tool.Edits() {
			mayHaveChanged(d, e.Time, true)
		}
	}
}

// declinePlan notes that the conversation went on without the proposed plan's being accepted.
func declinePlan(d *Digest) {
	if d.Proposed != "" {
		decide(d, "denied "+d.Proposed, "")
		d.Proposed = ""
		d.PlanVerdict = "denied"
	}
}

func decide(d *Digest, decision, reason string) {
	sayLine(d, Verdict, decision)
	if reason != "" {
		say(d, Comment, reason)
		addTyped(d, reason)
		decision += ", saying: " + text.Clip(text.Line(reason), requestBytes)
	}
	d.Decisions = remember(d.Decisions, decision)
}

func describe(tool *transcript.Tool) string {
	switch {
	case tool.Action == transcript.ProposePlan:
		return strings.TrimSuffix(`the plan "`+tool.Subject+`"`, ` ""`)
	case tool.Command != "":
		return tool.Name + " " + text.Code(clip(text.Line(tool.Command), 150))
	case tool.Path != "":
		return tool.Name + " " + text.Code(text.Path(tool.Path))
	}
	return strings.TrimSpace(tool.Name + " " + tool.Subject)
}

func addEdit(d *Digest, e transcript.Event) {
	file := File{Path: e.Tool.Path, State: edited, Turn: d.turn(), LastTurn: d.turn()}
	if strings.Contains(file.Path, "/.claude/plans/") {
		d.Plan = file.Path
		d.PlanVerdict = ""
		return
	}
	mayHaveChanged(d, e.Time, false)
	if i := slices.IndexFunc(d.Files, func(f File) bool { return f.Path == file.Path }); i >= 0 {
		if d.Files[i].State != rewound {
			file.Turn = d.Files[i].Turn
		}
		d.Files = slices.Delete(d.Files, i, i+1)
	}
	if len(d.Files) == maxFiles {
		d.Files = slices.Delete(d.Files, 0, 1)
		d.OmittedFiles++
	}
	d.Files = append(d.Files, file)
}

func addTask(d *Digest, tool *transcript.Tool) {
	d.Tasks = slices.DeleteFunc(d.Tasks, func(t Task) bool { return t.ID == tool.Task })
	failed := tool.Outcome == transcript.Failed
	if failed || tool.Outcome == transcript.Started {
		d.Tasks = append(newest(d.Tasks, 4), Task{
			ID:         tool.Task,
			Command:    short(tool.Command, labelBytes),
			OutputFile: tool.OutputFile,
			Failed:     failed,
		})
	}
}

func addCommit(d *Digest, made transcript.Commit) {
	commit := Commit{Hash: made.Hash, Subject: made.Subject, Dir: made.Dir}
	if last := len(d.Commits) - 1; made.Amends && last >= 0 {
		if commit.Subject == NoSubject {
			commit.Subject = d.Commits[last].Subject
		}
		d.Commits = d.Commits[:last]
	}
	d.Commits = remember(d.Commits, commit)

}

func addTodos(d *Digest, tool *transcript.Tool) {
	if tool.Action == transcript.SetTodos {
		d.Todos = nil
	}
	for _, change := range tool.Todos {
		i := slices.IndexFunc(d.Todos, func(t transcript.Todo) bool { return change.ID != "" && t.ID == change.ID })
		switch closed := text.InList("completed deleted cancelled", change.Status); {
		case closed && i >= 0:
			d.Todos = slices.Delete(d.Todos, i, i+1)
		case closed:
		case i >= 0:
			d.Todos[i].Text = cmp.Or(change.Text, d.Todos[i].Text)
			d.Todos[i].Status = cmp.Or(change.Status, d.Todos[i].Status)
		case change.Text != "" && (len(d.Todos) < maxListed || change.Status == inProgress):
			d.Todos = append(d.Todos[:min(len(d.Todos), maxListed-1)], change)
		}
	}
}

const inProgress = "in_progress"

// ranLine gives a failure's output, unless that is a check's, which has its own place.
func ranLine(e transcript.Event) string {
	line := text.Code(Opening(withLineMarks(e.Tool.Command), 100))
	if e.Tool.Outcome == transcript.Succeeded {
		return line + " exited 0"
	}
	if e.Tool.Outcome != transcript.Failed {
		return line
	}
	if e.Tool.Shell.Check != "" || e.Text == "" {
		return line + " (failed)"
	}
	return line + " (failed: " + clip(withLineMarks(e.Text), requestBytes) + ")"
}
