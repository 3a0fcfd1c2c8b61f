package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// standing is what handoff alone prints.
type standing struct {
	// Next is null if the next start begins afresh.
	Next    *task.Task   `json:"next"`
	Others  []*task.Task `json:"others"`
	Running []running    `json:"running"`
	Rules   int          `json:"rules"`
	Archive bool         `json:"archive"`
	Kept    int          `json:"kept"`
	Sync    string       `json:"sync"`
}

type running struct {
	Session string `json:"session"`
	Agent   string `json:"agent"`
	Task    string `json:"task,omitempty"`
}

func overview(o call) error {
	p, err := o.project()
	if err != nil {
		return err
	}
	p = p.As("")
	v := load.Inspect(p)
	s := standing{Next: v.Current(), Running: []running{}, Rules: len(v.Rules()), Sync: "off"}
	s.Others = slices.DeleteFunc(v.Tasks(false), func(t *task.Task) bool { return t == s.Next })
	for _, state := range v.Running() {
		s.Running = append(s.Running, running{state.ID, state.Agent, state.TaskName})
	}
	all, err := p.Archive()
	if err == nil {
		s.Archive = all.On()
		s.Kept = all.Recent().Count
	}
	if _, off := p.Home.SyncConfig(); off == nil {
		s.Sync = "on; last " + briefing.LastSync(p.Home.LastSync(), p.Now)
		if err == nil && !all.Decide("").MaySend() {
			s.Sync = "not for this project"
		}
	}
	return cli.Print(o.asJSON, s, s.describe(p.Now))
}

// describe fits one screen, however many tasks and terminals there are.
func (s standing) describe(now time.Time) string {
	const mostTasks, mostRunning = 7, 3
	emphasise := func(name string) string { return name }
	if terminal.Is(os.Stdout) && os.Getenv("NO_COLOR") == "" {
		emphasise = func(name string) string { return "\x1b[1;36m" + name + "\x1b[0m" }
	}
	page := "The next session starts afresh.\n"
	if s.Next != nil {
		page = "The next session takes up\n" + taskLines([]*task.Task{s.Next}, now, emphasise)
	}
	if len(s.Others) > 0 {
		page += "Also open\n" + taskLines(s.Others[:min(mostTasks, len(s.Others))], now, emphasise)
	}
	if more := len(s.Others) - mostTasks; more > 0 {
		page += fmt.Sprintf("  and %d more, which handoff tasks lists\n", more)
	}
	for _, r := range s.Running[:min(mostRunning, len(s.Running))] {
		page += strings.TrimSuffix("Running: "+agent.ShortID(r.Session)+" in "+r.Agent+", on "+text.Line(r.Task), ", on ") + "\n"
	}
	if more := len(s.Running) - mostRunning; more > 0 {
		page += fmt.Sprintf("Running: %d more\n", more)
	}
	kept := text.Count(s.Kept, "session") + " in the archive"
	if !s.Archive {
		kept += ", which is off"
	}
	page += fmt.Sprintf("\nRules: %d. Kept: %s. Sync: %s.\n", s.Rules, kept, text.Clip(s.Sync, 160))
	return page + "\nhandoff show, to read the briefing; new [NAME], pickup NAME or done, to steer.\n"
}
