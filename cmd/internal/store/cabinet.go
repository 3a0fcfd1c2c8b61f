package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Cabinet is the right to change a project's documents. Read the Shelf only after taking it.
type Cabinet struct {
	store   *Store
	dir     string
	history string
	// Close releases the lock.
	Close func()
}

// Cabinet locks the documents in the project, or those kept away.
func (s *Store) Cabinet(away bool, wait time.Duration) (*Cabinet, error) {
	c, depth := &Cabinet{store: s, dir: s.local(s.Root)}, inProject
	if away {
		c.dir, depth = s.away(s.Root), anyDepth
	}
	c.history = filepath.Join(c.dir, historyName)
	if err := makePrivate(c.history, depth); err != nil {
		return nil, err
	}
	if err := errors.Join(sys.Writable(c.dir), sys.Writable(c.history)); err != nil {
		return nil, err
	}
	var err error
	c.Close, err = sys.Lock(filepath.Join(c.history, ".lock"), wait)
	return c, err
}

// CurrentPath is where Publish writes.
func (c *Cabinet) CurrentPath() string { return filepath.Join(c.dir, currentName) }

// Holds reports whether a handoff is in this cabinet, and so may be changed.
func (c *Cabinet) Holds(e *Entry) bool {
	return filepath.Dir(e.Path) == c.dir || filepath.Dir(e.Path) == c.history
}

// Publish makes content the current handoff. Whatever it replaces is first copied to the history,
// unless that is spent, which has nothing left to say.
func (c *Cabinet) Publish(content string, spent *Entry) error {
	outgoing := []string{c.CurrentPath()}
	if away := filepath.Join(c.store.away(c.store.Root), currentName); away != outgoing[0] && sys.Exists(away) {
		outgoing = append(outgoing, away)
	}
	for _, path := range outgoing {
		raw, modified, err := sys.Read(path, 16*maxDocument)
		if absent(err) || errors.Is(err, sys.ErrNotRegular) || err == nil && (raw == "" || spent != nil && raw == spent.Raw) {
			continue
		}
		if err == nil {
			_, err = c.Archive(raw, modified)
		}
		if err != nil {
			return fmt.Errorf("the current handoff was left as it is: %w", err)
		}
	}
	if err := c.Rewrite(c.CurrentPath(), content); err != nil {
		return err
	}
	if len(outgoing) > 1 {
		return os.Remove(outgoing[1])
	}
	return nil
}

// Rewrite replaces one file. The temporary one lies in the history, where git ignores it.
func (c *Cabinet) Rewrite(path, content string) error {
	return sys.Replace(path, c.history, []byte(content), 0o600)
}

// Archive adds a handoff to the history, under the time given, and returns its path.
func (c *Cabinet) Archive(content string, at time.Time) (string, error) {
	stamp, n := at.UTC().Format(stampLayout), 1
	for _, path := range historyFiles(c.history) {
		if otherStamp, taken := splitName(filepath.Base(path)); otherStamp == stamp {
			if raw, _, err := sys.Read(path, maxDocument); err == nil && raw == content {
				return path, nil // a killed writer got this far
			}
			n = max(n, taken+1)
		}
	}
	path := freeName(filepath.Join(c.history, "handoff_"+stamp), "_", n)
	if err := c.Rewrite(path, content); err != nil {
		return "", err
	}
	return path, os.Chtimes(path, at, at)
}

// freeName returns base.md, or base with the first number from n on that nothing has taken.
func freeName(base, separator string, n int) string {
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
func (c *Cabinet) Prune(entries []*Entry) (err error) {
	for _, e := range entries {
		if filepath.Dir(e.Path) == c.history {
			err = errors.Join(err, os.Remove(e.Path))
		}
	}
	sweep(c.history, time.Now().Add(time.Hour), func(name string) bool {
		_, random, ok := strings.Cut(name, ".md")
		return ok && random != "" && strings.Trim(random, "0123456789") == "" && text.HasAnyPrefix(name, ".handoff_", "."+ExportPath, ".replaced_")
	})
	return err
}

// Export writes HANDOFF.md. If that replaces someone else's text, it is kept in the history.
func (c *Cabinet) Export(content, replaced string, now time.Time) (string, error) {
	if replaced != "" {
		if err := c.Rewrite(freeName(filepath.Join(c.history, "replaced_"+now.UTC().Format(stampLayout)), "_", 1), replaced); err != nil {
			return "", err
		}
	}
	path, tempDir := filepath.Join(c.store.Root, ExportPath), c.history
	if c.dir != c.store.local(c.store.Root) {
		tempDir = c.store.Root // a rename cannot cross file systems
	}
	return path, sys.Replace(path, tempDir, []byte(content), 0o600)
}

// CopyToMain keeps a worktree's handoff in the main checkout, where it outlives the worktree.
// Of our own copies from this worktree, the newest keep stay, and so does the newest with Notes.
func (s *Store) CopyToMain(doc *document.Document, away bool, keep int) error {
	main := s.mainStore()
	if away = away || !plain(main.Root, ".claude", historyName, copiesName); !sys.IsDir(main.Root) {
		return nil
	}
	c, err := main.Cabinet(away, sys.ShortWait)
	if err != nil {
		return err
	}
	defer c.Close()
	dir := filepath.Join(c.history, copiesName)
	if err := makeDir(dir, 0); err != nil {
		return err
	}
	name := func(s string) string { return text.Head(strings.Map(safeInName, s), 60) }
	worktree, branch := name(filepath.Base(s.Root)), name(doc.Meta.Branch)
	content := copyMarker + "worktree=" + worktree + " branch=" + branch + " -->\n" + doc.RenderPlain()
	path := freeName(filepath.Join(dir, "handoff_"+doc.Time.UTC().Format(stampLayout)+"__"+worktree+"__"+branch), "_", 1)
	var earlier []*Entry
	for _, other := range copyFiles(dir) {
		if !strings.Contains(other, "__"+worktree+"__") {
			continue
		}
		if e, err := readEntry(other); err == nil && e.Meta.ID == doc.Meta.ID {
			path = other
		} else if err == nil && e.Meta.Version > 0 && e.Root == doc.Root {
			earlier = append(earlier, e)
		}
	}
	if err := c.Rewrite(path, content); err != nil || keep == 0 {
		return err
	}
	slices.SortFunc(earlier, newerEntry)
	curated := slices.IndexFunc(earlier, (*Entry).Curated)
	for i, e := range earlier {
		if i >= keep && i != curated {
			err = errors.Join(err, os.Remove(e.Path))
		}
	}
	return err
}
