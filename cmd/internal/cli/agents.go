package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
)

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

// findSender acts for another agent if that runs a hook of the default one's. It reports whether its own hooks answer already.
func (c *Call) findSender(payload []byte) (answered bool) {
	if c.Agent != c.Agents[0] || !bytes.Contains(payload, []byte(`"timestamp"`)) {
		return false
	}
	for _, a := range c.Agents {
		if borrower, borrows := a.(agent.Borrower); borrows {
			if sent, answered := borrower.Sent(payload); sent {
				c.Agent = a
				c.Env = a.Env()
				return answered
			}
		}
	}
	return false
}
