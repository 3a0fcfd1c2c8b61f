package load

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// allTasks knows of none that git has finished. [View.Tasks] does.
func (v *View) allTasks() []*task.Task {
	if v.tasks != nil {
		return v.tasks
	}
	var work []archive.TaskPointer
	var marks []sessionlog.Mark
	all, err := v.p.Archive()
	if err == nil {
		work = all.Recent().Tasks
		marks = all.Marks()
	}
	for i := range v.states {
		state := &v.states[i]
		marks = append(marks, state.Marks...)
		mayBeArchived := state.Phase != sessionlog.Running && !state.Private
		isArchived := mayBeArchived && err == nil && all.On()
		if !archive.CountsForTask(state.Status) || state.Log == "" || isArchived {
			continue
		}
		if s := v.summaryOf(state.ID); s != nil {
			pointer := archive.PointerTo(s)
			if h := v.handoffs.NotesBy(s.ID); h != nil {
				pointer.Name = task.CleanName(document.ParseNotes(h.Notes).Field("task"))
			}
			work = append(work, pointer)
		}
	}
	v.tasks = append([]*task.Task{}, task.List(work, marks)...)
	return v.tasks
}

// Tasks returns the project's, newest first: those that are open and recent, or all.
func (v *View) Tasks(all bool) []*task.Task {
	return slices.DeleteFunc(slices.Clone(v.allTasks()), func(t *task.Task) bool {
		if all || t.IsListed(v.p.Now) {
			v.settle(t)
		}
		return !all && !t.IsListed(v.p.Now)
	})
}

func (v *View) task(id string) *task.Task {
	tasks := v.allTasks()
	if i := slices.IndexFunc(tasks, func(t *task.Task) bool { return t.ID == id }); i >= 0 {
		return v.settle(tasks[i])
	}
	return nil
}

// settle finishes a task whose branch is gone, if the default branch has its last commit. In doubt it stays open.
func (v *View) settle(t *task.Task) *task.Task {
	git := v.p.Git
	isOnOtherBranch := task.OfBranch(t.Branch) != "" && t.Branch != git.Branch()
	isUsersChoice := t.Marked.After(t.Work.Time)
	if t.State == task.Done || !isOnOtherBranch || isUsersChoice {
		return t
	}
	if branches, err := v.branches(); err != nil || slices.Contains(branches, t.Branch) {
		return t
	}
	state := stateOf(v, t.Work.Session)
	if state == nil || v.session(state) == nil || v.session(state).Changes == nil {
		return t
	}
	left := v.session(state).Changes
	last := git.LastOn(t.Branch, t.Work.Time)
	if last == "" && left.Branch == t.Branch { // a transcript may name a branch that this checkout never had
		last = left.Head
	}
	neverCommitted := last == left.Head && len(left.Git.Uncommitted) > 0
	if !neverCommitted && git.DefaultHas(last) {
		t.State = task.Done
	}
	return t
}

// taskOf returns the id of a session's task, or nothing.
func (v *View) taskOf(session string) string {
	if state := v.states.Of(session); state != nil {
		return archive.TaskOf(state.Status)
	}
	if s := v.summaryOf(session); s != nil {
		return archive.TaskOf(s.Status)
	}
	return ""
}

// awaited returns the task that the user has chosen for the next new session, until one has worked on it.
func (v *View) awaited() string {
	ledger := v.threads.Ledger
	tookItUp := func(state sessionlog.State) bool {
		return state.Task == ledger.NextTask && state.Requests > 0 && state.Active.After(ledger.NextTaskTime)
	}
	if ledger.NextTask == "" || v.p.Env.Unattended || slices.ContainsFunc(v.states, tookItUp) {
		return ""
	}
	if t := v.task(ledger.NextTask); t != nil && (t.State == task.Done || t.Work.Time.After(ledger.NextTaskTime)) {
		return ""
	}
	return ledger.NextTask
}

