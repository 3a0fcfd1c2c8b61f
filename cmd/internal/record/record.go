// Package record takes what is new in a session's transcripts into its log and its dump.
// It is the one path by which a transcript is read into anything that lasts. Start at [Recorder.CatchUp].
package record

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// chunk is how much transcript is read between commits, which bounds both memory and the work
// that a killed hook wastes.
const chunk = 8 << 20

// Log is what the lines go to.
type Log interface {
	Add(sessionlog.Line)
	Known() sessionlog.Known
	LoadSubagents()
	Commit() error
}

// Recorder reads one session's transcripts. It changes State, which the caller commits.
type Recorder struct {
	State *sessionlog.State
	Log   Log
	Agent agent.Agent
	// DumpPath may be empty, for no dump.
	DumpPath string
	// Forgets tells the events that must be left out. It may be nil.
	Forgets func(transcript.Event) bool
	Now     time.Time
	// Deadline, if set, is when a long read stops.
	Deadline time.Time

	file io.ReaderAt // the transcript, or nil if it is missing
	size int64
	dump *dump.Writer
	// known holds what the log has, while something is being read again. skipping means that the last
	// event was among that, and redump that the dump lacks it even so.
	known            sessionlog.Known
	skipping, redump bool
	own              OwnRecords
	commands         digest.Commands
}

// Open opens the transcript that the state names, of which it will read at most limit bytes if that is not 0.
func (r *Recorder) Open(limit int64) (err error) {
	r.Close()
	size := sys.Size(r.State.Transcript)
	if size == 0 {
		return nil
	}
	file, err := sys.OpenAny(r.State.Transcript)
	if err == nil {
		r.file = file
		r.size = min(size, cmp.Or(limit, size))
	}
	return err
}

// OpenContent takes the records of a session that has no file. Any of them may have changed since the last read.
func (r *Recorder) OpenContent(content []byte) {
	r.file = bytes.NewReader(content)
	r.size = int64(len(content))
	r.State.Reading = sessionlog.Reading{}
}

// Close closes the transcript.
func (r *Recorder) Close() {
	if file, ok := r.file.(io.Closer); ok {
		file.Close()
	}
	r.file = nil
	r.size = 0
}

// TranscriptSize returns the transcript's size when it was opened.
func (r *Recorder) TranscriptSize() int64 { return r.size }

func (r *Recorder) from(offset int64) io.Reader {
	return io.NewSectionReader(r.file, offset, r.size-offset)
}

// CatchUp reads all that is new. With end, it closes the dump's last turn for that reason.
func (r *Recorder) CatchUp(end string) error {
	return r.catchUp(true, func() {
		if end != "" && len(r.State.Heard.Stops) == 0 {
			r.dump.End(end)
		}
	})
}

// CatchUpTurn is CatchUp for a hook of every turn, which may end with stop. Of many subagents
// it reads only those that have just reported.
func (r *Recorder) CatchUpTurn(stop *sessionlog.Stop) error {
	return r.catchUp(r.State.ManySubagents.Size == 0, func() {
		if stop != nil {
			r.stop(*stop)
		}
	})
}

func (r *Recorder) catchUp(allSubagents bool, finish func()) error {
	r.dump = &dump.Writer{Progress: &r.State.Dump, Now: r.Now}
	r.dump.Buffer = *bytes.NewBuffer(make([]byte, 0, 8<<10)) // a turn's worth, in one step
	r.findPlace()
	reading := &r.State.Reading
	// A read from the top that stopped halfway would not know what to skip.
	mayStop := r.known == nil
	if r.size-reading.Position.Offset > chunk {
		sys.ExpectLongRead()
	}
	for reading.Position.Offset < r.size {
		more, err := r.readChunk()
		if err != nil {
			return err
		}
		if !more {
			break
		}
		if err := r.flush(); err != nil {
			return err
		}
		if !mayStop {
			continue
		}
		if err := r.Log.Commit(); err != nil || (!r.Deadline.IsZero() && time.Now().After(r.Deadline)) {
			return err
		}
	}
	if r.file != nil {
		reading.Size = r.size
	}
	if r.State.Transcript != "" && allSubagents {
		r.readAllSubagents()
	}
	r.known = nil
	finish()
	return r.flush()
}

// findPlace starts from the top if the transcript no longer holds what was read, or the dump what was written.
func (r *Recorder) findPlace() {
	state := r.State
	reading := &state.Reading
	offset := reading.Position.Offset
	dumped := dump.Size(r.DumpPath)
	lacksTurns := dumped < state.Dump.Length || state.Dump.Length == 0
	r.redump = r.DumpPath != "" && r.file != nil && lacksTurns
	switch {
	case r.redump:
		state.Dump = dump.Progress{}
	case lacksTurns: // it is all that is left to read
		state.Dump = dump.Progress{Length: dumped, Size: dumped}
	}
	if r.file == nil {
		return
	}
	if state.Copied == sessionlog.Unsought {
		state.Copied = endOfCopy(r.Agent, state.Transcript)
	}
	rewritten := offset > r.size || (offset > 0 && sys.TailHash(r.file, offset) != reading.TailHash)
	if rewritten {
		state.Usage = sessionlog.Usage{ModelID: state.Usage.ModelID}
		state.Copied = 0
	}
	fromTheTop := offset == 0 && state.Drained == 0
	readsAgain := rewritten || r.redump || fromTheTop
	if state.Events > 0 && readsAgain {
		r.known = r.Log.Known()
	}
	if rewritten || r.known != nil {
		*reading = sessionlog.Reading{Unnamed: reading.Unnamed}
	}
}

