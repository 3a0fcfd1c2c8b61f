// Package portable reads and writes handoffs that stand alone: HANDOFF.md, labels, and other
// tools' files. Nothing in them ever binds. Start at [Export] and [Parse].
package portable

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const marker = "<!-- HANDOFF_EXPORT: "

// Meta is the last line of a label or a HANDOFF.md that we wrote.
type Meta struct {
	document.Meta
	// Root is left out of a HANDOFF.md, which may be committed.
	Root    string    `json:"root,omitempty"`
	Session string    `json:"session,omitempty"`
	Time    time.Time `json:"time"`
	Body    string    `json:"body"` // a hash of the text above, to tell whether anyone edited it
}

// Export writes a handoff's Notes as Markdown that stands alone.
func Export(doc *document.Document) string {
	notes := document.ParseNotes(doc.Notes)
	if doc.Rules != "" {
		rules := document.Section{Topic: document.Rules, Title: string(document.Rules), Body: doc.Rules}
		notes.Sections = append(notes.Sections, rules)
	}
	for i, section := range notes.Sections {
		if section.Topic != document.Prose {
			notes.Sections[i].Level = 2
		}
	}
	if notes.Field("updated") == "" {
		notes.FrontMatter = strings.TrimSpace(notes.FrontMatter + "\nupdated: " + doc.Time.Format(time.RFC3339))
	}
	meta := Meta{Meta: doc.Meta, Root: doc.Root, Session: doc.Session, Time: doc.Time}
	meta.Version = 1
	return WithMeta(document.Neutralise(notes.Markdown()), meta)
}

// WithMeta ends a file with our last line.
func WithMeta(body string, meta Meta) string {
	meta.Body = text.Hash(body)
	encoded, _ := json.Marshal(meta) // strings and a recent time cannot fail
	return body + "\n\n" + marker + string(encoded) + " -->\n"
}

// Split separates our last line from a file, if it has one.
func Split(raw string) (body string, meta Meta) {
	raw = strings.ReplaceAll(sys.Decode(raw), "\r\n", "\n")
	before, rest, found := strings.Cut(raw, "\n"+marker)
	line, after, _ := strings.Cut(rest, "\n")
	if !found || json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimSpace(line), " -->")), &meta) != nil {
		return raw, Meta{}
	}
	return strings.TrimSpace(before + after), meta
}

// Describes reports whether body is as we exported it.
func (m Meta) Describes(body string) bool { return m.Body == text.Hash(body) }

// AddToLog returns a file with one more entry in its Log. Another tool's text stays as it is.
func AddToLog(raw, entry string) (string, error) {
	raw = sys.Decode(raw)
	_, last, _ := strings.Cut(raw, "\n"+marker)
	if err := store.CheckVersion("the label", []byte(last), 1); err != nil {
		return "", err
	}
	if body, meta := Split(raw); meta.Version > 0 {
		return WithMeta(carry.AddToLog(body, entry), meta), nil
	}
	return strings.TrimRight(raw, "\r\n") + "\n\n## Log\n\n- " + entry + "\n", nil
}

// Slug makes a label out of a project's name.
func Slug(name string) string {
	words := strings.FieldsFunc(text.Head(name, 60), func(r rune) bool { return r > 127 || !text.IsAlnum(byte(r)) })
	return cmp.Or(strings.Join(words, "-"), "handoff")
}
