package session

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

var errNoHandoff = errors.New("this project has no handoff yet; run handoff-write, or /handoff in Claude Code")

// amend changes handoffs in place, holding the lock from the read to the rename.
func (s *Session) amend(change func(*store.Cabinet, *store.Shelf) (*Written, error)) (*Written, error) {
	go s.git.ignored()
	cabinet, err := s.cabinet()
	if err != nil {
		return nil, err
	}
	defer cabinet.Close()
	return change(cabinet, s.Store.Shelf(everything))
}

// rewrite stores an edited handoff. It is sealed again only if it verified before the edit.
func (s *Session) rewrite(cabinet *store.Cabinet, e *store.Entry) (*Written, error) {
	if !cabinet.Holds(e) {
		return nil, fmt.Errorf("%s is tracked by git or not writable, and was left as it is", e.Path)
	}
	e.Name = cmp.Or(e.Name, filepath.Base(s.Store.Root))
	content := e.Render()
	if s.judge(e).sealed {
		content = s.sign(e.Document)
	}
	if err := cabinet.Rewrite(e.Path, content); err != nil {
		return nil, err
	}
	if err := s.copyToMain(e.Document); err != nil {
		s.Tellf("the handoff is saved, but %v", err)
	}
	return unchanged("amended", e), nil
}

// loaded returns the handoff that this session continues, or else the one that a new session would get.
func (s *Session) loaded(shelf *store.Shelf, state *store.State) *store.Entry {
	view := s.newView(shelf, nil)
	return cmp.Or(view.continuedBy(state), view.newest())
}

// CloseItems ends carried items and rules without writing new Notes.
func (s *Session) CloseItems(ids []string) (*Written, error) {
	state, _ := s.Store.State(s.ID)
	return s.amend(func(cabinet *store.Cabinet, shelf *store.Shelf) (written *Written, err error) {
		carrier := newCarrier(s.Now, ids)
		var changed []*store.Entry
		var dropped []string
		if current := shelf.Current; current != nil {
			before := rulesOf(current)
			if rules := carrier.merge(before, nil); len(rules) < len(before) {
				current.Rules, dropped = document.FormatItems(rules), difference(texts(before), texts(rules))
				changed = append(changed, current)
			}
		}
		if e, closed := s.loaded(shelf, &state), len(carrier.closed); e != nil {
			notes := document.ParseNotes(e.Notes)
			for _, topic := range []document.Topic{document.OpenThreads, document.DontDo} {
				notes.SetItems(topic, carrier.merge(dated(notes.Items(topic), e), nil))
			}
			if len(carrier.closed) > closed {
				e.Notes, changed = cmp.Or(notes.Markdown(), "Everything in these Notes has been closed."), append(changed, e)
			}
		}
		if unknown := carrier.unknown(); len(unknown) > 0 {
			return nil, fmt.Errorf("no carried item or rule has the id %s, so nothing was closed; handoff-load show lists them", strings.Join(unknown, ", "))
		}
		for _, e := range slices.Compact(changed) {
			if written, err = s.rewrite(cabinet, e); err != nil {
				return nil, err
			}
		}
		written.RulesDropped = dropped
		s.tellRuleChanges(nil, dropped)
		return written, nil
	})
}

// Receipt logs what the loaded handoff lacked, in that handoff.
func (s *Session) Receipt(lacked string) (*Written, error) {
	entry := s.Now.Format(time.DateOnly) + ": " + document.Neutralise(text.Clip(text.Line(redact.Text(lacked)), 1000))
	logged := func(markdown string) string {
		notes := document.ParseNotes(markdown)
		setLog(notes, append(notes.Items(document.Log), document.Item{Text: entry}))
		return notes.Markdown()
	}
	state, _ := s.Store.State(s.ID)
	if state.Label != "" && store.ValidLabel(state.Label) {
		err := s.Store.EditLabel(state.Label, func(raw string) string {
			if body, meta := splitExport(raw); meta.Version > 0 {
				return withExportMeta(logged(body), meta)
			}
			return strings.TrimRight(raw, "\r\n") + "\n\n## Log\n\n- " + entry + "\n"
		})
		if err != nil || state.Parent == "" {
			return &Written{Result: "amended", Path: s.Store.LabelPath(state.Label)}, err
		}
	}
	return s.amend(func(cabinet *store.Cabinet, shelf *store.Shelf) (*Written, error) {
		e := cmp.Or(s.loaded(shelf, &state), shelf.Current)
		if e == nil || !cabinet.Holds(e) {
			// What was loaded is another tool's file, or another checkout's, and is not ours to edit.
			doc := s.newDocument(nil)
			if current := shelf.Current; current != nil && cabinet.Holds(current) {
				e = current
			} else {
				doc.Log, doc.Meta.Slight = []string{entry}, true
				return &Written{Result: "published", Path: cabinet.CurrentPath(), ID: doc.Meta.ID}, cabinet.Publish(s.sign(doc), nil)
			}
		}
		if e.Curated() {
			e.Notes = logged(e.Notes)
		} else {
			e.Log = append(e.Log[max(0, len(e.Log)+1-maxLog):], entry)
		}
		return s.rewrite(cabinet, e)
	})
}
