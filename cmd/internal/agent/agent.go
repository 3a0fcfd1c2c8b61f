// Package agent says what we need from a coding agent, in types only. Each agent has a package
// below this one, which holds all that we know about it. Start at [Agent].
package agent

import (
	"fmt"
	"io"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Agent is one coding agent, as this process's environment describes it.
type Agent interface {
	// Name is what the archive and the briefing call it.
	Name() string
	// Env returns what the agent has told this process through variables.
	Env() Env
	// ParseHook reads a payload, which is a valid JSON object.
	ParseHook(payload []byte) (Hook, error)
	// Reply answers a hook: context goes to the model and message to the user.
	Reply(w io.Writer, h Hook, context, message string) error

	// Transcripts returns the files that a query asks for.
	Transcripts(q Query) []Transcript
	// Read is [transcript.Read] for this agent's format.
	Read(r io.Reader, c *transcript.Cursor, visit func(transcript.Event) bool) error

	// Window returns a model's context window, or 0 if its id does not settle it.
	Window(model string) int64
	// CompactsAt returns the size at which the user has the agent compact in a project, or 0.
	CompactsAt(root string) int64
}

// Env is what an agent tells its children through variables.
type Env struct {
	// TranscriptsDir is where the agent keeps the transcripts of all projects.
	TranscriptsDir string
	// ProjectDir is where the agent was launched. Only hooks are told.
	ProjectDir string
	Session    string
	PID        int
	// Unattended means that a script drives the session, and no person.
	Unattended bool
	// Desktop means that the session runs in an app with a context meter of its own.
	Desktop bool
	// SavesNothing means that the user has turned transcripts off, so we must store no text either.
	SavesNothing bool
}

// ValidID reports whether a session id is safe to use in a file name.
func ValidID(id string) bool { return len(id) <= 128 && text.Only(id, "_-") }

// InvalidID says what is wrong with an id that ValidID rejected.
func InvalidID(id string) error {
	return fmt.Errorf("the session id %.80q is invalid: only letters, digits, _ and - are allowed", id)
}
