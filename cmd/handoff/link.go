package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// members is what --json prints: the roots of the checkouts that share the history now.
type members struct {
	Checkouts []string `json:"checkouts"`
}

// openArchive first archives what the checkout's sessions have done, under the refusals that held for them.
func openArchive(p *project.Project) (archive.Project, error) {
	all, err := p.Archive()
	if err != nil {
		return all, err
	}
	states := p.CloseEnded()
	p.FirstRun(states)
	return all, p.Life().ArchiveRunning(states)
}

func link(o call) error {
	target := o.text
	p, err := o.project()
	if err != nil {
		return err
	}
	other, err := findProject(p, target)
	if err != nil {
		return err
	}
	ours, err := openArchive(p)
	if err != nil {
		return err
	}
	if other.Own().ID == ours.Own().ID {
		return fmt.Errorf("%s is this checkout", text.Path(target))
	}
	if err := ours.Link(other); err != nil {
		return err
	}
	return report(p, ours.Own(), o.asJSON)
}

func findProject(p *project.Project, target string) (policy.Project, error) {
	if sys.IsDir(target) {
		other, err := openArchive(p.At(repo.Find(target)).As(""))
		return other.Project, err
	}
	holders := map[string]string{}
	for _, folder := range archive.Folders(p.Home) {
		for _, id := range folder.Sessions() {
			holders[id] = folder.ID
		}
	}
	id, err := sessions.Complete(target, slices.Sorted(maps.Keys(holders)))
	if err != nil && agent.ValidID(target) {
		return policy.Project{}, err
	}
	checkout, err := p.Policy().Checkout(holders[id])
	if checkout == nil {
		return policy.Project{}, cmp.Or(err, fmt.Errorf("%q is neither a directory nor the id of an archived session", target))
	}
	return p.Policy().Project(checkout), nil
}

func unlink(o call) error {
	p, err := o.project()
	if err != nil {
		return err
	}
	ours, err := openArchive(p)
	if err != nil {
		return err
	}
	if err := ours.Unlink(p.Now); err != nil {
		return err
	}
	return report(p, ours.Own(), o.asJSON)
}

// report also lets the other machines know.
func report(p *project.Project, own *policy.Checkout, asJSON bool) error {
	hook.PushLater(p)
	now := p.Policy().Project(own)
	var outcome members
	said := "This checkout has a history of its own, with the sessions that ran in it.\n"
	if len(now.Members) > 1 {
		said = "These checkouts share one history; each keeps its own rules:\n"
	}
	for _, member := range now.Members {
		outcome.Checkouts = append(outcome.Checkouts, member.Root)
		if len(now.Members) > 1 {
			said += strings.TrimSuffix("- "+text.Path(member.Root)+" on "+text.Printable(member.Machine), " on ") + "\n"
		}
	}
	if verdict := now.Decide(""); verdict.Why == policy.ArchiveOff {
		said += "The archive is off here.\n"
	} else if !verdict.MaySend() {
		said += "Its sessions stay on this machine.\n"
	}
	return cli.Print(asJSON, outcome, said)
}
