package portable

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Places are where the handoffs that stand alone lie.
type Places struct {
	Store  *store.Store
	Labels home.Labels
	Report sys.Reporter
}

// Parse reads any Markdown handoff. Its rules join its Notes, where they cannot bind.
func Parse(p Places, path, raw string, modified time.Time) (*store.Handoff, error) {
	content := sys.Text(p.Report, filepath.Base(path), raw)
	if strings.Contains(content, "\x00") {
		return nil, errors.New(path + " holds NUL bytes, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
	}
	body, meta := Split(content)
	doc, err := document.Parse(body)
	if err == nil && doc.Name != "" {
		doc.Time = cmp.Or(doc.Time, modified)
		moveRulesToNotes(doc)
	} else {
		doc = &document.Document{
			Notes: strings.TrimSpace(text.Printable(body)),
			Time:  modified,
			Root:  meta.Root,
			Meta:  meta.Meta,
		}
		if !meta.Describes(body) {
			doc.Meta.ID = "" // edited, so no longer the handoff that it was exported from
		}
	}
	if doc.Notes == "" && doc.Observed == "" && doc.Snapshot == "" {
		return nil, errors.New(path + " is empty")
	}
	if doc.Root != "" && !p.Store.HasRoot(doc.Root) {
		doc.Meta = document.Meta{} // its commits are another repository's
	}
	return &store.Handoff{Document: doc, Path: path, Raw: raw, External: true}, nil
}

func moveRulesToNotes(doc *document.Document) {
	if doc.Pin != "" || doc.Rules != "" {
		doc.Notes += "\n\n## Rules\n\n" + strings.Join(append(rules.PinLines(doc.Pin), doc.Rules), "\n")
	}
	doc.Pin = ""
	doc.Rules = ""
}

// InProject returns the handoffs that other tools leave in a project, in order of preference.
func InProject(p Places) (found []*store.Handoff) {
	for _, name := range []string{store.ExportPath, store.OtherToolsPath} {
		h, err := readProjectFile(p, name)
		if err != nil {
			p.Report.TellOnce(name + " was not loaded: " + err.Error())
		} else if h != nil {
			found = append(found, h)
		}
	}
	return found
}

// readProjectFile returns nil for a file that is absent or blank.
func readProjectFile(p Places, name string) (*store.Handoff, error) {
	path := filepath.Join(p.Store.Root, name)
	if !sys.Exists(path) {
		return nil, nil
	}
	raw, modified, err := p.Store.ReadProjectFile(name, store.MaxNotes)
	if err != nil || strings.TrimSpace(raw) == "" {
		return nil, err
	}
	return Parse(p, path, raw, modified)
}

// Label reads one of the user's labels.
func Label(p Places, slug string) (*store.Handoff, error) {
	if !home.ValidLabel(slug) {
		return nil, fs.ErrNotExist
	}
	raw, modified, err := sys.Read(p.Labels.Path(slug), 2*store.MaxNotes)
	if err != nil {
		return nil, err
	}
	return Parse(p, p.Labels.Path(slug), raw, modified)
}

// LabelOf returns the slug of a handoff that is a label, or nothing.
func LabelOf(p Places, h *store.Handoff) string {
	if slug := strings.TrimSuffix(filepath.Base(h.Path), ".md"); h.Path == p.Labels.Path(slug) {
		return slug
	}
	return ""
}

// IsExport reports whether a handoff is the project's HANDOFF.md.
func IsExport(p Places, h *store.Handoff) bool {
	return h.Path == filepath.Join(p.Store.Root, store.ExportPath)
}
