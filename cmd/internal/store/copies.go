package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	copiesName = "worktrees"
	copyMarker = "<!-- HANDOFF_WORKTREE_COPY: "
)

// IsCopy reports whether the handoff is one that a worktree left in the main checkout.
func (h *Handoff) IsCopy() bool { return strings.HasPrefix(h.Raw, copyMarker) }

// Copies returns at most most of the handoffs that worktrees left in the main checkout, newest first.
func (s *Store) Copies(most int) (copies []*Handoff) {
	var paths []string
	for _, dir := range s.mainStore().places() {
		if realDirs(dir, historyName, copiesName) {
			paths = append(paths, copyFiles(filepath.Join(dir, historyName, copiesName))...)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(filepath.Base(b), filepath.Base(a)) })
	for _, path := range paths[:min(most, len(paths))] {
		if h, err := ReadHandoff(path); err == nil && h.IsCopy() {
			copies = append(copies, h)
		}
	}
	slices.SortStableFunc(copies, newerHandoff)
	return copies
}

func copyFiles(dir string) (paths []string) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		if text.Between(file.Name(), "handoff_", ".md") != "" {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// CopyToMain keeps a worktree's handoff in the main checkout, where it outlives the worktree.
// Of our own copies from this worktree, the newest keep stay, and so does the newest with Notes.
func (s *Store) CopyToMain(doc *document.Document, inFallback bool, keep int) error {
	main := s.mainStore()
	if !sys.IsDir(main.Root) {
		return nil
	}
	locked, err := main.Lock(inFallback || !realDirs(main.Root, ".claude", historyName, copiesName), sys.ShortWait)
	if err != nil {
		return err
	}
	defer locked.Close()
	dir := filepath.Join(locked.history, copiesName)
	if err := sys.MakeDirs(dir); err != nil {
		return err
	}
	worktree := safeName(filepath.Base(s.Root), 60)
	branch := safeName(doc.Meta.Branch, 60)
	path, earlier := earlierCopies(dir, worktree, doc)
	if path == "" {
		name := "handoff_" + doc.Time.UTC().Format(stampLayout) + "__" + worktree + "__" + branch
		path = FreeName(filepath.Join(dir, name), "_", 1)
	}
	content := copyMarker + "worktree=" + worktree + " branch=" + branch + " -->\n" + doc.RenderPlain()
	if err := locked.Rewrite(path, content); err != nil || keep == 0 {
		return err
	}
	newestNotes := slices.IndexFunc(earlier, (*Handoff).Curated)
	for i, h := range earlier {
		if i >= keep && i != newestNotes {
			err = errors.Join(err, os.Remove(h.Path))
		}
	}
	return err
}

// earlierCopies returns the path of doc's own copy, if it has one, and the worktree's others, newest first.
func earlierCopies(dir, worktree string, doc *document.Document) (own string, others []*Handoff) {
	for _, path := range copyFiles(dir) {
		if !strings.Contains(path, "__"+worktree+"__") {
			continue
		}
		switch h, err := ReadHandoff(path); {
		case err != nil:
		case h.Meta.ID == doc.Meta.ID:
			own = path
		case h.Meta.Version > 0 && h.Root == doc.Root:
			others = append(others, h)
		}
	}
	slices.SortFunc(others, newerHandoff)
	return own, others
}
