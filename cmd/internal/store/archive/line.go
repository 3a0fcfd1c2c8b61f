package archive

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Version is that of the format.
const Version = 1

// NoSession names the file for Notes that were saved from a plain shell.
const NoSession = "_shell"

// The reasons for a tombstone. A session is refused by running with HANDOFF_ARCHIVE=0.
const (
	Refused   = "refused"
	Forgotten = "forgotten"
)

// Line is one line of a session's file. Exactly one field is set; a reader skips a line that has none it knows.
type Line struct {
	// Version is set on the first line and on each Mark. It must come first, since it marks those lines.
	Version int   `json:"v,omitempty"`
	Head    *Head `json:"session,omitempty"`
	Mark    *Mark `json:"mark,omitempty"`
	// Event leaves out Dir and Branch where they are as in the event before.
	Event *transcript.Event `json:"event,omitempty"`
	Git   *journal.Changes  `json:"git,omitempty"`
	Notes *Notes            `json:"notes,omitempty"`
	// Digest and Observed are reports from the first release, for a session whose transcript was gone.
	Digest   *digest.Digest `json:"digest,omitempty"`
	Observed string         `json:"observed,omitempty"`
}

// Head says whose session a file holds.
type Head struct {
	ID      string `json:"id"`
	Agent   string `json:"agent,omitempty"`
	Machine string `json:"machine,omitempty"`
	Root    string `json:"root,omitempty"`
}

// Mark commits the lines before it, and says how far the transcript had been read then.
type Mark struct {
	Reading journal.Reading `json:"reading,omitzero"`
	// Requests and Events count those in the file.
	Requests int `json:"requests,omitempty"`
	Events   int `json:"events,omitempty"`
	// Dir and Branch are the last event's.
	Dir    string `json:"dir,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Held has a hash of each of the latest lines that are no events, so that none is written twice.
	Held []string `json:"held,omitempty"`
	// Tombstone says why nothing more of this session may ever be kept.
	Tombstone string `json:"tombstone,omitempty"`
	// Previous is the session before one that was erased, so that its thread stays whole.
	Previous string `json:"previous,omitempty"`
	// Summary is a hash of the session's summary, so that the file grows whenever that changes.
	Summary string `json:"summary,omitempty"`
	// From is the id of the machine that sent the session, and Received how many of its lines have come.
	From     string `json:"from,omitempty"`
	Received int    `json:"received,omitempty"`
}

// Notes is one version of a handoff's Notes, or of the rules.
type Notes struct {
	ID     string    `json:"id,omitempty"`
	Time   time.Time `json:"time"`
	Thread string    `json:"thread,omitempty"`
	Branch string    `json:"branch,omitempty"`
	Head   string    `json:"head,omitempty"`
	Text   string    `json:"text,omitempty"`
	Rules  string    `json:"rules,omitempty"`
	Pin    string    `json:"pin,omitempty"`
	// Unattended means that a script's session wrote them.
	Unattended bool `json:"unattended,omitempty"`
}
