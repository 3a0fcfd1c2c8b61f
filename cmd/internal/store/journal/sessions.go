package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func statePath(s *store.Store, id string) string {
	return filepath.Join(s.SessionsDir(), store.StatePrefix+id+stateSuffix)
}

// ReadState returns a session's last committed state, without locking.
func ReadState(s *store.Store, id string) (state State, found bool) {
	file, info, err := sys.Open(statePath(s, id), os.O_RDONLY)
	if err != nil {
		return State{}, false
	}
	defer file.Close()
	length, err := lastState(file, info.Size(), &state)
	state.ID = id
	return state, err == nil && length > 0
}

// ReadFacts returns a session's committed facts, without locking.
func ReadFacts(s *store.Store, id string) (*Facts, error) {
	file, info, err := sys.Open(statePath(s, id), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	length, err := lastState(file, info.Size(), &State{})
	if err != nil {
		return nil, err
	}
	return readFacts(file, length)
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

// List returns every session's state, and the ids of those that left a dump or a state file
// but no state that can be read.
func List(s *store.Store) (states States, lost []string) {
	files, _ := os.ReadDir(s.SessionsDir()) // none, if it cannot be read
	seen := map[string]bool{}
	for _, file := range files {
		id := text.Between(file.Name(), store.StatePrefix, stateSuffix) + text.Between(file.Name(), store.DumpPrefix, ".md")
		if !agent.ValidID(id) || !file.Type().IsRegular() || seen[id] {
			continue
		}
		seen[id] = true
		if state, ok := ReadState(s, id); ok {
			states = append(states, state)
		} else if sys.Exists(statePath(s, id)) || dump.Exists(s, id) {
			lost = append(lost, id)
		}
	}
	states.Sort()
	return states, lost
}

// Count returns how many states there are, without reading them.
func Count(s *store.Store) (n int) {
	files, _ := os.ReadDir(s.SessionsDir()) // none, if it cannot be read
	for _, file := range files {
		if strings.HasPrefix(file.Name(), store.StatePrefix) {
			n++
		}
	}
	return n
}

// Remove deletes a session's files, unless it was taken up again since state was read.
func Remove(s *store.Store, state *State) (removed bool, err error) {
	j, err := Open(s, state.ID, 0)
	if err != nil {
		return false, err
	}
	defer j.Close()
	if !j.State.Attached.Equal(state.Attached) || !j.State.Active.Equal(state.Active) {
		return false, nil
	}
	j.file.Close() // Windows cannot delete an open file
	// The state goes last, since a dump without one would be taken for a lost session.
	paths := append(dump.Files(s, state.ID, state.Worktree == s.Root), figuresPath(s, state.ID), j.path)
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, nil
}

// Sweep deletes the figures and temporary files that no session has touched for a week.
func Sweep(s *store.Store, now time.Time) {
	sys.Sweep(s.SessionsDir(), now.AddDate(0, 0, -7), func(name string) bool {
		if id, ok := strings.CutPrefix(name, figuresPrefix); ok {
			return ReadFigures(s, id, now).Window > 0 // or it is not ours
		}
		return text.HasAnyPrefix(name, "."+store.StatePrefix, "."+figuresPrefix)
	})
}

// Erase deletes all of a session's files in a checkout, whatever state they are in.
func Erase(s *store.Store, id string) (err error) {
	for _, dir := range s.SessionsDirs() {
		files, _ := os.ReadDir(dir) // none, if it cannot be read
		for _, file := range files {
			name := strings.TrimPrefix(file.Name(), ".")
			for _, prefix := range []string{store.StatePrefix[1:], store.DumpPrefix, "ctx_sl_"} {
				if owner, _, _ := strings.Cut(name, "."); owner == prefix+id {
					err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
				}
			}
		}
	}
	return err
}
