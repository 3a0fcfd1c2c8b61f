package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// view looks at the project as the session does that runs the command, if one does.
func (o call) view() (*project.Project, *load.View, error) {
	p, err := o.project()
	if err != nil {
		return nil, nil, err
	}
	return p, load.Inspect(p), nil
}

func listTasks(o call) error {
	p, v, err := o.view()
	if err != nil {
		return err
	}
	tasks := v.Tasks(o.all)
	if len(tasks) == 0 {
		o.Warnf("no task is open; the next session begins one")
	}
	return cli.Print(o.asJSON, tasks, taskLines(tasks, p.Now, func(name string) string { return name }))
}

// listNames is for completions.
func listNames(o call) error {
	_, v, err := o.view()
	if err == nil {
		for _, t := range v.Tasks(true) {
			fmt.Println(text.Line(t.Name))
		}
	}
	return err
}

func taskLines(tasks []*task.Task, now time.Time, emphasise func(string) string) (lines string) {
	for _, t := range tasks {
		facts := []string{briefing.Age(t.Updated, now), text.Count(t.Sessions, "session")}
		if t.Branch != "" && t.Branch != t.Name {
			facts = append(facts, "on "+text.Line(t.Branch))
		}
		if t.State == task.Done {
			facts = append(facts, task.Done)
		}
		lines += "  " + emphasise(text.Line(t.Name)) + "  (" + strings.Join(facts, ", ") + ")\n"
	}
	return lines
}

// steered reports a change, and lets the other machines know.
func (o call) steered(p *project.Project, t *task.Task, said string) error {
	hook.PushLater(p)
	return cli.Print(o.asJSON, t, said+"\n")
}

// when names the start that a choice decides.
func when(p *project.Project) string {
	if _, inSession := sessionlog.ReadState(p.Store, p.Session); inSession {
		return "After /clear, this terminal"
	}
	return "The next session that you start here"
}

func newTask(o call) error {
	p, v, err := o.view()
	if err != nil {
		return err
	}
	t := &task.Task{Name: task.CleanName(o.text), State: task.Open, Updated: p.Now}
	if err := v.NewTask(o.text); err != nil {
		return err
	}
	begins := " starts afresh."
	if t.Name != "" {
		begins = " begins \"" + t.Name + "\"."
	}
	return o.steered(p, t, when(p)+begins+" Other tasks stay as they are, and handoff tasks lists them.")
}

func pickUp(o call) error {
	p, v, err := o.view()
	if err != nil {
		return err
	}
	t, err := v.PickUp(o.text)
	if err != nil {
		return err
	}
	said := when(p) + " goes on with \"" + text.Line(t.Name) + "\"."
	if t.Branch != "" && t.Branch != p.Git.Branch() {
		said += " It was last on the branch " + text.Line(t.Branch) + "."
	}
	return o.steered(p, t, said)
}

func finish(o call) error {
	p, v, err := o.view()
	if err != nil {
		return err
	}
	t, err := v.Finish(o.text)
	if err != nil {
		return err
	}
	return o.steered(p, t, "\""+text.Line(t.Name)+"\" is done. Search still finds it, and handoff pickup opens it again.")
}

func show(o call) error {
	p, err := o.project()
	if err != nil {
		return err
	}
	p = p.As("")
	b, err := hook.Start(p)
	if err == nil && o.text != "" {
		b, err = load.Inspect(p).Preview(o.text)
	}
	if err != nil {
		return err
	}
	if b.Text == "" {
		o.Warnf("the next start has nothing to be told")
	}
	return cli.Print(o.asJSON, b, b.Text)
}

func share(o call) error {
	_, v, err := o.view()
	if err != nil {
		return err
	}
	page, err := v.Share(o.text)
	if err != nil {
		return err
	}
	return cli.Print(o.asJSON, struct {
		Text string `json:"text"`
	}{page}, page)
}
