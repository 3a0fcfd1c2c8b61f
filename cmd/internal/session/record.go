package session

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// chunk is how much transcript is read between commits, which bounds both memory and the work
// that a killed hook wastes.
const chunk = 8 << 20

// recorder changes one session's state, under its lock.
type recorder struct {
	*Session
	journal *store.Journal
	state   *store.State

	file      *os.File // the transcript, or nil if it is missing
	size      int64
	dumpSize  int64
	replaying bool
	searched  bool // for a record with this session's id
	agents    []string
}

// record runs change on a session's state and commits it.
func (s *Session) record(id string, change func(*recorder) error) (store.State, error) {
	journal, err := s.Store.Journal(id, s.patience)
	if err != nil {
		return store.State{}, err
	}
	defer journal.Close()
	r := &recorder{Session: s, journal: journal, state: &journal.State}
	defer r.closeTranscript()
	r.attach()
	if err := change(r); err != nil {
		return journal.State, err
	}
	err = journal.Commit()
	return journal.State, err
}

// attach brings the state up to date with what the client says.
func (r *recorder) attach() {
	state := r.state
	if state.Active.IsZero() {
		state.Started, state.Worktree = r.Store.BashStart(state.ID), r.worktree()
		state.Unattended = state.ID == r.ID && r.Env.Unattended
	}
	if state.ID != r.ID || !r.fromClient() {
		return
	}
	if r.Payload.Transcript != "" {
		state.Transcript, _ = filepath.Abs(r.Payload.Transcript) // empty is looked up by id
	}
	if !r.gone {
		state.Worktree = r.worktree()
	}
	if r.Env.PID != state.PID || r.Payload.Event == claudecode.SessionStart {
		state.PID, state.ProcessStart = r.Env.PID, sys.ProcessStart(r.Env.PID)
	}
	state.Unattended, state.Ended, state.Settled = r.Env.Unattended, "", false
	if state.Active.IsZero() {
		state.Active = r.Now
	}
}

func (r *recorder) closeTranscript() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

// openTranscript follows a transcript that has moved. A session's first hooks come before it exists.
func (r *recorder) openTranscript() {
	r.closeTranscript()
	state := r.state
	if !sys.Exists(state.Transcript) && (state.Transcript == "" || state.Reading.Size > 0 || !r.fromClient() || state.ID != r.ID) {
		if found := claudecode.FindTranscripts(r.projectsDir(), state.ID); len(found) > 0 {
			state.Transcript = found[0].Path
		}
	}
	if r.size = fileSize(state.Transcript); r.size > 0 {
		var err error
		if r.file, err = os.Open(state.Transcript); err != nil {
			r.TellOnce("cannot read the transcript: " + err.Error())
			r.size = 0
		}
	}
}

// catchUp reads what is new in the session's transcripts into its digest and its dump.
// finish, if given, may close the dump's last turn.
func (r *recorder) catchUp(finish func(*dump.Writer)) error {
	r.openTranscript()
	r.realign()
	writer := &dump.Writer{Progress: &r.state.Dump.Progress, Now: r.Now}
	reading := &r.state.Reading
	if r.size-reading.Cursor.Offset > chunk {
		expectLongRead()
	}
	for more := r.file != nil && reading.Cursor.Offset < r.size; more; {
		limit := reading.Cursor.Offset + chunk
		more = false
		err := transcript.Read(r.from(reading.Cursor.Offset), &reading.Cursor, func(e transcript.Event) bool {
			r.take(e, writer)
			more = e.Offset >= limit
			return !more
		})
		if err != nil {
			return err
		}
		sanitise(&reading.Cursor)
		reading.Mark = r.mark(reading.Cursor.Offset)
		if !more {
			break
		}
		if err := r.flush(writer); err != nil {
			return err
		}
		if err := r.journal.Commit(); err != nil || !r.deadline.IsZero() && time.Now().After(r.deadline) {
			return err
		}
	}
	reading.Size = r.size
	r.readSubagents()
	if finish != nil {
		finish(writer)
	}
	return r.flush(writer)
}

func (r *recorder) from(offset int64) io.Reader {
	return io.NewSectionReader(r.file, offset, r.size-offset)
}

func (r *recorder) take(e transcript.Event, writer *dump.Writer) {
	r.note(e)
	if e.Subagent {
		return
	}
	state := r.state
	if e.Kind == transcript.Result && e.Tool.Agent != "" {
		r.agents = append(r.agents, e.Tool.Agent)
	}
	if e.Kind == transcript.Request || e.Kind == transcript.Reply || e.Kind == transcript.Call {
		state.Reading.Record = e.Record
	}
	if r.foreign(e) {
		return
	}
	state.Usage.Observe(e)
	if e.Offset < state.Dump.From {
		writer.Skip(e)
	} else {
		writer.Event(e)
	}
}

