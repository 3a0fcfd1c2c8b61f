// Command handoff-stop records each turn, and says when it is time to hand off.
package main

import (
	"cmp"
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/session"
)

const usage = `Usage: handoff-stop < PAYLOAD

Reads a Claude Code hook's JSON on stdin, and acts on its hook_event_name:

  Stop, StopFailure  add the turn to .claude/handoff_backups/handoff_raw_<session id>.md
                     (also when the payload names no event)
  UserPromptSubmit   nudge as the context fills, and repeat the binding rules
  PostCompact        forget the context figures from before

With no payload, it records the session that CLAUDE_CODE_SESSION_ID names.

  --version, --help

Exit status: 0 done, or any hook; 1 failed; 64 usage.

Example:
  echo '{"session_id":"abc","transcript_path":"abc.jsonl"}' | handoff-stop
`

func main() { cli.Main("handoff-stop", usage, run) }

func run(c *cli.Call) error {
	if _, err := c.ParseArgs(0); err != nil {
		return err
	}
	if err := c.ReadPayload(); err != nil {
		return err
	}
	s, err := session.Open(c, "")
	if err != nil {
		return err
	}
	if s.ID == "" {
		c.Warnf("nothing to record: stdin held no payload with a session_id; see --help")
		return nil
	}
	switch cmp.Or(c.Payload.Event, claudecode.Stop) {
	case claudecode.Stop, claudecode.StopFailure:
		return s.Stop()
	case claudecode.UserPromptSubmit:
		c.Context, err = s.Prompt()
		return err
	case claudecode.PostCompact:
		return s.Compacted()
	}
	return fmt.Errorf("it does not handle the event %.40q; remove it from that hook", c.Payload.Event)
}
