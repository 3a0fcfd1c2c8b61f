package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

type options struct {
	publish.Request
	notes, sessionID, receipt, archive                         string
	rules                                                      []string
	draft, draftPath, check, ifCurated, restamp, trust, asJSON bool
}

func (o *options) hasNotes() bool { return o.draft || o.notes != "" }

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
