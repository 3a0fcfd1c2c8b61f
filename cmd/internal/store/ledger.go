package store

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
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
	// Retired are handoffs with rules that a later one replaced. Copied back, they do not bind.
	Retired []string `json:"retired,omitempty"`
	// Discarded are handoffs and sessions that must not be loaded again, and Spent those that
	// HANDOFF_LOAD=once has loaded. Nothing from before Cutoff is loaded at startup.
	Discarded []string  `json:"discarded,omitempty"`
	Spent     []string  `json:"spent,omitempty"`
	Cutoff    time.Time `json:"cutoff,omitzero"`
	// Pins are seals of the pin contents that the user has trusted by hand.
	Pins []string `json:"pins,omitempty"`
}

func (s *Store) ledgerPath() string { return filepath.Join(s.fallbackDir(s.Root), "ledger.json") }

// Ledger returns an empty one if it is missing or damaged: at worst the user is asked or told again.
func (s *Store) Ledger() (l Ledger) {
	content, _, err := sys.Read(s.ledgerPath(), MaxDocument)
	if err != nil || json.Unmarshal([]byte(content), &l) != nil {
		return Ledger{}
	}
	return l
}

// UpdateLedger changes the ledger under its lock.
func (s *Store) UpdateLedger(change func(*Ledger)) error {
	dir := s.fallbackDir(s.Root)
	if err := sys.MakeDirs(dir); err != nil {
		return err
	}
	unlock, err := sys.Lock(filepath.Join(dir, ".lock"), 10*sys.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	l := s.Ledger()
	if l.Version > ledgerVersion {
		return fmt.Errorf("%s was written by a newer handoff; upgrade this one", s.ledgerPath())
	}
	change(&l)
	l.Version = ledgerVersion
	for _, list := range []*[]string{&l.Retired, &l.Discarded, &l.Spent, &l.Pins} {
		*list = (*list)[max(0, len(*list)-ledgerEntries):]
	}
	content, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return sys.Replace(s.ledgerPath(), dir, append(content, '\n'), 0o600)
}
