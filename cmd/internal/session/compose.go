package session

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// parents returns the handoffs whose items this one carries: the one that the session loaded or
// last wrote, and behind it any that it left unmerged by having been written bare.
func (p *publication) parents() (parents []*store.Entry, loaded bool) {
	state := &p.state
	find := func(id string) *store.Entry {
		if e := p.shelf.ByID(id); e != nil || id == "" || !p.Store.Linked() {
			return e
		}
		return p.main().Store.Shelf(everything).ByID(id)
	}
	parent := p.shelf.Find(func(e *store.Entry) bool {
		return p.ID != "" && e.Session == p.ID && e.Curated() && e.Time.After(state.ParentTime)
	})
	if parent == nil {
		parent = find(state.Parent)
	}
	if parent == nil { // only now, since this reads every worktree's copies
		parent = cmp.Or(p.copyByID(state.Parent), headOf(p.shelf, state.Thread))
	}
	if loaded = parent != nil; !loaded && state.Attached.IsZero() {
		// No loader ran for this writer, so it continues whatever a new session would be given.
		parent = p.newView(p.shelf, nil).newest()
	}
	for e := parent; e != nil && len(parents) < 5; e = find(e.Meta.Parent) {
		if !p.tracked(e) {
			parents = append(parents, e)
		}
		if !e.Meta.Bare {
			break
		}
	}
	return parents, loaded
}

func headOf(shelf *store.Shelf, thread string) *store.Entry {
	return shelf.NewestNotes(func(e *store.Entry) bool { return thread != "" && e.Meta.Thread == thread })
}

func (s *Session) copyByID(id string) *store.Entry {
	if id == "" {
		return nil
	}
	return (&store.Shelf{History: s.Store.Copies(200)}).ByID(id)
}

// newDocument returns a handoff with a snapshot and the pin, and nothing else yet.
func (s *Session) newDocument(previous *store.Entry) *document.Document {
	id := fmt.Sprintf("%08x", rand.Uint32())
	doc := &document.Document{
		Name: filepath.Base(s.Store.Root), Time: time.Now().UTC(), Root: s.Store.Root, Session: s.ID,
		Snapshot: s.snapshot(previous), RulesMarked: true, Meta: document.Meta{ID: id, Thread: id, Bare: true},
	}
	if status, err := s.git.status(); err == nil {
		doc.Meta.Head, doc.Meta.Branch = status.Head, status.Branch
	}
	doc.InGit = s.Store.InGit() && s.git.tracking().Err == nil
	s.setPin(doc)
	return doc
}

func (p *publication) compose(beside bool) *document.Document {
	current := p.shelf.Current
	doc := p.newDocument(current)
	doc.Observed = p.observed
	meta := &doc.Meta
	meta.Unattended, meta.Draft, meta.Slight = p.state.Unattended, p.Hash, p.automatic && p.IsHook() && !p.state.Real

	parents, loaded := p.parents()
	if len(parents) > 0 {
		parent := parents[0]
		meta.Parent = parent.Meta.ID
		// A second child of one parent starts a thread of its own.
		head := cmp.Or(headOf(p.shelf, parent.Meta.Thread), parent)
		if head.Meta.ID == parent.Meta.ID && (!meta.Unattended || parent.Meta.Unattended) && (!beside || current.Meta.Thread != parent.Meta.Thread) {
			meta.Thread = parent.Meta.Thread
		}
		if !loaded && p.ID != "" && parent.Session != "" {
			meta.Unread = parent.Meta.ID
		}
	}

	carrier := newCarrier(doc.Time, p.Close)
	p.setRules(doc, carrier)
	if current != nil && !current.Curated() && !p.tracked(current) {
		doc.Log, parents = current.Log, append(parents, current)
	}
	if p.Notes != nil {
		p.written.Warnings = drift.Lint(p.Store.Root, p.Notes)
		carrier.carryNotes(p.Notes, parents)
		doc.Notes = cmp.Or(p.Notes.Markdown(), "These Notes changed only the Rules.")
		meta.Files, meta.Bare = drift.Record(p.Store.Root, p.Notes), false
	}
	for _, id := range carrier.unknown() {
		p.Tellf("--close %s: no carried item or rule has that id", id)
	}
	return doc
}

func (p *publication) setRules(doc *document.Document, carrier *carrier) {
	var carried []document.Item
	if source, owner := p.rulesSource(p.shelf.Current); source != nil && source.Rules != "" && (owner == p.Session || p.Notes != nil) {
		if v := owner.judge(source); v.carry {
			carried = rulesOf(source)
		} else if !p.tracked(source) {
			p.Tellf("%s not carried from the previous handoff, which stays in the history: %s", text.Count(len(rulesOf(source)), "rule"), v.why)
		}
	}
	rules, refused := carrier.carryRules(carried, p.Notes)
	if refused != nil {
		p.Tellf("%s refused, since Rules may take 3 KB in all; the Notes are saved and hold the text. Make room with --close ID", text.Count(len(refused), "rule"))
	}
	doc.Rules = document.FormatItems(rules)
	p.written.RulesAdded, p.written.RulesDropped = difference(texts(rules), texts(carried)), difference(texts(carried), texts(rules))
}
