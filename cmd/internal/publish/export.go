package publish

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Export writes a HANDOFF.md or a label from a document that is not published, since it has no new Notes.
func Export(p *project.Project, doc *document.Document, r Request) (_ *Written, err error) {
	w := &write{p: p, Request: r, written: Written{Result: exported}}
	w.state, _ = sessionlog.ReadState(p.Store, p.Session)
	if w.locked, err = p.LockHandoffs(); err != nil {
		return nil, err
	}
	defer w.locked.Close()
	_, err = w.export(doc)
	return &w.written, err
}

// export writes the label and the HANDOFF.md that were asked for, and returns a hash of the latter.
func (w *write) export(doc *document.Document) (hash string, err error) {
	if !w.Export && w.Label == "" {
		return "", nil
	}
	label := w.Label
	if w.Export {
		unrooted := *doc
		unrooted.Root = ""
		unrooted.Notes = forColleague(w.p, doc)
		content := portable.Export(&unrooted)
		if w.written.Export, err = w.exportToProject(content); err == nil {
			hash = text.Hash(content)
		} else {
			w.written.Export = ""
			label = cmp.Or(label, portable.Slug(doc.Name))
			w.p.Report.Tellf("%s was left alone, because %v; the export goes to a label", store.ExportPath, err)
		}
	}
	if label == "" {
		return hash, nil
	}
	w.written.Label, err = w.p.Home.Labels().Save(label, portable.Export(doc))
	return hash, err
}

func (w *write) exportToProject(content string) (path string, err error) {
	if w.p.Git.Tracking().Tracked(store.ExportPath) {
		return "", errors.New("git tracks it")
	}
	replaced, err := w.replacedExport()
	if err != nil {
		return "", err
	}
	if w.p.Store.InGit() && !excludeExport(w.p) {
		return "", errors.New("git would not ignore it")
	}
	return w.locked.Export(content, replaced, w.p.Now)
}

// replacedExport fails if HANDOFF.md must be left alone. If it may be replaced and someone else
// wrote it, it returns the text, which is then kept.
func (w *write) replacedExport() (string, error) {
	raw, _, err := w.p.Store.ReadProjectFile(store.ExportPath, 2*store.MaxNotes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	body, meta := portable.Split(raw)
	known := meta.Session == w.p.Session || meta.ID == w.state.Parent
	older := w.state.Started.IsZero() || meta.Time.Before(w.state.Started)
	switch {
	case meta.Describes(body) && (known || older):
		return "", nil
	case text.Hash(raw) == w.state.Export:
		return raw, nil
	}
	return "", errors.New("someone else wrote or changed it since this session read it")
}

func excludeExport(p *project.Project) (ignored bool) {
	err := p.Store.Exclude(store.ExportPath)
	if errors.Is(p.Git.Tracking().Err, repo.ErrNoGit) {
		return err == nil // nothing can confirm it
	}
	return p.Git.Ignores(store.ExportPath)
}
