package sessionlog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The logs of a checkout lie in its sessions' directory.

const (
	logSuffix   = ".jsonl"
	cachePrefix = ".handoff_digest_"
)

// Path names a session's log.
func Path(s *store.Store, id string) string { return PathIn(s.SessionsDir(), id) }

// PathIn names a session's log in any directory.
func PathIn(dir, id string) string { return filepath.Join(dir, store.StatePrefix+id+logSuffix) }

// CachePath names the cache of its facts.
func CachePath(s *store.Store, id string) string {
	return filepath.Join(s.SessionsDir(), cachePrefix+id+".json")
}

// Open locks and opens a session's log.
func Open(s *store.Store, id string, wait time.Duration) (f *File, err error) {
	err = s.InSessionsDir(func(dir string) (err error) {
		f, err = OpenFile(PathIn(dir, id), id, wait)
		return err
	})
	return f, err
}

// ReadState returns a session's last committed state, without locking.
func ReadState(s *store.Store, id string) (state State, found bool) {
	state, err := StateAt(Path(s, id))
	if err == nil {
		state.ID = id
	}
	return state, err == nil
}

// States are a project's sessions, the most recently active first.
type States []State

// Of returns a session's state, or nil.
func (states States) Of(id string) *State {
	for i := range states {
		if states[i].ID == id {
			return &states[i]
		}
	}
	return nil
}

// Sort restores the order after a state has changed.
func (states States) Sort() {
	slices.SortStableFunc(states, func(a, b State) int { return b.Active.Compare(a.Active) })
}

// List returns every session's state, and the ids of those that left a dump or a log but no state that can be read.
func List(s *store.Store) (states States, lost []string) {
	files, _ := os.ReadDir(s.SessionsDir()) // none, if it cannot be read
	seen := map[string]bool{}
	for _, file := range files {
		id := text.Between(file.Name(), store.StatePrefix, logSuffix) + text.Between(file.Name(), store.DumpPrefix, ".md")
		if !agent.ValidID(id) || !file.Type().IsRegular() || seen[id] {
			continue
		}
		seen[id] = true
		if state, ok := ReadState(s, id); ok {
			states = append(states, state)
		} else if sys.Exists(Path(s, id)) || dump.Exists(dump.Path(s, id)) {
			lost = append(lost, id)
		}
	}
	states.Sort()
	return states, lost
}

// ChangedSince returns the sessions whose logs were written at a time or later, without reading them.
func ChangedSince(s *store.Store, t time.Time) (ids []string) {
	const coarse = 20 * time.Millisecond // a file's clock lags
	for _, name := range sys.Names(s.SessionsDir()) {
		id := text.Between(name, store.StatePrefix, logSuffix)
		if agent.ValidID(id) && sys.Modified(Path(s, id)).Add(coarse).After(t) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Count returns how many logs there are, without reading them.
func Count(s *store.Store) int {
	isOther := func(name string) bool { return !strings.HasPrefix(name, store.StatePrefix) }
	return len(slices.DeleteFunc(sys.Names(s.SessionsDir()), isOther))
}

// Remove deletes a session's files, unless it was taken up again since state was read.
func Remove(s *store.Store, state *State) (removed bool, err error) {
	f, err := Open(s, state.ID, 0)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if !f.State.Attached.Equal(state.Attached) || !f.State.Active.Equal(state.Active) {
		return false, nil
	}
	if path := dump.Path(s, state.ID); dump.Exists(path) {
		err = os.Remove(path)
	}
	DropFigures(s, state.ID)
	// The log goes last, since a dump without one would be taken for a lost session.
	if err = cmp.Or(err, os.RemoveAll(CachePath(s, state.ID))); err != nil {
		return false, err
	}
	return true, f.Delete()
}

// Sweep deletes the figures and temporary files that no session has touched for a week.
func Sweep(s *store.Store, now time.Time) {
	sys.Sweep(s.SessionsDir(), now.AddDate(0, 0, -7), func(name string) bool {
		if id, ok := strings.CutPrefix(name, figuresPrefix); ok {
			figures := ReadFigures(s, id, now)
			return figures.Window > 0 || figures.Limits != nil // or it is not ours
		}
		return text.HasAnyPrefix(name, "."+store.StatePrefix, "."+figuresPrefix, cachePrefix)
	})
}

// OwnerOf returns the session that a file in the sessions' directory belongs to, or nothing.
func OwnerOf(name string) (id string) {
	name, _, _ = strings.Cut(strings.TrimLeft(name, "."), ".")
	for _, prefix := range []string{store.StatePrefix, store.DumpPrefix, figuresPrefix, cachePrefix} {
		if id, ok := strings.CutPrefix(name, strings.TrimPrefix(prefix, ".")); ok {
			return id
		}
	}
	return ""
}
