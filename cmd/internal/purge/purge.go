// Package purge finds all that the programs have stored about sessions, and deletes it. Start at [Find].
package purge

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Stored is what there is.
type Stored struct {
	home home.Home
	// Checkouts are the roots that hold files of ours, and Dirs the user's directories that do.
	Checkouts, Dirs []string
	roots           []string
}

// inProject are our names under a checkout's .claude. The pin is the user's.
var inProject = []string{store.CurrentPath, store.HistoryPath, store.SessionsPath, store.OwnPrefix + "drafts"}

// Find changes nothing.
func Find(h home.Home) Stored {
	s := Stored{home: h, roots: h.Roots()}
	for _, c := range policy.At(h).Checkouts() {
		s.roots = append(s.roots, c.Roots()...)
		if c.Machine == "" {
			s.roots = append(s.roots, c.Root)
		}
	}
	slices.Sort(s.roots)
	s.roots = slices.Compact(s.roots)
	for _, root := range s.roots {
		if slices.ContainsFunc(inProject, func(name string) bool { return sys.Exists(filepath.Join(root, name)) }) {
			s.Checkouts = append(s.Checkouts, root)
		}
	}
	dirs := []string{
		archive.Dir(h), h.Path("handoff", "projects"), h.Path("handoff", "clones"),
		h.Path("handovers"), h.SyncPath(""), s.home.CacheDir(),
	}
	for _, dir := range dirs {
		if len(sys.Names(dir)) > 0 {
			s.Dirs = append(s.Dirs, dir)
		}
	}
	return s
}

// Delete removes it all, and returns the files that stay because they are the user's.
func (s Stored) Delete() (kept []string, err error) {
	d := &deleter{}
	for _, root := range s.roots {
		d.inCheckout(s.home.Store(repo.Find(root)))
	}
	labels := s.home.Labels()
	for _, slug := range labels.Slugs() {
		raw, _, _ := sys.Read(labels.Path(slug), store.MaxDocument) // what cannot be read is not ours
		if _, meta := portable.Split(raw); meta.Version > 0 {
			d.remove(labels.Path(slug), nil)
		}
	}
	_ = os.Remove(s.home.Path("handovers")) // it stays if it holds another tool's
	d.remove(s.home.CacheDir(), nil)
	if d.err != nil { // the records lead to what is left
		return d.kept, d.err
	}
	d.remove(s.home.Path("handoff"), func(path string) bool {
		// The sync key may be the only copy, and the installer's record is there while it still has something wired.
		return isDisplaced(path) || strings.HasPrefix(path, s.home.SyncPath("key")) || path == s.home.Path("handoff", "install.json")
	})
	return d.kept, d.err
}

// isDisplaced reports whether a file is a HANDOFF.md of someone else's that an export replaced.
func isDisplaced(path string) bool { return strings.HasPrefix(filepath.Base(path), "replaced_") }

type deleter struct {
	kept []string
	err  error
}

func (d *deleter) inCheckout(s *store.Store) {
	if info, err := os.Lstat(filepath.Join(s.Root, ".claude")); err == nil && info.IsDir() {
		tracking := s.Track(context.Background(), inProject...)
		for _, name := range inProject {
			d.remove(filepath.Join(s.Root, name), func(path string) bool {
				name, _ := repo.Within(s.Root, path)
				return isDisplaced(path) || slices.Contains(tracking.Files, strings.ToLower(name))
			})
		}
		s.Tidy()
	}
	if s.InGit() {
		for _, name := range []string{"handoff.id", "handoff.id.refused", "handoff.lock"} {
			d.remove(filepath.Join(s.CommonDir, "info", name), nil)
		}
		d.err = errors.Join(d.err, s.Unexclude(store.CurrentPath))
	}
}

// remove deletes a tree but for the files to keep. It follows no link, and reports whether anything stays.
func (d *deleter) remove(path string, keep func(path string) bool) (stays bool) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return false
	case info.IsDir():
		for _, name := range sys.Names(path) {
			// What stays must stay out of git too.
			stays = (name != ".gitignore" && d.remove(filepath.Join(path, name), keep)) || stays
		}
	case keep != nil && keep(path):
		d.kept = append(d.kept, path)
		return true
	}
	if !stays {
		d.err = errors.Join(d.err, os.RemoveAll(path))
	}
	return stays
}
