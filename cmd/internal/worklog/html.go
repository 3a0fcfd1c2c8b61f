package worklog

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// page is what the template takes.
type page struct {
	*Log
	// Days has the newest first. Columns has the earliest first, and Lanes a row for each task.
	Days    []*Day
	Columns []time.Time
	Lanes   []*lane
	Nothing string

	Style  template.CSS
	Script template.JS
	// ScriptHash lets that script run, and no other.
	ScriptHash string
}

type lane struct {
	Heading string
	Marks   []mark
}

// mark is a day on which a task was worked on.
type mark struct {
	Date time.Time
	// Column counts from 2, after the heading. Group is the place of its sessions in their day.
	Column, Group, Sessions int
}

// Level is how dark to draw it, from 1 to 3.
func (m mark) Level() int { return min(3, 1+m.Sessions/2) }

// HTML writes the log as one page that loads nothing.
func (l *Log) HTML(w io.Writer) error {
	hash := sha256.Sum256([]byte(pageScript))
	p := &page{Log: l, Days: l.Days(), Nothing: nothing, ScriptHash: base64.StdEncoding.EncodeToString(hash[:])}
	p.Style = template.CSS(pageStyle)  //nolint:gosec // It is ours.
	p.Script = template.JS(pageScript) //nolint:gosec // Likewise.
	p.drawTimeline()
	slices.Reverse(p.Days)

	functions := template.FuncMap{
		"day": dayOf, "count": text.Count,
		"clock":   func(at time.Time) string { return at.Local().Format("15:04") },
		"request": request, "prose": prose,
	}
	return template.Must(template.New("page").Funcs(functions).Parse(pageTemplate)).Execute(w, p)
}

// drawTimeline gives a column to each day with work, and to those of a short gap between two. The task that was last worked on comes first.
func (p *page) drawTimeline() {
	const shortGap = 3
	for _, day := range p.Days {
		if n := len(p.Columns); n > 0 && dayOf(p.Columns[n-1].AddDate(0, 0, shortGap+1)) >= dayOf(day.Date) {
			for idle := p.Columns[n-1].AddDate(0, 0, 1); dayOf(idle) < dayOf(day.Date); idle = idle.AddDate(0, 0, 1) {
				p.Columns = append(p.Columns, idle)
			}
		}
		p.Columns = append(p.Columns, day.Date)
		for g, group := range day.Tasks {
			l := &lane{Heading: group.Heading}
			if i := slices.IndexFunc(p.Lanes, func(other *lane) bool { return other.Heading == group.Heading }); i >= 0 {
				l = p.Lanes[i]
				p.Lanes = slices.Delete(p.Lanes, i, i+1)
			}
			l.Marks = append(l.Marks, mark{Date: day.Date, Column: len(p.Columns) + 1, Group: g, Sessions: len(group.Items)})
			p.Lanes = append(p.Lanes, l)
		}
	}
	slices.Reverse(p.Lanes)
}

// request shows what was typed as it is. A plan is the model's prose.
func request(s string) string {
	if plan, isPlan := strings.CutPrefix(s, digest.ApprovedPlan); isPlan {
		return prose(plan)
	}
	return text.Opening(s, 2000)
}

// prose is the start of a model's text, without blank lines and the marks of headings and stress.
func prose(s string) string {
	var lines []string
	for line := range strings.Lines(text.Opening(safe(text.ClipLines(s, 8<<10)), 600)) {
		line = strings.TrimRight(strings.TrimLeft(line, "#"), " \n")
		if line != "" {
			lines = append(lines, strings.TrimPrefix(strings.ReplaceAll(line, "**", ""), " "))
		}
	}
	return strings.Join(lines, "\n")
}
