package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// message is the one line that the user gets.
func (d *draft) message() string {
	in := &d.in
	var parts []string
	if len(d.loaded) > 0 {
		parts = append(parts, "loaded "+strings.Join(d.loaded, ", and "))
	}
	if in.Notes != nil && in.Overtaken == 0 {
		if step := firstWords(in.Notes.Text(document.NextStep)); step != "" {
			parts = append(parts, "next: "+step)
		}
	}
	if len(in.Binding) > 0 {
		parts = append(parts, text.Count(len(in.Binding), "standing rule"))
	}
	if in.Rebuilt != "" {
		parts = append(parts, "rebuilt: "+in.Rebuilt)
	}
	if i := slices.IndexFunc(in.Drift, func(f drift.Finding) bool { return f.Severity == drift.Broken }); i >= 0 {
		parts = append(parts, text.Clip(in.Drift[i].String(), 200))
	} else if len(in.Drift) > 0 {
		parts = append(parts, text.Clip(in.Drift[0].String(), 120))
	}
	if len(in.Others) > 0 {
		parts = append(parts, text.Count(len(in.Others), "other thread")+" (handoff-load list)")
	}
	if in.Recover && in.Notes == nil {
		parts = append(parts, d.p.Skill("handoff-recover")+" can add Notes")
	}
	return text.Line(strings.Join(slices.Concat(parts, in.Warnings, d.p.Settings.Invalid), "; "))
}

// firstWords returns the start of some Markdown, without what decorates it.
func firstWords(markdown string) string {
	line, _, _ := strings.Cut(markdown, "\n")
	line = strings.TrimPrefix(strings.TrimLeft(line, "-* "), "First action:")
	return strings.TrimSuffix(text.Opening(strings.TrimLeft(text.Line(line), "* "), 60), ".")
}

// aboutNotes names Notes by their subject, if they state one.
func aboutNotes(p *project.Project, h *store.Handoff, notes *document.Notes) string {
	from := "Notes from " + describe(p, h)
	subject := firstWords(cmp.Or(notes.Field("summary"), notes.Text(document.Goal)))
	switch {
	case subject == "":
		return from
	case h.External:
		return `"` + subject + `", ` + from
	}
	return `Notes on "` + subject + `" (` + briefing.Age(h.Time, p.Now) + ")"
}

// aboutSession says what a session was first asked, with a colon before it, or nothing.
func aboutSession(v *View, id string) string {
	if summary := v.summaryOf(id); summary != nil && summary.Subject != "" {
		return `: "` + firstWords(redact.Text(summary.Subject)) + `"`
	}
	return ""
}
