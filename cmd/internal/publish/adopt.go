package publish

import (
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Adopt makes another machine's Notes the current handoff, if they are the project's newest.
// Its rules stay behind. It reports whether the handoffs have changed.
func Adopt(p *project.Project, handoffs *store.Handoffs) (adopted bool) {
	doc := newestAbroad(p, handoffs)
	if doc == nil {
		return false
	}
	_, err := amend(p, func(a amendment) (*Written, error) {
		if a.handoffs.ByID(doc.Meta.ID) != nil {
			return nil, nil // another start has just done it
		}
		rules.CopyPin(p, doc)
		rules.Current(p, a.handoffs.Current).CopyTo(doc)
		return nil, a.locked.Publish(rules.Sign(p, doc), nil)
	})
	if err != nil {
		p.Report.TellOnce("the Notes from " + text.Line(doc.Meta.Machine) + " could not be put in the project: " + err.Error())
	}
	return err == nil
}

func newestAbroad(p *project.Project, handoffs *store.Handoffs) *document.Document {
	all, err := p.Archive()
	if err != nil {
		return nil
	}
	var from archive.Machine
	for _, machine := range all.Machines() {
		if machine.Notes.Time.After(from.Notes.Time) {
			from = machine
		}
	}
	asNew := func(h *store.Handoff) bool { return h.Curated() && !h.Time.Before(from.Notes.Time) }
	if from.Notes.Session == "" || handoffs.Find(asNew) != nil {
		return nil
	}
	contents, err := all.Contents(from.Notes.Session)
	if err != nil {
		return nil
	}
	for _, notes := range slices.Backward(contents.Notes) {
		if notes.Time.Equal(from.Notes.Time) && belongsHere(p, handoffs, notes) {
			return asDocument(p, from, notes)
		}
	}
	return nil
}

// belongsHere spares a worktree Notes from another branch, and anyone those that they have discarded.
func belongsHere(p *project.Project, handoffs *store.Handoffs, notes archive.Notes) bool {
	threads := p.Threads(handoffs, nil)
	elsewhere := p.Store.Linked() && notes.Branch != p.Git.Branch()
	return !elsewhere && !threads.Withdrawn(notes.ID) && !threads.Outdated(notes.Time, notes.Branch)
}

// asDocument treats the text as it would any that is handed in, since it is about to be sealed.
func asDocument(p *project.Project, from archive.Machine, notes archive.Notes) *document.Document {
	parsed, err := carry.ParseNotes(notes.Text)
	if err != nil {
		return nil
	}
	return &document.Document{
		Name: filepath.Base(p.Store.Root), Time: notes.Time, Root: p.Store.Root, InGit: p.Store.InGit(),
		Session: from.Notes.Session, Notes: parsed.Markdown(),
		Meta: document.Meta{
			ID: notes.ID, Thread: notes.Thread, Head: notes.Head, Branch: notes.Branch,
			Unattended: notes.Unattended, Machine: from.Name,
		},
	}
}
