// Command handoff-write publishes a handoff.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-write [--if-curated] [--session-id ID] [--takeover]
  handoff-write (--notes FILE | --notes - | --draft) [--close ID]... [--label SLUG] [--export] [--check]
  handoff-write --close ID... | --receipt TEXT | --restamp | --trust | --archive on|off

Publishes a handoff for this project and prints its path: a git snapshot, what
the session was observed to do, the Rules, and any Notes.

  --notes FILE|-   Notes in Markdown, from a file or stdin
  --draft          Notes from ~/.cache/handoff/drafts/<session id>.md, which is then removed
  --draft-path     print where this session's draft belongs, which depends on the agent
  --close ID       end a carried item or rule; may be repeated
  --label SLUG     also write ~/.claude/handovers/SLUG.md
  --export         also write HANDOFF.md at the project's root
  --check          only lint the Notes: could a reader with no context start?
  --if-curated     the SessionEnd and PreCompact hook: never displace Notes
  --session-id ID  the session to write for; by default the payload's or the client's
  --takeover       become current even if another session has published since
  --receipt TEXT   log what the loaded handoff lacked, in that handoff
  --restamp        seal the current handoff again after an edit to its Rules or Notes
  --trust          show the pin and the rules, and seal them for this project
  --archive on|off keep this project's sessions for good, or stop doing so
  --agent NAME     who runs this: claude (the default), codex or gemini
  --json           print the outcome as JSON
  --version, --help

Exit status: 0 done, 1 failed or --check found problems, 3 overwrite guard, 64 usage.

Examples:
  printf '## Next step\nRun the migration.\n**DoD:** make test passes\n' | handoff-write --notes -
  handoff-write --close a3f