// withinTask keeps a choice to one task: the one that the user chose, or else that of its newest work.
func (v *View) withinTask(c thread.Choice, source string) thread.Choice {
	chosen := ""
	switch {
	case c.Continues == nil:
		chosen = v.awaited()
	case source == agent.Clear:
		chosen = c.Continues.NextTask
	}
	if chosen != "" {
		return v.choiceFor(chosen)
	}
	c.Task = v.taskOf(c.Previous())
	if c.Continues != nil {
		c.Task = cmp.Or(c.Continues.Task, c.Task)
	}
	t := v.task(c.Task)
	if t != nil && t.State == task.Done && source != agent.Compact {
		return thread.Choice{Finished: t.Name, Afresh: true}
	}
	if c.Notes == nil || c.Notes.Session == "" {
		return c
	}
	// Notes go from one unnamed task on to the next, as the thread does, unless the user has parted them.
	theirs := v.task(v.taskOf(c.Notes.Session))
	if theirs != nil && theirs.ID != c.Task && areParted(t, theirs) {
		c.Notes = v.notesOf(t)
	}
	return c
}

// choiceFor returns the newest Notes and work of a task, which may have neither.
func (v *View) choiceFor(id string) thread.Choice {
	t := v.task(id)
	c := thread.Choice{Task: id, Chosen: true, Afresh: t == nil || t.Sessions == 0}
	if c.Afresh {
		return c
	}
	c.Notes = v.notesOf(t)
	if state := stateOf(v, t.Work.Session); state != nil && (c.Notes == nil || c.Notes.Session != state.ID) {
		c.Later = thread.FromState(state)
	}
	return c
}

// notesOf returns a task's newest Notes, whatever has been pruned. Both may be nil.
func (v *View) notesOf(t *task.Task) *store.Handoff {
	if t == nil {
		return nil
	}
	kept := t.Work.Notes
	h := v.handoffs.NewestNotes(func(h *store.Handoff) bool {
		return h.Session != "" && !h.Time.Before(kept.Time.Truncate(time.Second)) && v.taskOf(h.Session) == t.ID
	})
	if h == nil && kept.Line != "" {
		if h = publish.RestoreParked(v.p, kept); h != nil {
			v.handoffs.History = append(v.handoffs.History, h)
		}
	}
	return h
}

// taskFor returns the task of a session that starts with a choice. On another branch, an unnamed one does not go on.
func (v *View) taskFor(c thread.Choice) (id, name string) {
	branch := v.p.Git.Branch()
	t := v.task(c.Task)
	isElsewhere := t != nil && t.Branch != branch && t.Branch != ""
	givesWay := isElsewhere && !t.Marked.After(t.Work.Time)
	followsScripts := c.Task == archive.Scripts && !v.p.Env.Unattended
	switch {
	case v.p.Env.Unattended && c.Continues == nil && !c.Chosen:
		return archive.Scripts, ""
	case t != nil && t.Named:
		return t.ID, t.Name
	case c.Task == "", givesWay, followsScripts:
		return text.Hash(v.me.ID), task.OfBranch(branch)
	}
	return c.Task, task.OfBranch(branch)
}

// addTask says which task the session is on, if the user has a name for it, and which has just been finished.
func (d *draft) addTask(c thread.Choice) {
	t := d.task(c.Task)
	switch {
	case c.Finished != "":
		d.in.Done = fmt.Sprintf("The last task, %q, is finished. Nothing of it is left to take up.", c.Finished)
		d.loaded = append(d.loaded, "one line on finished work")
	case t != nil && t.Named && c.Afresh:
		d.in.Done = fmt.Sprintf("This session begins the task %q.", t.Name)
		d.loaded = append(d.loaded, fmt.Sprintf("a fresh start on %q", t.Name))
	case t != nil && t.Named:
		d.in.Task = t.Name
	}
}

// isOtherTasks reports whether Notes belong to a task that the user has set apart from that of a choice.
func (v *View) isOtherTasks(h *store.Handoff, c thread.Choice) bool {
	ours := v.task(c.Task)
	theirs := v.task(v.taskOf(h.Session))
	return theirs != ours && (c.Afresh || areParted(ours, theirs))
}

// areParted reports whether the user has steered either task, or finished theirs. Both may be nil.
func areParted(ours, theirs *task.Task) bool {
	if ours != nil && ours.Steered {
		return true
	}
	return theirs != nil && (theirs.Steered || theirs.State == task.Done)
}
