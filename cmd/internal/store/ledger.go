package store

import (
	"errors"
	"path/filepath"
	"time"
)

const (
	ledgerVersion = 1
	ledgerEntries = 200
)

// Ledger is what we remember about a project beyond its documents. It is kept outside the
// project, where a clone cannot supply one.
type Ledger struct {
	Version int `json:"v"`
	// Told are the binding rules that the user last heard about.
	Told []string `json:"told,omitempty"`
	// Retired are handoffs whose rules a later one replaced, as the first release noted them.
	Retired []string `json:"retired,omitempty"`
	// Discarded are handoffs and sessions that must not be loaded again, and Spent those that
	// HANDOFF_LOAD=once has loaded. Nothing from before Cutoff, which the first release set, is loaded at startup.
	Discarded []string  `json:"discarded,omitempty"`
	Spent     []string  `json:"spent,omitempty"`
	Cutoff    time.Time `json:"cutoff,omitzero"`
	// Cutoffs holds, for each branch, the time of the last discard there. What led up to
	// the discarded work must not take its place.
	Cutoffs map[string]time.Time `json:"cutoffs,omitempty"`
	// Pins are seals of the pin contents that the user has trusted by hand.
	Pins []string `json:"pins,omitempty"`
}

func (s *Store) ledgerPath() string { return filepath.Join(s.fallbackDir(s.Root), "ledger.json") }

// Ledger returns an empty one if it is missing or damaged: at worst the user is asked or told again.
func (s *Store) Ledger() (l Ledger) {
	if ReadJSON(s.ledgerPath(), &l) != nil {
		return Ledger{}
	}
	return l
}

// InheritLedger takes over the ledger that the project had at another root.
func (s *Store) InheritLedger(oldRoot string) error {
	var old Ledger
	if ReadJSON(filepath.Join(s.fallbackDir(oldRoot), "ledger.json"), &old) != nil {
		return nil //nolint:nilerr // It had none.
	}
	return s.UpdateLedger(func(l *Ledger) { *l = old })
}

// UpdateLedger changes the ledger under its lock.
func (s *Store) UpdateLedger(change func(*Ledger)) error {
	unlock, err := LockDir(s.fallbackDir(s.Root))
	if err != nil {
		return err
	}
	defer unlock()
	var l Ledger
	if err := ReadJSON(s.ledgerPath(), &l); errors.Is(err, ErrNewer) {
		return err
	}
	change(&l)
	l.Version = ledgerVersion
	for _, list := range []*[]string{&l.Retired, &l.Discarded, &l.Spent, &l.Pins} {
		*list = (*list)[max(0, len(*list)-ledgerEntries):]
	}
	return WriteJSON(s.ledgerPath(), l)
}
