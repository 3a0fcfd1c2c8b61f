package archive

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Writer adds to one session's file, under its lock. It leaves out whatever the policy refuses.
type Writer struct {
	*sessionlog.File
	// Facts may be set to what the file comes to, which spares reading it.
	Facts *sessionlog.Facts
	// Durable makes the commit wait for the disk, as is due before the only other copy is deleted.
	Durable bool

	verdict policy.Verdict
	covered *policy.Covered
	// last is the time of the latest line that had one, and refused whether any was left out.
	last    time.Time
	refused bool
	notes   []NotesPointer
	// previews means that there is no file.
	previews bool
}

// Write runs add on a session's file, and commits it. It does nothing if the user has refused the archive for the project or the session.
func (p Project) Write(id string, wait time.Duration, add func(*Writer) error) error {
	if verdict := p.Decide(id); verdict.Why == policy.None {
		folder, _ := p.Find(id)
		return folder.write(id, wait, &Writer{verdict: verdict, covered: p.policy.Covered()}, add)
	}
	return nil
}

// Preview returns the lines that Write would put in a new file.
func (p Project) Preview(id string, add func(*Writer) error) (lines []sessionlog.Line, err error) {
	w := &Writer{File: sessionlog.NewFile("", id), verdict: p.Decide(id), covered: p.policy.Covered(), previews: true}
	if w.verdict.Why != policy.None {
		return nil, nil
	}
	err = cmp.Or(add(w), w.Read(0, func(line sessionlog.Line) { lines = append(lines, line) }))
	return lines, err
}

// Restore is Write for what was kept before: a refusal stops keeping, and deletes nothing.
func (p Project) Restore(id string, wait time.Duration, add func(*Writer) error) error {
	folder, _ := p.Find(id)
	verdict := policy.Verdict{Tombstone: p.policy.Tombstone(id)}
	return folder.write(id, wait, &Writer{verdict: verdict, covered: p.policy.Covered(), Durable: true}, add)
}

func (f Folder) write(id string, wait time.Duration, w *Writer, add func(*Writer) error) (err error) {
	if err := sys.MakeDirs(filepath.Dir(f.SessionPath(id))); err != nil {
		return err
	}
	if w.File, err = sessionlog.OpenFile(f.SessionPath(id), id, wait); err != nil {
		return err
	}
	defer w.Close()
	before := w.Length()
	linesBefore := w.State.Lines
	if err := cmp.Or(add(w), w.Commit()); err != nil || w.Length() == 0 {
		return err
	}
	if w.Durable {
		if err := w.Sync(); err != nil {
			return err
		}
	}
	summary := f.storedSummary(id, before)
	listedOn := summary.day()
	if summary == nil || w.State.Lines != linesBefore+len(w.notes) {
		if summary, err = f.summarise(id, w.Facts); err != nil {
			return err
		}
	}
	if summary.day() != listedOn {
		if err := f.listOnDay(summary); err != nil {
			return err
		}
	}
	summary.Size = w.Length()
	return f.publish(summary, w.notes, linesBefore == 0)
}

// Commit leaves no file for a session in which nothing was said.
func (w *Writer) Commit() error {
	if w.previews || (w.IsEmpty() && w.Length() == 0) {
		return nil
	}
	return w.File.Commit()
}

// Add adds a line, if it may be kept.
func (w *Writer) Add(line sessionlog.Line) {
	w.last = cmp.Or(line.Time(), w.last)
	if !w.allows(line.AsRecord(), line.From) {
		w.refused = true
		return
	}
	if line.Status != nil {
		status := *line.Status
		status.Unfinished = slices.DeleteFunc(slices.Clone(status.Unfinished), func(e transcript.Event) bool {
			return !w.allows(e, line.From)
		})
		line.Status = &status
	}
	// What git saw and how the session stands tell nothing without the rest.
	hasWords := line.Event != nil || line.Notes != nil
	if !hasWords && w.refused && w.IsEmpty() {
		return
	}
	before := w.State.Lines
	w.File.Add(line)
	if line.Notes != nil && w.State.Lines > before {
		w.notes = append(w.notes, pointerTo(w.State.ID, line))
	}
}

func (w *Writer) allows(record transcript.Event, from string) bool {
	at := cmp.Or(record.Time, w.last)
	_, withheld := w.covered.Of(record)
	saidUnderRefusal := from == "" && w.verdict.Keep.WasOff(at)
	return !withheld && !saidUnderRefusal && !w.verdict.Tombstone.Forgets(at)
}

