// Package hook has one function for each event of an agent, and each is a short list of steps.
// Start at [Stop], the shortest, and then [Start].
package hook

import (
	"cmp"
	"errors"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
)

// Start briefs a session. Given that session's payload, it also records its start.
func Start(p *project.Project) (*load.Briefing, error) {
	late := p.Hook.Event == agent.Prompt || p.Hook.Event == agent.ToolDone
	if late && p.FromAgent() && p.Agent.Traits().BriefsAtPrompt {
		return startLate(p)
	}
	b, err := start(p, p.Life().TrueSource(cmp.Or(p.Hook.Source, agent.Startup)))
	if err == nil && p.FromAgent() && p.Agent.Traits().CompactsSilently {
		err = p.Life().Briefed()
	}
	return b, err
}

// lostBriefing reports whether a compaction that fired no hook has dropped it.
func lostBriefing(p *project.Project, state *sessionlog.State) bool {
	return p.Agent.Traits().CompactsSilently && state.Usage.Compacted > 0 && state.Usage.Compacted != state.BriefedAt
}

// briefAgain stands in for the start that follows a compaction in other agents.
func briefAgain(p *project.Project) (context string, err error) {
	b, err := start(p, agent.Compact)
	if err != nil {
		return "", err
	}
	return b.Text, p.Life().Briefed()
}

// startLate briefs at a prompt or after a tool call, if a start or a compaction has left that owing.
func startLate(p *project.Project) (*load.Briefing, error) {
	source, err := p.Life().OwedBriefing()
	if err != nil || source == "" {
		return &load.Briefing{}, err
	}
	b, err := start(p, source)
	if err != nil {
		return nil, err
	}
	return b, p.Life().Briefed()
}

func start(p *project.Project, source string) (*load.Briefing, error) {
	p.Git.Start(store.AskStatus, store.AskTracking)
	syncWarning := ""
	if p.Hook.Event != agent.Prompt && (source == agent.Startup || source == agent.Resume) {
		syncWarning = pull(p)
	}
	sys.ExpectLongRead()
	p.PlaceFiles()
	p.TellOfProject()
	if err := forget.FinishHere(p); err != nil && !sys.Forbidden(err) {
		p.Report.TellOnce("what was forgotten could not all be erased: " + err.Error())
	}
	handoffs := p.Store.Handoffs(thread.MaxLoaded)

	var left *sessionlog.Changes
	if p.FromAgent() {
		var err error
		if left, err = p.Life().Start(source, p.Program); errors.Is(err, project.ErrNothingToDo) {
			return nil, err
		} else if err != nil {
			p.Report.TellOnce("this session cannot be recorded: " + err.Error())
		}
		_ = p.Home.MakeDraftsDir() // if this fails, the agent makes it
	}
	states := p.CloseEnded()
	p.FirstRun(states)
	rules.WatchPin(p.Rules())
	changed := publish.RestoreNotes(p, handoffs, source == agent.Startup)
	if p.FromAgent() && publish.LeftDrafts(p, states) {
		changed = true
		states = p.CloseEnded()
	}
	if changed {
		handoffs = p.Store.Handoffs(thread.MaxLoaded)
	}
	if syncWarning != "" {
		p.Report.Tellf("%s", syncWarning)
	}
	b := load.NewView(p, handoffs, p.WithRemembered(states)).Brief(source, left)
	if p.FromAgent() {
		p.Prune(states)
	}
	return b, nil
}

// End runs at the end of a session, and before a compaction.
func End(p *project.Project) (*publish.Written, error) {
	if p.Gone {
		if _, known := sessionlog.ReadState(p.Store, p.Session); !known {
			return nil, project.ErrNothingToDo
		}
	}
	p.Git.Start(store.AskStatus)
	sys.ExpectLongRead()
	leave(p)
	publish.LeftDraft(p)
	written, err := publish.Automatic(p)
	if p.Hook.Event == agent.SessionEnd && p.Hook.Reason != agent.Clear { // after a clear, the user is waiting
		if err := p.Importer().Backlog(); err != nil {
			archive.TellFailure(p.Report, err)
		}
	}
	PushLater(p)
	return written, err
}
