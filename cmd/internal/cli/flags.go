package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Parse reads the flags, wherever they stand among the arguments, and then the settings.
// Flags have no variables and settings have no flags: a project's settings cannot start an
// action, and a pre-approved command cannot be given another path.
func (c *Call) Parse() (args, afterDashes []string, err error) {
	rest := os.Args[1:]
	if i := slices.Index(rest, "--"); i >= 0 {
		afterDashes = rest[i+1:]
		rest = rest[:i]
	}
	for len(rest) > 0 {
		if err := ff.Parse(c.Flags, rest); errors.Is(err, flag.ErrHelp) {
			return nil, nil, err
		} else if err != nil {
			return nil, nil, Usagef("%s", strings.TrimPrefix(err.Error(), "error parsing commandline arguments: "))
		}
		rest = c.Flags.Args()
		if len(rest) > 0 {
			args = append(args, rest[0])
			rest = rest[1:]
		}
	}
	if *c.version {
		fmt.Println(c.Name, installd.Version)
		return nil, nil, project.ErrNothingToDo
	}
	c.Env = c.Agent.Env()
	if err := readSettings(&c.Settings); err != nil {
		return nil, nil, err
	}
	for _, warning := range c.Settings.Invalid {
		c.Warnf("%s", warning)
	}
	return args, afterDashes, nil
}

// ParseArgs is Parse for a tool that takes at most most arguments.
func (c *Call) ParseArgs(most int) ([]string, error) {
	args, afterDashes, err := c.Parse()
	args = append(args, afterDashes...)
	if len(args) > most {
		return nil, Usagef("unexpected argument %q", args[most])
	}
	return args, err
}

// Given reports whether a flag was on the command line.
func (c *Call) Given(name string) (given bool) {
	c.Flags.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

// Allow rejects any flag but the listed ones beside name, if that was given.
func (c *Call) Allow(name, others string) (err error) {
	c.Flags.Visit(func(f *flag.Flag) {
		goesWithAll := f.Name == "agent" && c.takesAgent
		isAllowed := f.Name == name || goesWithAll || text.InList(others, f.Name)
		if !isAllowed && c.Given(name) {
			err = Usagef("--%s cannot be combined with --%s", name, f.Name)
		}
	})
	return err
}