// Merge adds those of some lines that the file lacks.
func (w *Writer) Merge(lines []sessionlog.Line) {
	known := w.Known()
	w.State.CopyOf = sessionlog.Place{}
	isNew := make([]bool, len(lines))
	lastKnown, lastGit := -1, -1
	for i := range lines {
		isNew[i] = !known.Take(&lines[i])
		if !isNew[i] && lines[i].Event != nil {
			lastKnown = i
		}
		if lines[i].Git != nil {
			lastGit = i
		}
	}
	for i, line := range lines {
		// A call says only that the turn went on there, which is false anywhere else.
		isBareCall := line.Event != nil && line.Event.Kind == transcript.Call && line.Event.Text == ""
		misplaced := isBareCall && i < lastKnown
		// The working tree can come back to an earlier state.
		if (isNew[i] && !misplaced) || i == lastGit {
			w.Add(line)
		}
	}
}

// Copy brings a session's file up to date with its log, which must be committed.
func (w *Writer) Copy(log *sessionlog.File) error {
	from := w.State.CopyOf.Offset
	var known sessionlog.Known
	if w.State.CopyOf.Log != log.State.Log {
		from = 0
		known = w.Known()
	}
	var failed error
	err := log.Read(from, func(line sessionlog.Line) {
		if failed == nil && line.Shared() && !known.Take(&line) {
			w.Add(line)
			failed = w.spill()
		}
	})
	if err = cmp.Or(err, failed); err != nil || from == log.Length() {
		return err
	}
	w.State.CopyOf = sessionlog.Place{Log: log.State.Log, Offset: log.Length()}
	// Should the log be pruned and the transcript grow, an import reads that again.
	w.State.Reading = sessionlog.Reading{Size: log.State.Reading.Size, Unnamed: log.State.Reading.Unnamed}
	return nil
}

// spill commits a long copy in parts. If it is then cut short, the next one goes by what the file holds.
func (w *Writer) spill() error {
	const most = 2 << 20
	if w.Pending() < most {
		return nil
	}
	w.State.CopyOf = sessionlog.Place{}
	return w.Commit()
}

// NotesLine returns what is kept of a handoff. The pin is no part of it.
func NotesLine(doc *document.Document) sessionlog.Line {
	meta := doc.Meta
	meta.Pin = ""
	meta.AllRules = false
	notes := &sessionlog.Notes{
		Time:  doc.Time,
		Root:  doc.Root,
		Meta:  meta,
		Text:  redact.Text(doc.Notes),
		Rules: redact.Text(doc.Rules),
	}
	return sessionlog.Line{Notes: notes, ID: text.Hash(meta.ID + notes.Text + notes.Rules)}
}

// Handoff is one to keep.
type Handoff struct {
	*document.Document
	// Stated is as in [sessionlog.Notes].
	Stated []string
	// Orphaned means that its session has no log, so that its report is kept too. Durable waits for the disk.
	Orphaned, Durable bool
}

// KeepHandoff archives a handoff's Notes and rules.
func (p Project) KeepHandoff(h Handoff, wait time.Duration) error {
	// The sender has those that came by sync, and another checkout those that came with a copy of its folder.
	if h.Meta.Machine != "" || !p.policy.Owns(p.Own(), h.Root, h.Time) {
		return nil
	}
	return p.Write(cmp.Or(h.Session, ShellID(p.Own().ID)), wait, func(w *Writer) error {
		w.Durable = h.Durable
		line := NotesLine(h.Document)
		line.Notes.Stated = h.Stated
		if h.Orphaned && w.State.Events == 0 {
			line.Notes.Observed = redact.Text(h.Observed)
		}
		if line.Notes.Text+line.Notes.Rules+line.Notes.Observed != "" {
			w.Add(line)
		}
		return nil
	})
}

// Erase takes lines out of a session's file, with all that was made from them. edit may change a line, and says whether it stays.
func (f Folder) Erase(id string, wait time.Duration, edit func(*sessionlog.Line) bool) error {
	file, err := sessionlog.OpenFile(f.SessionPath(id), id, wait)
	if err != nil {
		return err
	}
	defer file.Close()
	// The caches go first, so that a kill cannot leave them behind.
	if err := errors.Join(f.dropCaches(id), file.Rewrite(edit)); err != nil {
		return err
	}
	state := &file.State
	*state = sessionlog.State{
		Version: state.Version,
		ID:      id,
		Log:     state.Log,
		Lines:   state.Lines,
		Events:  state.Events,
		Latest:  state.Latest,
	}
	if file.IsEmpty() {
		err = file.Delete()
	} else {
		err = file.Commit()
	}
	return errors.Join(err, f.dropCaches(id))
}
