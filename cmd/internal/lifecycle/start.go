package lifecycle

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/changes"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrAnswered means that another copy of the tool has just answered the same event.
var ErrAnswered = errors.New("nothing to do")

// Start records a SessionStart, which program answers. For a session that was open before, it returns the working
// tree as that left it.
func (l *Life) Start(source, program string) (left *sessionlog.Changes, err error) {
	_, err = l.Update(l.Session, func(s *Session) (err error) {
		if err := l.started(s.State, source, program); err != nil {
			return err
		}
		switch source {
		case agent.Compact:
			_, err = s.Observe(sessionlog.Running, "")
			l.Compacted(s.State)
		case agent.Resume, agent.Fork:
			s.expectReplay()
			s.restore()
			left, err = s.leftBehind()
		}
		return err
	})
	if source == agent.Fork {
		l.withholdPrivate()
	}
	return left, err
}

// TrueSource tells a clear or a fork from the start that some agents report it as: the process has had another session.
func (l *Life) TrueSource(source string) string {
	if !l.Agent.Traits().HidesClear || l.Env.PID == 0 || !l.FromAgent() {
		return source
	}
	states, _ := sessionlog.List(l.Store)
	me := sessionlog.State{PID: l.Env.PID, ProcessStart: sys.ProcessStart(l.Env.PID)}
	follows := slices.ContainsFunc(states, func(state sessionlog.State) bool { return state.SameClient(&me) })
	switch {
	case !follows || states.Of(l.Session) != nil:
		return source
	case source == agent.Startup:
		return agent.Clear
	case source == agent.Resume && l.Archived(l.Session) == nil && !l.Agent.Traits().Spools: // a plugin of ours knows a fork
		return agent.Fork
	}
	return source
}

func (l *Life) started(state *sessionlog.State, source, program string) error {
	// With both the plugin and the settings hooks installed, two copies answer each event.
	loader := text.Hash(program)
	justAnswered := state.Source == source && l.Now.Sub(state.Attached).Abs() < 10*time.Second
	if l.IsHook() && justAnswered && state.Loader != loader {
		return ErrAnswered
	}
	state.Attached = l.Now
	state.Source = source
	state.Loader = loader
	state.Started = cmp.Or(state.Started, l.Now)
	switch source {
	case agent.Resume:
		state.Briefed = false
	case agent.Fork:
		state.Copied = sessionlog.Unsought
	}
	if l.Hook.Model != "" {
		state.Usage.ModelID = text.Head(l.Hook.Model, 200)
	}
	return nil
}

func (s *Session) leftBehind() (*sessionlog.Changes, error) {
	if err := s.Reader().CatchUp(""); err != nil {
		return nil, err
	}
	facts, err := s.Facts()
	if err != nil {
		return nil, err
	}
	if facts.Changes == nil && facts.Baseline != nil {
		return &sessionlog.Changes{Head: facts.Baseline.Head, Branch: s.State.Branch}, nil
	}
	return facts.Changes, nil
}

// SetBaseline records the working tree, unless the session has a record of it already.
func (s *Session) SetBaseline() {
	if s.State.HasBaseline {
		return
	}
	if baseline := changes.Baseline(s.life.Git, s.life.Store.Worktree()); baseline != nil {
		s.log.Add(sessionlog.Line{Baseline: baseline})
		s.State.HasBaseline = true
		s.State.Branch = cmp.Or(s.State.Branch, s.life.Git.Branch())
	}
}

// Some agents give the model nothing at a start, and have no event for a compaction or a change of
// session. Their briefing waits for the next hook that reaches the model.

// OwedBriefing returns the source of the briefing that the session still lacks, or nothing.
func (l *Life) OwedBriefing() (source string, err error) {
	before, _ := sessionlog.ReadState(l.Store, l.Session)
	wasOver := before.Phase != sessionlog.Running && !before.Phase.Paused()
	if !before.Briefed {
		return cmp.Or(before.Source, agent.Startup), nil
	}
	if wasOver || before.PID != l.Env.PID {
		return agent.Resume, nil
	}
	state, err := l.Update(l.Session, func(s *Session) error { return s.Reader().CatchUpTurn(nil) })
	if !state.Briefed && err == nil { // the agent has dropped the request that held it
		source = cmp.Or(state.Source, agent.Startup)
	} else if state.Usage.Compacted > state.BriefedAt {
		source = agent.Compact
	}
	return source, err
}

// Briefed notes that the model has what it was owed.
func (l *Life) Briefed() error {
	_, err := l.Update(l.Session, func(s *Session) error {
		err := s.Reader().CatchUpTurn(nil)
		s.State.Briefed = true
		s.State.BriefedAt = s.State.Usage.Compacted
		s.State.Carrier = ""
		if l.Hook.Event == agent.Prompt {
			s.State.Carrier = sessionlog.NextRequest
		}
		return err
	})
	return err
}
