package policy

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Tombstone says that a session was forgotten, or must never be archived.
type Tombstone struct {
	Version int    `json:"v"`
	Session string `json:"session"`
	// Private means that it ran with HANDOFF_ARCHIVE=0.
	Private bool `json:"private,omitempty"`
	// Forgotten is when it last was. Whatever it has said since is kept.
	Forgotten time.Time `json:"forgotten,omitzero"`
	// Previous is the session before it, so that its thread stays whole.
	Previous string `json:"previous,omitempty"`
	// Records holds a hash of the id of each record that was forgotten, and Withheld of each that is private.
	// A resume or a fork copies those ids. Items holds a hash of each item that its Notes first stated.
	Records  []string `json:"records,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Items    []string `json:"items,omitempty"`
	// Newest is the time of the newest of those records.
	Newest time.Time `json:"newest,omitzero"`
}

// IsForgotten reports whether the session ever was.
func (t Tombstone) IsForgotten() bool { return !t.Forgotten.IsZero() }

// Forgets reports whether what the session itself said or wrote at a time is forgotten.
func (t Tombstone) Forgets(at time.Time) bool {
	return t.IsForgotten() && !at.IsZero() && !at.After(t.Forgotten)
}

// RecordHash identifies an event's record without telling anything of it. It is empty for an event that has none.
func RecordHash(e transcript.Event) string {
	if e.Record == "" {
		return ""
	}
	return text.Hash(e.Record + e.Time.UTC().Format(time.RFC3339Nano))
}

// Learn adds one of the session's own events to a list of the tombstone's.
func (t *Tombstone) Learn(list *[]string, e transcript.Event) {
	hash := RecordHash(e)
	if hash == "" || e.Copied {
		return
	}
	*list = append(*list, hash)
	if e.Time.After(t.Newest) {
		t.Newest = e.Time
	}
}

func (p Policy) tombstonesDir() string { return p.home.Path("handoff", "tombstones") }

// Tombstone returns a session's. It is empty if there is none.
func (p Policy) Tombstone(session string) (t Tombstone) {
	if !agent.ValidID(session) {
		return t
	}
	err := store.ReadVersion(filepath.Join(p.tombstonesDir(), session+".json"), Version, &t)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !sys.NotDir(err) {
		t = Tombstone{Private: true} // one that cannot be understood keeps the session out
	}
	t.Session = session
	return t
}

// Tombstones returns them all.
func (p Policy) Tombstones() (all []Tombstone) {
	for _, name := range sys.Names(p.tombstonesDir()) {
		if session := text.Between(name, "", ".json"); agent.ValidID(session) {
			all = append(all, p.Tombstone(session))
		}
	}
	return all
}

// AddTombstone joins one to what the session has already, and reports whether that covers more now.
func (p Policy) AddTombstone(t Tombstone) (grew bool, err error) {
	unlock, err := store.LockDir(p.tombstonesDir())
	if err != nil {
		return false, err
	}
	defer unlock()
	old := p.Tombstone(t.Session)
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	t = Tombstone{
		Version: Version, Session: t.Session, Private: t.Private || old.Private, Previous: cmp.Or(old.Previous, t.Previous),
		Forgotten: later(t.Forgotten, old.Forgotten), Newest: later(t.Newest, old.Newest),
		Records: union(t.Records, old.Records), Withheld: union(t.Withheld, old.Withheld), Items: union(t.Items, old.Items),
	}
	if bytes.Equal(codec.Append(nil, &t), codec.Append(nil, &old)) {
		return false, nil
	}
	// It comes first, since a reader that trusted an older one would let records through.
	extent := p.extent()
	extent.Version = Version
	extent.Newest = later(extent.Newest, t.Newest)
	extent.Change = home.NewID()
	if err := store.WriteJSON(p.extentPath(), extent); err != nil {
		return false, err
	}
	if err := store.WriteJSON(filepath.Join(p.tombstonesDir(), t.Session+".json"), t); err != nil || !t.IsForgotten() {
		return true, err
	}
	extent.Change = home.NewID()
	extent.Forgetting = extent.Change
	return true, store.WriteJSON(p.extentPath(), extent)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// extent is what can be known of all tombstones without reading them.
type extent struct {
	Version int `json:"v"`
	// Newest is the time of the newest record that any covers.
	Newest time.Time `json:"newest,omitzero"`
	// Change is new after each change, and Forgetting after each that forgets something. Erased is the last one that was carried out.
	Change     string `json:"change"`
	Forgetting string `json:"forgetting,omitempty"`
	Erased     string `json:"erased,omitempty"`
}

func (p Policy) extentPath() string { return filepath.Join(p.tombstonesDir(), ".extent") }

func (p Policy) extent() (e extent) {
	_ = store.ReadVersion(p.extentPath(), Version, &e) // most users have none
	return e
}

// Forgetting names the last change that forgot something, and says whether all that it covers has been erased.
func (p Policy) Forgetting() (change string, erased bool) {
	e := p.extent()
	return e.Forgetting, e.Forgetting == e.Erased
}

// Erased notes that a change has been carried out.
func (p Policy) Erased(change string) error {
	unlock, err := store.LockDir(p.tombstonesDir())
	if err != nil {
		return err
	}
	defer unlock()
	e := p.extent()
	e.Erased = change
	return store.WriteJSON(p.extentPath(), e)
}

// Covered tells the records that some tombstone covers. It reads the tombstones only if
// it meets a record that is old enough to be among them, so a usual turn pays nothing.
type Covered struct {
	extent extent
	// forgotten says of each covered record whether it is forgotten, and not merely private.
	forgotten func() map[string]bool
}

// lastCovered spares an import reading all tombstones again for each session.
var lastCovered atomic.Pointer[Covered]

// Covered returns what is covered now.
func (p Policy) Covered() *Covered {
	c := &Covered{extent: p.extent()}
	if last := lastCovered.Load(); last != nil && last.extent.Change == c.extent.Change {
		return last
	}
	c.forgotten = sync.OnceValue(func() map[string]bool {
		records := map[string]bool{}
		all := p.Tombstones()
		for _, t := range all {
			for _, hash := range t.Withheld {
				records[hash] = false
			}
		}
		for _, t := range all {
			for _, hash := range t.Records {
				records[hash] = true
			}
		}
		return records
	})
	lastCovered.Store(c)
	return c
}

// Of says whether an event is forgotten, and whether it must stay out of the archive.
func (c *Covered) Of(e transcript.Event) (forgotten, withheld bool) {
	if c.extent.Change == "" || e.Record == "" || e.Time.After(c.extent.Newest) {
		return false, false
	}
	forgotten, withheld = c.forgotten()[RecordHash(e)]
	return forgotten, withheld
}

// Forgets returns what tells the forgotten events of one session.
func (p Policy) Forgets(session string) func(transcript.Event) bool {
	covered := p.Covered()
	if covered.extent.Forgetting == "" {
		return func(transcript.Event) bool { return false }
	}
	own := p.Tombstone(session)
	return func(e transcript.Event) bool {
		forgotten, _ := covered.Of(e)
		return forgotten || own.Forgets(e.Time)
	}
}
