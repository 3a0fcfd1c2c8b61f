package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/remote"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func summary(r remote.Result) string {
	said := fmt.Sprintf("Sent %s, and received %d", text.Count(r.Sent, "session"), r.Received)
	if r.Forgotten > 0 {
		said += fmt.Sprintf("; forgot %d that another machine had", r.Forgotten)
	}
	return said + ".\n"
}

func welcome(o options, r remote.Result, projects []remote.Project) string {
	var b strings.Builder
	if o.Manual {
		b.WriteString("Sync is set up. Run handoff-sync to push and pull.\n")
	} else {
		b.WriteString("Sync is on: each start pulls, and each turn pushes. Run handoff-sync to push now.\n")
	}
	if r.Received > 0 {
		fmt.Fprintf(&b, "Received %s.\n", text.Count(r.Received, "session"))
	}
	b.WriteString("These projects will go, and so will each new one. To keep one here, run handoff-sync exclude in it first.\n")
	b.WriteString(projectLines(projects))
	if o.Key == "" {
		b.WriteString("Save the key that handoff-sync key prints: nothing on the remote can be read without it.\n")
		b.WriteString("On the next machine, give it to: handoff-sync init --key - URL\n")
	}
	return b.String()
}

func projectLines(projects []remote.Project) string {
	var b strings.Builder
	for _, p := range projects {
		fmt.Fprintf(&b, "  %s: %s", p.Name, text.Count(p.Sessions, "session"))
		if p.Excluded {
			b.WriteString(", excluded")
		} else if p.Waiting > 0 {
			fmt.Fprintf(&b, ", %d waiting to go", p.Waiting)
		}
		b.WriteString("\n")
	}
	return cmp.Or(b.String(), "  none so far\n")
}

func describe(s remote.Status, now time.Time) string {
	var b strings.Builder
	mode := "hands-free"
	if s.Manual {
		mode = "manual"
	}
	fmt.Fprintf(&b, "Remote: %s (%s)\nLast sync: %s\n", text.Line(s.URL), mode, briefing.LastSync(s.Last, now))
	if s.Problem != "" {
		fmt.Fprintf(&b, "Now: %s\n", text.Line(s.Problem))
	}
	fmt.Fprintf(&b, "Machines:\n  %s: this one", s.Name)
	if s.Unpushed {
		b.WriteString(", with packs waiting to go")
	}
	for _, m := range s.Machines {
		fmt.Fprintf(&b, "\n  %s: pushed %s", m.Name, briefing.Age(m.LastPush, now))
		if m.Outdated {
			b.WriteString(", and cannot read this one until handoff is upgraded there")
		}
		if m.Waiting > 0 {
			fmt.Fprintf(&b, ", %s waiting to come", text.Count(m.Waiting, "update"))
		}
	}
	return b.String() + "\nProjects:\n" + projectLines(s.Projects)
}
