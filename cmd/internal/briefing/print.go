package briefing

import (
	"slices"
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

// joined returns the section's kept lines, with each group as one.
func (s *section) joined() (lines []string) {
	kept := slices.DeleteFunc(slices.Clone(s.lines), func(l *line) bool { return !l.kept })
	for len(kept) > 0 {
		g := kept[0].group
		if g == nil {
			lines = append(lines, kept[0].shown)
			kept = kept[1:]
			continue
		}
		var b strings.Builder
		n := 0
		for ; n < len(kept) && kept[n].group == g; n++ {
			if n > 0 {
				b.WriteString(g.separator(kept[n-1], kept[n]))
			}
			b.WriteString(kept[n].shown)
		}
		// Better rules of redaction reach old text here. Two harmless parts could also make a tag together.
		lines = append(lines, document.Neutralise(g.before+redact.Text(b.String())+g.after))
		kept = kept[n:]
	}
	return lines
}

func (g *group) separator(before, after *line) string {
	if !g.sentences {
		return ", "
	}
	if strings.HasSuffix(before.shown, "…") {
		return " "
	}
	return digest.Separator(digest.Excerpt{Text: before.shown, Place: before.place}, digest.Excerpt{Place: after.place})
}
