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

const stampLayout = "2006-01-02_150405"

// All makes Handoffs and Copies read every file.
const All = 1 << 30

// Handoff is a handoff on disk.
type Handoff struct {
	*document.Document
	Path string
	Raw  string
	// Undated means that Time is the file's, since the document's own could not be believed.
	Undated bool
	// External marks a label or another tool's file, which is not among the project's handoffs.
	External bool
}

// Curated reports whether someone wrote its Notes.
func (h *Handoff) Curated() bool { return h != nil && h.Notes != "" }

// HasWork reports whether its Observed tells of a session that did something.
func (h *Handoff) HasWork() bool { return h.Observed != "" && !h.Meta.Slight }

// CheckVersion fails if the handoff is of a later format, which writing it again would damage.
func (h *Handoff) CheckVersion() error {
	_, meta, _ := strings.Cut(text.Head(h.Raw, 16<<10), "<!-- HANDOFF_META: ")
	meta, _, _ = strings.Cut(meta, "\n")
	return CheckVersion(h.Path, []byte(meta), 1)
}

// ours reports whether either tool wrote the file, and so may delete it.
func (h *Handoff) ours() bool { return h.Name != "" }

// ReadHandoff reads the handoff at any path.
func ReadHandoff(path string) (*Handoff, error) {
	raw, modified, err := sys.Read(path, MaxDocument)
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
	return &Handoff{Document: doc, Path: path, Raw: raw, Undated: undated}, nil
}

// Handoffs is a project's handoffs, from both of the places where they may be.
type Handoffs struct {
	Current *Handoff
	// Fault says why there is no Current, unless it is simply absent.
	Fault   error
	History []*Handoff // newest first
	Damaged int        // files of the history that could not be read
}

// All returns the current handoff, then the history.
func (s *Handoffs) All() []*Handoff {
	if s.Current == nil {
		return s.History
	}
	return append([]*Handoff{s.Current}, s.History...)
}

// Find returns the first handoff that matches, or nil.
func (s *Handoffs) Find(match func(*Handoff) bool) *Handoff {
	all := s.All()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// NewestNotes returns the latest curated handoff that matches, or nil.
func (s *Handoffs) NewestNotes(match func(*Handoff) bool) (newest *Handoff) {
	for _, h := range s.All() {
		newer := newest == nil || h.Time.After(newest.Time)
		if newer && h.Curated() && match(h) {
			newest = h
		}
	}
	return newest
}

// HeadOf returns the newest Notes of a thread, or nil.
func (s *Handoffs) HeadOf(thread string) *Handoff {
	return s.NewestNotes(func(h *Handoff) bool { return thread != "" && h.Meta.Thread == thread })
}

// NotesBy returns the newest Notes that a session wrote, or nil.
func (s *Handoffs) NotesBy(session string) *Handoff {
	return s.NewestNotes(func(h *Handoff) bool { return session != "" && h.Session == session })
}

// ByID returns a handoff, or nil.
func (s *Handoffs) ByID(id string) *Handoff {
	return s.Find(func(h *Handoff) bool { return h.Meta.ID == id })
}

// places returns the directories that may hold documents. The fallback comes first,
// since it is only ever used while the project's own cannot be.
func (s *Store) places() []string {
	if !realDirs(s.Root, ".claude") {
		return []string{s.fallbackDir(s.Root)}
	}
	return []string{s.fallbackDir(s.Root), localDir(s.Root)}
}

// Current reads only the current handoff. With none, it returns nil and no error.
func (s *Store) Current() (*Handoff, error) {
	for _, dir := range s.places() {
		if h, err := ReadHandoff(filepath.Join(dir, currentName)); !absent(err) {
			return h, err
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
		file, info, err := sys.Open(filepath.Join(dir, currentName), os.O_RDONLY)
		if err != nil {
			continue
		}
		defer file.Close()
		if size := info.Size(); size > 0 && size <= MaxDocument {
			return summaryOf(file, size)
		}
	}
	return "none"
}

// summaryOf reads only the Notes, which come last.
func summaryOf(file *os.File, size int64) string {
	// With none, all of it is Notes.
	end, _ := sys.LastLine(file, size, document.NotesHeading, func([]byte) (bool, error) { return true, nil })
	start := make([]byte, 256)
	n, _ := file.ReadAt(start, end) // it may be shorter
	if end > 0 && !document.HasNotes("\n"+document.NotesHeading+string(start[:n])) {
		return "auto"
	}
	return "curated"
}

// Handoffs reads the current handoff and at most the newest most of the history.
func (s *Store) Handoffs(most int) *Handoffs {
	handoffs := &Handoffs{}
	handoffs.Current, handoffs.Fault = s.Current()
	paths := s.historyPaths()
	slices.SortFunc(paths, newerName)
	for _, path := range paths[:min(most, len(paths))] {
		switch h, err := ReadHandoff(path); {
		case absent(err): // pruned meanwhile
		case err != nil:
			handoffs.Damaged++
		case h.ours() && (handoffs.Current == nil || h.Raw != handoffs.Current.Raw):
			handoffs.History = append(handoffs.History, h)
		}
	}
	slices.SortStableFunc(handoffs.History, newerHandoff)
	return handoffs
}

// CountHistory returns how many files the history has, without reading them.
func (s *Store) CountHistory() int { return len(s.historyPaths()) }

func (s *Store) historyPaths() (paths []string) {
	for _, dir := range s.places() {
		if realDirs(dir, historyName) {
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
	name = text.Between(name, "handoff_", ".md")
	stamp = text.Head(name, len(stampLayout))
	suffix := name[min(len(name), len(stampLayout)):]
	if len(stamp) != len(stampLayout) || strings.Trim(stamp, "0123456789-_") != "" {
		return "", 0
	}
	if suffix == "" {
		return stamp, 1
	}
	n, _ = strconv.Atoi(text.Between(suffix, "_", "")) // 0 if it is no number
	return stamp, n
}

func newerHandoff(a, b *Handoff) int { return b.Time.Compare(a.Time) }

func newerName(a, b string) int {
	stampA, nA := splitName(filepath.Base(a))
	stampB, nB := splitName(filepath.Base(b))
	return cmp.Or(cmp.Compare(stampB, stampA), cmp.Compare(nB, nA))
}
