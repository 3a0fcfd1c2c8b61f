// Package digest folds a session's events into Observed: what was asked, decided, said and changed.
// Start at [Digest.Add], and then [Digest.Markdown].
//
// It reports facts and quotes people; it never summarises. Every text is redacted and then
// shortened, and every list is bounded, so a Digest stays small however long the session runs.
// A Digest survives a round trip through JSON and can go on from there.
package digest

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	maxRequests  = 300
	maxFiles     = 2000
	maxListed    = 40 // decisions, commits, to-dos, branches and pull requests
	requestBytes = 300
)

// Digest is what a session did. The zero value is ready for [Digest.Add].
type Digest struct {
	Session string    `json:"session,omitempty"`
	Dir     string    `json:"dir,omitempty"` // where the session began
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	// Ending says how the last turn stopped, and CutOff lists its calls of unknown outcome.
	Ending string   `json:"ending,omitempty"`
	CutOff []string `json:"cut_off,omitempty"`

	Requests []Request `json:"requests,omitempty"`
	// Omitted counts the requests between the first and the second that no longer fit.
	Omitted      int      `json:"omitted_requests,omitempty"`
	Decisions    []string `json:"decisions,omitempty"` // the user's own
	Files        []File   `json:"files,omitempty"`     // the most recently edited comes last
	OmittedFiles int      `json:"omitted_files,omitempty"`
	Commits      []Commit `json:"commits,omitempty"`
	Branches     []string `json:"branches,omitempty"`
	PullRequests []string `json:"pull_requests,omitempty"`
	Check        *Check   `json:"last_check,omitempty"`
	// EarlierChecks holds the last result of each other kind of check.
	EarlierChecks []Check           `json:"earlier_checks,omitempty"`
	Todos         []transcript.Todo `json:"todos,omitempty"` // open ones only
	Plan          string            `json:"plan_file,omitempty"`
	// PlanVerdict is "approved" or "denied", once the user has said.
	PlanVerdict string `json:"plan_verdict,omitempty"`
	// Commands are the last few of the live turn, each with how it ended.
	Commands []string `json:"commands,omitempty"`

	Reply     string `json:"reply,omitempty"`      // the end of the last substantial reply
	LastWords string `json:"last_words,omitempty"` // a shorter reply after it
	// Pending is what the latest compaction summary left to do, until a turn has finished since.
	Pending     string `json:"pending,omitempty"`
	Compactions int    `json:"compactions,omitempty"`

	// Remarks are the caller's own facts, such as why the report was made.
	Remarks []string `json:"remarks,omitempty"`

	// Refusals are the latest calls that something other than the user kept from running.
	Refusals []string `json:"refusals,omitempty"`
	// Tasks are the commands in the background that have failed, or not been seen to end.
	Tasks []Task `json:"tasks,omitempty"`
	// Proposed names a plan that was put to the user, while the transcript shows no answer.
	Proposed string `json:"proposed_plan,omitempty"`
	// Dirs are where shell commands ran.
	Dirs []string `json:"dirs,omitempty"`
	// Unfinished is an operation that git was in the middle of at the session's end.
	Unfinished string `json:"git_unfinished,omitempty"`

	// Instructions are the user's newest sentences that read like a standing wish, and Typed some of their others.
	Instructions []Instruction `json:"instructions,omitempty"`
	Typed        []Instruction `json:"typed,omitempty"`
	// Said is the pool of sentences that an account is chosen from: at most [MaxPool] bytes of them.
	Said []Message `json:"said,omitempty"`
	// Messages counts all that were ever added to Said.
	Messages int `json:"messages,omitempty"`
}

// Request is something that the user typed.
type Request struct {
	Text string `json:"text"`
	// Answers is the end of the message that a short reply such as "yes" responded to.
	Answers string `json:"answers,omitempty"`
	// Withdrawn means that the user took it back before any reply, and Rewound that they undid its turn.
	Withdrawn bool `json:"withdrawn,omitempty"`
	Rewound   bool `json:"rewound,omitempty"`
	// Queued means that it came while the model was at work on the one before.
	Queued bool `json:"queued,omitempty"`
	// Follows is [transcript.Event.Follows].
	Follows string `json:"follows,omitempty"`
}

