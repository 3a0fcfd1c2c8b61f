package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// sent is what this machine's branch holds. It is stored before each push, so a kill at any moment
// leaves either the old tip or the new one, and never a pack that is counted twice.
type sent struct {
	Version int    `json:"v"`
	Machine string `json:"machine"`
	// Key is a hash of the key that the branch is encrypted with.
	Key   string `json:"key"`
	Tip   string `json:"tip,omitempty"`
	Packs int    `json:"packs,omitempty"`
	// Rewritten means that the remote has yet to lose the old branch.
	Rewritten bool `json:"rewritten,omitempty"`
	// Sessions is by project and id, with a slash between. Rules has a hash for each project.
	Sessions map[string]progress `json:"sessions"`
	Rules    map[string]string   `json:"rules"`
}

// progress is how far a session's file has been looked at, and how many of its lines have gone.
type progress struct {
	Size  int64 `json:"size"`
	Lines int   `json:"lines,omitempty"`
}

func (s *Sync) readSent() error {
	path := s.p.Home.SyncPath("sent.json")
	content, _, _ := sys.Read(path, 256<<20) // without it, all goes again on a new branch
	if err := store.CheckVersion(path, []byte(content), 1); err != nil {
		return err
	}
	key := text.Hash(s.key.Recipient().String())
	if json.Unmarshal([]byte(content), &s.sent) != nil || !text.IsHex(s.sent.Machine) {
		s.sent = sent{Machine: home.NewID()}
	}
	if s.sent.Key != key || s.sent.Sessions == nil || s.sent.Rules == nil {
		s.startOver()
		s.sent.Key = key
	}
	return nil
}

// startOver begins a new branch, which will take the old one's place.
func (s *Sync) startOver() {
	old := s.sent
	s.sent = sent{
		Version: 1, Machine: old.Machine, Key: old.Key, Rewritten: old.Rewritten || old.Tip != "",
		Sessions: map[string]progress{}, Rules: map[string]string{},
	}
}

func (s *Sync) saveSent() error { return store.WriteJSON(s.p.Home.SyncPath("sent.json"), s.sent) }

// outgoing gathers entries into packs, and commits each to the mirror.
type outgoing struct {
	*Sync
	entries bytes.Buffer
}

func (s *Sync) newOutgoing() *outgoing { return &outgoing{Sync: s} }

func (o *outgoing) add(e entry) error {
	if err := text.WriteJSON(&o.entries, e); err != nil || o.entries.Len() < packBytes {
		return err
	}
	return o.flush()
}

func (o *outgoing) flush() error {
	pack, err := seal(o.key, header{o.sent.Machine, o.config.Name, o.sent.Packs + 1, time.Now().UTC()}, o.entries.Bytes())
	if err != nil {
		return err
	}
	tip, err := o.git.commit(o.sent.Tip, pack)
	if err != nil {
		return fmt.Errorf("storing a pack: %w", err)
	}
	o.sent.Tip = tip
	o.sent.Packs++
	o.result.Bytes += int64(len(pack))
	o.entries.Reset()
	return nil
}
