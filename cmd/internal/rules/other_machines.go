package rules

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Another machine can close a rule here, but it cannot make one bind.

// otherMachines is what they have sent of the rules of the project's checkouts.
type otherMachines []archive.Rules

func readOtherMachines(p *Site) otherMachines {
	all, err := p.Archive()
	if err != nil {
		return nil
	}
	return all.OtherMachinesRules()
}

// closes reports whether some machine closed a rule after it was added. A rule that
// still binds in another of that machine's checkouts was closed only for the one.
func (o otherMachines) closes(item document.Item, added time.Time) bool {
	return slices.ContainsFunc(o, func(closer archive.Rules) bool {
		return closer.Closed[hashOf(item)].After(added) && !o.isOpenOn(closer.Machine, item)
	})
}

func (o otherMachines) isOpenOn(machine string, item document.Item) bool {
	return slices.ContainsFunc(o, func(rules archive.Rules) bool {
		isItem := func(rule archive.Rule) bool { return hashOf(document.Item{Text: rule.Text}) == hashOf(item) }
		return rules.Machine == machine && slices.ContainsFunc(rules.Open, isItem)
	})
}

// withoutClosed ends the rules that another machine has closed.
func (o otherMachines) withoutClosed(p *Site, current *store.Handoff, book *Book) *Book {
	closed := func(rule Rule) bool { return o.closes(rule.Item, rule.Added) }
	if !slices.ContainsFunc(book.Rules, closed) {
		return book
	}
	book, _ = Update(p, current, func(b *Book) { // what cannot be stored is done again next time
		var open []document.Item
		for _, rule := range b.Rules {
			if !closed(rule) {
				open = append(open, rule.Item)
			}
		}
		b.Set(open, p.Now)
	})
	return book
}

// untaken returns the open rules that the book lacks.
func (o otherMachines) untaken(b *Book) (items []document.Item) {
	for _, rules := range o {
		for _, rule := range rules.Open {
			item := document.Item{Text: redact.Text(document.Neutralise(text.Line(rule.Text)))}
			closed := o.closes(item, rule.Added) || b.Closed[hashOf(item)].After(rule.Added)
			if !closed && b.index(item) < 0 && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items
}

// TakeOtherMachines takes in their rules, on the user's word.
func (b *Book) TakeOtherMachines() {
	if items := readOtherMachines(b.p).untaken(b); items != nil {
		b.Set(carry.NewMerger(b.p.Now, nil).Merge(b.Items(), items), b.p.Now)
	}
}

// Shared returns what the other machines are to know of the book. sends says whether what was done at a time may go.
func (b *Book) Shared(sends func(time.Time) bool) archive.Rules {
	shared := archive.Rules{Closed: b.Closed}
	for _, rule := range b.Rules {
		if b.binds(rule) && sends(rule.Added) {
			shared.Open = append(shared.Open, archive.Rule{Text: rule.Text, Added: rule.Added})
		}
	}
	return shared
}
