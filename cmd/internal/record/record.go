// Package record takes what is new in a session's transcripts into its journal and its dump.
// Start at [Update], which holds a session's lock, and [Recorder.CatchUp].
package record

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Recorder changes one session's state, under its lock.
type Recorder struct {
	State *journal.State

	p       *project.Project
	journal *journal.Journal

	file     *os.File // the transcript, or nil if it is missing
	size     int64
	dumpSize int64
	// replaying means that the transcript is being read again from the top.
	replaying bool
	own       OwnRecords
	subagents []string
}

// Update runs change on a session's state and commits it. The state that it returns is never nil.
func Update(p *project.Project, id string, change func(*Recorder) error) (*journal.State, error) {
	j, err := journal.Open(p.Store, id, p.Limits.Timeout)
	if err != nil {
		return &journal.State{}, err
	}
	defer j.Close()
	r := &Recorder{State: &j.State, p: p, journal: j}
	defer r.closeTranscript()
	r.attach()
	if err := change(r); err != nil {
		return &j.State, err
	}
	return &j.State, j.Commit()
}

// fromAgent reports whether the agent itself is speaking of the session that is being recorded.
func (r *Recorder) fromAgent() bool { return r.State.ID == r.p.Session && r.p.FromAgent() }

// attach brings the state up to date with what the agent says.
func (r *Recorder) attach() {
	p := r.p
	state := r.State
	if state.Active.IsZero() {
		state.Started = dump.BashStart(p.Store.SessionsDir(), state.ID)
		state.Worktree = p.Worktree()
		state.Unattended = state.ID == p.Session && p.Env.Unattended
		if state.ID == p.Session {
			r.setAgent(p.Agent)
		}
	}
	r.p = p.With(p.AgentOf(state))
	if state.ID == p.Session && !p.Settings.Archive {
		state.Private = true
	}
	if !r.fromAgent() {
		return
	}
	if p.Hook.Transcript != "" {
		state.Transcript, _ = filepath.Abs(p.Hook.Transcript) // if that fails, it is looked up by id
	}
	state.DraftsDir = cmp.Or(p.Hook.DraftsDir, state.DraftsDir)
	if !p.Gone {
		state.Worktree = p.Worktree()
	}
	if p.Env.PID != state.PID || p.Hook.Event == agent.SessionStart {
		state.PID = p.Env.PID
		state.ProcessStart = sys.ProcessStart(p.Env.PID)
	}
	state.Unattended = p.Env.Unattended || state.Teammate
	state.Summarised = false
	state.Ended = ""
	state.Settled = false
	state.Active = cmp.Or(state.Active, p.Now)
}

func (r *Recorder) setAgent(a agent.Agent) {
	r.p = r.p.With(a)
	r.State.Agent = storedName(a)
}

func storedName(a agent.Agent) string { return strings.TrimPrefix(a.Traits().Name, agent.Default) }

func (r *Recorder) closeTranscript() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

// openTranscript follows a transcript that has moved.
func (r *Recorder) openTranscript() {
	r.closeTranscript()
	state := r.State
	if state.Ended == journal.Moved {
		r.size = 0
		return // what it does from there on is another project's
	}
	// A session's first hooks come before the file that they name exists.
	stillToCome := state.Transcript != "" && state.Reading.Size == 0 && r.fromAgent()
	if !stillToCome && !sys.Exists(state.Transcript) {
		agents := agent.All{r.p.Agent}
		if state.Active.IsZero() { // its state was lost
			agents = r.p.Agents
		}
		if found := agents.Transcripts(agent.Query{Session: state.ID}); len(found) > 0 {
			state.Transcript = found[0].Path
			r.setAgent(found[0].Agent)
		}
	}
	r.size = sys.Size(state.Transcript)
	if r.size == 0 {
		return
	}
	var err error
	if r.file, err = os.Open(state.Transcript); err != nil {
		r.p.Report.TellOnce("cannot read the transcript: " + err.Error())
		r.size = 0
	}
}

// TranscriptSize returns the transcript's size when it was last opened.
func (r *Recorder) TranscriptSize() int64 { return r.size }

func (r *Recorder) from(offset int64) io.Reader {
	return io.NewSectionReader(r.file, offset, r.size-offset)
}
