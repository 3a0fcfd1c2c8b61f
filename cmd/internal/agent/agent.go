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

// Custom is the name of the one that stands for any agent which its user has wired.
const Custom = "custom"

// Borrower is an agent that also runs the hooks in the default agent's settings. Such a payload has a "timestamp".
type Borrower interface {
	// Sent reports whether a payload is its own, and whether hooks of its own answer that too.
	Sent(payload []byte) (sent, answered bool)
}

// Approver is an agent that asks a hook before it asks the user for permission.
type Approver interface {
	Approve(w io.Writer) error
}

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
	// NotesTool is the tool that takes them, if the model has one.
	NotesTool string
	// HidesClear means that a clear or a fork looks like any other start, but for being in the same process.
	HidesClear bool
	// CompactsSilently means that a compaction drops the briefing, and that only the transcript tells of it.
	CompactsSilently bool
	// LosesBriefing means that a resumed session no longer has it.
	LosesBriefing bool
	// Spools means that a session's transcript is a file of ours in TranscriptsDir, to be deleted once it is read.
	// At a resume it holds the whole session again.
	Spools bool
	// Resume is the command that, followed by its id, opens a session again.
	Resume string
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

// ShortID returns as much of an id as tells sessions apart. Some begin with the time: a UUID of version 7, and one with a prefix.
func ShortID(id string) string {
	switch {
	case len(id) == 36 && id[13:15] == "-7":
		return id[:13]
	case strings.Contains(text.Head(id, 8), "_"):
		return text.Head(id, 16)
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
