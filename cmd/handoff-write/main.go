// Command handoff-write publishes a handoff.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/session"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

const usage = `Usage:
  handoff-write [--if-curated] [--session-id ID] [--takeover]
  handoff-write (--notes FILE | --notes - | --draft) [--close ID]... [--label SLUG] [--export] [--check]
  handoff-write --close ID... | --receipt TEXT | --restamp | --trust

Publishes a handoff for this project and prints its path: a git snapshot, what
the session was observed to do, the Rules, and any Notes.

  --notes FILE|-   Notes in Markdown, from a file or stdin
  --draft          Notes from ~/.cache/handoff/drafts/<session id>.md, which is then removed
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
  --json           print the outcome as JSON
  --version, --help

Exit status: 0 done, 1 failed or --check found problems, 3 overwrite guard, 64 usage.

Examples:
  printf '## Next step\nRun the migration.\n**DoD:** make test passes\n' | handoff-write --notes -
  handoff-write --close a3f
`

type options struct {
	session.Write
	notes, sessionID, receipt                       string
	draft, check, ifCurated, restamp, trust, asJSON bool
}

func main() { cli.Main("handoff-write", usage, run) }

func run(c *cli.Call) error {
	o, err := parse(c)
	if err != nil {
		return err
	}
	if err := readPayload(c, o); err != nil {
		return err
	}
	s, err := session.Open(c, o.sessionID)
	if err != nil {
		return err
	}
	if o.check {
		return check(s, o)
	}
	written, err := write(s, o)
	switch {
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
	o, f := &options{}, c.Flags
	f.Func("notes", "", func(source string) error {
		// "--notes -" is pre-approved, and the client matches such a rule by its prefix.
		if o.notes != "" || source == "" || source != "-" && strings.HasPrefix(source, "-") {
			return errors.New("give it once, with - or a file name that does not start with -")
		}
		o.notes = source
		return nil
	})
	f.Func("close", "", func(ids string) error {
		o.Close = append(o.Close, strings.Split(ids, ",")...)
		return nil
	})
	f.BoolVar(&o.draft, "draft", false, "")
	f.StringVar(&o.Label, "label", "", "")
	f.BoolVar(&o.Export, "export", false, "")
	f.BoolVar(&o.check, "check", false, "")
	f.BoolVar(&o.ifCurated, "if-curated", false, "")
	f.StringVar(&o.sessionID, "session-id", "", "")
	f.BoolVar(&o.Takeover, "takeover", false, "")
	f.StringVar(&o.receipt, "receipt", "", "")
	f.BoolVar(&o.restamp, "restamp", false, "")
	f.BoolVar(&o.trust, "trust", false, "")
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
		c.Allow("receipt", "session-id json"), c.Allow("restamp", "session-id json"), c.Allow("trust", "json"),
	} {
		if err != nil {
			return err
		}
	}
	preApproved := o.draft || o.notes == "-" || c.Given("receipt")
	switch {
	case c.Given("draft") && !o.draft:
		return cli.Usagef("--draft takes no value")
	case c.Given("session-id") && !claudecode.ValidID(o.sessionID):
		return cli.Usagef("%w", claudecode.InvalidID(o.sessionID))
	case preApproved && o.sessionID != "" && c.Env.Session != "" && o.sessionID != c.Env.Session:
		// Another session's id would lead to another project.
		return cli.Usagef("inside a session, --session-id cannot name another one here")
	case c.Given("label") && !store.ValidLabel(o.Label):
		return cli.Usagef("the label %.80q is invalid: use up to 80 letters, digits, dots, _ and -", o.Label)
	case (o.Export || o.Label != "") && !o.draft && o.notes == "":
		return cli.Usagef("--label and --export need Notes: add --notes or --draft")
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
	switch {
	case o.notes == "-":
		return nil
	case o.ifCurated:
		return c.TryPayload()
	case known && (o.draft || o.notes != "" || o.receipt != "" || o.check):
		return nil
	}
	return c.PeekPayload()
}

func write(s *session.Session, o *options) (*session.Written, error) {
	switch {
	case o.ifCurated:
		return s.SafetyNet()
	case o.draft:
		return s.PublishDraft(o.Write)
	case o.notes != "":
		raw, err := readNotes(o.notes)
		if err != nil {
			return nil, err
		}
		written, err := s.PublishNotes(raw, o.Write)
		if err != nil && o.notes == "-" {
			err = s.Rescue(raw, err)
		}
		return written, err
	case o.Close != nil:
		return s.CloseItems(o.Close)
	case o.receipt != "":
		return s.Receipt(o.receipt)
	case o.restamp:
		return s.Restamp()
	case o.trust:
		written, err := s.Trust()
		if err == nil && !o.asJSON {
			fmt.Printf("Sealed for this project, and binding from now on:\n%s\n", strings.Join(append(written.RulesAdded, "(end of rules)"), "\n"))
		}
		return written, err
	}
	return s.Publish(o.Write)
}

func readNotes(source string) (string, error) {
	data, _, err := sys.ReadNamed(source, store.MaxNotes)
	return data, err
}

func check(s *session.Session, o *options) error {
	var raw string
	var err error
	switch {
	case o.notes != "":
		raw, err = readNotes(o.notes)
	case o.draft || s.ID != "" && sys.Exists(s.Store.DraftPath(s.ID)):
		raw, err = s.ReadDraft()
	default:
		raw, err = s.CurrentNotes()
	}
	if err != nil {
		return err
	}
	problems, err := s.Lint(raw)
	if err != nil {
		return err
	}
	if o.asJSON {
		err = cli.PrintJSON(struct {
			Problems []string `json:"problems"`
		}{append([]string{}, problems...)})
	} else if len(problems) > 0 {
		_, err = fmt.Fprintln(os.Stdout, strings.Join(problems, "\n"))
	}
	if len(problems) > 0 {
		return errors.New("a reader with no context could not start from these Notes; nothing was saved")
	}
	return err
}
