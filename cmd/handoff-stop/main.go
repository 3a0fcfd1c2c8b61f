// Command handoff-stop records each turn, and says when it is time to hand off.
package main

import (
	"fmt"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
)

const usage = `Usage: handoff-stop [--agent NAME] < PAYLOAD

Reads an agent's hook payload on stdin, and acts on its hook_event_name:

  Stop, StopFailure  add the turn to .claude/handoff_backups/handoff_raw_<session id>.md
                     (also when the payload names no event)
  UserPromptSubmit   suggest /handoff as the context fills, and repeat the project's rules
  PostToolBatch      ask the model for Notes when a compaction or a usage limit is near
  SubagentStart      give the subagent those rules
  PermissionRequest  allow a pre-approved command, in Copilot CLI and for the plugin
  PostCompact        forget the context figures from before

With no payload, it records the session that CLAUDE_CODE_SESSION_ID names.

  --agent NAME  who runs this: {{agents}}; by default the first
  --version, --help

Exit status: 0 done, or any hook; 1 failed; 64 usage.

Example:
  echo '{"session_id":"abc","transcript_path":"abc.jsonl"}' | handoff-stop
`

func main() { cli.Main("handoff-stop", usage, run) }

func run(c *cli.Call) error {
	c.TakeAgentFlag()
	if _, err := c.ParseArgs(0); err != nil {
		return err
	}
	if err := c.ReadPayload(); err != nil {
		return err
	}
	p, err := c.Open("")
	if err != nil {
		return err
	}
	if p.Session == "" {
		c.Warnf("nothing to record: stdin held no payload with a session_id; see --help")
		return nil
	}
	switch c.Hook.Event {
	case "", agent.Stop, agent.StopFailure:
		return hook.Stop(p)
	case agent.Prompt:
		c.Context, err = hook.Prompt(p)
		return err
	case agent.SubagentStart:
		c.Context = hook.Rules(p, 0)
		return nil
	case agent.ToolDone:
		c.Context, err = hook.ToolDone(p)
		return err
	case agent.Permission:
		if approver, asks := c.Agent.(agent.Approver); asks && hook.IsPreApproved(p) {
			return approver.Approve(os.Stdout)
		}
		return nil
	case agent.PostCompact:
		return hook.Compacted(p)
	default:
		return fmt.Errorf("it does not handle the event %.40q; remove it from that hook", c.Hook.Event)
	}
}
