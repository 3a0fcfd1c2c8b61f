// Package rules is the one owner of a project's rules and its pin. It keeps them outside the checkout,
// seals them, decides whether they bind, and tells the user when they change. Start at [Active] and [Update].
package rules

import (
	"cmp"
	"errors"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Key returns the signing key, creating it if asked.
func Key(p *Site, create bool) ([]byte, error) {
	if p.TrustDisable {
		return nil, errors.New("HANDOFF_TRUST_DISABLE is set")
	}
	return p.Home.Key(p.Store.Checkout, p.SecretFile, create)
}

// Sign renders a document and seals it. Without a key it is still published, and binds nothing.
func Sign(p *Site, doc *document.Document) string {
	key, err := Key(p, true)
	if err == nil {
		return seal.Sign(key, doc.Render())
	}
	if !p.TrustDisable {
		p.Report.TellOnce("the handoff is not sealed, so its rules will not bind: " + err.Error())
	}
	return doc.Render()
}

// Sealed reports whether a handoff's bytes verify.
func Sealed(p *Site, h *store.Handoff) bool {
	key, err := Key(p, false)
	return err == nil && seal.Verify(key, h.Raw) == nil
}

// Set is the rules as a session should be told them, a line each.
type Set struct {
	Binding, Reference []string
	// Why says why those in Reference do not bind.
	Why string
	// Entries are the same, for a list.
	Entries []Entry
}

// Entry is a rule, or a line of the pin, which has no id.
type Entry struct {
	ID     string `json:"id,omitempty"`
	Text   string `json:"text"`
	Date   string `json:"date,omitempty"`
	Pinned bool   `json:"pinned,omitempty"`
	Binds  bool   `json:"binds"`
	// Why says why it does not bind, with the fix.
	Why string `json:"why,omitempty"`
}

// add takes rules, which bind unless there is a reason why not.
func (s *Set) add(items []document.Item, whyNot string) {
	for _, item := range items {
		s.put("- "+item.String(), Entry{ID: item.ID, Text: item.Text, Date: item.Date, Why: whyNot})
	}
}

func (s *Set) addPin(pin Pin, whyNot string) {
	for _, line := range PinLines(document.Neutralise(pin.Body)) {
		s.put(line, Entry{Text: withoutBullet(line), Pinned: true, Why: whyNot})
	}
}

func withoutBullet(line string) string {
	if marker, rest, found := strings.Cut(text.Line(line), " "); found && text.IsBullet(marker) {
		return rest
	}
	return line
}

func (s *Set) put(line string, e Entry) {
	e.Binds = e.Why == ""
	s.Entries = append(s.Entries, e)
	if e.Binds {
		s.Binding = append(s.Binding, line)
	} else {
		s.Reference = append(s.Reference, line)
		s.Why = e.Why
	}
}

// Active returns the pin as it is now, and the rules.
func Active(p *Site, handoffs *store.Handoffs) (set Set) {
	current := handoffs.Current
	elsewhere := readOtherMachines(p)
	book := elsewhere.withoutClosed(p, current, Current(p, current))
	pin := ReadPin(p)
	if pin.Body != "" && book.keyErr != nil {
		book.key, book.keyErr = Key(p, true) // a pin may be written before the first session
	}
	// With no key, that is the one thing to mend.
	because := func(reason string) string {
		if book.keyErr != nil && (current == nil || !p.Git.Tracked(current)) {
			return whyNoKey(p, book.keyErr)
		}
		return reason
	}
	trust := "then run " + p.Command("handoff-write") + " --trust"
	switch {
	case pin.Body == "":
	case book.keyErr == nil && pin.isUsers():
		set.addPin(pin, "")
	case !pin.inside:
		pin.tellOutside(p)
	case p.Store.InGit() && p.Git.Tracking().Err != nil:
		set.addPin(pin, because("git could not say whether the pin is yours ("+p.Git.Tracking().Err.Error()+"); or check it, "+trust))
	default:
		set.addPin(pin, because("the pin is tracked by git or not known to be yours; check it, untrack it, "+trust))
	}
	binding, unsealed := book.Split()
	set.add(binding, "")
	set.add(unsealed,
		because("they were sealed for another project, or before this one moved, or with no key or another; check them, "+trust))
	set.add(elsewhere.untaken(book), "they come from another machine; check them, "+trust)
	source := CopyToTrust(book, handoffs)
	if untaken, _ := book.edits(source); len(untaken) > 0 {
		why := "they come from the history; check them, " + trust
		if source == current {
			why = cmp.Or(WhyUntrusted(p, current), "they could not be stored")
		}
		set.add(untaken, because(why))
	}
	return set
}

// Current returns the rules, with any edits that a sealed copy holds taken in.
func Current(p *Site, current *store.Handoff) *Book {
	book, err := ReadBook(p)
	if errors.Is(err, store.ErrNewer) {
		p.Report.TellOnce(err.Error())
		return book
	}
	added, dropped := book.edits(current)
	unwritten := book.Version == 0 && p.Store.Linked() // its rules may lie in the main checkout's handoff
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
