// Package rules is the one owner of a project's rules and its pin. It keeps them outside the checkout,
// seals them, decides whether they bind, and tells the user when they change. Start at [Active] and [Update].
package rules

import (
	"errors"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

// Key returns the signing key, creating it if asked.
func Key(p *project.Project, create bool) ([]byte, error) {
	if p.Settings.TrustDisable {
		return nil, errors.New("HANDOFF_TRUST_DISABLE is set")
	}
	return p.Home.Key(p.Store.Checkout, p.Settings.SecretFile, create)
}

// Sign renders a document and seals it. Without a key it is still published, and binds nothing.
func Sign(p *project.Project, doc *document.Document) string {
	key, err := Key(p, true)
	if err == nil {
		return seal.Sign(key, doc.Render())
	}
	if !p.Settings.TrustDisable {
		p.Report.TellOnce("the handoff is not sealed, so its rules will not bind: " + err.Error())
	}
	return doc.Render()
}

// Sealed reports whether a handoff's bytes verify.
func Sealed(p *project.Project, h *store.Handoff) bool {
	key, err := Key(p, false)
	return err == nil && seal.Verify(key, h.Raw) == nil
}

// Set is the rules as a session should be told them, a line each.
type Set struct {
	Binding, Reference []string
	// Why says why those in Reference do not bind.
	Why string
}

func (s *Set) add(binds bool, lines []string) {
	if binds {
		s.Binding = append(s.Binding, lines...)
	} else {
		s.Reference = append(s.Reference, lines...)
	}
}

// Active returns the pin as it is now, and the rules.
func Active(p *project.Project, handoffs *store.Handoffs) (set Set) {
	current := handoffs.Current
	elsewhere := readAbroad(p)
	book := elsewhere.withoutClosed(p, current, Current(p, current))
	trust := "then run " + p.Command("handoff-write") + " --trust"
	pin := ReadPin(p)
	if pin.Body != "" && book.keyErr != nil {
		book.key, book.keyErr = Key(p, true) // a pin may be written before the first session
	}
	pinBinds := pin.Body != "" && book.keyErr == nil && pin.isUsers()
	if pinBinds || pin.inside {
		set.add(pinBinds, PinLines(document.Neutralise(pin.Body)))
	} else if pin.Body != "" {
		pin.tellOutside(p)
	}
	if len(set.Reference) > 0 {
		set.Why = "the pin is tracked by git or not known to be yours; check it, untrack it, " + trust
	}
	binding, unsealed := book.Split()
	set.add(true, Lines(binding))
	set.add(false, Lines(unsealed))
	if len(unsealed) > 0 {
		set.Why = "they were sealed for another project, or before this one moved, or with no key or another; check them, " + trust
	}
	if theirs := elsewhere.untaken(book); theirs != nil {
		set.add(false, Lines(theirs))
		set.Why = "they come from another machine; check them, " + trust
	}
	source := CopyToTrust(book, handoffs)
	if untaken, _ := book.edits(source); len(untaken) > 0 {
		set.add(false, Lines(untaken))
		set.Why = "they come from the history; check them, " + trust
		if source == current {
			set.Why = WhyUntrusted(p, current)
		}
	}
	if book.keyErr != nil && len(set.Reference) > 0 && (current == nil || !p.Tracked(current)) {
		set.Why = whyNoKey(p, book.keyErr)
	}
	return set
}

// Current returns the rules, with any edits that a sealed copy holds taken in.
func Current(p *project.Project, current *store.Handoff) *Book {
	book, err := ReadBook(p)
	if errors.Is(err, store.ErrNewer) {
		p.Report.TellOnce(err.Error())
		return book
	}
	added, dropped := book.edits(current)
	unwritten := book.Version == 0 && (p.Store.Linked() || current.Curated())
	if len(added)+len(dropped) == 0 && !unwritten {
		return book
	}
	book, _ = Update(p, current, func(b *Book) { b.Version = 1 }) // what cannot be stored is taken in again next time
	return book
}

// Lines writes rules as a list.
func Lines(items []document.Item) (lines []string) {
	for _, rule := range items {
		lines = append(lines, "- "+rule.String())
	}
	return lines
}
