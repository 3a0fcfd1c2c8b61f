package load

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
)

// ErrNoTask means that a command named none, and none is in hand.
var ErrNoTask = errors.New("no task is in hand; handoff tasks lists them")

// Current returns the task of this session, or else the one that the next start takes up. It may be nil.
func (v *View) Current() *task.Task {
	if v.me.Log != "" {
		return v.task(archive.TaskOf(v.me.Status))
	}
	return v.task(choose(v, agent.Startup).Task)
}

func (v *View) named(name string) (*task.Task, error) {
	if name != "" {
		return v.findTask(v.Tasks(true), name)
	}
	if t := v.Current(); t != nil {
		return t, nil
	}
	return nil, ErrNoTask
}

// NewTask begins one with the next start, or in a session with its next /clear. The name may be empty.
func (v *View) NewTask(name string) error {
	mark := sessionlog.Mark{Task: home.NewID(), Name: task.CleanName(name)}
	for _, t := range v.allTasks() {
		if mark.Name != "" && strings.EqualFold(t.Name, mark.Name) {
			return fmt.Errorf("there is a task %q already; go on with it by handoff pickup, or choose another name", t.Name)
		}
	}
	return v.steer(mark)
}

// PickUp goes on with a task in the same way, and opens it again if it was finished.
func (v *View) PickUp(name string) (*task.Task, error) {
	t, err := v.named(name)
	if err != nil {
		return nil, err
	}
	t.State = task.Open
	t.Marked = v.p.Now
	return t, v.steer(sessionlog.Mark{Task: t.ID})
}

// Finish marks a task as done.
func (v *View) Finish(name string) (*task.Task, error) {
	t, err := v.named(name)
	if err != nil {
		return nil, err
	}
	t.State = task.Done
	return t, v.steer(sessionlog.Mark{Task: t.ID, Done: true})
}

// steer stores a mark, and has the right start follow it.
func (v *View) steer(mark sessionlog.Mark) error {
	p := v.p
	mark.Time = time.Now().UTC()
	if t := v.task(mark.Task); t != nil && !mark.Time.After(t.Marked) { // another machine's clock may be ahead
		mark.Time = t.Marked.Add(time.Millisecond)
	}
	all, err := p.Archive()
	if err == nil {
		err = all.AddMark(mark)
	}
	if v.me.Log == "" {
		if err != nil || mark.Done {
			return err
		}
		return p.Store.UpdateLedger(func(l *store.Ledger) {
			l.NextTask = mark.Task
			l.NextTaskTime = p.Now
		})
	}
	unstored := err != nil
	_, err = p.Update(func(s *lifecycle.Session) error {
		if unstored {
			s.State.Marks = append(s.State.Marks, mark)
		}
		if !mark.Done {
			s.State.NextTask = mark.Task
		}
		return nil
	})
	return err
}

// storeMarks takes over those that commands in a sandbox have left with their sessions.
func (v *View) storeMarks() {
	for _, state := range v.states {
		for _, mark := range state.Marks {
			if all, err := v.p.Archive(); err == nil {
				_ = all.AddMark(mark) // it is tried again at the next start
			}
		}
	}
}

// resumeTask briefs on a task, and makes it this session's own.
func (v *View) resumeTask(name string) (*Briefing, error) {
	t, err := v.PickUp(name)
	if err != nil {
		return nil, err
	}
	c := v.choiceFor(t.ID)
	b := brief(v, c, pickUp)
	if v.me.Real && v.me.Log != "" { // what it has done so far stays with the task that it leaves
		_ = v.p.Life().ArchiveNow(v.me.ID) // a sandbox cannot, and its hooks will
	}
	takeUp(v, c)
	return b, nil
}

// Preview returns the briefing that a start on a task would get.
func (v *View) Preview(name string) (*Briefing, error) {
	t, err := v.named(name)
	if err != nil {
		return nil, err
	}
	return brief(v, v.choiceFor(t.ID), agent.Startup), nil
}

// Running returns the sessions that are open in this checkout.
func (v *View) Running() (running []sessionlog.State) {
	for _, state := range v.states {
		if state.Log != "" && state.Worktree == v.p.Store.Worktree() && v.threads.Running(&state) {
			state.TaskName = cmp.Or(v.task(state.Task), &task.Task{Name: state.TaskName}).Name
			running = append(running, state)
		}
	}
	return running
}

// findTask also takes the id of any of a task's sessions, which is how search names one that has no name.
func (v *View) findTask(tasks []*task.Task, name string) (*task.Task, error) {
	t, err := task.Find(tasks, name)
	if !errors.Is(err, task.ErrUnknown) || !agent.ValidID(name) {
		return t, err
	}
	id, _ := sessions.Complete(name, v.p.Sessions().IDs(v.states)) // several are none
	t = v.task(v.taskOf(id))
	if t == nil {
		return nil, err
	}
	return t, nil
}
