// Package transcript describes what happens in a coding session, whichever agent ran it.
// handoff-recover-tail --all --json prints these events.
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
	Title       Kind = "title"        // Text: the name that the user gave the session
	Dropped     Kind = "dropped"      // Record: a request that the agent has taken out of the model's context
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
	// Copied marks a record that a fork took over from the session that it began from.
	Copied bool `json:"copied,omitempty"`
	// Driver is set if no person drives the session.
	Driver string `json:"driver,omitempty"`
	// Typed means that the agent vouches that a person typed the request.
	Typed bool `json:"typed,omitempty"`
	// Window is the size of the context in a Usage, and Limits the account's, if the transcript states them.
	Window int64   `json:"window,omitempty"`
	Limits []Limit `json:"limits,omitempty"`
}

// Limit says how much of one of the account's usage limits is spent.
type Limit struct {
	Name    string `json:"name"` // such as "5-hour"
	Percent int64  `json:"percent"`
	// Resets is a Unix time, or 0 if that is unknown.
	Resets int64 `json:"resets,omitempty"`
}

// Tool describes a call and, in a [Result], how it ended.
type Tool struct {
	ID      string   `json:"id,omitempty"`
	Name    string   `json:"name,omitempty"`
	Action  Action   `json:"action,omitempty"`
	Input   string   `json:"input,omitempty"` // the start of the arguments as JSON; only in a Call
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
	// Shell is what the whole of a command showed. It is set once Command has been shortened.
	Shell *Shell `json:"shell,omitempty"`
}

// Shell is what a shell command does, as far as its text and its output show.
type Shell struct {
	// Dir is where its last command ran, if that is known.
	Dir string `json:"dir,omitempty"`
	// Check is its test, build or lint run. Masked means that the exit status need not be
	// that check's, and Detached that it did not wait for it.
	Check    string `json:"check,omitempty"`
	Masked   bool   `json:"masked,omitempty"`
	Detached bool   `json:"detached,omitempty"`
	// ChangesBefore and ChangesAfter say that a command on that side of the check may have changed a file.
	ChangesBefore bool     `json:"changes_before,omitempty"`
	ChangesAfter  bool     `json:"changes_after,omitempty"`
	Commits       []Commit `json:"commits,omitempty"`
	// PullRequest is the URL of the one that it opened.
	PullRequest string `json:"pull_request,omitempty"`
	// ShowsFile means that its output holds a file's contents.
	ShowsFile bool `json:"shows_file,omitempty"`
	// OnlyHandoff means that it runs nothing but the handoff tools.
	OnlyHandoff bool `json:"only_handoff,omitempty"`
}

// Commit is one that a command makes. Any field may be unknown.
type Commit struct {
	Hash    string `json:"hash,omitempty"`
	Subject string `json:"subject,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Amends  bool   `json:"amends,omitempty"`
}

// Action says what a tool does, whatever its agent calls it. Later versions may add actions.
type Action string

// The actions that mean something to a reader. Any other tool has none.
const (
	RunShell    Action = "shell"    // Command
	EditFile    Action = "edit"     // Path
	ReadFile    Action = "read"     // Path
	ProposePlan Action = "plan"     // Subject, and perhaps Path
	SetTodos    Action = "todos"    // Todos is the whole list
	ChangeTodo  Action = "todo"     // Todos holds one new or changed item
	AskUser     Action = "ask"      // Answers
	Delegate    Action = "delegate" // Subject; the result's Text is the subagent's report
	LookUp      Action = "look"     // a search, or anything else that cannot change a file
)

// Edits reports whether the tool changes the file at Path.
func (t *Tool) Edits() bool { return t.Action == EditFile && t.Path != "" }

// Todo is an item of the model's to-do list, or the changed fields of one.
type Todo struct {
	ID     string `json:"id,omitempty"`
	Text   string `json:"text,omitempty"`
	Status string `json:"status,omitempty"`
}

// Answer is the user's reply to a question that the model put through a tool.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}
