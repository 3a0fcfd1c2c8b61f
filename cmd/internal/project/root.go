package project

import (
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// findCheckout chooses the root.
func (p *Project) findCheckout() (repo.Checkout, error) {
	recorded := ""
	if p.Session != "" {
		recorded, p.known = p.Home.RootOf(p.Session)
	}
	known := p.knownDirs(recorded)
	vanished := p.IsHook() && slices.ContainsFunc(known, func(dir string) bool { return dir != "" && !sys.IsDir(dir) })
	candidates := append(slices.Clip(known), p.Hook.Cwd)
	if !vanished {
		candidates = append(candidates, ".")
	}
	i := slices.IndexFunc(candidates, sys.IsDir)
	if i < 0 {
		return repo.Checkout{}, ErrNothingToDo
	}
	anchor := candidates[i]
	checkout := repo.Find(anchor)
	if p.Settings.FollowWorktree && p.Hook.Cwd != anchor {
		// An agent that leaves a worktree in order to exit names the main checkout, where the session did nothing.
		mayReturn := anchor == recorded && p.Hook.Event != agent.SessionEnd
		checkout = followWorktree(checkout, p.Hook.Cwd, mayReturn)
	}
	if p.Settings.Anchor == "common" {
		checkout = checkout.MainCheckout()
	}
	if p.Settings.Debug {
		p.Report.Warnf("root=%q anchor=%q in_git=%t", checkout.Root, anchor, checkout.InGit())
	}
	p.Gone = vanished && p.Hook.Event == agent.SessionEnd
	ownHook := p.FromAgent() && p.IsHook()
	if ownHook && !p.Gone && recorded != checkout.Root {
		if recorded != "" && !repo.Find(recorded).HasRoot(checkout.Main) {
			p.MovedFrom = recorded
		}
		p.known = false // so it is recorded anew
	}
	return checkout, nil
}

// knownDirs returns what we have been told of the session's directory, the surest first.
// Hooks are told where the agent was launched. Commands are not, and run wherever the model went.
func (p *Project) knownDirs(recorded string) []string {
	starts := p.Hook.Source != "" && p.Hook.Source != agent.Compact
	switch {
	case p.Hook.MovedTo != "" && !sameRepository(p.Hook.MovedTo, p.Env.ProjectDir):
		return []string{p.Hook.MovedTo}
	case starts:
		return []string{p.Env.ProjectDir}
	case p.FromAgent():
		return []string{p.Env.ProjectDir, p.Hook.ProjectDir, recorded}
	}
	return []string{recorded, p.Env.ProjectDir}
}

// sameRepository is also true of a worktree that lay inside dir, and has been removed.
func sameRepository(dir, other string) bool {
	_, inside := repo.Within(dir, other)
	return (inside && !sys.IsDir(other)) || repo.Find(dir).Main == repo.Find(other).Main
}

// followWorktree follows a session that went from checkout into one of its worktrees,
// or back to the main checkout if mayReturn is set.
func followWorktree(checkout repo.Checkout, cwd string, mayReturn bool) repo.Checkout {
	if !checkout.InGit() || !sys.IsDir(cwd) {
		return checkout
	}
	here := repo.Find(cwd)
	entered := here.Linked() && here.Main == checkout.Main
	returned := mayReturn && here.Root == checkout.Main
	if entered || returned {
		return here
	}
	return checkout
}
