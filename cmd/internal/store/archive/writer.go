package archive

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const markOpening = `{"v":`

// Writer adds to one session's file, under its lock. Each batch of lines ends with a Mark that
// commits it; whatever follows the last Mark was left by a killed writer, and is cut off.
type Writer struct {
	Mark Mark

	project Project
	head    Head
	file    *os.File
	length  int64 // through the last Mark
	size    int64
	pending bytes.Buffer
	// committed is the Mark as it was read, to tell whether there is anything to write.
	committed []byte
	unlock    func()
}

// SessionPath names a session's file.
func (p Project) SessionPath(id string) string { return filepath.Join(p.Dir, "sessions", id+".jsonl") }

// Open locks a session's file. Sessions share sixteen lock files, so hold one Writer at a time.
func (p Project) Open(head Head, wait time.Duration) (*Writer, error) {
	dir := filepath.Dir(p.SessionPath(head.ID))
	if err := sys.MakeDirs(dir); err != nil {
		return nil, err
	}
	unlock, err := sys.Lock(filepath.Join(dir, ".lock_"+text.Hash(head.ID)[:1]), wait)
	if err != nil {
		return nil, err
	}
	w := &Writer{project: p, head: head, unlock: unlock}
	if err := w.open(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) open() error {
	file, info, err := sys.Open(w.project.SessionPath(w.head.ID), os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	w.file = file
	w.size = info.Size()
	w.Mark, w.length, err = lastMark(file, w.size)
	w.committed = markLine(w.Mark)
	return err
}

// lastMark reads from the end, so its cost does not grow with the session.
func lastMark(file *os.File, size int64) (mark Mark, length int64, err error) {
	head := make([]byte, 64)
	_, _ = file.ReadAt(head, 0) // too short has no version
	if err := store.CheckVersion(file.Name(), head, Version); err != nil {
		return mark, 0, err
	}
	length, err = sys.LastLine(file, size, markOpening, func(data []byte) (bool, error) {
		var line Line
		if err := store.CheckVersion(file.Name(), data, Version); err != nil {
			return false, err
		}
		if codec.Parse(data, &line) != nil || line.Mark == nil {
			return false, nil //nolint:nilerr // An earlier one may be whole.
		}
		mark = *line.Mark
		return true, nil
	})
	return mark, length, err
}

// Close releases the lock. What was not committed is dropped.
func (w *Writer) Close() {
	if w.file != nil {
		w.file.Close()
	}
	w.unlock()
}

// IsNew reports whether nothing of the session has been committed.
func (w *Writer) IsNew() bool { return w.length == 0 }

// IsEmpty reports whether nothing has been committed or added.
func (w *Writer) IsEmpty() bool { return w.IsNew() && w.pending.Len() == 0 }

// Path names the file.
func (w *Writer) Path() string { return w.project.SessionPath(w.head.ID) }

// Event adds the substance of an event, if it has any.
func (w *Writer) Event(event transcript.Event) {
	e, worthKeeping := digest.Substance(event)
	if !worthKeeping {
		return
	}
	m := &w.Mark
	e.Dir = ifChanged(&m.Dir, e.Dir)
	e.Branch = ifChanged(&m.Branch, e.Branch)
	m.Events++
	if e.Kind == transcript.Request {
		m.Requests++
	}
	w.pending.Write(codec.Append(w.pending.AvailableBuffer(), &Line{Event: &e}))
}

func ifChanged(last *string, value string) string {
	if value == "" || value == *last {
		return ""
	}
	*last = value
	return value
}

// Add adds a line that is no event, unless it is there already. Its text must be redacted.
func (w *Writer) Add(line Line) {
	const remembered = 24
	encoded := codec.Append(nil, &line)
	hash := text.Hash(string(encoded))[:8]
	if m := &w.Mark; !slices.Contains(m.Held, hash) {
		m.Held = append(m.Held[max(0, len(m.Held)+1-remembered):], hash)
		w.pending.Write(encoded)
	}
}

func markLine(mark Mark) []byte { return codec.Append(nil, &Line{Version: Version, Mark: &mark}) }

// Commit makes what was added durable against a kill, all or nothing.
func (w *Writer) Commit() (err error) {
	mark := markLine(w.Mark)
	if w.pending.Len() == 0 && bytes.Equal(mark, w.committed) && w.size == w.length {
		return nil
	}
	var data []byte
	if w.IsNew() {
		if w.pending.Len() == 0 && w.Mark.Tombstone == "" {
			return nil // a session in which nothing was said leaves no file
		}
		data = codec.Append(nil, &Line{Version: Version, Head: &w.head})
	}
	data = slices.Concat(data, w.pending.Bytes(), mark)
	if w.file == nil {
		if w.file, _, err = sys.Open(w.project.SessionPath(w.head.ID), os.O_RDWR|os.O_CREATE); err != nil {
			return err
		}
	}
	if err := sys.AppendAt(w.file, w.size, w.length, data); err != nil {
		return err
	}
	w.length += int64(len(data))
	w.size = w.length
	w.committed = mark
	w.pending.Reset()
	return nil
}

// Sync waits for the disk, as is due before the only other copy is deleted.
func (w *Writer) Sync() error {
	if w.file == nil {
		return nil
	}
	return w.file.Sync()
}

// Erase replaces all of the session's records with a tombstone. With no reason, it leaves none.
func (w *Writer) Erase(why string) error {
	if why == "" {
		return os.RemoveAll(w.Path())
	}
	w.Mark = Mark{Tombstone: why, Previous: w.Mark.Previous}
	if summary := w.project.Summary(w.head.ID); summary != nil {
		w.Mark.Previous = summary.Previous
	}
	w.head = Head{ID: w.head.ID}
	w.length = 0
	w.pending.Reset()
	w.committed = nil
	return errors.Join(w.Commit(), w.Sync(), w.project.dropSummary(w.head.ID))
}
