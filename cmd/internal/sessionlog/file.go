package sessionlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrOlder is a log of an earlier format, which has yet to be converted.
var ErrOlder = errors.New("is in an older format")

// fewSubagents is how many cost a turn too little to notice.
const fewSubagents = 8

// File is a log, locked. A turn costs one append however long the session has run, and
// whatever follows the last whole checkpoint was never committed.
type File struct {
	State State
	// Damaged means that the file was there, and held no checkpoint that could be read.
	Damaged bool

	path         string
	file         *os.File
	length, size int64 // through the last checkpoint, and in all
	checkpoint   []byte
	pending      []byte
	// dir and branch are those of the batch's last event.
	dir, branch string
	// replaces means that the next commit takes the place of all before it.
	replaces bool
	unlock   func()
}

// Lock locks the log at a path. A directory's logs share sixteen lock files, which are never
// deleted; so hold one of its logs at a time.
func Lock(path, id string, wait time.Duration) (unlock func(), err error) {
	return sys.Lock(filepath.Join(filepath.Dir(path), ".handoff_lock_"+text.Hash(id)[:1]), wait)
}

// OpenFile locks and opens the log at a path, which need not be there yet.
func OpenFile(path, id string, wait time.Duration) (*File, error) {
	unlock, err := Lock(path, id, wait)
	if err != nil {
		return nil, err
	}
	f := NewFile(path, id)
	f.unlock = unlock
	file, info, err := sys.Open(path, os.O_RDWR)
	if err == nil {
		f.file = file
		f.size = info.Size()
		err = f.readState()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.Close()
		return nil, err
	}
	f.replaces = false
	return f, nil
}

// NewFile returns an empty log, whose first commit replaces whatever is at a path. Hold its lock.
func NewFile(path, id string) *File {
	return &File{State: State{Version: Version, ID: id, Log: newLogID()}, path: path, replaces: true, unlock: func() {}}
}

func newLogID() string { return strconv.FormatUint(rand.Uint64(), 36) }

func (f *File) readState() error {
	state, length, err := lastCheckpoint(f.file, f.size)
	f.length = length
	f.Damaged = length == 0
	if length > 0 {
		state.ID = f.State.ID
		f.State = state
	}
	return err
}

// lastCheckpoint returns a log's state, and where its line ends. It reads from the end, so its cost
// does not grow with the session.
func lastCheckpoint(file *os.File, size int64) (state State, length int64, err error) {
	length, err = sys.LastLine(file, size, checkpointOpening, func(line []byte) (bool, error) {
		state = State{}
		parsed := codec.Parse(line, &state) == nil
		switch {
		case state.Version > Version:
			return false, fmt.Errorf("%s %w", file.Name(), store.ErrNewer)
		case state.Version == 1:
			return false, fmt.Errorf("%s %w", file.Name(), ErrOlder)
		}
		return parsed && state.Reading.Position.Offset >= 0, nil
	})
	if length == 0 || err != nil {
		return State{}, 0, err
	}
	return state, length, nil
}

// StateAt returns the last committed state of the log at a path, without locking.
func StateAt(path string) (State, error) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return State{}, err
	}
	defer file.Close()
	state, length, err := lastCheckpoint(file, info.Size())
	if err == nil && length == 0 {
		err = agent.ErrDamaged
	}
	return state, err
}

// Close releases the lock. What was not committed is dropped.
func (f *File) Close() {
	if f.file != nil {
		f.file.Close()
	}
	f.unlock()
}

// Path names the file.
func (f *File) Path() string { return f.path }

// Length is how much of it is committed.
func (f *File) Length() int64 { return f.length }

// Pending is the size of the batch.
func (f *File) Pending() int { return len(f.pending) }

// IsEmpty reports whether no line has been committed or added.
func (f *File) IsEmpty() bool { return f.State.Lines == 0 }

// Add adds a line to the batch. Its text must be redacted. One that is no event is left out if it repeats the last of its kind.
func (f *File) Add(line Line) {
	if line.Event != nil {
		e := *line.Event
		e.Dir = ifChanged(&f.dir, e.Dir)
		e.Branch = ifChanged(&f.branch, e.Branch)
		line.Event = &e
		f.State.Events++
	} else if line.Shared() {
		line.ID = line.Identity()
		if !f.State.Latest.note(&line) {
			return
		}
	}
	if line.Shared() {
		f.State.Lines++
	}
	f.pending = codec.Append(f.pending, &line)
}