func (r *Recorder) readChunk() (more bool, err error) {
	reading := &r.State.Reading
	at := &reading.Position
	at.Skim = r.DumpPath == ""
	at.Owner = r.State.ID
	limit := at.Offset + chunk
	err = r.Agent.Read(r.from(at.Offset), at, func(e transcript.Event) bool {
		r.take(e)
		more = e.Offset >= limit
		return !more
	})
	r.sanitise(at)
	reading.TailHash = sys.TailHash(r.file, at.Offset)
	return more, err
}

// take passes an event on to the log and the dump.
func (r *Recorder) take(e transcript.Event) {
	state := r.State
	if !e.Subagent && r.ofOtherSession(e) {
		e.Copied = true
	} else if !e.Subagent {
		e.Copied = e.Copied || e.Offset < state.Copied
		state.Observe(e)
		noteCarrier(state, e)
	}
	if e.Tool != nil && e.Tool.Action == transcript.RunShell {
		e.Tool = new(r.commands.Shorten(*e.Tool)) // once, for the log and the dump
	}
	if e.Kind == transcript.Result {
		noteCall(state, e)
	}
	kept, isKept := digest.Trim(e)
	if isKept && e.Kind != transcript.Result {
		e.Text = kept.Text
	}
	if isKept {
		unnamed := r.known != nil && !e.Time.IsZero() && !e.Time.After(state.Reading.Unnamed)
		r.skipping = r.known.Take(&sessionlog.Line{Event: &kept}) || unnamed
	}
	switch {
	case r.forgets(e):
	case e.Subagent:
		if isKept && !r.skipping {
			r.add(kept)
		}
	case r.skipping && r.known != nil:
		r.noteTurn(e)
		if r.redump {
			r.show(e)
		}
	default:
		closes := r.settleHeard(e)
		if isKept {
			r.add(kept)
		}
		r.noteTurn(e)
		r.show(e)
		closes()
	}
	if e.Kind == transcript.Call && !state.RanShell {
		isServers := e.Tool.Action == "" && text.ContainsAny(strings.ToLower(e.Tool.Name), "mcp", "__")
		onlySaves := e.Tool.Shell != nil && e.Tool.Shell.OnlyHandoff
		state.RanShell = isServers || (e.Tool.Command != "" && !onlySaves)
	}
	if e.Kind == transcript.Result && e.Tool.Agent != "" {
		r.readSubagent(e.Tool.Agent)
	}
}

func (r *Recorder) add(e transcript.Event) {
	r.Log.Add(sessionlog.Line{Event: &e})
	NoteWork(r.State, e, r.known != nil)
}

func (r *Recorder) show(e transcript.Event) {
	if r.DumpPath != "" && !e.Copied {
		r.dump.Redacted(e)
	}
}

func (r *Recorder) ofOtherSession(e transcript.Event) bool {
	r.own.Found = r.State.Reading.Own
	other := r.own.Excludes(e, r.State.ID, r.Agent, r.file)
	r.State.Reading.Own = r.own.Found
	return other
}

// flush writes the dump. The replies that the transcript has yet to show go at its end, where they
// are replaced when it does: so a late reply is recorded at once, and once.
func (r *Recorder) flush() error {
	state := r.State
	if r.DumpPath == "" {
		return nil
	}
	preview := dump.Writer{Progress: new(state.Dump), Now: r.Now}
	for _, stop := range state.Heard.Stops {
		preview.Redacted(stop.Event())
		preview.Close(stop.Time, stop.Why)
	}
	return r.dump.Flush(r.DumpPath, func() string {
		return dump.Header(state.ID, state.Transcript, r.Now)
	}, preview.Bytes())
}

// sanitise makes the unfinished halves in a position fit to store.
func (r *Recorder) sanitise(at *agent.Position) {
	for _, events := range []*[]transcript.Event{&at.Waiting, &at.Running} {
		*events = slices.DeleteFunc(*events, func(e transcript.Event) bool { return e.Tool == nil || r.forgets(e) })
		for i, e := range *events {
			e.Tool = new(r.commands.Shorten(*e.Tool))
			e.Tool.Input = ""
			(*events)[i] = redact.Event(e)
		}
	}
}

func (r *Recorder) forgets(e transcript.Event) bool { return r.Forgets != nil && r.Forgets(e) }
