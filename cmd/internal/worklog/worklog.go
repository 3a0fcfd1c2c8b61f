// Package worklog tells from the archive what was done in a period, as Markdown, as data or as a page. Start at [Read].
package worklog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/intake"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Query says what to tell of. Its strings narrow that, if set.
type Query struct {
	Since, Until        time.Time
	Branch, Task, Agent string
	AllProjects         bool
}

// Log is a period's work.
type Log struct {
	Query
	// Project names it, unless there are many.
	Project string
	// Items are in the order of their first turns.
	Items []*Item
}

// Item is what one session did on one local day.
type Item struct {
	Day          string    `json:"day"`
	Session      string    `json:"session"`
	Project      string    `json:"project"`
	Task         string    `json:"task"`
	Agent        string    `json:"agent"`
	Branch       string    `json:"branch"`
	Start        time.Time `json:"start"`
	End          time.Time `json:"end"`
	Requests     []string  `json:"requests"`
	Commits      []Commit  `json:"commits"`
	PullRequests []string  `json:"pull_requests"`
	// Unfinished is what the session left open, on its last day, unless its task has gone on since.
	Unfinished []string `json:"unfinished"`

	Turns []*Turn `json:"-"`
	// Heading is the task's name, or the branch's for sessions that nothing has placed.
	Heading  string `json:"-"`
	scripted bool
}

// Commit is one that a session made. Its hash may be unknown.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// Read takes in what is new, and reads only the sessions of the period.
func Read(p *project.Project, q Query, progress func(what string, bytes int64) func(int64)) (*Log, error) {
	unstored, err := intake.Run(p, intake.Options{AllProjects: q.AllProjects, Since: q.Since, Progress: progress})
	if err != nil {
		p.Report.Warnf("the newest turns could not be archived, and are left out: %v", err)
	}
	log := &Log{Query: q, Items: []*Item{}}
	var projects []archive.Project
	if q.AllProjects {
		projects = archive.Projects(p.Home)
	} else {
		ours, err := p.Archive()
		if err != nil {
			return nil, err
		}
		projects = append(projects, ours)
		log.Project = shown(ours.Own().Name())
	}

	var tasks []*task.Task
	for _, in := range projects {
		theirs := task.Archived(in)
		tasks = append(tasks, theirs...)
		log.add(shown(in.Own().Name()), theirs, readSessions(in, q.Since, unstored))
	}
	slices.SortStableFunc(log.Items, func(a, b *Item) int { return a.Start.Compare(b.Start) })
	return log, log.keepTask(tasks)
}

// keepTask takes a name that several projects have for all of them.
func (l *Log) keepTask(tasks []*task.Task) error {
	if l.Task == "" {
		return nil
	}
	slices.SortStableFunc(tasks, func(a, b *task.Task) int {
		return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	t, err := task.Find(slices.CompactFunc(tasks, func(a, b *task.Task) bool {
		return strings.EqualFold(a.Name, b.Name)
	}), l.Task)
	if err != nil {
		return err
	}
	l.Task = shown(t.Name)
	l.Items = slices.DeleteFunc(l.Items, func(item *Item) bool { return !strings.EqualFold(item.Task, l.Task) })
	return nil
}

func (l *Log) add(name string, tasks []*task.Task, sessions []*session) {
	for _, s := range sessions {
		about := Item{
			Session:  s.id,
			Project:  name,
			Agent:    shown(cmp.Or(s.status.Agent, agent.Default)),
			scripted: s.status.Unattended,
		}
		if l.Agent != "" && !strings.EqualFold(l.Agent, about.Agent) && l.Agent != s.status.Reader() {
			continue
		}
		t := task.Of(tasks, s.status)
		if t != nil {
			about.Task = shown(t.Name)
		}
		days := l.byDay(about, s)
		for _, item := range days {
			item.Heading = heading(item, t, s.status)
		}
		isLast := len(days) > 0 && s.end.Before(l.end())
		hasSuccessor := t != nil && s.status.Task != "" && t.Work.Session != s.id
		wentOn := hasSuccessor || (t != nil && t.State == task.Done)
		if isLast && !wentOn {
			days[len(days)-1].Unfinished = s.unfinished()
		}
		l.Items = append(l.Items, days...)
	}
}

// end is far off if the period has none, since another machine's clock may be ahead.
func (q *Query) end() time.Time { return cmp.Or(q.Until, time.Now().AddDate(100, 0, 0)) }

func heading(item *Item, t *task.Task, status sessionlog.Status) string {
	hasName := t != nil && (t.Named || task.OfBranch(t.Branch) != "")
	wasPlaced := t != nil && status.Task != ""
	switch {
	case hasName || wasPlaced:
		return item.Task
	case status.Task == archive.Scripts:
		return "Run by scripts"
	case item.Branch != "":
		return "On " + item.Branch
	}
	return "Other work"
}

func (l *Log) byDay(about Item, s *session) (days []*Item) {
	for _, turn := range s.turns {
		inPeriod := !turn.Start.Before(l.Since) && turn.Start.Before(l.end())
		branches := turn.branches
		if branches == nil {
			branches = []string{s.status.Branch}
		}
		if !inPeriod || (l.Branch != "" && !slices.Contains(branches, l.Branch)) {
			continue
		}
		i := slices.IndexFunc(days, func(item *Item) bool { return item.Day == dayOf(turn.Start) })
		if i < 0 {
			i = len(days)
			days = append(days, about.on(turn.Start))
		}
		days[i].add(turn)
		days[i].Branch = shown(cmp.Or(l.Branch, branches[len(branches)-1]))
	}
	return days
}

func dayOf(at time.Time) string { return at.Local().Format(time.DateOnly) }

// on begins a day's item. Its lists are empty and not null, for scripts.
func (item Item) on(start time.Time) *Item {
	item.Day = dayOf(start)
	item.Start = start.Local()
	item.Requests = []string{}
	item.Commits = []Commit{}
	item.PullRequests = []string{}
	item.Unfinished = []string{}
	return &item
}

func (item *Item) add(turn *Turn) {
	item.End = turn.End.Local()
	item.Turns = append(item.Turns, turn)
	if turn.Request != "" {
		item.Requests = append(item.Requests, turn.Request)
	}
	item.Commits = append(item.Commits, turn.Commits...)
	item.PullRequests = append(item.PullRequests, turn.PullRequests...)
}

// safe applies today's rules of redaction to old text.
func safe(s string) string { return strings.TrimSpace(text.Printable(redact.Text(s))) }

func shown(s string) string { return text.Line(safe(s)) }
