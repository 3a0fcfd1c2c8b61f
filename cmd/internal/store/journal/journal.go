// Package journal keeps what hooks know about each session: its state, the facts of its work and
// the status line's figures. Start at [Open] to change a session, and at [List] to read them all.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	stateSuffix = ".jsonl"
	stateLine   = `{"v":`
	maxJournal  = 64 << 20
	// A journal is folded once this much has been appended, which bounds what a load replays.
	foldAfter = 32 << 10
)

// entry is a line of a journal other than a State.
type entry struct {
	Event     *transcript.Event `json:"event,omitempty"`
	Digest    *digest.Digest    `json:"digest,omitempty"`
	Baseline  *Baseline         `json:"baseline,omitempty"`
	Changes   *Changes          `json:"changes,omitempty"`
	Subagents *Subagents        `json:"subagents,omitempty"`
}

// Journal is a session's state file, locked. The file is JSON lines: facts, each batch followed
// by the State that commits it. So a turn costs one append however long the session has run,
// and whatever follows the last whole State was never committed.
type Journal struct {
	State State
	// Damaged means that the file was there, and held no State that could be read.
	Damaged bool

	path    string
	file    *os.File
	length  int64 // through the last State
	size    int64
	pending []entry
	unlock  func()
}

// Open locks a session. Sessions share sixteen lock files, which are never deleted;
// so hold one Journal at a time.
func Open(s *store.Store, id string, wait time.Duration) (*Journal, error) {
	j := &Journal{}
	err := s.InSessionsDir(func(dir string) (err error) {
		if j.unlock, err = sys.Lock(filepath.Join(dir, ".handoff_lock_"+text.Hash(id)[:1]), wait); err != nil {
			return err
		}
		j.path = statePath(s, id)
		if err = j.open(); err != nil {
			j.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	j.State.Version = stateVersion
	j.State.ID = id
	return j, nil
}

func (j *Journal) open() error {
	file, info, err := sys.Open(j.path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	j.file = file
	j.size = info.Size()
	j.length, err = lastState(file, j.size, &j.State)
	j.Damaged = j.length == 0
	return err
}

// lastState fills state, and returns where its line ends. It reads from the end, so its cost
// does not grow with the session.
func lastState(file *os.File, size int64, state *State) (length int64, err error) {
	if size > maxJournal {
		return 0, nil
	}
	length, err = sys.LastLine(file, size, stateLine, func(line []byte) (bool, error) {
		*state = State{}
		parsed := codec.Parse(line, state) == nil
		if state.Version > stateVersion {
			return false, fmt.Errorf("%s %w", file.Name(), store.ErrNewer)
		}
		return parsed && state.Reading.Cursor.Offset >= 0, nil
	})
	if length == 0 || err != nil {
		*state = State{}
		return 0, err
	}
	return length, nil
}

// Close releases the lock. What was not committed is dropped.
func (j *Journal) Close() {
	if j.file != nil {
		j.file.Close()
	}
	j.unlock()
}

// Add records events that [digest.Reduce] returned.
func (j *Journal) Add(events ...transcript.Event) {
	for i := range events {
		j.pending = append(j.pending, entry{Event: &events[i]})
	}
}

// ForgetEvents starts the digest again.
func (j *Journal) ForgetEvents() {
	j.pending = append(j.pending, entry{Digest: &digest.Digest{}}, entry{Subagents: &Subagents{}})
}

// SetSubagents records how far they have been read.
func (j *Journal) SetSubagents(s *Subagents) { j.pending = append(j.pending, entry{Subagents: s}) }

// SetBaseline records the working tree at the session's start.
func (j *Journal) SetBaseline(b *Baseline) { j.pending = append(j.pending, entry{Baseline: b}) }

// SetChanges records the working tree now.
func (j *Journal) SetChanges(c *Changes) { j.pending = append(j.pending, entry{Changes: c}) }

// Facts folds the journal, with what has been added since the last commit.
func (j *Journal) Facts() (*Facts, error) {
	facts, err := readFacts(j.file, j.length)
	if err != nil {
		return nil, err
	}
	for _, e := range j.pending {
		facts.apply(e)
	}
	return facts, nil
}

func readFacts(file *os.File, length int64) (*Facts, error) {
	facts := &Facts{}
	if length == 0 {
		return facts, nil
	}
	if length > maxJournal {
		return nil, sys.TooLarge(file.Name(), maxJournal)
	}
	data := make([]byte, length)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		var e entry
		if bytes.HasPrefix(line, []byte(stateLine)) {
			continue
		}
		if codec.Parse(line, &e) != nil {
			facts.Damaged++
			continue
		}
		facts.apply(e)
	}
	return facts, nil
}

func (f *Facts) apply(e entry) {
	switch {
	case e.Event != nil:
		f.Digest.Add(*e.Event)
	case e.Digest != nil:
		f.Digest = *e.Digest
	case e.Baseline != nil:
		f.Baseline = e.Baseline
	case e.Changes != nil:
		f.Changes = e.Changes
	case e.Subagents != nil:
		f.Subagents = e.Subagents
	}
}

// foldIsDue leaves the work to a commit that brings facts, if one comes soon. The user waits
// for a prompt's commit, which brings none.
func (j *Journal) foldIsDue() bool {
	appended := j.length - j.State.Packed
	if len(j.pending) == 0 {
		return appended > 2*foldAfter
	}
	return appended > foldAfter || len(j.pending) > 200
}

// Commit makes the State and everything added durable against a kill, all or nothing.
func (j *Journal) Commit() error {
	if j.foldIsDue() {
		// Folding a damaged journal would hide the damage from whoever can repair it.
		if facts, err := j.Facts(); err == nil && facts.Damaged == 0 {
			return j.Fold(facts)
		}
	}
	data := j.encode(j.pending, false)
	if j.file == nil {
		var err error
		if j.file, _, err = sys.Open(j.path, os.O_RDWR|os.O_CREATE); err != nil {
			return err
		}
	}
	if err := sys.AppendAt(j.file, j.size, j.length, data); err != nil {
		return err
	}
	j.length += int64(len(data))
	j.size = j.length
	j.pending = nil
	return nil
}

// Fold commits by replacing the journal with facts.
func (j *Journal) Fold(facts *Facts) (err error) {
	data := j.encode([]entry{{Digest: &facts.Digest}, {Baseline: facts.Baseline}, {Changes: facts.Changes}, {Subagents: facts.Subagents}}, true)
	if j.file != nil {
		j.file.Close() // Windows cannot replace an open file
		j.file = nil
	}
	if err := sys.Replace(j.path, filepath.Dir(j.path), data, 0o600); err != nil {
		return err
	}
	j.length = int64(len(data))
	j.size = int64(len(data))
	j.pending = nil
	j.file, _, err = sys.Open(j.path, os.O_RDWR)
	return err
}

func (j *Journal) encode(entries []entry, folded bool) []byte {
	b := make([]byte, 0, 8<<10)
	for i := range entries {
		b = codec.Append(b, &entries[i])
	}
	if folded {
		j.State.Packed = int64(len(b))
	}
	return codec.Append(b, &j.State)
}
