package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const dumpPrefix = "handoff_raw_"

// State returns a session's last committed state, without locking.
func (s *Store) State(id string) (State, bool) {
	file, info, err := sys.Open(s.statePath(id), os.O_RDONLY)
	if err != nil {
		return State{}, false
	}
	defer file.Close()
	state, length, err := lastState(file, info.Size())
	state.ID = id
	return state, err == nil && length > 0
}

// Facts returns a session's committed facts, without locking.
func (s *Store) Facts(id string) (*Facts, error) {
	file, info, err := sys.Open(s.statePath(id), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, length, err := lastState(file, info.Size())
	if err != nil {
		return nil, err
	}
	return readFacts(file, length)
}

// Sessions returns every session's state, the most recently active first, and the ids of
// those that left a dump or a state file but no state that can be read.
func (s *Store) Sessions() (states []State, lost []string) {
	files, _ := os.ReadDir(s.SessionsDir()) // none, if it cannot be read
	seen := map[string]bool{}
	for _, file := range files {
		id := between(file.Name(), statePrefix, stateSuffix) + between(file.Name(), dumpPrefix, ".md")
		if !claudecode.ValidID(id) || !file.Type().IsRegular() || seen[id] {
			continue
		}
		seen[id] = true
		if state, ok := s.State(id); ok {
			states = append(states, state)
		} else if sys.Exists(s.statePath(id)) || s.isDump(id) {
			lost = append(lost, id)
		}
	}
	slices.SortFunc(states, func(a, b State) int { return b.Active.Compare(a.Active) })
	return states, lost
}

func between(name, prefix, suffix string) string {
	if name, ok := strings.CutPrefix(name, prefix); ok {
		if name, ok := strings.CutSuffix(name, suffix); ok {
			return name
		}
	}
	return ""
}

// DumpPath returns where a session's dump is.
func (s *Store) DumpPath(id string) string { return DumpIn(s.SessionsDir(), id) }

// DumpIn names a session's dump in any directory.
func DumpIn(dir, id string) string { return filepath.Join(dir, dumpPrefix+id+".md") }

func (s *Store) isDump(id string) bool {
	file, _, err := sys.Open(s.DumpPath(id), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	const title = "# Raw session dump"
	start := make([]byte, len(title))
	_, _ = file.Read(start) // too short is not ours
	return string(start) == title
}

// OpenDump opens a session's dump for writing, and returns its size. Hold its Journal.
// A symlink in its place is removed, never followed.
func (s *Store) OpenDump(id string) (*os.File, int64, error) {
	file, info, err := sys.Open(s.DumpPath(id), os.O_RDWR|os.O_CREATE)
	if errors.Is(err, sys.ErrNotRegular) && os.Remove(s.DumpPath(id)) == nil {
		file, info, err = sys.Open(s.DumpPath(id), os.O_RDWR|os.O_CREATE)
	}
	if err != nil {
		return nil, 0, err
	}
	if info.Mode().Perm()&0o077 != 0 {
		_ = file.Chmod(0o600) // some file systems have no modes
	}
	return file, info.Size(), nil
}

// ShareDump makes a worktree's dump and the main checkout's one file, where hard links work:
// the bash tool kept it in the worktree, and scripts look for it there.
func (s *Store) ShareDump(id string) {
	dir := filepath.Join(s.local(s.Root), sessionsName)
	if !s.Linked() || s.SessionsAreAway() || !plain(s.Root, ".claude", sessionsName) || makePrivate(dir, inProject) != nil {
		return
	}
	if os.Link(s.DumpPath(id), DumpIn(dir, id)) != nil && !sys.Exists(s.DumpPath(id)) {
		_ = os.Link(DumpIn(dir, id), s.DumpPath(id))
		_ = os.Link(bashCursor(dir, id), bashCursor(s.SessionsDir(), id))
	}
}

func bashCursor(dir, id string) string { return filepath.Join(dir, "."+dumpPrefix+id+".cursor") }

// BashCursor returns how many transcript lines the bash tool had dumped into dir.
func BashCursor(dir, id string) (lines int64, found bool) {
	return readNumber(bashCursor(dir, id))
}

// BashStart returns when the bash tool first saw a session, or the zero time.
func (s *Store) BashStart(id string) time.Time {
	if seconds, ok := readNumber(filepath.Join(s.SessionsDir(), ".session_started_"+id)); ok {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

func readNumber(path string) (int64, bool) {
	content, _, _ := sys.Read(path, 64) // unreadable fails to parse
	n, err := strconv.ParseInt(strings.TrimSpace(content), 10, 64)
	return n, err == nil && n >= 0
}

// RemoveSession deletes a session's files, unless it was taken up again since state was read.
func (s *Store) RemoveSession(state State) error {
	j, err := s.Journal(state.ID, 0)
	if err != nil {
		return err
	}
	defer j.Close()
	if !j.State.Attached.Equal(state.Attached) || !j.State.Active.Equal(state.Active) {
		return nil
	}
	j.file.Close()
	id := state.ID
	paths := []string{s.cachePath(id), bashCursor(s.SessionsDir(), id), s.rootPath(id), s.statePath(id)}
	if s.isDump(id) {
		paths = slices.Insert(paths, 0, s.DumpPath(id))
	}
	if state.Worktree == s.Root && plain(s.Root, ".claude", sessionsName) {
		paths = append(paths, DumpIn(filepath.Join(s.local(s.Root), sessionsName), id))
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Sweep deletes the caches and temporary files that no session has touched for a week.
func (s *Store) Sweep(now time.Time) {
	sweep(s.SessionsDir(), now.AddDate(0, 0, -7), func(name string) bool {
		return text.HasAnyPrefix(name, "."+statePrefix, "."+cachePrefix) || strings.HasPrefix(name, cachePrefix) && s.isCache(name)
	})
	sweep(s.markersDir(), now.AddDate(0, 0, -30), func(string) bool { return true })
}

// sweep is a best effort: what stays is tried again next time.
func sweep(dir string, before time.Time, ours func(name string) bool) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if file.Type().IsRegular() && ours(file.Name()) {
			if info, err := file.Info(); err == nil && info.ModTime().Before(before) {
				_ = os.Remove(filepath.Join(dir, file.Name()))
			}
		}
	}
}

// CountSessions returns how many states there are, without reading them.
func (s *Store) CountSessions() (n int) {
	files, _ := os.ReadDir(s.SessionsDir()) // none, if it cannot be read
	for _, file := range files {
		if strings.HasPrefix(file.Name(), statePrefix) {
			n++
		}
	}
	return n
}
