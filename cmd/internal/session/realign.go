package session

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// realign makes the state agree with the dump and the transcript again, if any of the three was
// lost, rewritten or left by the bash tool.
func (r *recorder) realign() {
	state := r.state
	if state.Dump.Length == 0 && state.Worktree == r.Store.Root {
		r.Store.ShareDump(state.ID)
	}
	r.dumpSize = 0
	if info, err := os.Lstat(r.Store.DumpPath(state.ID)); err == nil && info.Mode().IsRegular() {
		r.dumpSize = info.Size()
	}
	if r.journal.Damaged {
		state.Rebuilt, r.journal.Damaged = "its transcript", false
	}
	if r.dumpSize < state.Dump.Length || state.Dump.Length == 0 && r.dumpSize > 0 {
		r.adoptDump()
	}
	if r.file == nil {
		return
	}
	if offset := state.Reading.Cursor.Offset; offset > r.size || offset > 0 && r.mark(offset) != state.Reading.Mark {
		state.Reading.Cursor = transcript.Cursor{Offset: r.firstUnseen(), Damaged: state.Reading.Cursor.Damaged}
		state.Reading.Mark, state.Dump.From = r.mark(state.Reading.Cursor.Offset), 0
		state.Usage = meter.Usage{ModelID: state.Usage.ModelID}
	}
	if state.Forked {
		state.Dump.From, state.Forked = max(state.Dump.From, endOfCopy(state.Transcript)), false
	}
}

// mark identifies the transcript's content just before offset.
func (r *recorder) mark(offset int64) string {
	before := make([]byte, min(offset, 512))
	n, _ := r.file.ReadAt(before, offset-int64(len(before))) // a short read gives another mark
	return text.Hash(string(before[:n]))
}

func (r *recorder) dumpIndex() (index dump.Index) {
	r.readDump(func(file io.Reader) { index = dump.ReadIndex(file) })
	return index
}

func (r *recorder) readDump(read func(io.Reader)) {
	if file, _, err := sys.Open(r.Store.DumpPath(r.state.ID), os.O_RDONLY); err == nil {
		defer file.Close()
		read(file)
	}
}

// adoptDump goes on from a dump that the state does not describe.
func (r *recorder) adoptDump() {
	state, index := r.state, r.dumpIndex()
	unread := state.Reading.Cursor.Offset == 0
	state.Dump = store.DumpState{Length: r.dumpSize, Size: r.dumpSize}
	if unread && index.HasCursor {
		state.Rebuilt = "its transcript"
	}
	switch lines, fromBash := store.BashCursor(r.Store.SessionsDir(), state.ID); {
	case r.file == nil && unread:
		state.Rebuilt, state.Dump.From = "its dump", index.Offset
		r.readDump(func(file io.Reader) { dump.Replay(file, r.note) })
		return
	case r.file == nil:
		return
	case index.HasCursor:
		state.Dump.Length, state.Dump.From, state.Dump.Progress.Open = index.Length, index.Offset, index.Open
	case fromBash && r.dumpSize > 0:
		state.Dump.From = afterLines(r.from(0), lines)
	}
	if state.Dump.From > r.size {
		state.Dump.From = r.firstUnseen()
	}
	if state.Dump.From < state.Reading.Cursor.Offset || unread {
		r.restart()
	}
}

// restart reads the transcripts again from the top. The dump goes on from Dump.From.
func (r *recorder) restart() {
	r.journal.ForgetEvents()
	r.state.Reading, r.state.Requests, r.replaying = store.Reading{}, 0, true
}

// firstUnseen finds our place in a transcript that was rewritten: after the last record that we
// read, or failing that at the first turn that the dump lacks.
func (r *recorder) firstUnseen() int64 {
	index := r.dumpIndex()
	place, found, known := int64(-1), false, false
	scan(r.from(0), func(e transcript.Event) bool {
		switch {
		case e.Record == r.state.Reading.Record && e.Record != "":
			place, found, known = -1, true, true
		case found:
			if e.Kind != transcript.Result { // a result is not the mark, so it may have been read too
				place = e.Offset
			}
			return place < 0
		case e.Kind == transcript.Request && !e.MidTurn && !e.Subagent:
			if index.HasTurn(e.Record) {
				place, known = -1, true
			} else if place < 0 {
				place = e.Offset
			}
		}
		return true
	})
	switch {
	case !known:
		return 0
	case place < 0:
		return r.size
	}
	return place
}

// scan looks through a transcript for a position. An error only ends the search early.
func scan(r io.Reader, visit func(transcript.Event) bool) {
	_ = transcript.Read(r, &transcript.Cursor{}, visit)
}

// afterLines returns the offset that follows n lines, or 0 if there are fewer: then the
// transcript is not the one that was counted.
func afterLines(r io.Reader, n int64) int64 {
	var offset int64
	buf := make([]byte, 64<<10)
	for n > 0 {
		read, err := r.Read(buf)
		for rest := buf[:read]; n > 0 && len(rest) > 0; {
			line, after, found := bytes.Cut(rest, []byte("\n"))
			if offset, rest = offset+int64(len(line)), after; found {
				offset, n = offset+1, n-1
			}
		}
		if err != nil && n > 0 {
			return 0
		}
	}
	return offset
}

// foreign reports whether a record belongs to another session. A transcript in which no record
// has this session's id is taken as a whole.
func (r *recorder) foreign(e transcript.Event) bool {
	reading := &r.state.Reading
	if e.Session == "" || e.Session == r.state.ID {
		reading.Own = reading.Own || e.Session != ""
		return false
	}
	if !reading.Own && !r.searched {
		r.searched, reading.Own = true, holdsSession(r.from(e.Offset), r.state.ID)
	}
	return reading.Own
}

func holdsSession(r io.Reader, id string) (found bool) {
	scan(r, func(e transcript.Event) bool {
		found = found || e.Session == id
		return !found
	})
	return found
}

// endOfCopy returns where a fork's own records begin. The copied ones carry the fork's id,
// so only their presence in a recent neighbour gives them away.
func endOfCopy(fork string) int64 {
	neighbours := claudecode.TranscriptsIn(filepath.Dir(fork))
	for _, neighbour := range neighbours[:min(10, len(neighbours))] {
		if neighbour.Path == fork {
			continue
		}
		records := map[string]bool{}
		scanFile(neighbour.Path, func(e transcript.Event) bool { records[e.Record] = true; return true })
		end, copied := fileSize(fork), false
		scanFile(fork, func(e transcript.Event) bool {
			if e.Kind == transcript.Request && !records[e.Record] {
				end = e.Offset
				return false
			}
			copied = copied || e.Kind == transcript.Request || e.Kind == transcript.Reply && records[e.Record]
			return true
		})
		if copied {
			return end
		}
	}
	return 0
}

func scanFile(path string, visit func(transcript.Event) bool) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		scan(file, visit)
	}
}
