package store

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/shipping"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// While our files would ship from the project, a marker in the fallback directory keeps them there.

func (s *Store) markerPath() string { return filepath.Join(s.fallbackDir(s.Root), "outside") }

// KeptOutside reports whether the project's own directory must not be used.
func (s *Store) KeptOutside() bool { return sys.Exists(s.markerPath()) }

// KeepOutside reports why files would ship from the project, if they would, and then stops using its directory.
func (s *Store) KeepOutside() (why string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if why = shipping.Why(ctx, s.Checkout); why == "" || s.KeptOutside() {
		return why, nil
	}
	if err := sys.MakeDirs(s.fallbackDir(s.Root)); err != nil {
		return why, err
	}
	return why, sys.Swap(s.markerPath(), []byte("v=1\n"))
}

// MarkTold notes that the user has heard why, and reports whether that is news.
func (s *Store) MarkTold(why string) (first bool) {
	told := "v=1\n" + why + "\n"
	return string(sys.Head(s.markerPath(), len(told))) != told && sys.Swap(s.markerPath(), []byte(told)) == nil
}

// ComeBack undoes KeepOutside.
func (s *Store) ComeBack() error { return os.Remove(s.markerPath()) }

// HideFromPackagers writes the .gitignore of a project's .claude, unless it has one.
func (s *Store) HideFromPackagers() error { return hide(localDir(s.Root)) }

func hide(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	for _, name := range []string{historyName, sessionsName} {
		// The temporary file lies where git does not see it.
		if realDirs(filepath.Dir(dir), ".claude", name) && sys.Exists(filepath.Join(dir, name, ".gitignore")) && !sys.Exists(path) {
			return sys.Replace(path, filepath.Join(dir, name), []byte(shipping.IgnoreFile), 0o644)
		}
	}
	return nil
}

// Tidy removes that .gitignore, and the directory, once nothing of ours is left there.
func (s *Store) Tidy() {
	dir := localDir(s.Root)
	path := filepath.Join(dir, ".gitignore")
	isInUse := slices.ContainsFunc(sys.Names(dir), func(name string) bool { return strings.HasPrefix(name, "handoff_") })
	if content, _, _ := sys.Read(path, 1<<10); !isInUse && content == shipping.IgnoreFile && realDirs(s.Root, ".claude") {
		_ = cmp.Or(os.Remove(path), os.Remove(dir)) // the directory stays if it holds anything
	}
}

// MoveDocuments gathers the handoffs in one place: the fallback directory while they are kept outside, or else the project.
func (s *Store) MoveDocuments(wait time.Duration) error {
	from := s.fallbackDir(s.Root)
	if s.KeptOutside() {
		from = localDir(s.Root)
	}
	current := filepath.Join(from, currentName)
	history := filepath.Join(from, historyName)
	if !sys.Exists(current) && !sys.Exists(history) {
		return nil
	}
	to, err := s.Lock(false, wait)
	if err != nil {
		return err
	}
	defer to.Close()
	if raw, modified, err := sys.Read(current, 16*MaxDocument); err == nil {
		if modified.After(sys.Modified(to.CurrentPath())) {
			err = cmp.Or(to.keepInHistory(to.CurrentPath(), nil), moveFile(current, to.CurrentPath()))
		} else if _, err = to.AddToHistory(raw, modified); err == nil {
			err = os.Remove(current)
		}
		if err != nil {
			return err
		}
	}
	return moveDir(history, to.history, wait, func(path, target string) error {
		return moveFile(path, FreeName(strings.TrimSuffix(target, ".md"), "_", 1))
	})
}

// MoveSessions does the same for the logs and dumps. Of two files with one name, the newer stays.
func (s *Store) MoveSessions(wait time.Duration) error {
	from := s.fallbackSessions()
	to := filepath.Join(localDir(s.Main), sessionsName)
	if s.KeptOutside() {
		from, to = to, from
	}
	if !sys.IsDir(from) {
		return nil
	}
	if err := s.makePrivate(to); err != nil {
		return err
	}
	s.sessionsDir = ""
	return moveDir(from, to, wait, func(path, target string) error {
		if sys.Modified(target).After(sys.Modified(path)) {
			return os.Remove(path)
		}
		return moveFile(path, target)
	})
}

// moveDir takes each of a directory's locks, and moves all else. clash moves a file whose name is taken.
func moveDir(from, to string, wait time.Duration, clash func(path, target string) error) error {
	entries, _ := os.ReadDir(from) // none, if it is not there
	isLock := func(name string) bool { return text.HasAnyPrefix(name, ".lock", ".handoff_lock_") }
	for _, entry := range entries {
		if isLock(entry.Name()) {
			unlock, err := sys.Lock(filepath.Join(from, entry.Name()), wait)
			if err != nil {
				return err
			}
			defer unlock()
		}
	}
	for _, entry := range entries {
		path := filepath.Join(from, entry.Name())
		target := filepath.Join(to, entry.Name())
		var err error
		switch {
		case entry.IsDir():
			err = cmp.Or(sys.MakeDirs(target), moveDir(path, target, wait, clash))
		case isLock(entry.Name()), entry.Name() == ".gitignore", !entry.Type().IsRegular():
		case sys.Exists(target):
			err = clash(path, target)
		default:
			err = moveFile(path, target)
		}
		if err != nil {
			return err
		}
	}
	return os.RemoveAll(from)
}

// moveFile also works from one file system to another.
func moveFile(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	content, modified, err := sys.Read(from, 1<<32)
	if err == nil {
		err = sys.Replace(to, filepath.Dir(to), []byte(content), 0o600)
	}
	if err != nil {
		return err
	}
	return cmp.Or(os.Chtimes(to, modified, modified), os.Remove(from))
}
