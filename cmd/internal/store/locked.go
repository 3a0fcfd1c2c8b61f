package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// LockedHandoffs is the right to change a project's documents. Read the Handoffs only after taking it.
type LockedHandoffs struct {
	store   *Store
	dir     string
	history string
	// Close releases the lock.
	Close func()
}

// Lock locks the documents in the project, or those in its fallback directory.
func (s *Store) Lock(inFallback bool, wait time.Duration) (*LockedHandoffs, error) {
	l := &LockedHandoffs{store: s, dir: localDir(s.Root)}
	if inFallback || s.KeptOutside() {
		l.dir = s.fallbackDir(s.Root)
	}
	l.history = filepath.Join(l.dir, historyName)
	if err := s.makePrivate(l.history); err != nil {
		return nil, err
	}
	if err := errors.Join(sys.Writable(l.dir), sys.Writable(l.history)); err != nil {
		return nil, err
	}
	var err error
	l.Close, err = sys.Lock(filepath.Join(l.history, ".lock"), wait)
	return l, err
}

// CurrentPath is where Publish writes.
func (l *LockedHandoffs) CurrentPath() string { return filepath.Join(l.dir, currentName) }

// Holds reports whether a handoff is under this lock, and so may be changed.
func (l *LockedHandoffs) Holds(h *Handoff) bool {
	return filepath.Dir(h.Path) == l.dir || filepath.Dir(h.Path) == l.history
}

// Publish makes content the current handoff. Whatever it replaces is first copied to the history,
// unless that is spent, which has nothing left to say.
func (l *LockedHandoffs) Publish(content string, spent *Handoff) error {
	outgoing := []string{l.CurrentPath()}
	fallback := filepath.Join(l.store.fallbackDir(l.store.Root), currentName)
	leavesFallback := fallback != l.CurrentPath() && sys.Exists(fallback)
	if leavesFallback {
		outgoing = append(outgoing, fallback)
	}
	for _, path := range outgoing {
		if err := l.keepInHistory(path, spent); err != nil {
			return fmt.Errorf("the current handoff was left as it is: %w", err)
		}
	}
	if err := l.Rewrite(l.CurrentPath(), content); err != nil || !leavesFallback {
		return err
	}
	return os.Remove(fallback)
}

func (l *LockedHandoffs) keepInHistory(path string, spent *Handoff) error {
	raw, modified, err := sys.Read(path, 16*MaxDocument)
	switch {
	case absent(err), errors.Is(err, sys.ErrNotRegular):
		return nil
	case err != nil:
		return err
	case raw == "", spent != nil && raw == spent.Raw:
		return nil
	}
	_, err = l.AddToHistory(raw, modified)
	return err
}

// Rewrite replaces one file. The temporary one lies in the history, where git ignores it.
func (l *LockedHandoffs) Rewrite(path, content string) error {
	return sys.Replace(path, l.history, []byte(content), 0o600)
}

// AddToHistory files a handoff under the time given, and returns its path.
func (l *LockedHandoffs) AddToHistory(content string, at time.Time) (string, error) {
	stamp := at.UTC().Format(stampLayout)
	n := 1
	for _, path := range historyFiles(l.history) {
		if otherStamp, taken := splitName(filepath.Base(path)); otherStamp == stamp {
			if raw, _, err := sys.Read(path, MaxDocument); err == nil && raw == content {
				return path, nil // a killed writer got this far
			}
			n = max(n, taken+1)
		}
	}
	path := FreeName(filepath.Join(l.history, "handoff_"+stamp), "_", n)
	if err := l.Rewrite(path, content); err != nil {
		return "", err
	}
	return path, os.Chtimes(path, at, at)
}

// FreeName returns base.md, or base with the first number from n on that nothing has taken.
func FreeName(base, separator string, n int) string {
	for ; ; n++ {
		path := base + ".md"
		if n > 1 {
			path = base + separator + strconv.Itoa(n) + ".md"
		}
		if !sys.Exists(path) {
			return path
		}
	}
}

// Prune deletes handoffs from the history, and what killed writers left there.
func (l *LockedHandoffs) Prune(handoffs []*Handoff) (err error) {
	for _, h := range handoffs {
		if filepath.Dir(h.Path) == l.history && h.CheckVersion() == nil {
			err = errors.Join(err, os.Remove(h.Path))
		}
	}
	// The lock is ours, so no temporary file is in use, however new.
	sys.Sweep(l.history, time.Now().Add(time.Hour), isTemporary)
	return err
}

func isTemporary(name string) bool {
	_, random, _ := strings.Cut(name, ".md")
	numbered := random != "" && strings.Trim(random, "0123456789") == ""
	return numbered && text.HasAnyPrefix(name, ".handoff_", "."+ExportPath, ".replaced_")
}

// Export writes HANDOFF.md. If that replaces someone else's text, it is kept in the history.
func (l *LockedHandoffs) Export(content, replaced string, now time.Time) (string, error) {
	if replaced != "" {
		backup := FreeName(filepath.Join(l.history, "replaced_"+now.UTC().Format(stampLayout)), "_", 1)
		if err := l.Rewrite(backup, replaced); err != nil {
			return "", err
		}
	}
	path := filepath.Join(l.store.Root, ExportPath)
	tempDir := l.history
	if l.dir != localDir(l.store.Root) {
		tempDir = l.store.Root // a rename cannot cross file systems
	}
	return path, sys.Replace(path, tempDir, []byte(content), 0o600)
}
