// Command handoff is what a person types to see and steer the other programs.
package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

const usage = `Usage:
  handoff link PATH|ID    share one history with another checkout; for one on another machine, give a session's id
  handoff unlink          part this checkout from all others
  handoff WORD ...        run handoff-WORD: search, sync, install and the rest

Neither link nor unlink moves or loses a session. Of linked checkouts, the strictest refusal holds.

  --json             print the outcome as JSON
  --version, --help

Exit status: 0 done, 1 failed, 64 usage.

Examples:
  handoff link ../shop-old
  handoff search why does Fetch retry
`

func main() { cli.Main("handoff", usage, run) }

func run(c *cli.Call) error {
	if len(os.Args) > 1 && slices.Contains(installd.Programs, "handoff-"+os.Args[1]) {
		return runSibling("handoff-"+os.Args[1], os.Args[2:])
	}
	asJSON := c.Flags.Bool("json", false, "")
	args, err := c.ParseArgs(2)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		return flag.ErrHelp
	case args[0] == "link" && len(args) == 2:
		return link(c, args[1], *asJSON)
	case args[0] == "link":
		return cli.Usagef("link needs the path of a checkout, or the id of one of its sessions")
	case args[0] == "unlink" && len(args) == 1:
		return unlink(c, *asJSON)
	case args[0] == "unlink":
		return cli.Usagef("unexpected argument %q", args[1])
	}
	return cli.Usagef("unknown command %q", args[0])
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
