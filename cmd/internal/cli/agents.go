package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/codex"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/gemini"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
)

// agents is the table of agents. Another one is a package, and a row here.
func agents(h home.Home) agent.All {
	return agent.All{
		claudecode.New(os.Getenv, h.Path()),
		codex.New(os.Getenv, h.UserHome),
		gemini.New(os.Getenv, h.UserHome),
	}
}

// TakeAgentFlag lets --agent say which agent runs the tool. Variables cannot, since agents pass on each other's.
func (c *Call) TakeAgentFlag() {
	c.takesAgent = true
	c.Flags.Func("agent", "", func(name string) error {
		if c.Given("agent") {
			return errors.New("give it once")
		}
		found, err := c.FindAgent(name)
		if err == nil {
			c.Agent = found
		}
		return err
	})
}

// FindAgent returns the agent that a flag names.
func (c *Call) FindAgent(name string) (agent.Agent, error) {
	if found := c.Agents.Find(strings.ToLower(name)); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("the agents are %s", strings.Join(c.Agents.Names(), ", "))
}
