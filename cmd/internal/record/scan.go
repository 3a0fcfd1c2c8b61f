package record

import (
	"cmp"
	"io"
	"maps"
	"math"
	"os"
	"runtime/debug"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ExpectLongRead lets garbage wait longer while the heap is small, and not at all once a huge
// line has made it large.
func ExpectLongRead() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(44 << 20)
}

// From reads a file from an offset to its end.
func From(file io.ReaderAt, offset int64) io.Reader {
	return io.NewSectionReader(file, offset, math.MaxInt64-offset)
}

// scan looks through a transcript for something. An error only ends the search early.
func scan(a agent.Agent, r io.Reader, visit func(transcript.Event) bool) {
	_ = a.Read(r, &transcript.Cursor{}, visit)
}

// ScanFile looks through a transcript for something. One that cannot be read holds nothing.
func ScanFile(a agent.Agent, path string, visit func(transcript.Event) bool) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		scan(a, file, visit)
	}
}

// OwnRecords tells a session's records from those of others in the same file.
// A transcript in which no record has the session's id is taken as a whole.
type OwnRecords struct {
	// Found means that some record has the session's id.
	Found    bool
	searched bool
}

// Excludes reports whether e, which was read from file, belongs to a session other than id.
func (o *OwnRecords) Excludes(e transcript.Event, id string, a agent.Agent, file io.ReaderAt) bool {
	if e.Session == "" {
		return false
	}
	if e.Session == id {
		o.Found = true
		return false
	}
	if !o.Found && !o.searched {
		o.searched = true
		scan(a, From(file, e.Offset), func(later transcript.Event) bool {
			o.Found = o.Found || later.Session == id
			return !o.Found
		})
	}
	return o.Found
}

// ReadSubagents visits what is new in the files of a transcript's subagents, which alone hold
// their edits. ids are those that the transcript has shown. It moves the cursors in reading, and reports whether it did.
func ReadSubagents(a agent.Agent, parent string, ids []string, reading *journal.Reading, visit func(transcript.Event)) (moved bool) {
	query := agent.Query{Parent: parent, Session: reading.Cursor.Setting.Session}
	query.Subagents = slices.AppendSeq(slices.Clone(ids), maps.Keys(reading.Subagents))
	for {
		var nested []string
		for _, file := range a.Transcripts(query) {
			moved = readSubagent(a, file, reading, func(e transcript.Event) {
				if e.Kind == transcript.Result && e.Tool.Agent != "" {
					nested = append(nested, e.Tool.Agent)
				}
				visit(e)
			}) || moved
		}
		if query.Subagents = nested; nested == nil {
			return moved
		}
	}
}

func readSubagent(a agent.Agent, t agent.Transcript, reading *journal.Reading, visit func(transcript.Event)) (moved bool) {
	cursor := reading.Subagents[t.Session]
	size := sys.Size(t.Path)
	if size < cursor.Offset {
		cursor = transcript.Cursor{}
	}
	if size == cursor.Offset {
		return false
	}
	file, err := os.Open(t.Path)
	if err == nil {
		defer file.Close()
		err = a.Read(From(file, cursor.Offset), &cursor, func(e transcript.Event) bool {
			e.Subagent = true
			visit(e)
			return true
		})
	}
	if err != nil {
		cursor.Damaged++
	}
	sanitise(&cursor)
	if reading.Subagents == nil {
		reading.Subagents = map[string]transcript.Cursor{}
	}
	reading.Subagents[t.Session] = cursor
	return true
}

// sanitise makes the unfinished halves in a cursor fit to store.
func sanitise(c *transcript.Cursor) {
	sanitiseEvents(c.Waiting)
	sanitiseEvents(c.Running)
}

func sanitiseEvents(events []transcript.Event) {
	for i, e := range events {
		if e.Tool == nil {
			continue
		}
		e = redact.Event(e)
		e.Text = text.Clip(e.Text, 2<<10)
		e.Tool.Command = text.Clip(e.Tool.Command, 2<<10)
		e.Tool.Input = ""
		events[i] = e
	}
}

// RanIn reports whether a transcript holds a conversation that took place in the project.
func RanIn(p *project.Project, t agent.Transcript) (ours bool) {
	ScanFile(t.Agent, t.Path, func(e transcript.Event) bool {
		if e.Kind != transcript.Request && e.Kind != transcript.Reply {
			return true
		}
		dir := cmp.Or(t.Dir, e.Dir)
		ours = t.Exact || (dir != "" && holdsDir(p, dir))
		return false
	})
	return ours
}

// holdsDir leaves out a repository of its own that lies inside the project's.
func holdsDir(p *project.Project, dir string) bool {
	_, below := repo.Within(p.Store.Root, repo.Resolve(dir))
	return below && (!p.Store.InGit() || repo.Find(dir).Root == p.Store.Root)
}
