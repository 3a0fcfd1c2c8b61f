// Command handoff is what a person types to see and steer the other programs.
package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/handoff-toolkit/handoff/cmd/internal/agent/codex/compressed" // for old sessions
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff                 what the next start takes up, the other tasks, and what is kept
  handoff tasks [--all]   the open tasks, newest first; --all adds the finished and the old ones
  handoff new [NAME]      start afresh, with the rules and nothing of another task
  handoff pickup NAME     go on with a task
  handoff done [NAME]     finish it: no start takes it up, and search still finds it
  handoff show [NAME]     the briefing that the next start would get
  handoff share [NAME]    one Markdown page for a colleague who has only the repository
  handoff rule TEXT       add a standing rule
  handoff rules           list them
  handoff close ID        end a rule, a carried item or a quoted wish
  handoff link PATH|ID    share one history with another checkout; for one on another machine, give a session's id
  handoff unlink          part this checkout from all others
  handoff completion SHELL   print completions for bash, zsh or fish
  handoff WORD ...        run handoff-WORD: search, log, sync, install and the rest

In a shell, new and pickup decide the next session that you start here. In a session, they
decide what its terminal does after /clear. The start of a name will do.

  --agent NAME       who runs this: {{agents}}; by default the first
  --json             print the outcome as JSON
  --version, --help

Exit status: 0 done, 1 failed, 64 usage.

Examples:
  handoff new urgent fix
  handoff search why does Fetch retry
`

func main() { cli.Main("handoff", usage, run) }

// call is one command, with all that followed it as one text.
type call struct {
	*cli.Call
	text        string
	asJSON, all bool
}

func run(c *cli.Call) error {
	if sibling := forSibling(os.Args[1:]); sibling != nil {
		return runSibling(sibling[0], sibling[1:])
	}
	os.Args = append(os.Args[:1:1], flagsFirst(os.Args[1:])...)
	o := call{Call: c}
	c.TakeAgentFlag()
	c.Flags.BoolVar(&o.asJSON, "json", false, "")
	c.Flags.BoolVar(&o.all, "all", false, "")
	args, err := c.ParseArgs(len(os.Args))
	if err != nil {
		return err
	}
	command := append(args, "")[0]
	o.text = strings.Join(args[min(1, len(args)):], " ")
	do, known := map[string]func(call) error{
		"": overview, "tasks": listTasks, "new": newTask, "pickup": pickUp, "done": finish, "show": show, "share": share,
		"link": link, "unlink": unlink, "completion": completion, "names": listNames,
	}[command]
	switch {
	case o.text == "" && text.InList("rule close pickup link completion", command):
		return cli.Usagef("%s needs an argument", command)
	case !known:
		return cli.Usagef("unknown command %q", command)
	case o.text != "" && text.InList("tasks unlink", command):
		return cli.Usagef("unexpected argument %q", o.text)
	}
	return do(o)
}

// flagsFirst leaves flags to be parsed only if they are ours or stand before the command, since a name may begin with a dash.
func flagsFirst(args []string) (sorted []string) {
	var words []string
	for i := 0; i < len(args); i++ {
		takesName := words != nil && text.InList("new pickup done show share link", words[0])
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(sorted, []string{"--"}, words, args[i+1:])
		case arg == "--agent" && words == nil && i+1 < len(args):
			sorted = append(sorted, arg, args[i+1])
			i++
		case text.InList("--json --help", arg), strings.HasPrefix(arg, "-") && !takesName:
			sorted = append(sorted, arg)
		default:
			words = append(words, arg)
		}
	}
	return slices.Concat(sorted, []string{"--"}, words)
}

// forSibling returns the command line of another program that does what was asked, or nil.
func forSibling(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	rest := args[1:]
	switch {
	case slices.Contains(installd.Programs, "handoff-"+args[0]):
		return append([]string{"handoff-" + args[0]}, rest...)
	case args[0] == "rules":
		return append([]string{"handoff-load"}, args...)
	case args[0] == "rule" && len(rest) > 0:
		return []string{"handoff-write", "--rule", strings.Join(rest, " ")}
	case args[0] == "close" && len(rest) > 0:
		return []string{"handoff-write", "--close", strings.Join(rest, ",")}
	}
	return nil
}

// runSibling leaves with the program's own status.
func runSibling(name string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(self), name+filepath.Ext(self)), args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err = cmd.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		os.Exit(max(1, exit.ExitCode()))
	}
	return err
}

// project opens the one here. The programs that it names lie beside this one, which may have been started through a link.
func (o call) project() (*project.Project, error) {
	if self, err := os.Executable(); err == nil && !sys.Exists(filepath.Join(filepath.Dir(os.Args[0]), "handoff-load"+filepath.Ext(self))) {
		os.Args[0] = self
	}
	return o.Open("")
}
