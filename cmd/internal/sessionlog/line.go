// Package sessionlog holds each session's log: the one record of what it did. A log is JSON Lines, and
// is only ever appended to. Each batch of lines ends with a checkpoint, which commits it and holds the
// session's [State]. The archive's files are logs too. Start at [Open] to write, and at [Fold] to read.
package sessionlog

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"os"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Version is that of the format.
const Version = 2

const checkpointOpening = `{"v":`

// Line is a line other than a checkpoint. One of its pointers is set.
type Line struct {
	// Event is as [digest.Trim] returned it. In a file it leaves out Dir and Branch while they stay the same.
	Event  *transcript.Event `json:"event,omitempty"`
	Git    *Changes          `json:"git,omitempty"`
	Notes  *Notes            `json:"notes,omitempty"`
	Status *Status           `json:"status,omitempty"` // the last one counts

	// These two serve only the hooks, and stay out of the archive.
	Baseline  *Baseline          `json:"baseline,omitempty"`
	Subagents map[string]Reading `json:"subagents,omitempty"`

	// ID identifies a line that is no event.
	ID string `json:"id,omitempty"`
	// From names the machine that sent it, if it came by sync.
	From string `json:"from,omitempty"`
}

// Baseline is the working tree as the session found it.
type Baseline struct {
	Worktree string `json:"worktree,omitempty"`
	Head     string `json:"head,omitempty"`
	// Dirty maps each changed file to its size and time. It is nil if there were too many.
	Dirty map[string]string `json:"dirty"`
}

// Changes is the working tree as the session left it.
type Changes struct {
	Head   string     `json:"head,omitempty"`
	Branch string     `json:"branch,omitempty"`
	Git    digest.Git `json:"git"`
}

// Any reports whether git saw a file change or a commit made.
func (c *Changes) Any() bool { return len(c.Git.Uncommitted)+len(c.Git.Commits) > 0 }

// Notes is one version of a handoff's Notes, and of the rules beside them.
type Notes struct {
	Time time.Time     `json:"time"`
	Root string        `json:"root,omitempty"`
	Meta document.Meta `json:"meta"`
	Text string        `json:"text,omitempty"`
	// Rules is a record, and never binds.
	Rules string `json:"rules,omitempty"`
	// Stated holds a hash of each item that the writer stated itself, and did not merely carry on.
	Stated []string `json:"stated,omitempty"`
	// Observed is the handoff's report, if the session left no other.
	Observed string `json:"observed,omitempty"`
}

// Shared reports whether a line belongs in the archive.
func (l *Line) Shared() bool {
	return l.Event != nil || l.Git != nil || l.Notes != nil || l.Status != nil
}

// Time returns when a line's content came about. It is zero if the line does not say.
func (l *Line) Time() time.Time {
	switch {
	case l.Event != nil:
		return l.Event.Time
	case l.Notes != nil:
		return l.Notes.Time
	case l.Status != nil:
		return l.Status.Active
	}
	return time.Time{}
}

// Identity is the same for a line wherever it is copied, and for an event however often it is read.
func (l *Line) Identity() string {
	e := l.Event
	switch {
	case e == nil && l.ID != "":
		return l.ID
	case e == nil:
		return text.Hash(string(codec.Append(nil, l)))
	case e.Tool != nil:
		return e.Record + " " + e.Tool.ID + " " + string(e.Tool.Outcome)
	case e.Record == "":
		return text.Hash(e.Time.String() + e.Text)
	}
	return e.Record + " " + string(e.Kind)
}

// AsRecord describes a line as a tombstone knows it.
func (l *Line) AsRecord() transcript.Event {
	switch {
	case l.Event == nil:
		return transcript.Event{Record: l.Identity()}
	case l.Event.Record == "":
		return transcript.Event{Record: l.Identity(), Time: l.Event.Time}
	}
	return *l.Event
}

// Known counts the lines of a log by their identity, since one record can hold several of a kind.
type Known map[string]int

// Take reports whether a line is known, and then counts it off.
func (k Known) Take(l *Line) bool {
	if len(k) == 0 {
		return false
	}
	id := l.Identity()
	if k[id] == 0 {
		return false
	}
	k[id]--
	return true
}

// Read visits the committed lines of a log that begin at an offset or later. It returns where they end, and how many were damaged.
func Read(path string, offset int64, visit func(Line)) (end int64, damaged int, err error) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	if _, end, err = lastCheckpoint(file, info.Size()); err != nil {
		return 0, 0, err
	}
	damaged, err = readLines(file, offset, end, visit)
	return end, damaged, err
}

func readLines(file io.ReaderAt, from, to int64, visit func(Line)) (damaged int, err error) {
	var dir, branch string
	lines := linesOf(file, from, to)
	for lines.Scan() {
		var line Line
		switch {
		case bytes.HasPrefix(lines.Bytes(), []byte(checkpointOpening)):
			dir = ""
			branch = ""
		case codec.Parse(lines.Bytes(), &line) != nil, line.Event != nil && line.Event.Kind == transcript.Result && line.Event.Tool == nil:
			damaged++
		default:
			if e := line.Event; e != nil {
				dir = cmp.Or(e.Dir, dir)
				branch = cmp.Or(e.Branch, branch)
				e.Dir = dir
				e.Branch = branch
			}
			visit(line)
		}
	}
	return damaged, lines.Err()
}

// ReadNotes visits the lines that hold Notes, at a fraction of the cost of reading all.
func ReadNotes(path string, visit func(Line)) error {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := linesOf(file, 0, info.Size())
	for lines.Scan() {
		var line Line
		if bytes.HasPrefix(lines.Bytes(), []byte(`{"notes":`)) && codec.Parse(lines.Bytes(), &line) == nil {
			visit(line)
		}
	}
	return lines.Err()
}

func linesOf(file io.ReaderAt, from, to int64) *bufio.Scanner {
	size := max(0, to-from)
	lines := bufio.NewScanner(io.NewSectionReader(file, from, size))
	lines.Buffer(make([]byte, 0, min(size+1, 64<<10)), 64<<20)
	return lines
}

// Events visits all of a log's events, and then those that its last status holds.
func Events(path string, visit func(transcript.Event)) error {
	var unfinished []transcript.Event
	_, _, err := Read(path, 0, func(line Line) {
		if line.Event != nil {
			visit(*line.Event)
		} else if line.Status != nil {
			unfinished = line.Status.Unfinished
		}
	})
	for _, e := range unfinished {
		visit(e)
	}
	return err
}
