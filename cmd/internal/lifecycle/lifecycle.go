// Package lifecycle follows each session of a checkout from its start to its end: it opens the log,
// knows who is running, and closes and archives what is over. Start at [Life.Update].
package lifecycle

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Caller is who runs a tool.
type Caller struct {
	// Session is the session that the tool acts for, if any.
	Session string
	// Agent is the one that runs the tool.
	Agent agent.Agent
	Env   agent.Env
	Hook  agent.Hook
}

// IsHook reports whether an agent is waiting for the answer to an event.
func (c *Caller) IsHook() bool { return c.Hook.Event != "" }

// FromAgent reports whether the agent itself is speaking of this session.
func (c *Caller) FromAgent() bool { return c.Session != "" && c.Session == c.Hook.Session }

// Life is a checkout's sessions, as one run of a tool sees them.
type Life struct {
	Caller
	*sessions.Sessions
	Git    *repo.Asker
	Home   home.Home
	Report sys.Reporter
	Now    time.Time
	// Wait is for each lock. Deadline, if set, is when reading transcripts must stop.
	Wait     time.Duration
	Deadline time.Time
	// Private means that the caller runs with HANDOFF_ARCHIVE=0, and Gone that its own root has been deleted.
	Private, Gone bool
}

// Session is one whose log is open and locked.
type Session struct {
	record.Recorder
	life *Life
	log  *sessionlog.File
}

// Update runs change on a session and commits it. The state that it returns is never nil.
func (l *Life) Update(id string, change func(*Session) error) (*sessionlog.State, error) {
	log, err := sessionlog.Open(l.Store, id, l.Wait)
	if err != nil {
		return &sessionlog.State{}, err
	}
	defer log.Close()
	s := &Session{life: l, log: log}
	s.Recorder = record.Recorder{
		State:    &log.State,
		Log:      log,
		DumpPath: dump.Path(l.Store, id),
		Now:      l.Now,
		Deadline: l.Deadline,
	}
	defer s.Close()
	if log.Length() == 0 {
		s.begin()
	}
	s.attach()
	if err := change(s); err != nil {
		return s.State, err
	}
	if err := log.Commit(); err != nil {
		return s.State, err
	}
	return s.State, s.drain()
}

// begin starts a log, from the archive if that has the session.
func (s *Session) begin() {
	l := s.life
	state := s.State
	restored := sys.Exists(l.Store.IDPath()) && s.restore()
	if s.log.Damaged || dump.Exists(s.DumpPath) {
		state.Rebuilt = sessions.FromTranscript
	}
	if restored {
		state.GitRecorded = true
		return
	}
	state.Phase = sessionlog.Running
	state.Root = l.Store.Root
	state.Worktree = l.Store.Worktree()
	if state.ID == l.Session {
		state.Agent = cmp.Or(l.Hook.AgentName, l.Agent.Traits().Name)
		state.Custom = l.Agent.Traits().Name == agent.Custom
		state.Unattended = l.Env.Unattended
	}
}

// restore adds the archive's lines that the log lacks: all, if that was pruned or lost, or else another machine's.
func (s *Session) restore() (found bool) {
	all, err := s.life.Archive()
	if err != nil {
		return false
	}
	known := s.log.Known()
	var status *sessionlog.Status
	_, _, _ = sessionlog.Read(all.SessionPath(s.State.ID), 0, func(line sessionlog.Line) { // most sessions have no file yet
		if line.Notes != nil || known.Take(&line) {
			return
		}
		status = cmp.Or(line.Status, status)
		s.log.Add(line)
	})
	if status == nil {
		return false
	}
	state := s.State
	if s.log.Length() == 0 {
		state.Status = *status
		state.Unfinished = nil
		state.Machine = ""
		state.Worktree = s.life.Store.Worktree()
		kept, _ := sessionlog.StateAt(all.SessionPath(state.ID)) // it has just been read
		state.Reading.Unnamed = kept.Reading.Unnamed
		s.openTranscript()
		for _, e := range status.Unfinished {
			if s.TranscriptSize() == 0 { // or they are read again
				s.log.Add(sessionlog.Line{Event: &e})
			}
		}
	}
	state.Requests = max(state.Requests, status.Requests)
	state.Real = state.Real || status.Real
	return true
}

