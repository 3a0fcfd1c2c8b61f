package main

import (
	"errors"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
)

// notesToCheck returns the Notes that were named, else the session's draft, else the current ones.
func notesToCheck(p *project.Project, o *options) (string, error) {
	switch {
	case o.notes != "":
		return readNotes(p, o.notes)
	case o.draft || publish.HasDraft(p):
		return publish.ReadDraft(p)
	}
	current, err := p.Store.Current()
	if !current.Curated() {
		return "", errors.Join(err, errors.New("there are no Notes to check: add --notes or --draft"))
	}
	return current.Notes, nil
}

func check(p *project.Project, o *options) error {
	raw, err := notesToCheck(p, o)
	if err != nil {
		return err
	}
	notes, err := carry.ParseNotes(raw)
	if err != nil {
		return err
	}
	var result struct {
		Problems []string `json:"problems"`
	}
	result.Problems = append([]string{}, drift.Lint(p.Store.Root, notes)...)
	if len(result.Problems) == 0 {
		return cli.Print(o.asJSON, result, "")
	}
	return errors.Join(
		cli.Print(o.asJSON, result, strings.Join(result.Problems, "\n")+"\n"),
		errors.New("a reader with no context could not start from these Notes; nothing was saved"))
}
