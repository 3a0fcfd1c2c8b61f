// Package transcript reads Claude Code's JSONL transcripts as a stream of events.
//
// It keeps what happened in the conversation and drops the client's bookkeeping: command echoes,
// reminders, skill bodies and task notices are not requests. Each result is joined to its call,
// whichever was stored first. A damaged record costs only itself and is counted.
//
// Reading can stop at any line and go on later from a [Cursor]. Nothing here is redacted.
package transcript

import "time"

// Kind says what an [Event] is. Later versions may add kinds.
type Kind string

// The kinds of event, and the fields that each one fills.
const (
	Request     Kind = "request"      // Text: what the user typed
	Reply       Kind = "reply"        // Text: one block of the model's prose
	Call        Kind = "call"         // Tool; Text: the plan, if it proposes one
	Result      Kind = "result"       // Tool, with its Outcome; Text: the output
	Interrupt   Kind = "interrupt"    // the user pressed Esc
	APIError    Kind = "api_error"    // Text: the client's message
	Usage       Kind = "usage"        // Tokens in the context, and Model
	Model       Kind = "model"        // Model, with any [1m] suffix
	Compaction  Kind = "compaction"   // usage before it is stale
	Summary     Kind = "summary"      // Text: the compaction summary
	PullRequest Kind = "pull_request" // Text: the URL
	Plan        Kind = "plan"         // Text: the plan file's path
)

// Outcome says how a tool call ended.
type Outcome string

// The outcomes of a call.
const (
	Succeeded Outcome = "ok"
	Failed    Outcome = "failed"
	Denied    Outcome = "denied"  // refused before it ran; see Tool.RefusedBy. Text is the user's reason, if any
	Unknown   Outcome = "unknown" // cut off with no result
	// Started is a command that goes on in the background. A later Result with its Task may say how it ended.
	Started Outcome = "started"
	// Ended is a command that is over, though the transcript does not say how it went.
	Ended Outcome = "ended"
)

// Who refused a call, if it was not the user.
const (
	ByRule      = "a permission rule"
	ByHook      = "a hook"
	ByAutoMode  = "auto mode"
	ByPrintMode = "the client, with nobody to ask"
	ByClient    = "the client"
)

// The drivers of a session, other than a person.
const (
	Script   = "script"
	Teammate = "teammate"
)

// Event is one thing that happened in a session.
type Event struct {
	Kind   Kind      `json:"kind"`
	Time   time.Time `json:"time,omitzero"`
	Text   string    `json:"text,omitempty"`
	Tool   *Tool     `json:"tool,omitempty"`
	Tokens int64     `json:"tokens,omitempty"`
	Model  string    `json:"model,omitempty"`
	// MidTurn marks a request typed while the model worked, or a reply that a tool call follows.
	MidTurn bool `json:"mid_turn,omitempty"`
	// Replaces marks a request that takes the place of the one before, which the user took back.
	Replaces bool   `json:"replaces,omitempty"`
	Subagent bool   `json:"subagent,omitempty"`
	Dir      string `json:"dir,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Session  string `json:"session,omitempty"`
	// Record identifies the record; a fork's copy keeps it. Offset is where its line starts.
	Record string `json:"record,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// Follows holds ids, split by spaces, for the point of the conversation that a request goes on from.
	// If an earlier request has one of them too, the user rewound to before that request.
	Follows string `json:"follows,omitempty"`
	// Driver is set if no person drives the session.
	Driver string `json:"driver,omitempty"`
	// Window is the size of the context in a Usage, if the transcript states it.
	Window int64 `json:"window,omitempty"`
}

// Tool describes a call and, in a [Result], how it ended.
type Tool struct {
	ID      string   `json:"id,omitempty"`
	Name    string   `json:"name,omitempty"`
	Action  Action   `json:"action,omitempty"` // use Does to read it
	Input   string   `json:"input,omitempty"`  // the start of the arguments as JSON; only in a Call
	Path    string   `json:"path,omitempty"`
	Command string   `json:"command,omitempty"`
	Subject string   `json:"subject,omitempty"` // a plan's title, or a subagent's task
	Todos   []Todo   `json:"todos,omitempty"`
	Answers []Answer `json:"answers,omitempty"`
	Commit  string   `json:"commit,omitempty"` // the hash, when the client noted one
	Agent   string   `json:"agent,omitempty"`  // the id of the subagent that it started
	Outcome Outcome  `json:"outcome,omitempty"`
	// RefusedBy says who refused a Denied call. It is empty if that was the user.
	RefusedBy string `json:"refused_by,omitempty"`
	// Task is the id of a command in the background, and OutputFile is where it writes.
	Task       string `json:"task,omitempty"`
	OutputFile string `json:"output_file,omitempty"`
	// Secret is set by redaction if the call named a secrets file, which a shortened Command may not show.
	Secret bool `json:"secret,omitempty"`
}