// fromAgent reports whether the agent itself is speaking of the session that is being recorded.
func (s *Session) fromAgent() bool { return s.State.ID == s.life.Session && s.life.FromAgent() }

// attach brings the state up to date with what the agent says.
func (s *Session) attach() {
	l := s.life
	state := s.State
	s.Agent = l.Agents.Named(state.Reader())
	if state.ID == l.Session && l.Private && !state.Private {
		state.Private = true
		// It keeps an import away too, even if no other hook ever runs.
		if _, err := l.Policy.AddTombstone(policy.Tombstone{Session: state.ID, Private: true}); err != nil {
			archive.TellFailure(l.Report, err)
		}
	}
	if !s.fromAgent() {
		return
	}
	if l.Hook.Transcript != "" {
		state.Transcript, _ = filepath.Abs(l.Hook.Transcript) // if that fails, it is looked up by id
	}
	state.DraftsDir = cmp.Or(l.Hook.DraftsDir, state.DraftsDir)
	if !l.Gone {
		state.Root = l.Store.Root
		state.Worktree = l.Store.Worktree()
	}
	if l.Hook.Source == agent.Resume || l.Hook.Source == agent.Fork {
		state.Resumed = true
		state.Typed = false
	}
	if l.Env.PID != state.PID || l.Hook.Event == agent.SessionStart {
		state.PID = l.Env.PID
		state.ProcessStart = sys.ProcessStart(l.Env.PID)
	}
	// What the transcript says of its beginning need not hold once the session is resumed.
	scripted := l.Env.Unattended || (l.Hook.Scripted && !state.Resumed)
	state.Unattended = state.Teammate || (scripted && !state.Typed)
	state.Phase = sessionlog.Running
	state.Reason = ""
	state.GitRecorded = false
	state.Active = cmp.Or(state.Active, l.Now)
}

// openTranscript follows a transcript that has moved.
func (s *Session) openTranscript() {
	l := s.life
	state := s.State
	s.Agent = l.Agents.Named(state.Reader())
	if state.Phase == sessionlog.Moved {
		return // what it does from there on is another project's
	}
	// A session's first hooks come before the file that they name exists.
	stillToCome := state.Transcript != "" && state.Reading.Size == 0 && s.fromAgent()
	if !stillToCome && !sys.Exists(state.Transcript) {
		agents := agent.All{s.Agent}
		if state.Agent == "" {
			agents = l.Agents
		}
		if found := agents.Transcripts(agent.Query{Session: state.ID}); len(found) > 0 {
			s.Agent = found[0].Agent
			state.Transcript = found[0].Path
			state.Agent = s.Agent.Traits().Name
		}
	}
	if err := s.Open(0); err != nil {
		l.Report.TellOnce("cannot read the transcript: " + err.Error())
	}
	if state.Rebuilt != "" && state.Reading.Size+s.TranscriptSize() == 0 && state.Events > 0 {
		state.Rebuilt = sessions.FromArchive
	}
}

// Reader returns the session's recorder, ready to read the transcript.
func (s *Session) Reader() *record.Recorder {
	s.openTranscript()
	s.Forgets = s.life.Policy.Forgets(s.State.ID)
	return &s.Recorder
}

// Facts commits, and returns what the log comes to. If lines of it are damaged, it is made again from the transcript.
func (s *Session) Facts() (*sessionlog.Facts, error) {
	fold := func() (*sessionlog.Facts, error) {
		if err := s.log.Commit(); err != nil {
			return nil, err
		}
		return sessionlog.Fold(s.log.Path(), sessionlog.CachePath(s.life.Store, s.State.ID))
	}
	facts, err := fold()
	hasWholeTranscript := s.TranscriptSize() > 0 && s.State.Drained == 0
	if err != nil || facts.Damaged == 0 || !hasWholeTranscript {
		return facts, err
	}
	if err := s.log.Rewrite(func(line *sessionlog.Line) bool { return line.Event == nil }); err != nil {
		return nil, err
	}
	state := s.State
	state.Requests = 0
	state.Reading = sessionlog.Reading{}
	state.Subagents = nil
	state.Dump = dump.Progress{}
	state.Rebuilt = sessions.FromTranscript
	s.restore()
	if err := s.CatchUp(""); err != nil {
		return nil, err
	}
	return fold()
}
