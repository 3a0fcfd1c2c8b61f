package journal

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const stateVersion = 1

// Ends of a session, beside the reasons that an agent gives.
const (
	Killed      = "killed" // no SessionEnd came
	NotRecorded = "not recorded"
	// Halted is a session that stopped at a usage limit or an API error. It is over until its next prompt.
	Halted = "halted"
	// Idle and Stalled are over until their next hook too. One waits for a prompt in a process that proves
	// nothing, and the other stands in mid-turn in an agent that may stop without a word.
	Idle    = "idle"
	Stalled = "stalled"
	// OpenAbroad is a session that was open on another machine when that last synced.
	OpenAbroad = "open abroad"
	Moved      = "moved" // to another project
)

// State is what hooks know about one session. It is small, and is written whole at each commit.
type State struct {
	Version int    `json:"v"` // must come first: it marks the line
	ID      string `json:"id"`
	// Worktree is the linked worktree that the session works in, or empty for the main checkout.
	Worktree   string `json:"worktree,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	Branch     string `json:"branch,omitempty"`
	// Agent is empty for the default one.
	Agent string `json:"agent,omitempty"`
	// Machine and Root are set only in a State that stands in for another machine's session.
	Machine string `json:"machine,omitempty"`
	Root    string `json:"root,omitempty"`
	// DraftsDir is as in [agent.Hook].
	DraftsDir string `json:"drafts_dir,omitempty"`
	// Busy means that a prompt has come, and no Stop since.
	Busy bool `json:"busy,omitempty"`
	// Briefed is one past Usage.Compacted as it was when the model got its briefing at a prompt, or 0.
	Briefed int64 `json:"briefed,omitempty"`

	PID          int    `json:"pid,omitempty"`
	ProcessStart string `json:"process_start,omitempty"`
	Unattended   bool   `json:"unattended,omitempty"`
	Forked       bool   `json:"forked,omitempty"`
	Teammate     bool   `json:"teammate,omitempty"`
	// Previous is the session that it took over from.
	Previous string `json:"previous,omitempty"`
	// Private keeps it out of the archive for good.
	Private bool `json:"private,omitempty"`
	// Archived is one past how much of its transcript the archive holds, and Summarised whether it has the rest too.
	Archived   int64 `json:"archived,omitempty"`
	Summarised bool  `json:"summarised,omitempty"`

	Started time.Time `json:"started,omitzero"` // never moves; zero if no SessionStart was seen
	Active  time.Time `json:"active,omitzero"`
	Ended   string    `json:"ended,omitempty"` // the reason
	// Settled means that the working tree was recorded after the session ended.
	Settled bool `json:"settled,omitempty"`

	// The last SessionStart: when it was, from which source, and which copy of the tool answered.
	Attached time.Time `json:"attached,omitzero"`
	Source   string    `json:"source,omitempty"`
	Loader   string    `json:"loader,omitempty"`

	// Parent is the handoff that the session loaded or last wrote, as of ParentTime.
	Parent     string    `json:"parent,omitempty"`
	ParentTime time.Time `json:"parent_time,omitzero"`
	Thread     string    `json:"thread,omitempty"`
	Follows    string    `json:"follows,omitempty"` // the session whose Observed it was given
	Offered    string    `json:"offered,omitempty"` // the handoff that its next prompt will claim
	Claimed    string    `json:"claimed,omitempty"`
	Label      string    `json:"label,omitempty"`  // a label that it took up
	Export     string    `json:"export,omitempty"` // a hash of the HANDOFF.md that it read or wrote

	// Prompts are those that the prompt hook saw, and the transcript has not shown yet.
	Prompts  []Prompt `json:"prompts,omitempty"`
	Turns    int      `json:"turns,omitempty"` // that the Stop hook saw
	Requests int      `json:"requests,omitempty"`
	Real     bool     `json:"real,omitempty"` // it changed or decided something, or made three requests
	RanShell bool     `json:"ran_shell,omitempty"`
	// NotesTime is when it last wrote Notes, and Worked whether it has done more since.
	NotesTime time.Time `json:"notes_time,omitzero"`
	Worked    bool      `json:"worked,omitempty"`
	Trigger   string    `json:"trigger,omitempty"` // of the last compaction
	Rebuilt   string    `json:"rebuilt,omitempty"` // from what, if this state had been lost

	Reading   Reading   `json:"reading,omitzero"`
	Dump      DumpState `json:"dump,omitzero"`
	Usage     Usage     `json:"usage,omitzero"`
	Reminders Reminders `json:"meter,omitzero"`
	Packed    int64     `json:"packed,omitempty"` // the journal's size when it was last folded
}

// SameClient reports whether two sessions ran in one process, and so in one terminal.
func (s *State) SameClient(other *State) bool {
	return s.PID == other.PID && s.ProcessStart == other.ProcessStart
}

// Paused reports whether the session was taken for over while its process lived.
func (s *State) Paused() bool { return s.Ended == Halted || s.Ended == Idle || s.Ended == Stalled }

// WroteNotes reports whether the session has saved any.
func (s *State) WroteNotes() bool { return !s.NotesTime.IsZero() }

// Continue makes a handoff the one that the session continues.
func (s *State) Continue(meta document.Meta, now time.Time) {
	s.Parent = meta.ID
	s.Thread = meta.Thread
	s.ParentTime = now
}

// Prompt is something that the user typed.
type Prompt struct {
	Text string    `json:"text"`
	Time time.Time `json:"time"`
	// Disputed means that in the transcript it will read as the agent's own text.
	Disputed bool `json:"disputed,omitempty"`
}

// Event returns the prompt as a transcript would have it.
func (p Prompt) Event() transcript.Event {
	return transcript.Event{Kind: transcript.Request, Text: p.Text, Time: p.Time}
}

// Reading is how far the session's transcripts have been read.
type Reading struct {
	Cursor transcript.Cursor `json:"cursor"`
	Size   int64             `json:"size,omitempty"`
	// Mark is a hash of the bytes before the cursor, and Record the last record there.
	// Together they detect a transcript that was rewritten, and find our place in it.
	Mark   string `json:"mark,omitempty"`
	Record string `json:"record,omitempty"`
	// Failed means that an API error was the last thing to happen.
	Failed bool `json:"failed,omitempty"`
	// Own means that some record carried this session's id, so that others' can be told apart.
	Own bool `json:"own,omitempty"`
	// Subagents has a cursor for each of their files. With ManySubagents they are among the Facts, and only what they skipped is here.
	Subagents      map[string]transcript.Cursor `json:"subagents,omitempty"`
	ManySubagents  bool                         `json:"many_subagents,omitempty"`
	SubagentDamage int                          `json:"subagent_damage,omitempty"`
}

// Damaged counts the records that were skipped, in all of the transcripts.
func (r *Reading) Damaged() int {
	n := r.Cursor.Damaged + r.SubagentDamage
	for _, cursor := range r.Subagents {
		n += cursor.Damaged
	}
	return n
}

// DumpState is committed together with Reading, so a turn is in the dump exactly once.
type DumpState struct {
	Length int64 `json:"length,omitempty"` // anything past it is provisional or torn
	Size   int64 `json:"size,omitempty"`
	// From is where in the transcript the dump resumes, when it is ahead of the cursor.
	From     int64         `json:"from,omitempty"`
	Progress dump.Progress `json:"progress,omitzero"`
}

// Facts is the bulk of a session's record, which only the loader and the writer read.
type Facts struct {
	Digest    digest.Digest
	Baseline  *Baseline
	Changes   *Changes
	Subagents *Subagents
	// Damaged counts the lines of the journal that could not be read.
	Damaged int
}

// Subagents is how far each of their files has been read. A session may have hundreds, which no turn should pay for.
type Subagents struct {
	Cursors map[string]transcript.Cursor `json:"cursors,omitempty"`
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
