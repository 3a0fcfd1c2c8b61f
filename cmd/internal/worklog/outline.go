package worklog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Day is one local day of the log.
type Day struct {
	Date  time.Time
	Tasks []*Group
}

// Group is a day's items under one heading.
type Group struct {
	Heading string
	Items   []*Item
}

// Days returns the items by day, and then by task, the earliest first.
func (l *Log) Days() (days []*Day) {
	for _, item := range l.Items {
		if days == nil || dayOf(days[len(days)-1].Date) != item.Day {
			days = append(days, &Day{Date: item.Start})
		}
		day := days[len(days)-1]
		heading := item.Heading
		if l.AllProjects {
			heading = item.Project + ": " + heading
		}
		i := slices.IndexFunc(day.Tasks, func(g *Group) bool { return g.Heading == heading })
		if i < 0 {
			i = len(day.Tasks)
			day.Tasks = append(day.Tasks, &Group{Heading: heading})
		}
		day.Tasks[i].Items = append(day.Tasks[i].Items, item)
	}
	return days
}

// Name is what the log is of.
func (l *Log) Name() string { return cmp.Or(l.Project, "all projects") }

// Period names its days, and whatever else narrows it.
func (l *Log) Period() string {
	period := dayOf(l.Since) + " to " + dayOf(cmp.Or(l.Until, time.Now()).Add(-time.Nanosecond))
	for _, filter := range [][2]string{{"branch", l.Branch}, {"task", l.Task}, {"agent", l.Agent}} {
		if filter[1] != "" {
			period += ", " + filter[0] + " " + shown(filter[1])
		}
	}
	return period
}

// Total is how many there are of something, which Noun names.
type Total struct {
	Count int
	Noun  string
}

// Totals leaves out what there is none of.
func (l *Log) Totals() (totals []Total) {
	sessions := counted{}
	var requests, commits, pullRequests int
	for _, item := range l.Items {
		sessions[item.Session] = true
		requests += len(item.Requests)
		commits += len(item.Commits)
		pullRequests += len(item.PullRequests)
	}
	for _, t := range []Total{{len(sessions), "session"}, {requests, "request"}, {commits, "commit"}, {pullRequests, "pull request"}} {
		if t.Count > 0 {
			_, t.Noun, _ = strings.Cut(text.Count(t.Count, t.Noun), " ")
			totals = append(totals, t)
		}
	}
	return totals
}

// nothing is what an empty period says.
const nothing = "Nothing was recorded in this period."

// gist is a request on one line. That of a plan is its title.
func gist(request string) string {
	const most = 140
	if plan, isPlan := strings.CutPrefix(request, digest.ApprovedPlan); isPlan {
		title, _, _ := strings.Cut(strings.TrimLeft(plan, "# \n"), "\n")
		request = "Plan: " + strings.TrimPrefix(title, "Plan: ")
	}
	return text.OpeningCharacters(text.Line(request), most)
}

// goAhead is the length below which a request says nothing by itself.
const goAhead = 12

// Title is one line for it.
func (item *Item) Title() string {
	first := item.Gists()[0]
	if text.Length(first) < goAhead && len(item.Commits) > 0 {
		return item.Commits[0].Subject
	}
	return first
}

// Gists returns those of the requests that say something by themselves, or else of the first. There is always one.
func (item *Item) Gists() (gists []string) {

	for _, request := range item.Requests {
		if line := gist(request); text.Length(line) >= goAhead && !slices.Contains(gists, line) {
			gists = append(gists, line)
		}
	}
	switch {
	case gists != nil:
		return gists
	case len(item.Requests) > 0:
		return []string{gist(item.Requests[0])}
	}
	return []string{"Work that went on from an earlier request"}
}

// ShortID tells its session apart.
func (item *Item) ShortID() string { return agent.ShortID(item.Session) }