func ifChanged(last *string, value string) string {
	if value == "" || value == *last {
		return ""
	}
	*last = value
	return value
}

// Read visits the committed lines from an offset on, and then those of the batch.
func (f *File) Read(offset int64, visit func(Line)) error {
	_, err := readLines(f.file, offset, f.length, visit)
	_, batchErr := readLines(bytes.NewReader(f.pending), 0, int64(len(f.pending)), visit)
	return cmp.Or(err, batchErr)
}

// Known returns the identity of each line. What cannot be read is taken in again.
func (f *File) Known() Known {
	known := Known{}
	_ = f.Read(0, func(line Line) { known[line.Identity()]++ })
	return known
}

// Rewrite keeps only the lines that pass, as they then are. It takes effect at the next commit.
func (f *File) Rewrite(keep func(*Line) bool) error {
	var kept []Line
	f.LoadSubagents()
	err := f.Read(0, func(line Line) {
		if line.Subagents == nil && keep(&line) {
			kept = append(kept, line)
		}
	})
	if err != nil {
		return err
	}
	*f = File{State: f.State, path: f.path, file: f.file, replaces: true, unlock: f.unlock}
	f.State.restart(newLogID())
	for _, line := range kept {
		f.Add(line)
	}
	return nil
}

// LoadSubagents brings back into the state how far each was read, if there are too many for a checkpoint.
func (f *File) LoadSubagents() {
	if many := f.State.ManySubagents; many.Size > 0 && f.State.Subagents == nil {
		// If that line is damaged, their files are read again.
		_, _ = readLines(f.file, many.At, many.At+many.Size, func(line Line) { f.State.Subagents = line.Subagents })
	}
}

// storeSubagents gives many of them a line of their own, so that no turn pays for them.
func (f *File) storeSubagents() {
	state := &f.State
	if len(state.Subagents) <= fewSubagents {
		return
	}
	line := codec.Append(nil, &Line{Subagents: state.Subagents})
	if hash := text.Hash(string(line)); hash != state.ManySubagents.Hash {
		state.ManySubagents = ManySubagents{
			At:      f.length + int64(len(f.pending)),
			Size:    int64(len(line)),
			Hash:    hash,
			Damaged: damageIn(state.Subagents),
		}
		f.pending = append(f.pending, line...)
	}
	state.Subagents = nil
}

// Commit makes the state and the batch durable against a kill, all or nothing.
func (f *File) Commit() (err error) {
	f.storeSubagents()
	start := len(f.pending)
	data := codec.Append(f.pending, &f.State)
	if !f.replaces && start == 0 && bytes.Equal(data, f.checkpoint) {
		return nil
	}
	if f.replaces {
		err = f.replace(data)
	} else if err = f.create(); err == nil {
		err = sys.AppendAt(f.file, f.size, f.length, data)
	}
	if err != nil {
		return err
	}
	f.length += int64(len(data))
	*f = File{
		State:      f.State,
		path:       f.path,
		file:       f.file,
		length:     f.length,
		size:       f.length,
		checkpoint: data[start:],
		unlock:     f.unlock,
	}
	return nil
}

func (f *File) create() (err error) {
	if f.file == nil {
		f.file, _, err = sys.Open(f.path, os.O_RDWR|os.O_CREATE)
	}
	return err
}

func (f *File) replace(data []byte) error {
	if f.file != nil {
		f.file.Close() // Windows cannot replace an open file
		f.file = nil
	}
	return cmp.Or(sys.Replace(f.path, filepath.Dir(f.path), data, 0o600), f.create())
}

// Sync waits for the disk, as is due before the only other copy is deleted.
func (f *File) Sync() error {
	if f.file == nil {
		return nil
	}
	return f.file.Sync()
}

// Delete removes the file, and keeps the lock.
func (f *File) Delete() error {
	if f.file != nil {
		f.file.Close() // Windows cannot delete an open file
		f.file = nil
	}
	return os.RemoveAll(f.path)
}
