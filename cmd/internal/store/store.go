// Package store keeps a project's handoffs and its ledger, and says where its other files go.
// It decides nothing about what is worth keeping. Start at [Store.Handoffs] and [Store.Lock].
//
// A project's files live under its .claude directory. When that would be unsafe (git tracks them,
// they would ship, a symlink is in the way, the directory is read-only) they live in a fallback directory under
// the user's home.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Paths relative to a project's root, as git names them.
const (
	// OwnPrefix begins the path of everything of ours.
	OwnPrefix    = ".claude/handoff_"
	CurrentPath  = ".claude/" + currentName
	HistoryPath  = ".claude/" + historyName
	SessionsPath = ".claude/" + sessionsName
	PinPath      = ".claude/handoff_pinned.md"
	ExportPath   = "HANDOFF.md"
	// OtherToolsPath is where some other tools keep their handoff.
	OtherToolsPath = ".claude/handoff.md"
)

const (
	currentName  = "handoff_current.md"
	historyName  = "handoff_history"
	sessionsName = "handoff_backups"
)

// Limits on what is read.
const (
	MaxDocument = 8 << 20
	// MaxNotes bounds Notes, and any other tool's handoff.
	MaxNotes = 1 << 20
)

// Store is one checkout's files. Documents belong to each worktree; sessions and their dumps are
// kept in the main checkout, since a worktree can vanish unannounced.
type Store struct {
	repo.Checkout
	fallbackParent string
	sessionsDir    string
}

// Open touches nothing on disk. fallbackParent holds the fallback directories of all projects.
func Open(checkout repo.Checkout, fallbackParent string) *Store {
	return &Store{Checkout: checkout, fallbackParent: fallbackParent}
}

func (s *Store) mainStore() *Store { return Open(s.MainCheckout(), s.fallbackParent) }

func localDir(root string) string { return filepath.Join(root, ".claude") }

func (s *Store) fallbackDir(root string) string {
	return filepath.Join(s.fallbackParent, safeName(filepath.Base(root), 40)+"-"+text.Hash(root))
}

// safeName makes a part of a file name out of any text.
func safeName(s string, most int) string {
	return text.Head(strings.Map(func(r rune) rune {
		if r == '.' || (r < 128 && text.IsAlnum(byte(r))) {
			return r
		}
		return '-'
	}, s), most)
}

// realDirs reports whether each directory from parent down through names is real, or not there yet.
func realDirs(parent string, names ...string) bool {
	for _, name := range names {
		parent = filepath.Join(parent, name)
		info, err := os.Lstat(parent)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		if !info.IsDir() {
			return false
		}
	}
	return true
}

// makePrivate creates a directory that git ignores, before anything else goes into it.
// It never brings back a project's root that has gone.
func (s *Store) makePrivate(dir string) error {
	ignore := filepath.Join(dir, ".gitignore")
	content, _, err := sys.Read(ignore, 4<<10)
	if err == nil && strings.TrimSpace(content) == "*" {
		return nil
	}
	if content != "" || errors.Is(err, sys.ErrNotRegular) {
		return fmt.Errorf("%s is not ours: %w", ignore, fs.ErrPermission)
	}
	if !strings.HasPrefix(dir, s.fallbackParent) {
		if _, err := os.Stat(filepath.Dir(filepath.Dir(dir))); err != nil {
			return err
		}
	}
	if err := sys.MakeDirs(dir); err != nil {
		return err
	}

	f, _, err := sys.Open(ignore, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = f.WriteString("*\n")
	err = errors.Join(err, f.Close(), os.Chmod(ignore, 0o644), os.Chmod(dir, 0o700))
	if parent := filepath.Dir(dir); err == nil && filepath.Base(parent) == ".claude" {
		return hide(parent)
	}
	return err
}

// ReadProjectFile reads a file that any tool may have written, following no link on the way.
func (s *Store) ReadProjectFile(name string, limit int64) (string, time.Time, error) {
	parts := strings.Split(name, "/")
	if !realDirs(s.Root, parts[:len(parts)-1]...) {
		return "", time.Time{}, &fs.PathError{Op: "read", Path: name, Err: sys.ErrNotRegular}
	}
	return sys.Read(filepath.Join(s.Root, name), limit)
}

// LinkInTheWay reports whether a symlink or a file stands where the project's documents go.
func (s *Store) LinkInTheWay() bool { return !realDirs(s.Root, ".claude", historyName) }

// Worktree is how a session's status names this checkout.
func (s *Store) Worktree() string {
	if s.Linked() {
		return s.Root
	}
	return ""
}

// Adopts reports whether a worktree has been removed, and this main checkout takes over its sessions.
func (s *Store) Adopts(worktree string) bool {
	return worktree != "" && !s.Linked() && !sys.IsDir(worktree)
}

// Name returns a path that a setting gives: from the root if it lies inside the project, and otherwise absolute.
func (s *Store) Name(path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Root, path)
	}
	if relative, inside := repo.Within(s.Root, path); inside {
		return relative, true
	}
	return path, false
}
