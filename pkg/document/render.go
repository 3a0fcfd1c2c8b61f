package document

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/internal/envelope"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const titleSuffix = " — session handoff (auto-generated)"

// Render writes the document, ready to be signed. Every field is neutralised, so only
// Pin and Rules can reach a binding region, and only when marked.
func (d *Document) Render() string { return d.render(true) }

// RenderPlain writes the document with no binding markers, for a copy or for display.
func (d *Document) RenderPlain() string { return d.render(false) }

func (d *Document) render(markers bool) string {
	var b strings.Builder
	b.Grow(len(d.Pin) + len(d.Snapshot) + len(d.Observed) + len(d.Rules) + len(d.Notes) + 2<<10)
	region := func(marked bool, heading, body string) {
		before := heading + "\n\n"
		after := "\n\n"
		if marked && markers {
			before = envelope.Begin + "\n" + before
			after = "\n" + envelope.End + after
		}
		b.WriteString(before)
		b.WriteString(body)
		b.WriteString(after)
	}
	d.renderHeader(&b)
	if d.Pin != "" {
		note := "copied in at each write"
		if !d.PinMarked {
			note = "not known to be yours, so for reference only"
		}
		source := text.Code(Neutralise(text.Path(d.PinSource)))
		region(d.PinMarked, envelope.PinHeading, "_Source: "+source+", "+note+"._\n\n"+Neutralise(d.Pin)+"\n")
		b.WriteString("---\n\n")
	}
	// The snapshot's first line is one of our own headings.
	_, snapshot, _ := strings.Cut(d.Snapshot, "\n")
	b.WriteString(envelope.RepoHeading + Neutralise(text.Line(d.Name)) + "\n\n" + Neutralise(strings.TrimSpace(snapshot)) + "\n\n")
	region(true, envelope.VerifyHeading, "`handoff-load verify` compares this handoff with the disk. By hand:\n\n"+d.verifyCommand())
	if d.Observed != "" {
		region(false, envelope.ObservedHeading, Neutralise(strings.TrimSpace(d.Observed)))
	}
	rules := Neutralise(d.Rules)
	if rules == "" {
		rules = "<!-- HANDOFF_RULES_PLACEHOLDER: put standing rules here in place of this comment, or leave it for none. -->"
	}
	region(d.RulesMarked || d.Rules == "", envelope.RulesHeading, rules)
	b.WriteString("---\n\n" + envelope.NotesHeading + "\n\n" + d.notesOrPlaceholder() + "\n")
	return b.String()
}

func (d *Document) renderHeader(b *strings.Builder) {
	name := text.Line(d.Name)
	if title := "# " + name + titleSuffix; Neutralise(title) != title {
		name = "«" + Neutralise(name) + "»"
	}
	b.WriteString("# " + name + titleSuffix + "\n\n" + envelope.Generated + text.Minute(d.Time) + "\n\n")
	// The root is compared byte for byte, so one that would need escaping is left out.
	if d.Root != "" && !strings.Contains(d.Root, "\n") && Neutralise(d.Root) == d.Root {
		inGit := 0
		if d.InGit {
			inGit = 1
		}
		fmt.Fprintf(b, "%s%s in_git=%d -->\n", envelope.Root, d.Root, inGit)
	}
	if text.Only(d.Session, "_-") {
		b.WriteString(envelope.WriterLine(d.Session, d.Time) + "\n")
	}
	meta := d.Meta
	meta.Version = 1
	meta.Nanos = d.Time.UnixNano()
	// Strings and numbers cannot fail to encode, and the encoder escapes < and >.
	encoded, _ := json.Marshal(meta)
	b.WriteString(envelope.Meta + Neutralise(string(encoded)) + " -->\n\n")
	b.WriteString("A snapshot for the next session in this project. `handoff-load list` shows the others.\n\n---\n\n")
}

func (d *Document) verifyCommand() string {
	root := Neutralise(text.Path(d.Root))
	command := "ls -la " + text.Shell(root+"/.claude/")
	if d.InGit {
		command = "git -C " + text.Shell(root) + " status && git -C " + text.Shell(root) + " log --oneline -5"
	}
	return strings.TrimSuffix(text.Fenced("bash", command), "\n")
}

func (d *Document) notesOrPlaceholder() string {
	if notes := strings.TrimSpace(Neutralise(d.Notes)); notes != "" {
		return notes
	}
	s := envelope.Placeholder + "\n\n_No notes yet. /handoff writes them._"
	if len(d.Log) > 0 {
		s += "\n\n### Log\n"
	}
	for _, entry := range d.Log {
		s += "\n- " + Neutralise(text.Line(entry))
	}
	return s
}
