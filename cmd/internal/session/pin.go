package session

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/seal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// pin is the user's file of standing rules.
type pin struct {
	source, body string
	path         string
}

func (s *Session) pinName() (name string, inside bool) {
	if name = s.Settings.PinnedFile; !filepath.IsAbs(name) {
		name = filepath.Join(s.Store.Root, name)
	}
	if relative, inside := repo.Within(s.Store.Root, name); inside {
		return relative, true
	}
	return name, false
}

// readPin returns the pin and the session of the checkout that holds it.
func (s *Session) readPin() (pin, *Session) {
	name, inside := s.pinName()
	p := pin{source: name, path: name}
	var err error
	if inside {
		p.path = filepath.Join(s.Store.Root, name)
		p.body, _, err = s.Store.Foreign(name, maxPin)
	} else {
		p.body, _, err = sys.Read(name, maxPin)
	}
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && s.Store.Linked():
		return s.main().readPin()
	case err != nil && !missing && (s.Store.LocalIsPlain() || sys.Exists(p.path)):
		s.TellOnce("the pin was left out: " + err.Error())
	case strings.Contains(p.body, "\x00"):
		s.TellOnce("the pin was left out: " + name + " is not UTF-8 text")
		p.body = ""
	}
	p.body = strings.TrimSpace(redact.Text(text.Printable(p.body)))
	return p, s
}

func (p pin) hash() string {
	if p.body == "" {
		return ""
	}
	return text.Hash(p.body)
}

// approval identifies one content of the pin in the ledger. Only the key's holder can compute it.
func (p pin) approval(key []byte) string { return text.Hash(seal.Sign(key, p.path+"\n"+p.body)) }

// setPin copies the pin into a document. It binds only on positive evidence that it is the user's.
func (s *Session) setPin(doc *document.Document) {
	p, owner := s.readPin()
	doc.Pin, doc.PinSource, doc.PinMarked, doc.Meta.Pin = p.body, p.source, false, p.hash()
	if p.body == "" {
		return
	}
	name, inside := owner.pinName()
	tracking := owner.git.tracking()
	key, err := s.key(true)
	approved := err == nil && slices.Contains(owner.Store.Ledger().Pins, p.approval(key))
	switch doc.PinMarked = inside && tracking.Untracked(name) || approved && (!inside || !tracking.Tracked(name)); {
	case doc.PinMarked:
	case !inside:
		// A project's settings chose this path, and could have chosen any file.
		doc.Pin = ""
		s.TellOnce("the pin " + text.Path(name) + " lies outside the project and was left out; check it, then run handoff-write --trust")
	case !s.IsHook() && tracking.Tracked(name):
		s.Tellf("the pin does not bind, because git tracks it; if it is yours, run git rm --cached %s", text.Shell(text.Path(name)))
	case !s.IsHook():
		s.Tellf("the pin does not bind until you check it and run handoff-write --trust")
	}
}
