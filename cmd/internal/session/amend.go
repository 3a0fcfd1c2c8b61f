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
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/internal/envelope"
	"github.com/handoff-toolkit/handoff/internal/text"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/seal"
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

// refreshPin keeps the sealed copy of the pin in step with the file while Notes stay current.
func (s *Session) refreshPin(current *store.Entry) error {
	if p, _ := s.readPin(); current.Meta.Version == 0 || p.hash() == current.Meta.Pin || !s.judge(current).bind {
		return nil
	}
	_, err := s.amend(func(cabinet *store.Cabinet, shelf *store.Shelf) (*Written, error) {
		if shelf.Current == nil || shelf.Current.Raw != current.Raw {
			return nil, nil // a newer write has read the pin
		}
		s.setPin(current.Document)
		return s.rewrite(cabinet, current)
	})
	return err
}

// Restamp seals the current handoff again after an edit to its Rules or Notes. Like the bash
// tool it only warns when it refuses, and then returns no path.
func (s *Session) Restamp() (*Written, error) {
	written, err := s.amend(func(cabinet *store.Cabinet, _ *store.Shelf) (*Written, error) {
		path := cabinet.CurrentPath()
		raw, _, err := sys.Read(path, 8*store.MaxNotes)
		if err != nil {
			return nil, err
		}
		if s.Settings.TrustDisable {
			return &Written{Result: "kept", Path: path}, nil
		}
		key, err := s.key(false)
		if err != nil {
			return nil, err
		}
		writer := ""
		if s.ID != "" {
			writer = envelope.WriterLine(s.ID, s.Now)
		}
		crlf := strings.HasSuffix(raw, "\r\n")
		if raw, err = seal.Restamp(key, raw, writer); err != nil && crlf {
			return nil, fmt.Errorf("%w: its line ends are now CRLF; save it with LF, or run handoff-write --trust", err)
		} else if err != nil {
			return nil, fmt.Errorf("%w; check it, then run handoff-write --trust", err)
		}
		if err := cabinet.Rewrite(path, raw); err != nil {
			return nil, err
		}
		if doc, err := document.Parse(raw); err == nil {
			err = s.copyToMain(doc)
			return &Written{Result: "amended", Path: path, ID: doc.Meta.ID}, err
		}
		return &Written{Result: "amended", Path: path}, nil
	})
	if err != nil && written == nil {
		s.Tellf("the handoff was not sealed again: %v", err)
		return &Written{Result: "skipped"}, nil
	}
	return written, err
}

// Trust seals the pin and the rules for this root on the user's word, and returns them all as added.
func (s *Session) Trust() (*Written, error) {
	key, err := s.key(true)
	if err != nil {
		return nil, err
	}
	return s.amend(func(cabinet *store.Cabinet, shelf *store.Shelf) (*Written, error) {
		p, owner := s.readPin()
		source := shelf.Current
		if source == nil && len(shelf.History) > 0 {
			source = shelf.History[0]
		}
		if source != nil && s.tracked(source) {
			return nil, fmt.Errorf("git tracks %s, so it can never bind; if it is yours, run git rm --cached on it first", source.Path)
		}
		if source == nil && p.body == "" {
			return nil, errNoHandoff
		}
		doc := s.newDocumentOr(source)
		err := errors.Join(
			owner.Store.UpdateLedger(func(l *store.Ledger) { l.Pins = append(l.Pins, p.approval(key)) }),
			s.Store.UpdateLedger(func(l *store.Ledger) { l.Retired = difference(l.Retired, []string{doc.Meta.ID}) }))
		if err != nil {
			return nil, err
		}
		s.setPin(doc)
		entry := &store.Entry{Document: doc}
		// What is sealed is exactly what is shown.
		doc.Rules, doc.RulesMarked = document.Neutralise(document.FormatItems(rulesOf(entry))), true
		written := &Written{Result: "amended", Path: cabinet.CurrentPath(), ID: doc.Meta.ID}
		if doc.PinMarked {
			written.RulesAdded = pinLines(document.Neutralise(doc.Pin))
		}
		written.RulesAdded = append(written.RulesAdded, ruleLines(entry)...)
		return written, cabinet.Publish(s.sign(doc), shelf.Current)
	})
}

func (s *Session) newDocumentOr(e *store.Entry) *document.Document {
	if e == nil {
		doc := s.newDocument(nil)
		doc.Meta.Slight = true
		return doc
	}
	e.Name, e.Root, e.InGit = filepath.Base(s.Store.Root), s.Store.Root, s.Store.InGit()
	return e.Document
}
