package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The files of a session are named by these prefixes and its id.
const (
	StatePrefix = ".handoff_state_"
	DumpPrefix  = "handoff_raw_"
)

// SessionsDir returns where session states and dumps are. Once they have moved to the fallback
// directory they stay there, so that per-turn hooks need not ask git.
func (s *Store) SessionsDir() string {
	if s.sessionsDir != "" {
		return s.sessionsDir
	}
	s.sessionsDir = s.fallbackSessions()
	if !sys.Exists(s.sessionsDir) && realDirs(s.Main, ".claude", sessionsName) {
		s.sessionsDir = filepath.Join(localDir(s.Main), sessionsName)
	}
	return s.sessionsDir
}

func (s *Store) fallbackSessions() string { return filepath.Join(s.fallbackDir(s.Main), sessionsName) }

// SessionsInFallback reports whether sessions are kept outside the project.
func (s *Store) SessionsInFallback() bool { return s.SessionsDir() == s.fallbackSessions() }

// MoveSessionsToFallback stops using the project's own directory for sessions, and leaves what is there.
func (s *Store) MoveSessionsToFallback() error {
	s.sessionsDir = s.fallbackSessions()
	return s.makePrivate(s.sessionsDir)
}

// InSessionsDir runs write in a prepared directory, and again in the fallback if the project forbids it.
func (s *Store) InSessionsDir(write func(dir string) error) error {
	if !sys.Exists(s.SessionsDir()) {
		if why, err := s.mainStore().KeepOutside(); why != "" && err == nil {
			s.sessionsDir = s.fallbackSessions()
		}
	}
	attempt := func() error {
		if err := s.makePrivate(s.SessionsDir()); err != nil {
			return err
		}
		return write(s.SessionsDir())
	}
	err := attempt()
	if !sys.Forbidden(err) || s.SessionsInFallback() {
		return err
	}
	local := s.SessionsDir()
	if moveErr := s.MoveSessionsToFallback(); moveErr != nil {
		s.sessionsDir = local
		return errors.Join(err, moveErr)
	}
	copySessions(local, s.SessionsDir())
	return attempt()
}

// copySessions is a best effort: a session that is left behind is rebuilt from its transcript.
func copySessions(from, to string) {
	files, _ := os.ReadDir(from)
	for _, file := range files {
		target := filepath.Join(to, file.Name())
		if !text.HasAnyPrefix(file.Name(), StatePrefix, DumpPrefix, "."+DumpPrefix) || sys.Exists(target) {
			continue
		}
		if content, _, err := sys.Read(filepath.Join(from, file.Name()), 16*MaxDocument); err == nil {
			_ = sys.Replace(target, to, []byte(content), 0o600)
		}
	}
}

// IDPath returns the file that holds the checkout's id. It lies in git's directory, so that
// it survives a rename and git clean. Outside git it lies with the sessions.
func (s *Store) IDPath() string {
	if s.InGit() {
		return filepath.Join(s.CommonDir, "info", "handoff.id")
	}
	return filepath.Join(s.SessionsDir(), ".handoff_id")
}

// WriteID gives the checkout its id.
func (s *Store) WriteID(id string) error {
	if _, err := os.Stat(s.Main); err != nil {
		return err // an old transcript's project, which must not be made again
	}
	write := func(string) error { return sys.Swap(s.IDPath(), []byte(id+"\n")) }
	if s.InGit() {
		return write("")
	}
	return s.InSessionsDir(write)
}

// FallbackDir is where the files of the project at this path go, when they cannot stay in it.
func (s *Store) FallbackDir() string { return s.fallbackDir(s.Root) }

// SessionsDirs returns every directory where this checkout's sessions may have left files.
func (s *Store) SessionsDirs() []string {
	dirs := []string{s.fallbackSessions()}
	if realDirs(s.Root, ".claude", sessionsName) {
		dirs = append(dirs, filepath.Join(localDir(s.Root), sessionsName))
	}
	return dirs
}

// Reopen forgets where the sessions were, since they may have moved.
func (s *Store) Reopen() { s.sessionsDir = "" }