// Action says what a tool does, whatever its agent calls it. Later versions may add actions.
type Action string

// The actions that mean something to a reader. Any other tool has none.
const (
	RunShell    Action = "shell" // Command
	EditFile    Action = "edit"  // Path
	ReadFile    Action = "read"  // Path
	ProposePlan Action = "plan"  // Subject, and perhaps Path
	SetTodos    Action = "todos" // Todos is the whole list
	ChangeTodo  Action = "todo"  // Todos holds one new or changed item
	AskUser     Action = "ask"   // Answers
	LookUp      Action = "look"  // a search, or anything else that cannot change a file
)

// Does returns the tool's Action. Where that is empty, it follows from Claude Code's name for the tool.
func (t *Tool) Does() Action {
	if t.Action != "" {
		return t.Action
	}
	switch t.Name {
	case "Bash", "PowerShell":
		return RunShell
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return EditFile
	case "Read":
		return ReadFile
	case "ExitPlanMode":
		return ProposePlan
	case "TodoWrite":
		return SetTodos
	case "TaskCreate", "TaskUpdate":
		return ChangeTodo
	case "AskUserQuestion":
		return AskUser
	case "Grep", "Glob", "LS", "WebFetch", "WebSearch", "ToolSearch", "Skill", "EnterPlanMode",
		"TaskList", "TaskGet", "TaskOutput", "BashOutput", "TaskStop", "KillShell":
		return LookUp
	}
	return ""
}

// Edits reports whether the tool changes the file at Path.
func (t *Tool) Edits() bool { return t.Does() == EditFile && t.Path != "" }

// Todo is an item of the model's to-do list, or the changed fields of one.
type Todo struct {
	ID     string `json:"id,omitempty"`
	Text   string `json:"text,omitempty"`
	Status string `json:"status,omitempty"`
}

// Answer is the user's reply to a question put through AskUserQuestion.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// Cursor is a place in a transcript and what is unfinished there. The zero Cursor is the start.
// It survives a round trip through JSON.
type Cursor struct {
	Offset  int64 `json:"offset"`
	Damaged int   `json:"damaged,omitempty"` // records skipped so far
	// Waiting holds calls with no result yet, results with no call yet, and queued requests.
	// A caller that stores it may redact and shorten the texts, but must keep each Tool.ID.
	Waiting []Event `json:"waiting,omitempty"`
	// Delivered identifies a queued request that the client may be about to record again.
	Delivered []string `json:"delivered,omitempty"`
	// Parent is the record that the last request followed.
	Parent string `json:"parent,omitempty"`
	// Running holds the commands that went on in the background. A caller may shorten them as it may Waiting.
	Running []Event `json:"running,omitempty"`
	// Aside is the last of a run of the client's own records, and Anchor the record that the run hangs from.
	Aside  string `json:"aside,omitempty"`
	Anchor string `json:"anchor,omitempty"`
	// Linked means that some record has named its parent, so that one which names none starts afresh.
	Linked bool `json:"linked,omitempty"`
	// Skim is the caller's to set. It spares decoding what a digest has no use for: the
	// contents of files that were read, the Input of calls, and usage.
	Skim bool `json:"skim,omitempty"`
	// Setting, Mode and Depth are for formats in which a record leans on those before it. They hold what
	// the following events share, which kind of stretch is being read, and how many requests stand.
	Setting Event  `json:"setting,omitzero"`
	Mode    string `json:"mode,omitempty"`
	Depth   int    `json:"depth,omitempty"`
}

// Unfinished returns the events that close the session if it ends at c: a result of unknown
// outcome for each call still running, and each request that never left the queue.
func (c Cursor) Unfinished() []Event {
	var events []Event
	for _, e := range c.Waiting {
		switch {
		case e.Kind == Call && e.Tool != nil:
			events = append(events, cutOff(e))
		case e.Kind == Request && e.Text != "":
			e.Tool = nil
			events = append(events, e)
		}
	}
	return events
}

func cutOff(call Event) Event {
	tool := *call.Tool
	tool.Outcome = Unknown
	call.Kind = Result
	call.Tool = &tool
	return call
}
