package archive

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// How much the list of a folder's recent sessions holds.
const (
	recentReal    = 48
	recentOthers  = 16
	recentWishes  = 40
	recentThreads = 100
)

// recent is a cache that spares a start from listing a folder, however many sessions that has.
type recent struct {
	Version int `json:"v"`
	Count   int `json:"count"`
	// Sessions and Notes have the newest first.
	Sessions []Pointer      `json:"sessions,omitempty"`
	Notes    []NotesPointer `json:"notes,omitempty"`
	Tasks    []TaskPointer  `json:"tasks,omitempty"`
}

// Pointer leads to a session.
type Pointer struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	// Real is set only if a person drove it.
	Real    bool   `json:"real,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Wishes means that the user typed something in it that may be meant to last.
	Wishes bool `json:"wishes,omitempty"`
	// Own means that it lies in the folder of the checkout that asked.
	Own bool `json:"-"`
}

// NotesPointer leads to the newest Notes of a thread.
type NotesPointer struct {
	Pointer
	// Line identifies their line, and ID their handoff.
	Line   string `json:"line"`
	ID     string `json:"id,omitempty"`
	Thread string `json:"thread,omitempty"`
	Root   string `json:"root,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Task is the name that their front matter gives it.
	Task string `json:"task,omitempty"`
}

func pointerTo(session string, line sessionlog.Line) NotesPointer {
	notes := line.Notes
	p := NotesPointer{
		Line:   line.Identity(),
		ID:     notes.Meta.ID,
		Thread: notes.Meta.Thread,
		Root:   notes.Root,
		Branch: notes.Meta.Branch,
	}
	p.Task = text.Characters(text.Line(document.ParseNotes(text.Head(notes.Text, 2<<10)).Field("task")), 80)
	p.Pointer = Pointer{Session: session, Time: notes.Time, Real: notes.Text != "", Machine: line.From}
	return p
}

func newerPointer(a, b Pointer) int { return b.Time.Compare(a.Time) }

func (r *recent) add(s *Summary, notes []NotesPointer) {
	r.addSession(s)
	r.addTask(s, notes)
	for _, pointer := range notes {
		r.addNotes(pointer)
	}
}

func (r *recent) addSession(s *Summary) {
	r.Sessions = slices.DeleteFunc(r.Sessions, func(p Pointer) bool { return p.Session == s.ID })
	if s.Requests > 0 || s.Real {
		wishes := !s.Unattended && slices.ContainsFunc(s.Typed, func(typed digest.Instruction) bool {
			return typed.Standing
		})
		r.Sessions = slices.Insert(r.Sessions, 0, Pointer{
			Session: s.ID,
			Time:    s.Active,
			Real:    s.Real && !s.Unattended,
			Machine: s.Machine,
			Wishes:  wishes,
		})
	}
	slices.SortStableFunc(r.Sessions, newerPointer)
	forWishes := recentWishes
	room := map[bool]int{true: recentReal, false: recentOthers}
	r.Sessions = slices.DeleteFunc(r.Sessions, func(p Pointer) bool {
		room[p.Real]--
		if room[p.Real] < 0 && p.Wishes {
			forWishes--
			return forWishes < 0
		}
		return room[p.Real] < 0
	})
}

func (r *recent) addNotes(notes NotesPointer) {
	i := slices.IndexFunc(r.Notes, func(p NotesPointer) bool { return p.Thread == notes.Thread && p.Root == notes.Root })
	switch {
	case !notes.Real:
	case i < 0:
		r.Notes = append(r.Notes, notes)
	case !r.Notes[i].Time.After(notes.Time):
		r.Notes[i] = notes
	}
	slices.SortStableFunc(r.Notes, func(a, b NotesPointer) int { return newerPointer(a.Pointer, b.Pointer) })
	r.Notes = r.Notes[:min(recentThreads, len(r.Notes))]
}

func (f Folder) recentPath() string { return filepath.Join(f.Dir, "recent.json") }

func (f Folder) storedRecent() (r *recent, found bool) {
	r = &recent{}
	err := store.ReadVersion(f.recentPath(), cacheVersion, r)
	return r, err == nil && r.Version == cacheVersion
}

func (f Folder) listAll() *recent {
	r := &recent{Version: cacheVersion}
	for _, id := range f.Sessions() {
		var notes []NotesPointer
		// A file that cannot be read has none.
		_ = sessionlog.ReadNotes(f.SessionPath(id), func(line sessionlog.Line) { notes = append(notes, pointerTo(id, line)) })
		r.add(cmp.Or(f.Summary(id), &Summary{}), notes)
		if id != ShellID(f.ID) {
			r.Count++
		}
	}
	return r
}

func (f Folder) recent() *recent {
	r, found := f.storedRecent()
	if found || !sys.IsDir(filepath.Join(f.Dir, "sessions")) {
		return r
	}
	unlock, err := store.LockDir(f.Dir)
	r = f.listAll()
	if err == nil {
		defer unlock()
		_ = sys.Swap(f.recentPath(), codec.Append(nil, r)) // it is only a cache
	}
	return r
}

// publish stores a session's summary last, so that one which is current proves that the list is too.
func (f Folder) publish(s *Summary, notes []NotesPointer, isNew bool) error {
	unlock, err := store.LockDir(f.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	r, found := f.storedRecent()
	before := codec.Append(nil, r)
	if !found {
		r = f.listAll()
	} else if isNew && s.ID != ShellID(f.ID) {
		r.Count++
	}
	r.add(s, notes)
	if after := codec.Append(nil, r); !bytes.Equal(before, after) {
		err = sys.Swap(f.recentPath(), after)
	}
	return cmp.Or(err, sys.Swap(f.summaryPath(s.ID), codec.Append(nil, s)))
}

// Listing is what the lists of a project's folders hold, the newest first.
type Listing struct {
	Count    int
	Sessions []Pointer
	Notes    []NotesPointer
	Tasks    []TaskPointer
}

// Recent reads one small file for each checkout.
func (p Project) Recent() (l Listing) {
	for i, f := range p.Folders {
		r := f.recent()
		l.Count += r.Count
		l.Tasks = append(l.Tasks, r.Tasks...)
		for _, pointer := range r.Sessions {
			pointer.Own = i == 0
			l.Sessions = append(l.Sessions, pointer)
		}
		for _, pointer := range r.Notes {
			pointer.Own = i == 0
			l.Notes = append(l.Notes, pointer)
		}
	}
	slices.SortStableFunc(l.Sessions, newerPointer)
	slices.SortStableFunc(l.Notes, func(a, b NotesPointer) int { return newerPointer(a.Pointer, b.Pointer) })
	return l
}

// Notes returns those that a pointer leads to, or nil.
func (p Project) Notes(pointer NotesPointer) (notes *sessionlog.Notes) {
	_ = sessionlog.ReadNotes(p.SessionPath(pointer.Session), func(line sessionlog.Line) { // unreadable has none
		if line.ID == pointer.Line {
			notes = line.Notes
		}
	})
	return notes
}