// File is a file that changed during the session.
type File struct {
	Path string `json:"path"`
	// State is "committed", "uncommitted" or "ignored by git" where git said so. From the transcript
	// alone it is "edited", or "edited in a rewound turn, perhaps restored".
	State string `json:"state"`
	// Shell marks a change that git saw and no edit tool made.
	Shell bool `json:"shell,omitempty"`
	// Turn counts the requests up to its first edit, and LastTurn up to its last.
	Turn     int `json:"turn,omitempty"`
	LastTurn int `json:"last_turn,omitempty"`
}

const (
	edited      = "edited"
	ignored     = "ignored by git"
	rewound     = "edited in a rewound turn, perhaps restored"
	committed   = "committed"
	uncommitted = "uncommitted"
)

// Commit is a commit made during the session. Any field may be unknown.
type Commit struct {
	Hash    string `json:"hash,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Dir is where it was made. After [Digest.Resolve] it is set only if that is outside the project.
	Dir string `json:"dir,omitempty"`
}

// Check is a test, build or lint run.
type Check struct {
	Command string `json:"command"`
	// Kinds names what it ran, such as "go test".
	Kinds []string `json:"kinds,omitempty"`
	// Failed is the exit status alone: a run piped into another command fails with status 0.
	Failed bool `json:"failed"`
	// Output is the lines that tell of a failure, or else the tail.
	Output string `json:"output,omitempty"`
	// EditsFollow is false only if nothing that could have changed a file came after it.
	EditsFollow bool `json:"edits_follow"`
	// OnlyCommands means that what came after it were commands, which may have changed nothing.
	OnlyCommands bool `json:"only_commands,omitempty"`
	// Masked means that the command's exit status need not be the check's.
	Masked bool `json:"masked,omitempty"`
	// Unknown means that it was started, and no outcome has been seen. Failed then says nothing.
	Unknown bool      `json:"outcome_unknown,omitempty"`
	Task    string    `json:"task,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// Task is a command that went on in the background.
type Task struct {
	ID         string `json:"id"`
	Command    string `json:"command"`
	OutputFile string `json:"output_file,omitempty"`
	Failed     bool   `json:"failed,omitempty"`
}

// Clone returns a copy that shares nothing with d.
func (d *Digest) Clone() *Digest {
	c := *d
	for _, list := range []*[]string{&c.CutOff, &c.Decisions, &c.Branches, &c.PullRequests, &c.Remarks, &c.Refusals, &c.Dirs, &c.Commands} {
		*list = slices.Clone(*list)
	}
	c.Requests = slices.Clone(d.Requests)
	c.Files = slices.Clone(d.Files)
	c.Commits = slices.Clone(d.Commits)
	c.Todos = slices.Clone(d.Todos)
	c.Tasks = slices.Clone(d.Tasks)
	c.Instructions = slices.Clone(d.Instructions)
	c.Typed = slices.Clone(d.Typed)
	c.EarlierChecks = slices.Clone(d.EarlierChecks)
	c.Said = slices.Clone(d.Said)
	for i := range c.Said {
		c.Said[i].Sentences = slices.Clone(c.Said[i].Sentences)
	}
	if d.Check != nil {
		c.Check = new(*d.Check)
	}
	return &c
}

// turn is the number of the latest request, counted from 1.
func (d *Digest) turn() int { return d.Omitted + len(d.Requests) }

// liveTurn is the number of the request that began the last turn. Others may have been queued into it.
func (d *Digest) liveTurn() int {
	for i, r := range slices.Backward(d.Requests) {
		if !r.Queued {
			return d.turnOf(i)
		}
	}
	return min(1, d.turn())
}

// turnOf returns the number of Requests[i].
func (d *Digest) turnOf(i int) int {
	if i == 0 {
		return 1
	}
	return d.Omitted + i + 1
}

// remember moves item to the end of a bounded list with no repeats.
func remember[T comparable](list []T, item T) []T {
	if n := len(list); n > 0 && list[n-1] == item {
		return list
	}
	list = slices.DeleteFunc(list, func(other T) bool { return other == item })
	return append(newest(list, maxListed-1), item)
}

func newest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
