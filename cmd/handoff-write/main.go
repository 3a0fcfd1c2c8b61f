// Command handoff-write publishes a handoff.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	_ "github.com/handoff-toolkit/handoff/cmd/internal/agent/codex/compressed" // for old sessions
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-write [--if-curated] [--session-id ID] [--takeover]
  handoff-write (--notes FILE | --notes - | --draft) [--close ID]... [--label SLUG] [--export] [--check]
  handoff-write --rule TEXT... | --close ID... | --export | --label SLUG
  handoff-write --receipt TEXT | --restamp | --trust | --archive on|off

Saves a handoff for this project's next session, and prints its path. It holds git's
state, what this session did, the standing rules, and any Notes: what you or the
model want to add, such as the next step.

  --notes FILE|-   Notes in Markdown, from a file or stdin
  --draft          Notes from ~/.cache/handoff/drafts/<session id>.md, which is then removed
  --draft-path     print where this session's draft belongs, which depends on the agent
  --rule TEXT      add a standing rule, and leave the Notes as they are; may be repeated
  --close ID       end a rule, or an item that Notes carry on; may be repeated
  --label SLUG     copy the new Notes, or else the current ones, to ~/.claude/handovers/SLUG.md
  --export         the same, to HANDOFF.md at the project's root
  --check          only check the Notes: could a reader with no context start?
  --if-curated     for the SessionEnd and PreCompact hooks: save, but never over Notes
  --session-id ID  the session to write for; by default the payload's or the client's
  --takeover       become the current handoff even if another session has saved one since
  --receipt TEXT   log what the loaded handoff lacked, in that handoff
  --restamp        sign the current handoff again, after you have edited its Rules or Notes
  --trust          show the rules and .claude/handoff_pinned.md, and sign them as yours, so that they bind
  --archive on|off keep this project's sessions for good, or stop doing so
  --agent NAME     who runs this: {{agents}}; by default the first
  --json           print the outcome as JSON
  --version, --help

Exit status: 0 done; 1 failed, or --check found problems; 3 it would have replaced
another session's newer Notes; 64 usage.

Examples:
  printf '## Next step\nRun the migration.\n**DoD:** make test passes\n' | handoff-write --notes -
  handoff-write --rule 'Never edit the generated files.'
  handoff-write --close a3f
`

func main() { cli.Main("handoff-write", usage, run) }

func run(c *cli.Call) error {
	o, err := parse(c)
	if err != nil {
		return err
	}
	if err := readPayload(c, o); err != nil {
		return err
	}
	p, err := c.Open(o.sessionID)
	if err != nil {
		return err
	}
	if o.archive != "" {
		return switchArchive(p, o.archive == "on")
	}
	if o.draftPath {
		return printDraftPath(p)
	}
	if o.check {
		return check(p, o)
	}
	written, err := write(p, o)
	switch {
	case errors.Is(err, publish.ErrGuard):
		return cli.Refusedf("%w", err)
	case err != nil || c.IsHook():
		return err
	case o.asJSON:
		return cli.PrintJSON(written)
	}
	for _, path := range []string{written.Path, written.Export, written.Label} {
		if path != "" {
			fmt.Println(path)
		}
	}
	return nil
}

// readPayload waits for stdin only where a hook could be calling.
func readPayload(c *cli.Call, o *options) error {
	known := o.sessionID != "" || c.Env.Session != ""
	byModel := o.hasNotes() || o.receipt != "" || o.check
	switch {
	case o.notes == "-":
		return nil
	case !o.hasNotes() && (o.Close != nil || o.rules != nil || o.trust || o.archive != ""): // a loop around it keeps its stdin
		return nil
	case o.ifCurated:
		return c.TryPayload()
	case known && byModel:
		return nil
	}
	return c.PeekPayload()
}

func write(p *project.Project, o *options) (written *publish.Written, err error) {
	closesAny := o.Close != nil
	if o.Close, err = load.CloseWishes(p, o.Close); err != nil {
		return nil, err
	}
	switch {
	case closesAny && o.Close == nil && !o.hasNotes() && o.rules == nil:
		return &publish.Written{Result: "amended"}, nil
	case o.ifCurated:
		return hook.End(p)
	case o.draft:
		return publish.Draft(p, o.Request)
	case o.notes != "":
		raw, err := readNotes(p, o.notes)
		if err != nil {
			return nil, err
		}
		written, err := publish.Notes(p, raw, o.Request)
		if err != nil && o.notes == "-" {
			err = publish.Rescue(p, raw, err)
		}
		return written, err
	case o.rules != nil:
		return publish.AddRules(p, o.rules, o.Close)
	case o.Export || o.Label != "":
		doc, err := load.Inspect(p).Portable()
		if err != nil {
			return nil, err
		}
		return publish.Export(p, doc, o.Request)
	case o.Close != nil:
		return publish.Close(p, o.Close)
	case o.receipt != "":
		return publish.Receipt(p, o.receipt)
	case o.restamp:
		return publish.Restamp(p)
	case o.trust:
		written, err := publish.Trust(p)
		if err == nil && !o.asJSON {
			lines := append(slices.Clone(written.RulesAdded), "(end of rules)")
			fmt.Printf("Sealed for this project, and binding from now on:\n%s\n", strings.Join(lines, "\n"))
		}
		return written, err
	}
	return publish.Snapshot(p, o.Request)
}

func printDraftPath(p *project.Project) error {
	if p.Session == "" {
		return publish.ErrNoSession
	}
	_, err := fmt.Println(p.DraftPath())
	return err
}

func switchArchive(p *project.Project, on bool) error {
	all, err := p.Archive()
	if err == nil {
		err = all.SetArchive(on, p.Now)
	}
	if err != nil {
		return err
	}
	if on {
		fmt.Println("This project's sessions are kept in", text.Path(all.Folders[0].Dir))
	} else {
		fmt.Println("This project's sessions are no longer archived. What is there stays in", text.Path(all.Folders[0].Dir))
	}
	return nil
}

func readNotes(p *project.Project, source string) (string, error) {
	data, _, err := sys.ReadNamed(source, store.MaxNotes)
	return sys.Text(p.Report, "the text of the Notes", data), err
}
