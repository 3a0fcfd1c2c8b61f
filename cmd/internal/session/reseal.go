package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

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
		crlf := strings.HasSuffix(raw, "\r\n")
		if raw, err = seal.Restamp(key, raw, s.ID, s.Now); err != nil && crlf {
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
