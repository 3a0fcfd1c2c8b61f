package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// table has a header, and shows as much of a session's id as of a handoff's, if that tells it apart.
func table(all []load.Listed) string {
	if len(all) == 0 {
		return ""
	}
	var b strings.Builder
	columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "N\tKIND\tNAME\tWHEN\tBRANCH\tSUBJECT")
	for _, l := range all {
		subject := l.Summary
		if !l.Curated {
			subject = strings.TrimSpace("(no Notes) " + subject)
		}
		name := agent.ShortID(l.Name)
		shared := slices.ContainsFunc(all, func(other load.Listed) bool {
			return other.Name != l.Name && strings.HasPrefix(other.Name, name)
		})
		if l.Kind != "session" || shared {
			name = l.Name
		}
		fmt.Fprintf(columns, "%d\t%s\t%s\t%s\t%s\t%s\n", l.Number, l.Kind, name,
			text.Minute(l.Time), cmp.Or(text.Line(l.Branch), "-"), subject)
	}
	_ = columns.Flush() // a Builder cannot fail
	return b.String()
}

func rulesTable(entries []rules.Entry) string {
	if len(entries) == 0 {
		return ""
	}
	var b strings.Builder
	columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "ID\tBINDS\tRULE")
	var reasons []string
	for _, e := range entries {
		id := cmp.Or(e.ID, "-")
		if e.Pinned {
			id = "pin"
		}
		binds := "yes"
		if !e.Binds {
			binds = "no"
			reasons = append(reasons, "Why not: "+text.Line(e.Why)+"\n")
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\n", id, binds, text.Line(e.Text))
	}
	_ = columns.Flush() // as above
	return b.String() + strings.Join(slices.Compact(reasons), "")
}
