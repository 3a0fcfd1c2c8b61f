// Package cli is the frame of every tool: flags, settings, stdin, the table of agents and the
// one exit point. Start at [Main].
package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agents"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Exit codes. Never 2, with which a hook blocks the user's prompt.
const (
	exitFailed  = 1
	exitRefused = 3
	exitUsage   = 64
)

type exitError struct {
	error
	code int
}

// Usagef reports a mistake on the command line.
func Usagef(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

// Refusedf reports the overwrite guard, or a broken premise.
func Refusedf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitRefused}
}

// Call is one run of a tool.
type Call struct {
	Name     string
	Flags    *flag.FlagSet
	Settings project.Settings
	Home     home.Home
	Agents   agent.All
	Agent    agent.Agent
	Env      agent.Env
	Hook     agent.Hook
	// Stdin is what was read in search of a payload.
	Stdin []byte
	// Context is what a hook gives the model.
	Context string

	// telling guards notices, since a write archives beside its other work.
	telling    sync.Mutex
	notices    []string
	takesAgent bool
	version    *bool
}

// Main runs a tool and exits.
func Main(name, usage string, run func(*Call) error) {
	// A fatal runtime error would exit 2; this makes it a signal instead.
	debug.SetTraceback("crash")
	growStack(false)
	c := &Call{Name: name, Flags: flag.NewFlagSet(name, flag.ContinueOnError), Home: home.Find()}
	c.Agents = agents.All(os.Getenv, c.Home)
	c.Agent = c.Agents.Named(agent.Default)
	c.Flags.SetOutput(io.Discard)
	c.version = c.Flags.Bool("version", false, "")
	err := sys.Recover(func() error { return run(c) })
	if errors.Is(err, flag.ErrHelp) {
		names := strings.NewReplacer(
			"{{agents}}", strings.Join(c.Agents.Names(), ", "),
			"{{wirable}}", strings.Join(c.Agents.Wirable().Names(), ", "),
		)
		_, err = fmt.Print(names.Replace(usage))
	}
	os.Exit(c.finish(err))
}

// growStack takes at once what a hook will need. Each later doubling would read the tables of every function
// on the stack, from pages of the program that nothing else touches.
//
//go:noinline
func growStack(touch bool) (last byte) {
	if touch {
		var frame [24 << 10]byte
		last = frame[len(os.Args)]
	}
	return last
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailed
}

func (c *Call) finish(err error) int {
	if errors.Is(err, project.ErrNothingToDo) {
		return 0
	}
	code := exitCode(err)
	if code == exitUsage {
		c.Warnf("%v; see %s --help", err, c.Name)
	} else if err != nil {
		c.Warnf("%v", err)
	}
	if !c.IsHook() || code > exitFailed {
		return code
	}
	// An agent shows a failing hook's stderr on every turn, and on exit 0 never.
	if err != nil {
		c.TellOnce(fmt.Sprintf("%s failed: %v. Run %s --doctor", c.Name, err, c.command("handoff-install")))
	}
	message := ""
	if len(c.notices) > 0 {
		message = "handoff: " + strings.Join(c.notices, "; ")
	}
	if !c.Hook.Event.TakesContext() {
		c.Context = ""
	}
	if c.Agent.Reply(os.Stdout, c.Hook, c.Context, message) != nil {
		return exitFailed
	}
	return 0
}

// Open finds the project. session is from the command line, if there was one.
func (c *Call) Open(session string) (*project.Project, error) {
	return project.Open(c.options(session), c)
}

// Find is Open for a tool that touches no session's log.
func (c *Call) Find() (*project.Project, error) { return project.Find(c.options(""), c) }

func (c *Call) options(session string) project.Options {
	return project.Options{
		Caller: lifecycle.Caller{
			Session: cmp.Or(session, c.Hook.Session, c.Env.Session),
			Agent:   c.Agent,
			Env:     c.Env,
			Hook:    c.Hook,
		},
		Agents:   c.Agents,
		Home:     c.Home,
		Settings: &c.Settings,
		Limits:   project.LimitsFor(c.Hook.Event),
		Program:  os.Args[0],
		Command:  c.command,
	}
}

// IsHook reports whether stdout belongs to the agent.
func (c *Call) IsHook() bool { return c.Hook.Event != "" }
