package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// archive withdraws a handoff from loading. If it is current, a snapshot with the same rules takes its place.
func (v *view) archive(e *store.Entry, withdraw func(*store.Ledger)) error {
	if err := v.Store.UpdateLedger(withdraw); err != nil || e == nil || e != v.shelf.Current {
		return err
	}
	_, err := v.amend(func(cabinet *store.Cabinet, shelf *store.Shelf) (*Written, error) {
		current := shelf.Current
		if current == nil || current.Meta.ID != e.Meta.ID || !cabinet.Holds(current) {
			return nil, nil
		}
		doc := v.newDocumentOr(nil)
		if v.judge(current).carry {
			doc.Rules = current.Rules
		}
		if err := cabinet.Publish(v.sign(doc), nil); err != nil {
			return nil, err
		}
		v.retire(current)
		return nil, v.pruneHistory(cabinet)
	})
	return err
}

// Discard archives what a new session would be given, unread. It returns what that was.
func (s *Session) Discard() (discarded []string, err error) {
	v, me := s.survey()
	c := v.inHand(me)
	var ids []string
	var cutoff time.Time
	if c.notes != nil {
		ids, cutoff, discarded = append(ids, c.notes.Meta.ID), c.notes.Time, append(discarded, v.describe(c.notes))
	}
	if w := cmp.Or(c.later, c.slight); w != nil {
		ids, cutoff, discarded = append(ids, w.id), latest(cutoff, w.time), append(discarded, "the record of session "+w.id)
	}
	target := c.notes
	if current := v.shelf.Current; current != nil && !current.Curated() && !current.Meta.Slight {
		if target, cutoff = current, latest(cutoff, current.Time); discarded == nil {
			discarded = []string{v.describe(current)}
		}
	}
	if discarded == nil {
		return nil, nil
	}
	return discarded, v.archive(target, func(l *store.Ledger) {
		l.Discarded = append(l.Discarded, slices.DeleteFunc(ids, func(id string) bool { return id == "" })...)
		l.Cutoff = latest(l.Cutoff, cutoff)
	})
}
