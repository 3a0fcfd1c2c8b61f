package agent

import "github.com/handoff-toolkit/handoff/pkg/transcript"

// Event is a moment at which an agent runs a hook. An agent's package turns its own names into these.
type Event string

// The events that we act on.
const (
	SessionStart Event = "SessionStart"
	SessionEnd   Event = "SessionEnd"
	Prompt       Event = "UserPromptSubmit"
	Stop         Event = "Stop"
	StopFailure  Event = "StopFailure"
	PreCompact   Event = "PreCompact"
	PostCompact  Event = "PostCompact"
	// ToolDone comes between the tool calls of a turn.
	ToolDone      Event = "PostToolUse"
	SubagentStart Event = "SubagentStart"
	// Permission comes before the user is asked to allow a call.
	Permission Event = "PermissionRequest"
)

// The sources of a SessionStart. Clear is also a reason for a SessionEnd. Session states store these words.
const (
	Startup = "startup"
	Clear   = "clear"
	Compact = "compact"
	Resume  = "resume"
	Fork    = "fork"
)

// AutoTrigger is the Trigger of a compaction that the user did not ask for.
const AutoTrigger = "auto"

// Hook is what an agent tells a hook or the status line. All of it is optional.
type Hook struct {
	Event      Event
	Session    string
	Transcript string
	Cwd        string
	ProjectDir string
	// MovedTo is the directory that the user has moved the session to, if it is not where it was launched.
	MovedTo string
	// Subagent is set only when a subagent fired the hook.
	Subagent string
	// SavesNothing is as in [Env], for an agent that says so in its payload.
	SavesNothing bool
	// Scripted means that the transcript says that no person began the session.
	Scripted bool
	// DraftsDir is where the model can write Notes, if it cannot write to our own directory for them.
	DraftsDir string

	// AgentName is what a custom agent calls itself.
	AgentName string
	// Command is what the model asks permission to run, or File what to write.
	Command, File string

	Source   string // of a SessionStart
	Reason   string // for a SessionEnd
	Trigger  string // of a compaction
	PromptID string // the same throughout a turn
	Reply    string // the last message of the turn that stopped
	Error    string
	// Prompt is what the user typed, if it asks something of the model.
	Prompt string
	// PromptIsDisputed means that the agent's transcript will not show that a person typed it.
	PromptIsDisputed bool

	Model     string
	ModelName string
	Context   Context
	Limits    []transcript.Limit
}

// Context is how full the agent says that the model's context is.
type Context struct {
	Window     int64
	Tokens     int64
	Percent    int64
	HasPercent bool
}