// note adds an event to the digest, and keeps the counts that tell a real session from a slight one.
func (r *recorder) note(event transcript.Event) {
	state := r.state
	if event.Kind == transcript.Call && event.Tool.Command != "" && !strings.Contains(event.Tool.Command, "handoff-") {
		state.RanShell = true
	}
	reduced := digest.Reduce(event)
	r.journal.Add(reduced...)
	for _, e := range reduced {
		if !e.Subagent && e.Branch != "" {
			state.Branch = e.Branch
		}
		switch tool := e.Tool; {
		case e.Kind == transcript.Request:
			state.Requests++
			state.Real = state.Real || state.Requests >= 3
		case tool == nil || tool.Outcome == transcript.Unknown:
			continue
		case tool.Edits(), tool.Outcome == transcript.Denied, tool.Answers != nil, tool.Subject != "", tool.Name == "ExitPlanMode":
			state.Real = true
		default:
			continue
		}
		// The turn that wrote the Notes can reach the transcript after them.
		lag := state.NotesTime.Sub(e.Time)
		state.Worked = state.Worked || e.Time.IsZero() || lag < 0 || lag > time.Minute && !r.replaying
	}
}

// sanitise makes the unfinished halves in a cursor fit to store.
func sanitise(c *transcript.Cursor) {
	for i, e := range c.Waiting {
		if e.Tool == nil {
			continue
		}
		e = redact.Event(e)
		e.Text, e.Tool.Command = text.Clip(e.Text, 2<<10), text.Clip(e.Tool.Command, 2<<10)
		e.Tool.Input = ""
		c.Waiting[i] = e
	}
}

// readSubagents takes in the subagents' edits, which are only in their own files.
func (r *recorder) readSubagents() {
	if r.state.Transcript == "" {
		return
	}
	reading := &r.state.Reading
	for _, path := range claudecode.SubagentTranscripts(r.state.Transcript, r.agents) {
		cursor, size := reading.Subagents[filepath.Base(path)], fileSize(path)
		if size < cursor.Offset {
			cursor = transcript.Cursor{}
		}
		if size == cursor.Offset {
			continue
		}
		readSubagent(path, &cursor, r.note)
		if sanitise(&cursor); reading.Subagents == nil {
			reading.Subagents = map[string]transcript.Cursor{}
		}
		reading.Subagents[filepath.Base(path)] = cursor
	}
}

// readSubagent counts a file that it cannot read as one damaged record.
func readSubagent(path string, cursor *transcript.Cursor, visit func(transcript.Event)) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		err = transcript.Read(io.NewSectionReader(file, cursor.Offset, 1<<62), cursor, func(e transcript.Event) bool {
			e.Subagent = true
			visit(e)
			return true
		})
	}
	if err != nil {
		cursor.Damaged++
	}
}

// flush writes the dump. Only the journal's next commit makes the new length count, so
// whatever a killed hook leaves here is cut off and written again.
func (r *recorder) flush(writer *dump.Writer) error {
	state := &r.state.Dump
	provisional := writer.Provisional()
	if writer.Len() == 0 && r.dumpSize == state.Size && state.Size == state.Length+int64(len(provisional)) {
		return nil
	}
	var data []byte
	if state.Length == 0 {
		data = []byte(dump.Header(r.state.ID, r.state.Transcript, r.Now))
	}
	if writer.Len() > 0 {
		data = append(append(data, writer.Bytes()...), dump.Cursor(max(r.state.Reading.Cursor.Offset, state.From))...)
		writer.Reset()
	}
	file, size, err := r.Store.OpenDump(r.state.ID)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := overwriteTail(file, size, state.Length, append(data, provisional...)); err != nil {
		return err
	}
	if state.Length == 0 && r.state.Worktree == r.Store.Root {
		r.Store.ShareDump(r.state.ID)
	}
	state.Length += int64(len(data))
	state.Size = state.Length + int64(len(provisional))
	r.dumpSize = state.Size
	return nil
}

// overwriteTail makes data the end of a file from offset on. The part that needs new space goes
// first, so that a full disk leaves the file as it was.
func overwriteTail(file *os.File, size, offset int64, data []byte) error {
	overlap := max(0, min(size-offset, int64(len(data))))
	if _, err := file.WriteAt(data[overlap:], offset+overlap); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	if _, err := file.WriteAt(data[:overlap], offset); err != nil {
		return err
	}
	if end := offset + int64(len(data)); end < size {
		return file.Truncate(end)
	}
	return nil
}
