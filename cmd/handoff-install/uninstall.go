package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/install"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/purge"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// uninstall also says what stays, or with --purge deletes that.
func uninstall(c *cli.Call, in *install.Installer, o *options) (*install.Plan, error) {
	if migrate.Unconverted(c.Home) && !o.DryRun { // its records name the checkouts
		if err := migrate.Home(c.Home, c.Agents); err != nil {
			c.Warnf("%v", err)
		}
	}
	stored := purge.Find(c.Home)
	places := describe(stored)
	if o.purge && !o.DryRun && !o.yes {
		if err := confirmPurge(places); err != nil {
			return nil, err
		}
	}
	plan, err := in.Uninstall()
	switch {
	case err != nil:
	case o.purge && !o.DryRun:
		err = deleteStored(c, stored, plan)
	case o.purge:
		plan.Notes = append(plan.Notes, prefixed("would delete ", places)...)
	case len(places) > 0:
		plan.Notes = append(plan.Notes, prefixed("this stays: ", places)...)
		plan.Notes = append(plan.Notes, "handoff-install --uninstall --purge deletes all of that")
	}
	return plan, err
}

func describe(stored purge.Stored) []string {
	return append(prefixed("what we keep in ", stored.Dirs), prefixed("the handoffs and dumps in the .claude of ", stored.Checkouts)...)
}

func prefixed(prefix string, all []string) (lines []string) {
	for _, line := range all {
		lines = append(lines, prefix+line)
	}
	return lines
}

func confirmPurge(places []string) error {
	if !terminal.Is(os.Stdin) {
		return cli.Usagef("--purge would delete every session, handoff and rule for good; add --yes to do that")
	}
	for _, place := range places {
		fmt.Fprintln(os.Stderr, "-", text.Printable(place))
	}
	if !terminal.Confirm("Uninstall, and delete all of that for good?") {
		return errors.New("nothing was changed")
	}
	return nil
}

func deleteStored(c *cli.Call, stored purge.Stored, plan *install.Plan) error {
	kept, err := stored.Delete()
	if err != nil {
		return fmt.Errorf("not everything could be deleted; run this again once that is mended: %w", err)
	}
	plan.Notes = append(plan.Notes, prefixed("deleted ", describe(stored))...)
	plan.Notes = append(plan.Notes, "each project's pin and HANDOFF.md are yours, and stay; so do the agents' own transcripts")
	for _, path := range kept {
		if path == c.Home.SyncPath("key") {
			plan.Notes = append(plan.Notes, "the sync key stays in "+path+", since it may be the only one that opens the remote, which is untouched")
		} else {
			plan.Notes = append(plan.Notes, "this stays: "+path)
		}
	}
	return nil
}
