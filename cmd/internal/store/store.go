// Package store owns every path, lock and write of handoff state.
//
// A project's files live under its .claude directory. When that would be unsafe (git tracks them,
// a symlink is in the way, the directory is read-only) they live under the user's Claude directory
// instead, which this package calls away. It decides nothing about what is worth keeping.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Paths relative to a project's root, as git names them.
const (
	CurrentPath  = ".claude/" + currentName
	HistoryPath  = ".claude/" + historyName
	SessionsPath = ".claude/" + sessionsName
	PinPath      = ".claude/handoff_pinned.md"
	ExportPath   = "HANDOFF.md"
	// ForeignPath is where some other tools keep their handoff.
	ForeignPath = ".claude/handoff.md"
)

const (
	currentName  = "handoff_current.md"
	historyName  = "handoff_history"
	sessionsName = "handoff_backups"
	maxDocument  = 8 << 20
)

// Store is one project's state. Documents belong to each worktree; sessions and their dumps are
// kept in the main checkout, since a worktree can vanish unannounced.
type Store struct {
	repo.Project
	User
	sessions string
}

// Open touches nothing on disk.
func Open(project repo.Project, env claudecode.Env) *Store {
	return &Store{Project: project, User: User{env}}
}

func (s *Store) local(root string) string { return filepath.Join(root, ".claude") }

func (s *Store) away(root string) string {
	name := text.Head(strings.Map(safeInName, filepath.Base(root)), 40)
	return s.env.UserDir("handoff", "projects", name+"-"+text.Hash(root))
}

func safeInName(r rune) rune {
	if r < 128 && (text.IsAlnum(byte(r)) || r == '.') {
		return r
	}
	return '-'
}

// plain reports whether each directory from parent down through names is real, or not there yet.
func plain(parent string, names ...string) bool {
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
// It creates parents up to depth levels above, and so never brings back a root that has gone.
func makePrivate(dir string, depth int) error {
	ignore := filepath.Join(dir, ".gitignore")
	content, _, err := sys.Read(ignore, 4<<10)
	if err == nil && strings.TrimSpace(content) == "*" {
		return nil
	}
	if content != "" || errors.Is(err, sys.ErrNotRegular) {
		return fmt.Errorf("%s is not ours: %w", ignore, fs.ErrPermission)
	}
	if err := makeDir(dir, depth); err != nil {
		return err
	}
	f, _, err := sys.Open(ignore, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = f.WriteString("*\n")
	return errors.Join(err, f.Close(), os.Chmod(ignore, 0o644), os.Chmod(dir, 0o700))
}

func makeDir(dir string, depth int) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && depth > 0 {
		if err = makeDir(filepath.Dir(dir), depth-1); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Depths for makePrivate.
const (
	inProject = 1 // .claude may be created, the root may not
	anyDepth  = 64
)

// SessionsDir returns where session states and dumps are. Once they have moved away they stay
// there, so that per-turn hooks need not ask git.
func (s *Store) SessionsDir() string {
	if s.sessions == "" {
		if s.sessions = s.awaySessions(); !sys.Exists(s.sessions) && plain(s.Main, ".claude", sessionsName) {
			s.sessions = filepath.Join(s.local(s.Main), sessionsName)
		}
	}
	return s.sessions
}

func (s *Store) awaySessions() string { return filepath.Join(s.away(s.Main), sessionsName) }

// SessionsAreAway reports whether sessions are kept outside the project.
func (s *Store) SessionsAreAway() bool { return s.SessionsDir() == s.awaySessions() }

// MoveSessionsAway stops using the project's own directory for sessions, and leaves what is there.
func (s *Store) MoveSessionsAway() error {
	s.sessions = s.awaySessions()
	return makePrivate(s.sessions, anyDepth)
}

// inSessionsDir runs write in a prepared directory, and again away if the project forbids it.
func (s *Store) inSessionsDir(write func(dir string) error) error {
	if !s.SessionsAreAway() {
		local := s.sessions
		err := makePrivate(local, inProject)
		if err == nil {
			err = write(local)
		}
		if !sys.Forbidden(err) {
			return err
		}
		if awayErr := s.MoveSessionsAway(); awayErr != nil {
			s.sessions = local
			return errors.Join(err, awayErr)
		}
		copySessions(local, s.sessions)
	}
	if err := makePrivate(s.sessions, anyDepth); err != nil {
		return err
	}
	return write(s.sessions)
}

// copySessions is a best effort: a session that is left behind is rebuilt from its transcript.
func copySessions(from, to string) {
	files, _ := os.ReadDir(from)
	for _, file := range files {
		if !text.HasAnyPrefix(file.Name(), statePrefix, dumpPrefix, "."+dumpPrefix) || sys.Exists(filepath.Join(to, file.Name())) {
			continue
		}
		if content, _, err := sys.Read(filepath.Join(from, file.Name()), 16*maxDocument); err == nil {
			_ = sys.Replace(filepath.Join(to, file.Name()), to, []byte(content), 0o600)
		}
	}
}