`

type options struct {
	publish.Request
	notes, sessionID, receipt, archive                         string
	rules                                                      []string
	draft, draftPath, check, ifCurated, restamp, trust, asJSON bool
}

func (o *options) hasNotes() bool { return o.draft || o.notes != "" }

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

func parse(c *cli.Call) (*options, error) {
	o := &options{}
	f := c.Flags
	f.Func("notes", "", func(source string) error {
		// "--notes -" is pre-approved, and the client matches such a rule by its prefix.
		looksLikeFlag := source != "-" && strings.HasPrefix(source, "-")
		if o.notes != "" || source == "" || looksLikeFlag {
			return errors.New("give it once, with - or a file name that does not start with -")
		}
		o.notes = source
		return nil
	})
	f.Func("close", "", func(ids string) error {
		o.Close = append(o.Close, strings.Split(ids, ",")...)
		return nil
	})
	f.Func("rule", "", func(rule string) error {
		if strings.TrimSpace(rule) == "" {
			return errors.New("it needs some text")
		}
		o.rules = append(o.rules, rule)
		return nil
	})
	c.TakeAgentFlag()
	f.BoolVar(&o.draft, "draft", false, "")
	f.BoolVar(&o.draftPath, "draft-path", false, "")
	f.StringVar(&o.Label, "label", "", "")
	f.BoolVar(&o.Export, "export", false, "")
	f.BoolVar(&o.check, "check", false, "")
	f.BoolVar(&o.ifCurated, "if-curated", false, "")
	f.StringVar(&o.sessionID, "session-id", "", "")
	f.BoolVar(&o.Takeover, "takeover", false, "")
	f.StringVar(&o.receipt, "receipt", "", "")
	f.BoolVar(&o.restamp, "restamp", false, "")
	f.BoolVar(&o.trust, "trust", false, "")
	f.StringVar(&o.archive, "archive", "", "")
	f.BoolVar(&o.asJSON, "json", false, "")
	f.BoolFunc("if-stale-by", "", func(string) error {
		c.Warnf("--if-stale-by is an old name for --if-curated, and its number is ignored")
		return f.Set("if-curated", "true")
	})
	args, err := c.ParseArgs(1)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 && (!c.Given("if-stale-by") || strings.Trim(args[0], "0123456789") != "") {
		return nil, cli.Usagef("unexpected argument %q", args[0])
	}
	return o, validate(c, o)
}

func validate(c *cli.Call, o *options) error {
	const withNotes = "close label export check takeover session-id json"
	for _, err := range []error{
		c.Allow("draft", withNotes), c.Allow("notes", withNotes), c.Allow("if-curated", "if-stale-by session-id takeover json"),
		c.Allow("receipt", "session-id json"), c.Allow("restamp", "session-id json"), c.Allow("trust", "json"), c.Allow("archive", ""),
		c.Allow("draft-path", "session-id"), c.Allow("rule", "close session-id json"),
	} {
		if err != nil {
			return err
		}
	}
	preApproved := o.draft || o.notes == "-" || c.Given("receipt")
	inSession := c.Env.Session != "" || (c.Env.PID != 0 && c.Agent.Traits().HidesSession)
	otherSession := o.sessionID != "" && inSession && o.sessionID != c.Env.Session
	switch {
	case c.Given("archive") && !text.InList("on off", o.archive):
		return cli.Usagef("--archive takes on or off")
	case c.Given("draft") && !o.draft:
		return cli.Usagef("--draft takes no value")
	case c.Given("session-id") && !agent.ValidID(o.sessionID):
		return cli.Usagef("%w", agent.InvalidID(o.sessionID))
	case preApproved && otherSession:
		// Another session's id would lead to another project.
		return cli.Usagef("inside a session, --session-id cannot name another one here")
	case c.Given("label") && !home.ValidLabel(o.Label):
		return cli.Usagef("the label %.80q is invalid: use up to 80 letters, digits, dots, _ and -", o.Label)
	case (o.Export || o.Label != "") && !o.hasNotes() && o.Close != nil:
		return cli.Usagef("with no Notes, --close cannot be combined with --label or --export")
	case c.Given("receipt") && strings.TrimSpace(o.receipt) == "":
		return cli.Usagef("--receipt needs some text, if only 'nothing'")
	case slices.Contains(o.Close, ""):
		return cli.Usagef("--close needs an id")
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

func write(p *project.Project, o *options) (*publish.Written, error) {
	switch {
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
			fmt.Printf("Sealed for this project, and binding from now on:\n%s\n", strings.Join(append(written.RulesAdded, "(end of rules)"), "\n"))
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
		err = all.SetOn(on)
	}
	if err != nil {
		return err
	}
	if on {
		fmt.Println("This project's sessions are kept in", text.Path(all.Dir))
	} else {
		fmt.Println("This project's sessions are no longer archived. What is there stays in", text.Path(all.Dir))
	}
	return nil
}

func readNotes(p *project.Project, source string) (string, error) {
	data, _, err := sys.ReadNamed(source, store.MaxNotes)
	return p.Text("the text of the Notes", data), err
}

// notesToCheck returns the Notes that were named, else the session's draft, else the current ones.
func notesToCheck(p *project.Project, o *options) (string, error) {
	switch {
	case o.notes != "":
		return readNotes(p, o.notes)
	case o.draft || publish.HasDraft(p):
		return publish.ReadDraft(p)
	}
	current, err := p.Store.Current()
	if !current.Curated() {
		return "", errors.Join(err, errors.New("there are no Notes to check: add --notes or --draft"))
	}
	return current.Notes, nil
}

func check(p *project.Project, o *options) error {
	raw, err := notesToCheck(p, o)
	if err != nil {
		return err
	}
	notes, err := carry.ParseNotes(raw)
	if err != nil {
		return err
	}
	var result struct {
		Problems []string `json:"problems"`
	}
	result.Problems = append([]string{}, drift.Lint(p.Store.Root, notes)...)
	if len(result.Problems) == 0 {
		return cli.Print(o.asJSON, result, "")
	}
	return errors.Join(
		cli.Print(o.asJSON, result, strings.Join(result.Problems, "\n")+"\n"),
		errors.New("a reader with no context could not start from these Notes; nothing was saved"))
}
