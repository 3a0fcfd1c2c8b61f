package briefing

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// String writes the lines that were kept.
func (p page) String() string {
	var b strings.Builder
	for _, s := range p {
		if !s.opened {
			continue
		}
		if s.heading != "" {
			b.WriteString("\n\n" + s.heading)
		} else if len(s.lines) > 0 {
			b.WriteString("\n")
		}
		var fence text.Fence
		for _, joined := range s.joined() {
			b.WriteString("\n" + joined)
			fence.Feed(joined)
		}
		if fence.Open != "" {
			b.WriteString("\n" + fence.Open)
		}
	}
	return strings.TrimLeft(b.String(), "\n") + "\n"
}

// joined returns the section's kept lines, with each group as one. Whole turns that are left out get a line that says so.
func (s *section) joined() (lines []string) {
	var last *group
	skipped := 0
	flush := func() {
		if skipped > 0 {
			lines = append(lines, "- "+digest.Gap+" "+text.Count(skipped, "turn"))
		}
		skipped = 0
	}
	for _, l := range s.lines {
		switch g := l.group; {
		case g == nil && l.kept:
			lines = append(lines, l.shown)
		case g == nil, g == last:
		case g.opened:
			flush()
			lines = append(lines, g.String())
		case g.passage != nil && g.passage.By == digest.User:
			skipped++
		}
		last = l.group
	}
	flush()
	return lines
}

func (g *group) String() string {
	var body string
	if g.passage != nil {
		body = g.passage.Quote(func(i int) bool { return g.lines[i].kept })
	} else {
		var names []string
		for _, l := range g.lines {
			if l.kept {
				names = append(names, l.shown)
			}
		}
		body = strings.Join(names, ", ")
	}
	// Better rules of redaction reach old text here. Two harmless parts could also make a tag together.
	return document.Neutralise(g.before + redact.Text(body) + g.after)
}
