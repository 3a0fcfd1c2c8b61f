package project

import (
	"slices"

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
	if state.Ended != "" || state.PID == 0 || slices.ContainsFunc(all, replaced) {
		return false
	}
	// A sandbox hides every process from a command, its own agent included.
	sandboxed := !p.IsHook() && p.Env.PID != 0 && sys.ProcessStart(p.Env.PID) == ""
	if sandboxed {
		return true
	}
	return state.ProcessStart != "" && sys.ProcessStart(state.PID) == state.ProcessStart
}

// Threads gathers what package thread decides on.
func (p *Project) Threads(handoffs *store.Handoffs, states journal.States) *thread.Input {
	return &thread.Input{
		Handoffs:    handoffs,
		States:      states,
		Ledger:      p.Store.Ledger(),
		Worktree:    p.Worktree(),
		Unattended:  p.Env.Unattended,
		CurrentOnly: p.Settings.DisableFallback,
		Branch:      p.Git.Branch,
		Tracked:     p.Tracked,
		Removed:     p.Adopts,
		Running:     func(state *journal.State) bool { return p.Running(state, states) },
	}
}
