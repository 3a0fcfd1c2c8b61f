package sessionlog

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Phase is where a session stands.
type Phase string

// The phases. Every one but Running counts as over, though the session's next hook may take it up again.
const (
	Unknown Phase = "" // no hook saw it end
	Running Phase = "running"
	// AtLimit is a session that stopped at a usage limit or an API error.
	AtLimit Phase = "at_limit"
	// Idle waits for a prompt in a process that proves nothing. Stalled stands in mid-turn, in an agent that may stop without a word.
	Idle    Phase = "idle"
	Stalled Phase = "stalled"
	Ended   Phase = "ended"
	Killed  Phase = "killed" // no SessionEnd came
	Moved   Phase = "moved"  // to another project
)

// Paused reports whether a session was taken for over while its process lived.
func (p Phase) Paused() bool { return p == AtLimit || p == Idle || p == Stalled }

// Status is what later sessions need to know of one, beyond its events.
type Status struct {
	Agent string `json:"agent,omitempty"`
	// Custom means that the agent is one that its user wired, whatever it calls itself.
	Custom bool `json:"custom,omitempty"`
	// Root is the checkout that it ran in. Worktree is the same, if that is a linked one.
	Root     string `json:"root,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	Branch   string `json:"branch,omitempty"`
	// Machine names the one that it came from by sync.
	Machine string `json:"machine,omitempty"`
	// Previous is the session that it took over from.
	Previous string `json:"previous,omitempty"`
	// Task is the piece of work that it belongs to.
	Task string `json:"task,omitempty"`

	Started time.Time `json:"started,omitzero"` // never moves; zero if no SessionStart was seen
	Active  time.Time `json:"active,omitzero"`
	Phase   Phase     `json:"phase,omitempty"`
	Reason  string    `json:"reason,omitempty"` // the agent's, for its end

	Unattended bool `json:"unattended,omitempty"`
	Requests   int  `json:"requests,omitempty"`
	Real       bool `json:"real,omitempty"` // it changed or decided something, or made three requests
	// NotesTime is when it last wrote Notes, and Worked whether it has done more since.
	NotesTime time.Time `json:"notes_time,omitzero"`
	Worked    bool      `json:"worked,omitempty"`
	Rebuilt   string    `json:"rebuilt,omitempty"` // from what, if its log had been lost

	// [State.Standing] works these out. Unfinished holds the calls with no result, and what only a hook saw.
	NoTranscript bool               `json:"no_transcript,omitempty"`
	Damaged      int                `json:"damaged,omitempty"`
	Unfinished   []transcript.Event `json:"unfinished,omitempty"`
}

// Cleared reports whether the session ended with its terminal going on to another.
func (s *Status) Cleared() bool { return s.Phase == Ended && s.Reason == agent.Clear }

// WroteNotes reports whether the session has saved any.
func (s *Status) WroteNotes() bool { return !s.NotesTime.IsZero() }

// State is a checkpoint: all that hooks know about one session. It is small, and is written whole at each commit.
type State struct {
	Version int    `json:"v"` // must come first: it marks the line
	ID      string `json:"id"`
	// Log changes when the file is made anew. It is empty in a State that only stands in for a session.
	Log string `json:"log"`
	// Lines counts those that are to be shared, Events those of them that are events, and Archived those that the archive was offered.
	Lines    int    `json:"lines,omitempty"`
	Events   int    `json:"events,omitempty"`
	Archived int    `json:"archived,omitempty"`
	Latest   Latest `json:"latest,omitzero"`
	// CopyOf is set in the archive: the log that its lines last came from.
	CopyOf Place `json:"copy_of,omitzero"`

	Status
	// HasBaseline means that the working tree was recorded at its start, and GitRecorded that it was after its end.
	HasBaseline bool `json:"has_baseline,omitempty"`
	GitRecorded bool `json:"git_recorded,omitempty"`

	Transcript string `json:"transcript,omitempty"`
	// DraftsDir is as in [agent.Hook].
	DraftsDir    string `json:"drafts_dir,omitempty"`
	PID          int    `json:"pid,omitempty"`
	ProcessStart string `json:"process_start,omitempty"`
	Teammate     bool   `json:"teammate,omitempty"`
	// Typed means that the agent has vouched for a person in this run of it, and Resumed that this is not its first run.
	Typed   bool `json:"typed,omitempty"`
	Resumed bool `json:"resumed,omitempty"`
	// Private means that it runs with HANDOFF_ARCHIVE=0.
	Private bool `json:"private,omitempty"`

	// The last SessionStart: when it was, from which source, and which copy of the tool answered.
	Attached time.Time `json:"attached,omitzero"`
	Source   string    `json:"source,omitempty"`
	Loader   string    `json:"loader,omitempty"`
	// Briefed means that the model got its briefing at a prompt, and BriefedAt is Usage.Compacted as it was then.
	Briefed   bool  `json:"has_briefing,omitempty"`
	BriefedAt int64 `json:"briefed_at,omitempty"`
	// Carrier is the record of the request that held the briefing, or NextRequest until the transcript shows that.
	Carrier string `json:"carrier,omitempty"`

	// Parent is the handoff that the session loaded or last wrote, as of ParentTime.
	Parent     string    `json:"parent,omitempty"`
	ParentTime time.Time `json:"parent_time,omitzero"`
	Thread     string    `json:"thread,omitempty"`
	Follows    string    `json:"follows,omitempty"` // the session whose Observed it was given
	Offered    string    `json:"offered,omitempty"` // the handoff that its next prompt will claim
	Claimed    string    `json:"claimed,omitempty"`
	Label      string    `json:"label,omitempty"`  // a label that it took up
	Export     string    `json:"export,omitempty"` // a hash of the HANDOFF.md that it read or wrote

	// TaskName is for the status line. NextTask is the task that its terminal goes on with, if not its own.
	TaskName string `json:"task_name,omitempty"`
	NextTask string `json:"next_task,omitempty"`
	// Marks are those that a command in a sandbox could store nowhere else.
	Marks []Mark `json:"marks,omitempty"`

	// Busy means that a prompt has come, and no Stop since.
	Busy bool   `json:"busy,omitempty"`
	Turn string `json:"turn,omitempty"` // the agent's id for the last one
	// Beside are the sessions that were in mid-turn when it last looked, and may work on with no hook.
	Beside   []string `json:"beside,omitempty"`
	Turns    int      `json:"turns,omitempty"` // that the Stop hook saw
	RanShell bool     `json:"ran_shell,omitempty"`
	Trigger  string   `json:"trigger,omitempty"` // of the last compaction
	Heard    Heard    `json:"heard,omitzero"`

	Reading Reading `json:"reading,omitzero"`
	// Drained is how much of the transcript has been read and deleted. Usage counts from before that, and Reading from after.
	Drained int64 `json:"drained,omitempty"`
	// Copied is where a fork's own records begin. It is Unsought until the fork's first read.
	Copied int64 `json:"copied,omitempty"`
	// Subagents has a Reading for each of their files, unless ManySubagents says where those are.
	Subagents     map[string]Reading `json:"subagents,omitempty"`
	ManySubagents ManySubagents      `json:"many_subagents,omitzero"`
	Dump          dump.Progress      `json:"dump,omitzero"`
	Usage         Usage              `json:"usage,omitzero"`
	Reminders     Reminders          `json:"meter,omitzero"`
}

// Mark is the user's word on a task: that it has begun, is taken up again, or is done.
type Mark struct {
	Task string    `json:"task"`
	Name string    `json:"name,omitempty"`
	Done bool      `json:"done,omitempty"`
	Time time.Time `json:"time"`
}

// NextRequest is [State.Carrier] while that is still to come.
const NextRequest = "next"

// Unsought is [State.Copied] while that is still to be found.
const Unsought = -1

// Place is an offset in a log.
type Place struct {
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
}

// Latest identifies the last lines that are no events, so that none is written twice.
type Latest struct {
	Git    string   `json:"git,omitempty"`
	Status string   `json:"status,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// note reports whether a line is new.
func (l *Latest) note(line *Line) (isNew bool) {
	const remembered = 24
	id := line.ID[:min(8, len(line.ID))]
	switch {
	case line.Git != nil:
		isNew = l.Git != id
		l.Git = id
	case line.Status != nil:
		isNew = l.Status != id
		l.Status = id
	case !slices.Contains(l.Notes, id):
		isNew = true
		l.Notes = append(l.Notes[max(0, len(l.Notes)+1-remembered):], id)
	}
	return isNew
}

// ManySubagents locates the line that says how far each was read.
type ManySubagents struct {
	At      int64  `json:"at"`
	Size    int64  `json:"size"`
	Hash    string `json:"hash"`
	Damaged int    `json:"damaged,omitempty"`
}

// Reading is how far a transcript has been read.
type Reading struct {
	Position agent.Position `json:"at"`
	Size     int64          `json:"size,omitempty"`
	// TailHash is of the bytes before the Position, and tells a transcript that was rewritten.
	TailHash string `json:"tail,omitempty"`
	// Agent is a subagent's id, if the main transcript has named it.
	Agent string `json:"agent,omitempty"`
	// Failed means that an API error was the last thing to happen.
	Failed bool `json:"failed,omitempty"`
	// Own means that some record carried this session's id, so that others' can be told apart.
	Own bool `json:"own,omitempty"`
	// Unnamed is the time up to which the log holds the records without their ids.
	Unnamed time.Time `json:"unnamed,omitzero"`
}

// Heard is what hooks were told, and the transcript has not shown yet.
type Heard struct {
	Prompts []Prompt `json:"prompts,omitempty"`
	Stops   []Stop   `json:"stops,omitempty"`
	// Open means that the transcript stands in a turn, and LastReply is the end of its last event, if that was a reply.
	Open      bool   `json:"open,omitempty"`
	LastReply string `json:"last_reply,omitempty"`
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

// Stop is the agent's word that a turn has ended.
type Stop struct {
	Time   time.Time `json:"time"`
	Why    string    `json:"why"`
	Reply  string    `json:"reply,omitempty"`
	Prompt string    `json:"prompt,omitempty"`
	// Begun means that the turn's request is in the log, so the next request starts another turn.
	Begun bool `json:"begun,omitempty"`
}

// Event returns the reply as a transcript would have it.
func (s Stop) Event() transcript.Event {
	if s.Why != dump.Finished {
		return transcript.Event{Kind: transcript.APIError, Text: text.Clip(text.Line(s.Reply), 200), Time: s.Time}
	}
	return transcript.Event{Kind: transcript.Reply, Text: s.Reply, Time: s.Time}
}

// SameClient reports whether two sessions ran in one process, and so in one terminal.
func (s *State) SameClient(other *State) bool {
	return s.PID == other.PID && s.ProcessStart == other.ProcessStart
}

// Continue makes a handoff the one that the session continues.
func (s *State) Continue(meta document.Meta, now time.Time) {
	s.Parent = meta.ID
	s.Thread = meta.Thread
	s.ParentTime = now
}

// RanIn reports whether the session ran in a worktree on this machine.
func (s *State) RanIn(worktree string) bool { return s.Machine == "" && s.Worktree == worktree }

// SawTranscript reports whether one has ever been read.
func (s *State) SawTranscript() bool { return s.Reading.Size > 0 || s.Events > 0 }

// LacksTranscript reports whether turns have ended and none of them was saved.
func (s *State) LacksTranscript() bool { return s.Turns > 0 && !s.SawTranscript() }

func (s *State) restart(log string) {
	s.Log = log
	s.Lines = 0
	s.Events = 0
	s.Archived = 0
	s.Latest = Latest{}
	s.ManySubagents = ManySubagents{}
}

// Standing returns the session's status as it is now.
func (s *State) Standing() Status {
	status := s.Status
	if s.Log == "" {
		return status
	}
	status.NoTranscript = s.LacksTranscript()
	status.Damaged = s.Reading.Position.Damaged + max(damageIn(s.Subagents), s.ManySubagents.Damaged)
	// An agent that saves no transcript may have been told to keep nothing.
	if s.SawTranscript() {
		status.Unfinished = s.unfinished()
	}
	return status
}

func damageIn(readings map[string]Reading) (n int) {
	for _, reading := range readings {
		n += reading.Position.Damaged
	}
	return n
}

func (s *State) unfinished() (events []transcript.Event) {
	for _, e := range s.Reading.Position.Unfinished() {
		merelyLate := len(s.Heard.Stops) > 0 && e.Kind == transcript.Result
		if e, kept := digest.Trim(e); kept && !merelyLate {
			events = append(events, e)
		}
	}
	var late []transcript.Event
	for _, prompt := range s.Heard.Prompts {
		queued := slices.ContainsFunc(events, func(e transcript.Event) bool { return e.Text == prompt.Text })
		if !queued {
			late = append(late, prompt.Event())
		}
	}
	for _, stop := range s.Heard.Stops {
		late = append(late, stop.Event())
	}
	slices.SortStableFunc(late, func(a, b transcript.Event) int { return a.Time.Compare(b.Time) })
	return append(events, late...)
}

// Unarchived reports whether the session has gone on since the archive was offered its lines.
func (s *State) Unarchived() bool {
	line := Line{Status: new(s.Standing())}
	return s.Archived != s.Lines || (s.Events > 0 && line.Identity()[:8] != s.Latest.Status)
}

// Reader names the agent whose formats the session is in.
func (s *Status) Reader() string {
	if s.Custom {
		return agent.Custom
	}
	return s.Agent
}

// HasWholeTranscript reports whether the session can be read again from its start.
func (s *State) HasWholeTranscript() bool { return s.Drained == 0 && sys.Size(s.Transcript) > 0 }

// Progress is how much transcript the session has come to.
func (s *State) Progress() int64 { return s.Drained + sys.Size(s.Transcript) }

// Observe takes the figures in an event of the main thread.
func (s *State) Observe(e transcript.Event) {
	e.Offset += s.Drained
	s.Usage.Observe(e)
}
