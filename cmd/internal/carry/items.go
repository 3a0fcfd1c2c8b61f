// Package carry merges the lists that pass from one handoff to the next: open threads, dead ends,
// the log and rules. It touches no disk, clock or environment. Start at [NewMerger].
package carry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Merger merges carried lists with new ones, and keeps ids unique across them.
type Merger struct {
	today   string
	closing []string
	closed  []string
	taken   map[string]bool
}

// NewMerger starts one write, in which the items with the ids in closing end.
func NewMerger(now time.Time, closing []string) *Merger {
	m := &Merger{today: now.Format(time.DateOnly), taken: map[string]bool{}}
	for _, id := range closing {
		m.closing = append(m.closing, strings.ToLower(strings.Trim(id, "[] ")))
	}
	return m
}

// Wording is what two statements of one item have in common.
func Wording(item document.Item) string {
	return strings.ToLower(strings.TrimRight(text.Line(item.Text), "."))
}

func (m *Merger) reserve(items []document.Item) {
	for _, item := range items {
		m.taken[item.ID] = true
	}
}

// identify gives each item that lacks one an id from its text, so that it is the same on every machine.
func (m *Merger) identify(items []document.Item) {
	m.reserve(items)
	for i, item := range items {
		if item.ID == "" {
			items[i].ID = m.newID(text.Hash(Wording(item)))
		}
	}
}

func (m *Merger) newID(hash string) string {
	const shortest, longest = 3, 8
	for n := shortest; n <= longest; n++ {
		if id := hash[:n]; !m.taken[id] {
			m.taken[id] = true
			return id
		}
	}
	return m.newID(text.Hash(hash))
}

// Merge adds stated items to carried ones, and drops those that are being closed.
// Stating an item again, by id or by text, renews it.
func (m *Merger) Merge(carried, stated []document.Item) []document.Item {
	items := slices.Clone(carried)
	m.identify(items)
	byID := map[string]int{}
	byWording := map[string]int{}
	for i, item := range items {
		byID[item.ID] = i
		byWording[Wording(item)] = i
	}
	for _, item := range stated {
		bearer, carried := byID[item.ID]
		isTaken := item.ID != "" && m.taken[item.ID]
		anothersID := isTaken && (!carried || !restates(item, items[bearer]))
		if anothersID && item.Date == "" {
			item = withoutID(item, byWording)
		}
		if item.ID == "" && item.Date != "" {
			item.Text += " (" + item.Date + ")" // the author's own date, not one of ours
		}
		i, known := byID[item.ID]
		if !known {
			i, known = byWording[Wording(item)]
		}
		if known {
			item.ID = items[i].ID
			item.Date = m.today
			items[i] = item
			continue
		}
		byWording[Wording(item)] = len(items)
		items = append(items, m.admit(item))
	}
	m.identify(items)
	return slices.DeleteFunc(items, m.close)
}

// restates reports whether an item means the carried one whose id it bears. An id that we did not
// make, such as [401] or [add], may be the author's tag for several.
func restates(item, carried document.Item) bool {
	mixed := strings.ContainsAny(item.ID, "0123456789") && strings.ContainsAny(item.ID, "abcdef")
	if mixed || strings.HasPrefix(text.Hash(Wording(carried)), item.ID) {
		return true
	}
	now := strings.Fields(strings.ReplaceAll(Wording(item), ",", ""))
	before := strings.Fields(strings.ReplaceAll(Wording(carried), ",", ""))
	return 4*len(Difference(before, now)) <= len(before)
}

// withoutID gives an item's brackets back to its text, unless the text is known without them.
func withoutID(item document.Item, byWording map[string]int) document.Item {
	if _, known := byWording[Wording(item)]; !known {
		item.Text = "[" + item.ID + "] " + item.Text
	}
	item.ID = ""
	return item
}

// admit dates a new item. One that was pasted from another handoff keeps its id and date, if the id is free.
func (m *Merger) admit(item document.Item) document.Item {
	if item.ID == "" || m.taken[item.ID] {
		item.ID = ""
		item.Date = ""
	}
	m.taken[item.ID] = true
	item.Date = cmp.Or(item.Date, m.today)
	return item
}

func (m *Merger) close(item document.Item) bool {
	closing := slices.Contains(m.closing, item.ID)
	if closing {
		m.closed = append(m.closed, item.ID)
	}
	return closing
}

// Unknown returns the ids that were to be closed and matched nothing.
func (m *Merger) Unknown() []string { return Difference(m.closing, m.closed) }

// dated gives each item that lacks a date that of its handoff.
func dated(items []document.Item, written time.Time) []document.Item {
	for i := range items {
		items[i].Date = cmp.Or(items[i].Date, written.Format(time.DateOnly))
	}
	return items
}

// Difference returns the strings of a that b lacks.
func Difference(a, b []string) []string {
	have := make(map[string]bool, len(b))
	for _, s := range b {
		have[s] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return have[s] })
}

// Texts returns the text of each item.
func Texts(items []document.Item) (list []string) {
	for _, item := range items {
		list = append(list, item.Text)
	}
	return list
}
