// Command handoff-install installs, checks and removes the handoff tools.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/install"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-install [--agent NAME]... [--dry-run] [--copy | --link] [--model M] [--wrap-statusline] [SCOPE]
  handoff-install --uninstall [--dry-run] [--keep-secret | --remove-secret] [SCOPE | --purge [--yes]]
  handoff-install --doctor [--project DIR]
  handoff-install --plugin DIR [--dry-run]
  handoff-install --archive on|off

Puts the programs, the skills and a signing key in your Claude directory
(CLAUDE_CONFIG_DIR, else CLAUDE_HOME, else ~/.claude), adds hooks to each chosen
agent, and checks the result. Running it again upgrades.

  --agent NAME       {{wirable}} or all; may be repeated. By default it is Claude Code
                     and whatever was wired before
  --dry-run          show what would change, with a diff of the settings
  --copy, --link     copy the programs (the default), or link to where they are
  --model M          set the model, if the settings name none
  --wrap-statusline  show our part after the status line that you have
  --uninstall        undo the install, and say where handoffs and the archive stay
  --purge            delete those too, in every checkout; it asks first, unless --yes is given
  --keep-secret      keep the key; --remove-secret deletes it even if something still signs with it
  --doctor           check the installation, and give the fix for each finding
  --plugin DIR       write a plugin marketplace to DIR instead, and change nothing else
  --archive on|off   keep sessions for good, in every project that has no choice of its own, or stop doing so
  --json             print the outcome as JSON
  --version, --help

SCOPE chooses the settings file:
  --scope user|project  yours (the default), or this project's .claude/settings.json
  --project DIR         another project's
  --local               the project's settings.local.json

Exit status: 0 done, 1 failed or something is broken, 64 usage.

Examples:
  handoff-install --agent all --dry-run
  handoff-install --doctor --json | jq '.findings[] | select(.level != "ok")'
`

func main() { cli.Main("handoff-install", usage, run) }

// outcome is what --json prints. A run has a plan, a report or both.
type outcome struct {
	*install.Plan
	*install.Report
}

func run(c *cli.Call) error {
	o, err := parse(c)
	if err != nil {
		return err
	}
	o.InvalidVariables = c.Settings.Invalid
	in, err := install.New(c.Home, o.Options, c.Warnf)
	if err != nil {
		return err
	}
	var result outcome
	var next string
	switch {
	case o.archive != "":
		return switchArchive(c, o.archive == "on")
	case o.doctor:
		result.Report = in.Doctor()
	case o.uninstall:
		result.Plan, err = uninstall(c, in, o)
	case o.plugin != "":
		result.Plan, err = in.WritePlugin(o.plugin)
		next = fmt.Sprintf(pluginSteps, text.Shell(o.plugin), installd.PluginID, in.PluginStatusLine(o.plugin))
	default:
		if result.Plan, err = in.Install(); err == nil && !o.DryRun {
			result.Report = in.Doctor()
			next = fmt.Sprintf(nextSteps, in.Bin()) + aboutArchive(c)
		}
	}
	if err != nil {
		return err
	}
	if o.asJSON {
		err = cli.PrintJSON(result)
	} else {
		result.print(o.DryRun, next)
	}
	if result.Report != nil && !result.OK {
		return errors.New("something is broken; each finding comes with its fix")
	}
	return err
}

func switchArchive(c *cli.Call, on bool) error {
	if err := cmp.Or(migrate.Home(c.Home, c.Agents), policy.At(c.Home).SetDefault(on, time.Now().UTC())); err != nil {
		return err
	}
	_, err := fmt.Print(strings.TrimPrefix(aboutArchive(c), "\n"))
	return err
}

// aboutArchive also converts what an earlier release stored, so that no hook has to.
func aboutArchive(c *cli.Call) string {
	if migrate.Unconverted(c.Home) {
		if err := migrate.Home(c.Home, c.Agents); err != nil {
			c.Warnf("%v; the next session tries again", err)
		}
	}
	if policy.At(c.Home).Defaults().Archive.IsOff() {
		return "\nThe archive is off. What it holds stays in " + text.Path(archive.Dir(c.Home)) + "\n"
	}
	return fmt.Sprintf(archiveNotice, text.Path(archive.Dir(c.Home)))
}

const archiveNotice = `
Each session's requests, replies, commands and Notes are kept until you delete them,
with secrets masked and no file contents, in %s
To refuse that: handoff-install --archive off, or in one project handoff-write --archive off.
`

const nextSteps = `
New sessions now hand off by themselves; /handoff ($handoff in Codex) adds your Notes.
To see what a project's next session will take up, run there:
  %[1]s/handoff
To put the tools on PATH, add to your shell's profile:
  export PATH=%[1]s:"$PATH"
`

const pluginSteps = `
To install the plugin, run:
  claude plugin marketplace add %s
  claude plugin install %s
A plugin cannot set the status line. To have it, put this in your settings.json:
  %s
`

func (o outcome) print(dryRun bool, next string) {
	if o.Plan != nil {
		o.Plan.Print(os.Stdout, dryRun)
	}
	if o.Plan != nil && o.Report != nil {
		fmt.Println()
	}
	if o.Report != nil {
		o.Report.Print(os.Stdout)
	}
	if !dryRun {
		fmt.Print(next)
	}
}
