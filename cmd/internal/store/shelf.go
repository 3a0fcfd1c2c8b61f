package store

import (
	"cmp"
	"errors"
	"io/fs"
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

const (
	stampLayout = "2006-01-02_150405"
	copiesName  = "worktrees"
	copyMarker  = "<!-- HANDOFF_WORKTREE_COPY: "
)

// Entry is a handoff on disk.
type Entry struct {
	*document.Document
	Path string
	Raw  string
	// Undated means that Time is the file's, since the document's own could not be believed.
	Undated bool
}

// Curated reports whether someone wrote its Notes.
func (e *Entry) Curated() bool { return e != nil && e.Notes != "" }

// ours reports whether either tool wrote the file, and so may delete it.
func (e *Entry) ours() bool { return e.Name != "" }

func readEntry(path string) (*Entry, error) {
	raw, modified, err := sys.Read(path, maxDocument)
	if err != nil {
		return nil, err
	}
	doc, err := document.Parse(raw)
	if err != nil {
		return nil, err
	}
	// A clock that was wrong must not make a handoff the newest for ever.
	undated := doc.Time.IsZero() || doc.Time.After(time.Now().Add(5*time.Minute))
	if undated {
		doc.Time = modified
	}
	return &Entry{doc, path, raw, undated}, nil
}

// Shelf is a project's handoffs, from both of the places where they may be.
type Shelf struct {
	Current *Entry
	// Fault says why there is no Current, unless it is simply absent.
	Fault   error
	History []*Entry // newest first
	Damaged int      // files of the history that could not be read
}

// All returns the current handoff, then the history.
func (s *Shelf) All() []*Entry {
	if s.Current == nil {
		return s.History
	}
	return append([]*Entry{s.Current}, s.History...)
}

// Find returns the first handoff that matches, or nil.
func (s *Shelf) Find(match func(*Entry) bool) *Entry {
	all := s.All()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// NewestNotes returns the latest curated handoff that matches, or nil.
func (s *Shelf) NewestNotes(match func(*Entry) bool) (newest *Entry) {
	for _, e := range s.All() {
		if e.Curated() && match(e) && (newest == nil || e.Time.After(newest.Time)) {
			newest = e
		}
	}
	return newest
}

// ByID returns a handoff, or nil.
func (s *Shelf) ByID(id string) *Entry {
	return s.Find(func(e *Entry) bool { return e.Meta.ID == id })
}

// places returns the directories that may hold documents. Away comes first: it is only ever
// used while the project's own is unfit.
func (s *Store) places() []string {
	if !plain(s.Root, ".claude") {
		return []string{s.away(s.Root)}
	}
	return []string{s.away(s.Root), s.local(s.Root)}
}

// Current reads only the current handoff. With none, it returns nil and no error.
func (s *Store) Current() (*Entry, error) {
	for _, dir := range s.places() {
		if entry, err := readEntry(filepath.Join(dir, currentName)); !absent(err) {
			return entry, err
		}
	}
	return nil, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || sys.NotDir(err)
}

// Summary says "none", "auto" or "curated", at the least cost.
func (s *Store) Summary() string {
	for _, dir := range s.places() {
		if raw, _, err := sys.Read(filepath.Join(dir, currentName), maxDocument); err == nil && raw != "" {
			if !document.HasNotes(raw) {
				return "auto"
			}
			return "curated"
		}
	}
	return "none"
}

// Shelf reads the current handoff and at most the newest most of the history.
func (s *Store) Shelf(most int) *Shelf {
	shelf := &Shelf{}
	shelf.Current, shelf.Fault = s.Current()
	paths := s.historyPaths()
	slices.SortFunc(paths, newerName)
	for _, path := range paths[:min(most, len(paths))] {
		switch entry, err := readEntry(path); {
		case absent(err): // pruned meanwhile
		case err != nil:
			shelf.Damaged++
		case entry.ours() && (shelf.Current == nil || entry.Raw != shelf.Current.Raw):
			shelf.History = append(shelf.History, entry)
		}
	}
	slices.SortStableFunc(shelf.History, newerEntry)
	return shelf
}

// CountHistory returns how many files the history has, without reading them.
func (s *Store) CountHistory() int { return len(s.historyPaths()) }

func (s *Store) historyPaths() (paths []string) {
	for _, dir := range s.places() {
		if plain(dir, historyName) {
			paths = append(paths, historyFiles(filepath.Join(dir, historyName))...)
		}
	}
	return paths
}

func historyFiles(dir string) (paths []string) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		if _, n := splitName(file.Name()); n > 0 && file.Type().IsRegular() {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// splitName takes handoff_<stamp>[_N].md apart. n is 0 for any other name.
func splitName(name string) (stamp string, n int) {
	name = between(name, "handoff_", ".md")
	stamp, suffix := text.Head(name, len(stampLayout)), name[min(len(name), len(stampLayout)):]
	if len(stamp) != len(stampLayout) || strings.Trim(stamp, "0123456789-_") != "" {
		return "", 0
	}
	if suffix == "" {
		return stamp, 1
	}
	n, _ = strconv.Atoi(between(suffix, "_", "")) // 0 if it is no number
	return stamp, n
}

func newerEntry(a, b *Entry) int { return b.Time.Compare(a.Time) }

func newerName(a, b string) int {
	stampA, nA := splitName(filepath.Base(a))
	stampB, nB := splitName(filepath.Base(b))
	return cmp.Or(cmp.Compare(stampB, stampA), cmp.Compare(nB, nA))
}

// Copies returns at most most of the handoffs that worktrees left in the main checkout, newest first.
func (s *Store) Copies(most int) (copies []*Entry) {
	var paths []string
	for _, dir := range s.mainStore().places() {
		if plain(dir, historyName, copiesName) {
			paths = append(paths, copyFiles(filepath.Join(dir, historyName, copiesName))...)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(filepath.Base(b), filepath.Base(a)) })
	for _, path := range paths[:min(most, len(paths))] {
		if entry, err := readEntry(path); err == nil && strings.HasPrefix(entry.Raw, copyMarker) {
			copies = append(copies, entry)
		}
	}
	slices.SortStableFunc(copies, newerEntry)
	return copies
}

func copyFiles(dir string) (paths []string) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		if between(file.Name(), "handoff_", ".md") != "" {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

func (s *Store) mainStore() *Store { return Open(s.MainCheckout(), s.env) }

// Foreign reads a file of the project that any tool may have written, following no link on the way.
func (s *Store) Foreign(name string, limit int64) (string, time.Time, error) {
	parts := strings.Split(name, "/")
	if !plain(s.Root, parts[:len(parts)-1]...) {
		return "", time.Time{}, &fs.PathError{Op: "read", Path: name, Err: sys.ErrNotRegular}
	}
	return sys.Read(filepath.Join(s.Root, name), limit)
}

// LocalIsPlain reports whether no symlink stands where the project's documents go.
func (s *Store) LocalIsPlain() bool { return plain(s.Root, ".claude", historyName) }
