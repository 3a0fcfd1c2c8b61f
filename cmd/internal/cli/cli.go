// Package cli is the frame of every tool: flags, settings, stdin and the one exit point.
package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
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

// ErrSilent ends a tool at once, with no output and status 0.
var ErrSilent = errors.New("nothing to do")

// Call is one run of a tool.
type Call struct {
	Name     string
	Flags    *flag.FlagSet
	Settings Settings
	Env      claudecode.Env
	Payload  claudecode.Payload
	// Context is what a hook gives the model.
	Context string

	notices []string
	version *bool
}

// Main runs a tool and exits.
func Main(name, usage string, run func(*Call) error) {
	// A fatal runtime error would exit 2; this makes it a signal instead.
	debug.SetTraceback("crash")
	growStack(0)
	c := &Call{Name: name, Flags: flag.NewFlagSet(name, flag.ContinueOnError), Env: claudecode.ReadEnv()}
	c.Flags.SetOutput(io.Discard)
	c.version = c.Flags.Bool("version", false, "")
	err := c.guard(run)
	if errors.Is(err, flag.ErrHelp) {
		_, err = fmt.Print(usage)
	}
	os.Exit(c.finish(err))
}

// growStack grows the stack in one step while it is nearly empty. Left to itself it doubles three
// times, and each time pages in the tables of every function on it.
//
//go:noinline
func growStack(i int) byte {
	var frame [12 << 10]byte
	return frame[i]
}

func (c *Call) guard(run func(*Call) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	return run(c)
}

func (c *Call) finish(err error) int {
	if errors.Is(err, ErrSilent) {
		return 0
	}
	exit := exitError{code: exitFailed}
	switch {
	case err == nil:
		exit.code = 0
	case errors.As(err, &exit) && exit.code == exitUsage:
		c.Warnf("%v; see %s --help", err, c.Name)
	default:
		c.Warnf("%v", err)
	}
	if !c.IsHook() || exit.code > exitFailed {
		return exit.code
	}
	// The client shows a failing hook's stderr on every turn, and on exit 0 never.
	if err != nil {
		c.TellOnce(fmt.Sprintf("%s failed: %v. Run %s --doctor", c.Name, err, c.Command("handoff-install")))
	}
	message := ""
	if len(c.notices) > 0 {
		message = "handoff: " + strings.Join(c.notices, "; ")
	}
	if claudecode.WriteReply(os.Stdout, c.Payload.Event, c.Context, message) != nil {
		return exitFailed
	}
	return 0
}

// Parse reads the flags, wherever they stand among the arguments, and then the settings.
// Flags have no variables and settings have no flags: a project's settings cannot start an
// action, and a pre-approved command cannot be given another path.
func (c *Call) Parse() (args, afterDashes []string, err error) {
	rest := os.Args[1:]
	if i := slices.Index(rest, "--"); i >= 0 {
		rest, afterDashes = rest[:i], rest[i+1:]
	}
	for len(rest) > 0 {
		if err := ff.Parse(c.Flags, rest); errors.Is(err, flag.ErrHelp) {
			return nil, nil, err
		} else if err != nil {
			return nil, nil, Usagef("%s", strings.TrimPrefix(err.Error(), "error parsing commandline arguments: "))
		}
		if rest = c.Flags.Args(); len(rest) > 0 {
			args, rest = append(args, rest[0]), rest[1:]
		}
	}
	if *c.version {
		fmt.Println(c.Name, installd.Version)
		return nil, nil, ErrSilent
	}
	if err := c.Settings.read(); err != nil {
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
	if args = append(args, afterDashes...); len(args) > most {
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
		if f.Name != name && !text.InList(others, f.Name) && c.Given(name) {
			err = Usagef("--%s cannot be combined with --%s", name, f.Name)
		}
	})
	return err
}

// ReadPayload reads a hook's JSON from stdin. It returns ErrSilent if hooks are switched off,
// or if a subagent fired this one.
func (c *Call) ReadPayload() error {
	return c.readPayload(time.Duration(c.Settings.StdinTimeout) * time.Second)
}

// TryPayload is ReadPayload for a tool that can work without one: a bad payload costs only a warning.
func (c *Call) TryPayload() error {
	err := c.ReadPayload()
	if err != nil && !errors.Is(err, ErrSilent) {
		c.Warnf("%v; going on without it", err)
		return nil
	}
	return err
}

// PeekSession is PeekPayload for a command that answers no event, and only asks whose session this is.
func (c *Call) PeekSession() error {
	if c.Env.Session != "" {
		return nil
	}
	err := c.PeekPayload()
	c.Payload.Event, c.Payload.Source = "", ""
	return err
}

// PeekPayload is for commands that people run: it takes a payload that is already on its way,
// and ignores anything else.
func (c *Call) PeekPayload() error {
	if err := c.readPayload(100 * time.Millisecond); errors.Is(err, ErrSilent) {
		return err
	}
	return nil
}

func (c *Call) readPayload(wait time.Duration) (err error) {
	c.Payload, err = claudecode.ReadPayload(os.Stdin, wait)
	if c.Settings.Disable && (len(c.Payload.Raw) > 0 || err != nil) || c.Payload.Agent != "" && !c.Settings.AllowAgents {
		return ErrSilent
	}
	return err
}

// IsHook reports whether stdout belongs to the client.
func (c *Call) IsHook() bool { return c.Payload.Event != "" }

// Warnf writes a diagnostic to stderr.
func (c *Call) Warnf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.Name, text.Printable(fmt.Sprintf(format, args...)))
}

// Tellf says something that the user must see: in a hook's one line, or else on stderr.
func (c *Call) Tellf(format string, args ...any) {
	if !c.IsHook() {
		c.Warnf(format, args...)
	} else if notice := fmt.Sprintf(format, args...); !slices.Contains(c.notices, notice) {
		c.notices = append(c.notices, notice)
	}
}

// TellOnce is Tellf for a condition that lasts, which a session's hooks mention only once.
func (c *Call) TellOnce(notice string) {
	if !c.IsHook() || store.OpenUser(c.Env).MarkTold(c.Payload.Session, notice) {
		c.Tellf("%s", notice)
	}
}

// Command spells a sibling tool as the model must type it to match its permission rule.
func (c *Call) Command(tool string) string {
	if !filepath.IsAbs(os.Args[0]) {
		return tool
	}
	dir := filepath.ToSlash(filepath.Dir(os.Args[0]))
	if sys.Exists(filepath.Join(dir, "..", ".claude-plugin")) && !strings.ContainsAny(dir, "$`\"\\!") {
		return `"` + dir + `"/` + tool // as in the plugin's skills
	}
	return ShellDir(dir, c.Env.Home) + "/" + tool
}

// ShellDir spells a directory for a shell. Under home it starts with ~, which is safe whatever
// the home's name holds.
func ShellDir(dir, home string) string {
	dir = filepath.ToSlash(dir)
	if rest, ok := strings.CutPrefix(dir, filepath.ToSlash(home)+"/"); ok && home != "" && text.Only(rest, "/._-") {
		return "~/" + rest
	}
	if text.Only(dir, "/._-:") {
		return dir
	}
	return text.Shell(dir)
}

// PrintJSON writes v to stdout as one line.
func PrintJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
