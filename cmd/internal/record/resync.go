package record

import (
	"io"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// What a lost state can be rebuilt from. The state stores these words.
const (
	FromTranscript = "its transcript"
	fromDump       = "its dump"
)

// resync makes the state agree with the dump and the transcript again, if any of the three was
// lost, rewritten or left by the bash tool.
func resync(r *Recorder) {
	state := r.State
	if state.Dump.Length == 0 && state.Worktree == r.p.Store.Root {
		dump.Share(r.p.Store, state.ID)
	}
	r.dumpSize = 0
	if info, err := os.Lstat(dump.Path(r.p.Store, state.ID)); err == nil && info.Mode().IsRegular() {
		r.dumpSize = info.Size()
	}
	if r.journal.Damaged {
		state.Rebuilt = FromTranscript
		r.journal.Damaged = false
	}
	dumpShrank := r.dumpSize < state.Dump.Length
	dumpIsNews := state.Dump.Length == 0 && r.dumpSize > 0
	if dumpShrank || dumpIsNews {
		adoptDump(r)
	}
	if r.file == nil {
		return
	}
	if rewritten(r) {
		offset := firstUnseen(r)
		// What earlier records said of those that follow must be learnt again.
		var before transcript.Cursor
		_ = r.p.Agent.Read(io.NewSectionReader(r.file, 0, offset), &before, func(transcript.Event) bool { return true }) // or it is not known
		state.Reading.Cursor = transcript.Cursor{Offset: offset, Damaged: state.Reading.Cursor.Damaged, Setting: before.Setting, Depth: before.Depth}
		state.Reading.Mark = mark(r.file, offset)
		state.Dump.From = 0
		state.Usage = journal.Usage{ModelID: state.Usage.ModelID}
	}
	if state.Forked {
		state.Dump.From = max(state.Dump.From, endOfCopy(r.p.Agent, state.Transcript))
		state.Forked = false
	}
}

// rewritten reports whether the transcript no longer holds what we read before the cursor.
func rewritten(r *Recorder) bool {
	offset := r.State.Reading.Cursor.Offset
	return offset > r.size || (offset > 0 && mark(r.file, offset) != r.State.Reading.Mark)
}

// mark identifies a transcript's content just before offset.
func mark(file io.ReaderAt, offset int64) string {
	before := make([]byte, min(offset, 512))
	n, _ := file.ReadAt(before, offset-int64(len(before))) // a short read gives another mark
	return text.Hash(string(before[:n]))
}

// adoptDump goes on from a dump that the state does not describe.
func adoptDump(r *Recorder) {
	state := r.State
	path := dump.Path(r.p.Store, state.ID)
	index := dump.ReadIndex(path)
	unread := state.Reading.Cursor.Offset == 0
	state.Dump = journal.DumpState{Length: r.dumpSize, Size: r.dumpSize}
	if r.file == nil {
		if unread {
			state.Rebuilt = fromDump
			state.Dump.From = index.Offset
			dump.Replay(path, r.note)
		}
		return
	}
	if unread && index.HasCursor {
		state.Rebuilt = FromTranscript
	}
	if index.HasCursor {
		state.Dump.Length = index.Length
		state.Dump.Progress.Open = index.Open
	}
	if r.dumpSize > 0 {
		state.Dump.From, _ = index.Covered(r.p.Store.SessionsDir(), state.ID, r.file) // 0 if unknown
	}
	if state.Dump.From > r.size {
		state.Dump.From = firstUnseen(r)
	}
	if state.Dump.From < state.Reading.Cursor.Offset || unread {
		r.restart()
	}
}

// restart reads the transcripts again from the top. The dump goes on from Dump.From.
func (r *Recorder) restart() {
	r.journal.ForgetEvents()
	r.State.Reading = journal.Reading{}
	r.State.Requests = 0
	r.replaying = true
}

// firstUnseen finds our place in a transcript that was rewritten: after the last record that we
// read, or failing that at the first turn that the dump lacks.
func firstUnseen(r *Recorder) int64 {
	const nowhere = -1
	index := dump.ReadIndex(dump.Path(r.p.Store, r.State.ID))
	place := int64(nowhere)
	var passedLast, recognised bool
	scan(r.p.Agent, r.from(0), func(e transcript.Event) bool {
		opensTurn := e.Kind == transcript.Request && !e.MidTurn && !e.Subagent
		switch {
		case e.Record == r.State.Reading.Record && e.Record != "":
			place = nowhere
			passedLast = true
			recognised = true
		case passedLast:
			// Reading.Record never names a result, so that may have been read too. So was an earlier file's event, at offset 0.
			if e.Kind != transcript.Result && e.Offset > 0 {
				place = e.Offset
			}
			return place == nowhere
		case opensTurn && index.HasTurn(e.Record):
			place = nowhere
			recognised = true
		case opensTurn && place == nowhere:
			place = e.Offset
		}
		return true
	})
	switch {
	case !recognised:
		return 0
	case place == nowhere:
		return r.size
	}
	return place
}

// endOfCopy returns where a fork's own records begin. The copied ones carry the fork's id,
// so only their presence in a recent neighbour gives them away.
func endOfCopy(a agent.Agent, fork string) int64 {
	neighbours := a.Transcripts(agent.Query{Beside: fork})
	for _, neighbour := range neighbours[:min(10, len(neighbours))] {
		if neighbour.Path == fork {
			continue
		}
		if end, copied := copiedFrom(a, neighbour.Path, fork); copied {
			return end
		}
	}
	return 0
}

func copiedFrom(a agent.Agent, origin, fork string) (end int64, copied bool) {
	inOrigin := map[string]bool{}
	ScanFile(a, origin, func(e transcript.Event) bool {
		inOrigin[e.Record] = true
		return true
	})
	end = sys.Size(fork)
	ScanFile(a, fork, func(e transcript.Event) bool {
		if e.Kind == transcript.Request && !inOrigin[e.Record] {
			end = e.Offset
			return false
		}
		if inOrigin[e.Record] && (e.Kind == transcript.Request || e.Kind == transcript.Reply) {
			copied = true
		}
		return true
	})
	return end, copied
}
