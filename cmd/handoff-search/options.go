package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
)

type options struct {
	// action is the flag that chooses the form, if any, and value its argument.
	action, value string
	words         string
	turn          int
	since, before time.Time
	agent         string
	limit         int

	allProjects, yes, asJSON bool
}

const narrowing = "all-projects since agent limit json"

// actions lists the flags that each form allows. Some forms are pre-approved, so none of those may delete.
var actions = []struct{ name, allows string }{
	{"file", narrowing}, {"commit", narrowing}, {"show", narrowing},
	{"import", "all-projects json"},
	{"forget", "all-projects yes json"}, {"forget-project", "yes json"}, {"forget-before", "all-projects yes json"},
}

func parse(c *cli.Call) (o options, err error) {
	for _, name := range []string{"file", "commit", "show", "forget", "forget-before"} {
		c.Flags.StringVar(&o.value, name, "", "")
	}
	c.Flags.Bool("import", false, "")
	c.Flags.Bool("forget-project", false, "")
	c.Flags.BoolVar(&o.allProjects, "all-projects", false, "")
	c.Flags.BoolVar(&o.yes, "yes", false, "")
	c.Flags.BoolVar(&o.asJSON, "json", false, "")
	c.Flags.StringVar(&o.agent, "agent", "", "")
	c.Flags.IntVar(&o.limit, "limit", 0, "")
	since := c.Flags.String("since", "", "")
	args, afterDashes, err := c.Parse()
	if err != nil {
		return o, err
	}
	o.words = strings.TrimSpace(strings.Join(append(args, afterDashes...), " "))
	for _, action := range actions {
		if err := c.Allow(action.name, action.allows); err != nil {
			return o, err
		}
		if c.Given(action.name) {
			o.action = action.name
		}
	}
	if c.Given("since") {
		if o.since, err = cli.ParseWhen(*since, time.Now()); err != nil {
			return o, cli.Usagef("--since: %w", err)
		}
	}
	switch {
	case c.Given("all-projects") && strings.TrimLeft(os.Args[1], "-") != "all-projects":
		return o, cli.Usagef("--all-projects must come first")
	case c.Given("limit") && o.limit < 1:
		return o, cli.Usagef("--limit takes a number from 1 on")
	case o.action != "" && o.words != "":
		return o, cli.Usagef("--%s takes no words", o.action)
	case o.action == "" && o.yes:
		return o, cli.Usagef("--yes is only for forgetting")
	}
	return o, o.readValue()
}

func (o *options) readValue() (err error) {
	switch o.action {
	case "file", "commit":
		if o.value == "" || strings.HasPrefix(o.value, "-") {
			return cli.Usagef("--%s needs a value that does not begin with a dash", o.action)
		}
	case "show":
		id, turn, hasTurn := strings.Cut(o.value, ":")
		o.value = id
		if o.turn, _ = strconv.Atoi(turn); hasTurn && o.turn < 1 {
			return cli.Usagef("the turn %q is not a number from 1 on", turn)
		}
		fallthrough
	case "forget":
		if !agent.ValidID(o.value) || strings.HasPrefix(o.value, "-") {
			return cli.Usagef("%w", agent.InvalidID(o.value))
		}
	case "forget-before":
		if o.before, err = cli.ParseWhen(o.value, time.Now()); err != nil {
			return cli.Usagef("--forget-before: %w", err)
		}
	}
	return nil
}
