package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const exportMarker = "<!-- HANDOFF_EXPORT: "

// exportMeta is the last line of a label or a HANDOFF.md that we wrote.
type exportMeta struct {
	document.Meta
	Root    string    `json:"root"`
	Session string    `json:"session,omitempty"`
	Time    time.Time `json:"time"`
	Body    string    `json:"body"` // a hash of the text above, to tell whether anyone edited it
}

// exported writes a handoff's Notes as Markdown that stands alone.
func exported(doc *document.Document) string {
	notes := document.ParseNotes(doc.Notes)
	if doc.Rules != "" {
		notes.Sections = append(notes.Sections, document.Section{Topic: document.Rules, Title: string(document.Rules), Body: doc.Rules})
	}
	for i, section := range notes.Sections {
		if section.Topic != document.Prose {
			notes.Sections[i].Level = 2
		}
	}
	if notes.Field("updated") == "" {
		notes.FrontMatter = strings.TrimSpace(notes.FrontMatter + "\nupdated: " + doc.Time.Format(time.RFC3339))
	}
	meta := exportMeta{Meta: doc.Meta, Root: doc.Root, Session: doc.Session, Time: doc.Time}
	meta.Version = 1
	return withExportMeta(document.Neutralise(notes.Markdown()), meta)
}

func withExportMeta(body string, meta exportMeta) string {
	meta.Body = text.Hash(body)
	encoded, _ := json.Marshal(meta) // strings and a recent time cannot fail
	return body + "\n\n" + exportMarker + string(encoded) + " -->\n"
}

// splitExport separates our last line from a file, if it has one.
func splitExport(raw string) (body string, meta exportMeta) {
	before, rest, found := strings.Cut(raw, "\n"+exportMarker)
	line, after, _ := strings.Cut(rest, "\n")
	if !found || json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimSpace(line), " -->")), &meta) != nil {
		return raw, exportMeta{}
	}
	return strings.TrimSpace(before + after), meta
}

// export writes the label and the HANDOFF.md that were asked for. It sets hash to that of the latter.
func (p *publication) export(doc *document.Document, hash *string) (err error) {
	if !p.Export && p.Label == "" {
		return nil
	}
	content, label := exported(doc), p.Label
	if p.Export {
		replaced, why := p.exportTarget()
		if why == "" {
			if p.written.Export, err = p.cabinet.Export(content, replaced, p.Now); err != nil {
				p.written.Export, why = "", err.Error()
			}
		}
		if why == "" {
			*hash = text.Hash(content)
		} else {
			label = cmp.Or(label, slug(doc.Name))
			p.Tellf("%s was left alone, because %s; the export goes to a label", store.ExportPath, why)
		}
	}
	if label == "" {
		return nil
	}
	p.written.Label, err = p.Store.SaveLabel(label, content)
	return err
}

// exportTarget says why HANDOFF.md must be left alone. If it may be replaced and someone else
// wrote it, it returns the text, which is then kept.
func (p *publication) exportTarget() (replaced, why string) {
	tracking := p.git.tracking()
	raw, _, err := p.Store.Foreign(store.ExportPath, 2*store.MaxNotes)
	body, meta := splitExport(raw)
	intact := meta.Body == text.Hash(body)
	switch {
	case tracking.Tracked(store.ExportPath):
		return "", "git tracks it"
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err.Error()
	case intact && (meta.Session == p.ID || meta.ID == p.state.Parent || p.state.Started.IsZero() || meta.Time.Before(p.state.Started)):
	case text.Hash(raw) == p.state.Export:
		replaced = raw
	default:
		return "", "someone else wrote or changed it since this session read it"
	}
	if p.Store.InGit() {
		err := p.Store.Exclude(store.ExportPath)
		if !errors.Is(tracking.Err, repo.ErrNoGit) && !p.Store.Ignores(p.git.context(), store.ExportPath) || errors.Is(tracking.Err, repo.ErrNoGit) && err != nil {
			return "", "git would not ignore it"
		}
	}
	return replaced, ""
}

func slug(name string) string {
	words := strings.FieldsFunc(text.Head(name, 60), func(r rune) bool { return r > 127 || !text.IsAlnum(byte(r)) })
	return cmp.Or(strings.Join(words, "-"), "handoff")
}

// foreignEntry reads any Markdown handoff. Nothing in it can bind: its rules join its Notes.
func (s *Session) foreignEntry(path, raw string, modified time.Time) (*store.Entry, error) {
	if strings.Contains(raw, "\x00") {
		return nil, errors.New(path + " holds NUL bytes, so it is UTF-16 or binary; save it as UTF-8")
	}
	body, meta := splitExport(raw)
	doc := &document.Document{Notes: strings.TrimSpace(text.Printable(body)), Time: modified, Root: meta.Root, Meta: meta.Meta}
	if parsed, err := document.Parse(body); err == nil && parsed.Name != "" {
		doc = parsed
		doc.Time = cmp.Or(doc.Time, modified)
		if rules := slices.Concat(pinLines(doc.Pin), []string{doc.Rules}); doc.Pin+doc.Rules != "" {
			doc.Notes += "\n\n## Rules\n\n" + strings.Join(rules, "\n")
		}
		doc.Pin, doc.Rules = "", ""
	} else if meta.Body != text.Hash(body) {
		doc.Meta.ID = "" // edited, so no longer the handoff that it was exported from
	}
	if doc.Notes == "" && doc.Observed == "" && doc.Snapshot == "" {
		return nil, errors.New(path + " is empty")
	}
	if doc.Root != "" && !s.Store.HasRoot(doc.Root) {
		doc.Meta = document.Meta{} // its commits are another repository's
	}
	return &store.Entry{Document: doc, Path: path, Raw: raw}, nil
}
