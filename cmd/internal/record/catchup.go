package record

import (
	"maps"

	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// chunk is how much transcript is read between commits, which bounds both memory and the work
// that a killed hook wastes.
const chunk = 8 << 20

// CatchUp reads what is new in the session's transcripts into its digest and its dump.
// finish, if given, may close the dump's last turn.
func (r *Recorder) CatchUp(finish func(*dump.Writer)) error { return r.catchUp(finish, true) }

// CatchUpTurn is CatchUp for a hook of every turn. Of many subagents it takes notice only when one has just reported.
func (r *Recorder) CatchUpTurn(finish func(*dump.Writer)) error { return r.catchUp(finish, false) }

func (r *Recorder) catchUp(finish func(*dump.Writer), thorough bool) error {
	r.openTranscript()
	resync(r)
	writer := &dump.Writer{Progress: &r.State.Dump.Progress, Now: r.p.Now}
	reading := &r.State.Reading
	if r.size-reading.Cursor.Offset > chunk {
		ExpectLongRead()
	}
	for r.file != nil && reading.Cursor.Offset < r.size {
		more, err := r.readChunk(writer)
		if err != nil {
			return err
		}
		if !more {
			break
		}
		if err := r.flush(writer); err != nil {
			return err
		}
		if err := r.journal.Commit(); err != nil || r.p.OutOfTime() {
			return err
		}
	}
	reading.Size = r.size
	if r.State.Transcript != "" && (thorough || r.subagents != nil || !reading.ManySubagents) {
		if err := r.readSubagents(); err != nil {
			return err
		}
	}
	if finish != nil {
		finish(writer)
	}
	return r.flush(writer)
}

// fewSubagents is how many cost a turn too little to notice.
const fewSubagents = 8

func (r *Recorder) readSubagents() error {
	state := &r.State.Reading
	reading := journal.Reading{Cursor: transcript.Cursor{Setting: state.Cursor.Setting}, Subagents: state.Subagents}
	if state.ManySubagents {
		facts, err := r.journal.Facts()
		if err != nil {
			return err
		}
		if facts.Subagents != nil {
			reading.Subagents = maps.Clone(facts.Subagents.Cursors)
		}
	}
	moved := ReadSubagents(r.p.Agent, r.State.Transcript, r.subagents, &reading, r.note)
	if len(reading.Subagents) <= fewSubagents {
		state.Subagents = reading.Subagents
	} else if moved || !state.ManySubagents {
		r.journal.SetSubagents(&journal.Subagents{Cursors: reading.Subagents})
		state.ManySubagents = true
		state.Subagents = nil
		state.SubagentDamage = reading.Damaged()
	}
	return nil
}

func (r *Recorder) readChunk(writer *dump.Writer) (more bool, err error) {
	reading := &r.State.Reading
	limit := reading.Cursor.Offset + chunk
	err = r.p.Agent.Read(r.from(reading.Cursor.Offset), &reading.Cursor, func(e transcript.Event) bool {
		r.take(e, writer)
		more = e.Offset >= limit
		return !more
	})
	sanitise(&reading.Cursor)
	reading.Mark = mark(r.file, reading.Cursor.Offset)
	return more, err
}

func (r *Recorder) take(e transcript.Event, writer *dump.Writer) {
	state := r.State
	if e.Subagent {
		r.note(e)
		return
	}
	for _, missed := range settlePrompts(state, e) {
		r.note(missed)
		writer.Event(missed)
	}
	r.note(e)
	switch e.Kind {
	case transcript.Request, transcript.Reply, transcript.Call:
		state.Reading.Record = e.Record
		state.Reading.Failed = false
	case transcript.APIError:
		state.Reading.Failed = true
	case transcript.Result:
		if e.Tool.Agent != "" {
			r.subagents = append(r.subagents, e.Tool.Agent)
		}
	default:
	}
	if r.ofOtherSession(e) {
		return
	}
	state.Usage.Observe(e)
	if e.Offset < state.Dump.From {
		writer.Skip(e)
	} else {
		writer.Event(e)
	}
}

func (r *Recorder) ofOtherSession(e transcript.Event) bool {
	r.own.Found = r.State.Reading.Own
	other := r.own.Excludes(e, r.State.ID, r.p.Agent, r.file)
	r.State.Reading.Own = r.own.Found
	return other
}

// note adds an event to the digest.
func (r *Recorder) note(event transcript.Event) {
	if event.Kind == transcript.Call && !r.State.RanShell && digest.DoesWork(event.Tool.Command) {
		r.State.RanShell = true
	}
	reduced := digest.Reduce(event)
	r.journal.Add(reduced...)
	for _, e := range reduced {
		noteWork(r.State, e, r.replaying)
	}
}

// flush writes the dump. Only the journal's next commit makes the new length count, so
// whatever a killed hook leaves here is cut off and written again.
func (r *Recorder) flush(writer *dump.Writer) error {
	state := r.State
	provisional := writer.Provisional()
	asCommitted := r.dumpSize == state.Dump.Size && state.Dump.Size == state.Dump.Length+int64(len(provisional))
	if writer.Len() == 0 && asCommitted {
		return nil
	}
	var data []byte
	isNew := state.Dump.Length == 0
	if isNew {
		data = []byte(dump.Header(state.ID, state.Transcript, r.p.Now))
	}
	if writer.Len() > 0 {
		data = append(data, writer.Bytes()...)
		data = append(data, dump.Cursor(max(state.Reading.Cursor.Offset, state.Dump.From))...)
		writer.Reset()
	}
	if err := dump.WriteTail(r.p.Store, state.ID, state.Dump.Length, append(data, provisional...)); err != nil {
		return err
	}
	if isNew && state.Worktree == r.p.Store.Root {
		dump.Share(r.p.Store, state.ID)
	}
	state.Dump.Length += int64(len(data))
	state.Dump.Size = state.Dump.Length + int64(len(provisional))
	r.dumpSize = state.Dump.Size
	return nil
}
