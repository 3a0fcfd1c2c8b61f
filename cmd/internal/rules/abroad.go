package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Another machine can close a rule here, but it cannot make one bind.

// abroad is what the other machines have sent of their rules.
type abroad []archive.Machine

func readAbroad(p *project.Project) abroad {
	all, err := p.Archive()
	if err != nil {
		return nil
	}
	return all.Machines()
}

// closes reports whether some machine closed a rule after it was added.
func (a abroad) closes(item document.Item, added time.Time) bool {
	return slices.ContainsFunc(a, func(m archive.Machine) bool { return m.Rules.Closed[hashOf(item)].After(added) })
}

// withoutClosed ends the rules that another machine has closed.
func (a abroad) withoutClosed(p *project.Project, current *store.Handoff, book *Book) *Book {
	closed := func(rule Rule) bool { return a.closes(rule.Item, rule.Added) }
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
func (a abroad) untaken(b *Book) (items []document.Item) {
	for _, machine := range a {
		for _, rule := range machine.Rules.Open {
			item := document.Item{Text: redact.Text(document.Neutralise(text.Line(rule.Text)))}
			closed := a.closes(item, rule.Added) || b.Closed[hashOf(item)].After(rule.Added)
			if !closed && b.index(item) < 0 && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items
}

// TakeAbroad takes in the other machines' rules, on the user's word.
func (b *Book) TakeAbroad() {
	if items := readAbroad(b.p).untaken(b); items != nil {
		b.Set(carry.NewMerger(b.p.Now, nil).Merge(b.Items(), items), b.p.Now)
	}
}

// Share adds to shared what the other machines are to know of the book.
func (b *Book) Share(shared *archive.Rules) {
	for _, rule := range b.Rules {
		if b.binds(rule) {
			shared.Open = append(shared.Open, archive.Rule{Text: rule.Text, Added: rule.Added})
		}
	}
	if shared.Closed == nil {
		shared.Closed = map[string]time.Time{}
	}
	maps.Copy(shared.Closed, b.Closed)
}
