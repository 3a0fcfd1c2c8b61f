package store

import (
	"errors"
	"path/filepath"
	"time"
)

const (
	ledgerVersion = 2
	ledgerEntries = 200
)

// Ledger is what we remember about a project beyond its documents. It is kept outside the
// project, where a clone cannot supply one.
type Ledger struct {
	Version int `json:"v"`
	// Told are the binding rules that the user last heard about.
	Told []string `json:"told,omitempty"`
	// Discarded are handoffs and sessions that must not be loaded again, and Spent those that
	// HANDOFF_LOAD=once has loaded.
	Discarded []string `json:"discarded,omitempty"`
	Spent     []string `json:"spent,omitempty"`
	// Cutoffs holds, for each branch or for AnyBranch, the time of the last discard there. What led up to
	// the discarded work must not take its place.
	Cutoffs map[string]time.Time `json:"cutoffs,omitempty"`
	// NextTask is the one that the user has chosen for the next new session, at NextTaskTime.
	NextTask     string    `json:"next_task,omitempty"`
	NextTaskTime time.Time `json:"next_task_time,omitzero"`
	// Pins are seals of the pin contents that the user has trusted by hand.
	Pins []string `json:"pins,omitempty"`
}

// AnyBranch is no branch's name.
const AnyBranch = "*"

// LedgerPath names its file.
func (s *Store) LedgerPath() string { return filepath.Join(s.fallbackDir(s.Root), "ledger.json") }

// Ledger returns an empty one if it is missing or damaged: at worst the user is asked or told again.
func (s *Store) Ledger() (l Ledger) {
	if ReadVersion(s.LedgerPath(), ledgerVersion, &l) != nil {
		return Ledger{}
	}
	return l
}

// InheritLedger takes over the ledger that the project had at another root.
func (s *Store) InheritLedger(oldRoot string) error {
	var old Ledger
	if ReadVersion(filepath.Join(s.fallbackDir(oldRoot), "ledger.json"), ledgerVersion, &old) != nil {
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
	if err := ReadVersion(s.LedgerPath(), ledgerVersion, &l); errors.Is(err, ErrNewer) {
		return err
	}
	change(&l)
	l.Version = ledgerVersion
	for _, list := range []*[]string{&l.Discarded, &l.Spent, &l.Pins} {
		*list = (*list)[max(0, len(*list)-ledgerEntries):]
	}
	return WriteJSON(s.LedgerPath(), l)
}
