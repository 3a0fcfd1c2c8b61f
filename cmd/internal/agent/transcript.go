package agent

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Transcript is a session's file on disk.
type Transcript struct {
	// Session is its id. For a subagent's file, it is a name that is unique within the session.
	Session  string
	Path     string
	Size     int64
	Modified time.Time
	// Exact means that the agent filed it under the very root that was asked for.
	// Otherwise the caller must check where the session ran.
	Exact bool
	// Dir is where it was launched, if the agent's filing tells that.
	Dir string
	// Content gives the records of a session that lies in a database, and has no file and no Size.
	// Began is when such a one began.
	Content func() ([]byte, error)
	Began   time.Time
	// Agent is set by [All.Transcripts].
	Agent Agent
}

// Stamp is a number that changes when a transcript does.
func (t Transcript) Stamp() int64 {
	if t.Content != nil {
		return t.Modified.UnixMilli()
	}
	return t.Size
}

// Query asks for transcripts. Set one of All, Session, Root, Beside and Parent.
// The answer is sorted newest first, unless it is for a Parent.
type Query struct {
	// All finds every session of every project.
	All bool
	// Session finds the files of one session, in any project.
	Session string
	// Root finds the sessions that may have been launched in a directory or below it.
	Root string
	// Beside finds the sessions that are filed with a transcript, which is among them.
	Beside string
	// Parent finds the files of a transcript's subagents. Subagents are the ids that it has shown,
	// and Session is its own, if its reader has noted that.
	Parent    string
	Subagents []string
	// OnlyNamed spares listing the files of any other subagents.
	OnlyNamed bool
	// Database lets All, Root and Session find the sessions that lie in one. No hook has it.
	Database Database
}

// Database reads an agent's SQLite file, and never writes to it.
type Database interface {
	// Column returns what a statement selects, which must be one column of text.
	Column(path, statement string, args ...any) ([]string, error)
	// Warnf tells the user why some sessions are left out.
	Warnf(format string, args ...any)
}

// Scan looks through a transcript for something. One that cannot be read holds nothing.
func Scan(a Agent, path string, visit func(transcript.Event) bool) {
	if file, err := sys.OpenAny(path); err == nil {
		defer file.Close()
		_ = a.Read(file, &Position{Skim: true}, visit) // an error only ends the search early
	}
}

// NewestFirst sorts a list in place, and returns it.
func NewestFirst(list []Transcript) []Transcript {
	slices.SortStableFunc(list, func(a, b Transcript) int { return b.Modified.Compare(a.Modified) })
	return list
}
