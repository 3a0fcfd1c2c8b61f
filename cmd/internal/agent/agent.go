// Package agent says what we need from a coding agent, in types only. Each agent has a package
// below this one, which holds all that we know about it. Start at [Agent].
package agent

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Agent is one coding agent, as this process's environment describes it.
type Agent interface {
	// Traits says what it is called, and how its sessions differ from the others'.
	Traits() Traits
	// Env returns what the agent has told this process, which it started.
	Env() Env
	// ParseHook reads a payload, which is a valid JSON object.
	ParseHook(payload []byte) (Hook, error)
	// Reply answers a hook: context goes to the model and message to the user.
	Reply(w io.Writer, h Hook, context, message string) error
	// Transcripts returns the files that a query asks for.
	Transcripts(q Query) []Transcript
	// Recognises reports whether a file that starts so is one of its transcripts.
	Recognises(head []byte) bool
	// Read passes each event in r to visit, in order. r must stand at c.Offset, and c is moved past what
	// was read. Once visit returns false, it stops at the end of that record. Nothing is redacted.
	Read(r io.Reader, c *Position, visit func(transcript.Event) bool) error
	// Window returns a model's context window, or 0 if its id does not settle it.
	Window(model string) int64
	// Compaction says when the agent compacts a model's context in a project.
	Compaction(root, model string) Compaction

	// Wiring says what an install lays down, and Check is the doctor's part that only this agent needs.
	Wiring(c Commands) Wiring
	Check(d Doctor)
}

// Default is the name of the agent that is meant where none is named.
const Default = "claude"

// Traits are the fixed facts about an agent.
type Traits struct {
	// Name is for flags and stored files, and Title for sentences.
	Name, Title string
	// Dir is its own directory, and TranscriptsDir where it keeps the transcripts of all projects.
	Dir, TranscriptsDir string
	// ContextBytes is the most of a hook's text that it shows whole, if that is less than a briefing may take.
	ContextBytes int
	// SkillPrefix is what the user types before a skill's name.
	SkillPrefix string
	// SharesProcess means that one server may run every session and outlive them, so that its life proves nothing.
	SharesProcess bool
	// StopsSilently means that a usage limit may leave no trace, in a hook or in the transcript.
	StopsSilently bool
	// BriefsAtPrompt means that the model would not get what a SessionStart hook says.
	BriefsAtPrompt bool
	// HidesSession means that a command is not told which session runs it.
	HidesSession bool
	// Sandboxes means that a command may be able to write only below the session's directory.
	Sandboxes bool
	// NotesOnStdin means that the model hands Notes in with a heredoc, and not as a draft.
	NotesOnStdin bool
}

// Compaction is when an agent compacts. Any part may be unknown.
type Compaction struct {
	// Window is the size that the user has set, and Usual the one that holds otherwise.
	Window, Usual int64
	// Reserve is what it keeps free of that size, and Percent how much of the rest it lets fill.
	Reserve, Percent int64
}

// Env is what an agent tells its children through variables.
type Env struct {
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

// ShortID returns as much of an id as tells sessions apart. A UUID of version 7 starts with the time.
func ShortID(id string) string {
	if len(id) == 36 && id[13:15] == "-7" {
		return id[:13]
	}
	return text.Head(id, 8)
}

// HasFlag reports whether a command line has one of some flags, with or without a value.
func HasFlag(args []string, flags string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return text.InList(flags, name)
	})
}
