// Package agents is the table of agents. Another one is a package below package agent, and a row here.
package agents

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/codex"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/copilot"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/custom"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/gemini"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/opencode"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
)

// All returns them, the default one first. It touches nothing on disk.
func All(getenv func(string) string, h home.Home) agent.All {
	return agent.All{
		claudecode.New(getenv, h.Path()),
		codex.New(getenv, h.UserHome),
		gemini.New(getenv, h.UserHome),
		copilot.New(getenv, h.UserHome),
		opencode.New(getenv, h.UserHome, h.CacheDir()),
		custom.Agent{},
	}
}
