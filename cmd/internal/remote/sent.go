package remote

import (
	"encoding/json"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const sentVersion = 2

// sent is what this machine's branch holds.
type sent struct {
	Version int    `json:"v"`
	Machine string `json:"machine"`
	// Key is a hash of the key that the branch is encrypted with.
	Key string `json:"key"`
	// Tip is the last commit that the remote is known to have taken, and Packs its number.
	Tip   string `json:"tip,omitempty"`
	Packs int    `json:"packs,omitempty"`
	// Tried has the number of each commit that was pushed since, with no word of how that went.
	Tried map[string]int `json:"tried,omitempty"`
	// Sessions says how far each one's file has gone. It is noted before the push, so it names all that the branch may hold.
	Sessions map[string]progress `json:"sessions"`
	// Hashes has one for each tombstone, checkout and set of rules that has gone.
	Hashes map[string]string `json:"hashes"`
	// HoldsForgotten means that the branch is to be written anew.
	HoldsForgotten bool `json:"holds_forgotten,omitempty"`
}

// progress is how far a session's file has been looked at.
type progress struct {
	Log  string `json:"log,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Gone means that some of its lines may have.
	Gone bool `json:"gone,omitempty"`
}

func (s *Sync) readSent() error {
	path := s.p.Home.SyncPath("sent.json")
	content, _, _ := sys.Read(path, 256<<20) // without it, all goes again on a new branch
	if err := store.CheckVersion(path, []byte(content), sentVersion); err != nil {
		return err
	}
	key := text.Hash(s.key.Recipient().String())
	if json.Unmarshal(migrate.Sent([]byte(content)), &s.sent) != nil || !text.IsHex(s.sent.Machine) {
		s.sent = sent{Machine: home.NewID()}
	}
	if s.sent.Key != key || s.sent.Sessions == nil || s.sent.Hashes == nil {
		s.sent = s.sent.emptied()
		s.sent.Key = key
	}
	return nil
}

// emptied describes a branch of the same name that holds nothing yet.
func (s sent) emptied() sent {
	return sent{
		Version:  sentVersion,
		Machine:  s.Machine,
		Key:      s.Key,
		Sessions: map[string]progress{},
		Hashes:   map[string]string{},
	}
}

func (s *Sync) saveSent() error { return store.WriteJSON(s.p.Home.SyncPath("sent.json"), s.sent) }

// rename leaves our branch as it is, to be read like any other machine's, and goes on in a new one.
func (s *Sync) rename() error {
	s.sent = s.sent.emptied()
	s.sent.Machine = home.NewID()
	return s.saveSent()
}

// reconcile compares what we know of our branch with where the remote has it, if at all.
func (s *Sync) reconcile(tip string) error {
	switch number, tried := s.sent.Tried[tip]; {
	case tip == s.sent.Tip:
	case tip == "":
		s.sent = s.sent.emptied()
	case tried && number == 1: // it began the branch anew
		s.sent = s.sent.emptied()
		fallthrough
	case tried:
		s.sent.Tip = tip
		s.sent.Packs = number
	default: // this home was restored from a backup, or copied to another machine
		s.result.Notices = append(s.result.Notices,
			"this machine's branch holds work that it did not send; it takes that in, and goes on under a new name")
		return s.rename()
	}
	if s.sent.Tip != "" && !s.git.has(s.sent.Tip) {
		return s.git.fetchOwn(s.sent.Machine)
	}
	return nil
}
