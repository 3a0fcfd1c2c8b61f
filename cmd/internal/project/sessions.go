package project

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
)

// Worktree is how a State names this checkout.
func (p *Project) Worktree() string {
	if p.Store.Linked() {
		return p.Store.Root
	}
	return ""
}

// Adopts reports whether a worktree has been removed, and this main checkout takes over its sessions.
func (p *Project) Adopts(worktree string) bool {
	return worktree != "" && !p.Store.Linked() && !sys.IsDir(worktree)
}

// Running reports whether a session's agent is alive and has started no other since.
func (p *Project) Running(state *journal.State, all journal.States) bool {
	if state.ID == p.Session {
		return true
	}
	replaced := func(other journal.State) bool { return other.SameClient(state) && other.Attached.After(state.Attached) }
	if state.Ended != "" || state.PID == 0 {
		return false
	}
	if !p.AgentOf(state).Traits().SharesProcess && slices.ContainsFunc(all, replaced) {
		return false
	}
	// A sandbox hides every process from a command, its own agent included.
	hidden := p.Env.PID != 0 && sys.ProcessStart(p.Env.PID) == ""
	if !p.IsHook() && (hidden || p.Sandboxed()) {
		return true
	}
	return state.ProcessStart != "" && sys.ProcessStart(state.PID) == state.ProcessStart
}

// Threads gathers what package thread decides on.
func (p *Project) Threads(handoffs *store.Handoffs, states journal.States) *thread.Input {
	return &thread.Input{
		Handoffs:      handoffs,
		States:        states,
		Ledger:        p.Store.Ledger(),
		Worktree:      p.Worktree(),
		Unattended:    p.Env.Unattended,
		CurrentOnly:   p.Settings.DisableFallback,
		Branch:        p.Git.Branch,
		Tracked:       p.Tracked,
		Removed:       p.Adopts,
		SharedProcess: p.Agent.Traits().SharesProcess,
		Running:       func(state *journal.State) bool { return p.Running(state, states) },
	}
}

// AgentOf returns the agent that ran a session.
func (p *Project) AgentOf(state *journal.State) agent.Agent { return p.Agents.Named(state.Agent) }

// Sandboxed reports whether this is a command of the model's that cannot write under the home directory.
func (p *Project) Sandboxed() bool {
	return p.Agent.Traits().Sandboxes && !p.IsHook() && sys.Forbidden(sys.Writable(p.Home.Path()))
}

// sessionOfProcess finds a command's session in an agent that does not name it: the one that its process ran last.
func (p *Project) sessionOfProcess() (id string) {
	states, _ := journal.List(p.Store)
	var latest time.Time
	for _, state := range states {
		ours := state.PID == p.Env.PID && state.ProcessStart == sys.ProcessStart(p.Env.PID)
		for _, seen := range []time.Time{state.Attached, state.Active} {
			if ours && !seen.Before(latest) && (state.Ended == "" || state.Paused()) {
				id = state.ID
				latest = seen
			}
		}
	}
	return id
}

// DraftPath names the session's draft: the usual one, unless its agent cannot write there.
func (p *Project) DraftPath() string {
	usual := p.Home.DraftPath(p.Session)
	dir := p.Hook.DraftsDir
	if !p.FromAgent() {
		state, _ := journal.ReadState(p.Store, p.Session)
		dir = state.DraftsDir
	}
	if dir == "" || sys.Exists(usual) {
		return usual
	}
	return filepath.Join(dir, filepath.Base(usual))
}
