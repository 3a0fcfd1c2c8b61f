package publish

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

// newDocument returns a handoff with a snapshot and the pin, and nothing else yet.
func newDocument(p *project.Project, previous *store.Handoff) *document.Document {
	id := fmt.Sprintf("%08x", rand.Uint32())
	doc := &document.Document{
		Name:        filepath.Base(p.Store.Root),
		Time:        time.Now().UTC(),
		Root:        p.Store.Root,
		InGit:       p.Store.InGit() && p.Git.Tracking().Err == nil,
		Session:     p.Session,
		Snapshot:    snapshot(p, previous),
		RulesMarked: true,
		Meta:        document.Meta{ID: id, Thread: id, Bare: true},
	}
	if status, err := p.Git.Status(); err == nil {
		doc.Meta.Head = status.Head
		doc.Meta.Branch = status.Branch
	}
	rules.CopyPin(p.Rules(), doc)
	return doc
}

// emptyDocument is newDocument for a handoff that reports on no session.
func emptyDocument(p *project.Project) *document.Document {
	doc := newDocument(p, nil)
	doc.Meta.Slight = true
	return doc
}

func (w *write) compose(goesBeside bool) (_ *document.Document, err error) {
	p := w.p
	current := w.handoffs.Current
	doc := newDocument(p, current)
	doc.Observed = w.observed()
	doc.Meta.Unattended = w.state.Unattended
	doc.Meta.Draft = w.hash
	doc.Meta.Slight = w.automatic && p.IsHook() && !w.state.Real

	parent, loaded := w.parent()
	parents := w.ancestry(parent)
	if len(parents) > 0 {
		w.descend(&doc.Meta, parents[0], loaded, goesBeside)
	}
	merger := carry.NewMerger(doc.Time, w.Close)
	if w.book, err = changeRules(p, current, merger, w.notes, &w.written); err != nil {
		return nil, err
	}
	w.book.CopyTo(doc)
	if current != nil && !p.Git.Tracked(current) && rules.HasUntaken(w.book, current) {
		p.Report.Tellf("some rules were not carried from the previous handoff, which stays in the history: %s",
			rules.WhyUntrusted(p.Rules(), current))
	}
	if current != nil && !current.Curated() && !p.Git.Tracked(current) {
		doc.Log = current.Log
		parents = append(parents, current.Document)
	}
	if w.notes != nil {
		w.written.Warnings = drift.Lint(p.Store.Root, w.notes)
		merger.Notes(w.notes, parents)
		doc.Notes = cmp.Or(w.notes.Markdown(), "These Notes changed only the Rules.")
		doc.Meta.Files = drift.Record(p.Store.Root, w.notes)
		doc.Meta.Bare = false
	}
	for _, id := range merger.Unknown() {
		p.Report.Tellf("--close %s: no carried item or rule has that id", id)
	}
	return doc, nil
}

// parent returns the handoff that this one follows, and whether the session loaded or wrote it.
func (w *write) parent() (parent *store.Handoff, loaded bool) {
	state := &w.state
	parent = w.handoffs.Find(func(h *store.Handoff) bool {
		own := w.p.Session != "" && h.Session == w.p.Session
		return own && h.Curated() && h.Time.After(state.ParentTime)
	})
	if parent == nil {
		parent = w.find(state.Parent)
	}
	if parent == nil && state.Parent != "" { // only now, since this reads every worktree's copies
		parent = (&store.Handoffs{History: w.p.Store.Copies(200)}).ByID(state.Parent)
	}
	if parent == nil {
		parent = w.handoffs.HeadOf(state.Thread)
	}
	if parent == nil && state.Attached.IsZero() {
		// No loader ran for this writer, so it continues whatever a new session would be given.
		return w.p.Threads(w.handoffs, nil).Newest(), false
	}
	return parent, parent != nil
}

// find looks for a handoff in this checkout, and then in the main one.
func (w *write) find(id string) *store.Handoff {
	if h := w.handoffs.ByID(id); h != nil || id == "" || !w.p.Store.Linked() {
		return h
	}
	return w.p.Main().Store.Handoffs(store.All).ByID(id)
}

// ancestry returns the handoffs whose items a child of parent carries: parent, and behind it any
// that it left unmerged by having been written with no Notes.
func (w *write) ancestry(parent *store.Handoff) (docs []*document.Document) {
	const most = 5
	for h := parent; h != nil && len(docs) < most; h = w.find(h.Meta.Parent) {
		if !w.p.Git.Tracked(h) {
			docs = append(docs, h.Document)
		}
		if !h.Meta.Bare {
			break
		}
	}
	return docs
}

// descend places a handoff after its parent. A second child of one parent starts a thread of its own.
func (w *write) descend(meta *document.Meta, parent *document.Document, loaded, goesBeside bool) {
	meta.Parent = parent.Meta.ID
	head := w.handoffs.HeadOf(parent.Meta.Thread)
	firstChild := head == nil || head.Meta.ID == parent.Meta.ID
	scriptAfterPerson := meta.Unattended && !parent.Meta.Unattended
	threadIsTaken := goesBeside && w.handoffs.Current.Meta.Thread == parent.Meta.Thread
	if firstChild && !scriptAfterPerson && !threadIsTaken {
		meta.Thread = parent.Meta.Thread
	}
	if !loaded && w.p.Session != "" && parent.Session != "" {
		meta.Unread = parent.Meta.ID
	}
}
