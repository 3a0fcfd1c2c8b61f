package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/search"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func forgetSessions(s *search.Searcher, o options) error {
	// What the remote holds now is covered too.
	if finished, err := hook.Pull(s.Project, 2*time.Minute); err != nil || !finished {
		s.Project.Report.Warnf("the other machines' newest sessions could not be fetched, so only those that are here can be forgotten")
	}
	sessions, err := chosen(s, o)
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		return errNothingFound
	}
	if !o.yes {
		if err := confirm(sessions); err != nil {
			return err
		}
	}
	result, err := forget.Sessions(s.Project, sessions)
	hook.PushLater(s.Project)
	said := "Forgot " + text.Count(len(result.Forgotten), "session") + ". This is left:\n- " + strings.Join(result.Left, "\n- ") + "\n"
	if len(result.Forgotten) == 0 {
		said = ""
	}
	if len(result.Running) > 0 {
		err = errors.Join(err,
			fmt.Errorf("still running, and not forgotten: %s; exit there, and try again", strings.Join(result.Running, ", ")))
	}
	return cmp.Or(cli.Print(o.asJSON, result, said), err)
}

// chosen returns the sessions to forget. They need not be in the archive, which may be off.
func chosen(s *search.Searcher, o options) (all []forget.Session, err error) {
	found, err := s.Sessions()
	if err != nil {
		return nil, err
	}
	for _, f := range found {
		all = append(all, forget.Session{ID: f.ID, End: f.End})
	}
	all = forget.WithUnarchived(s.Project, all)
	switch o.action {
	case "forget-before":
		return slices.DeleteFunc(all, func(s forget.Session) bool { return !s.End.Before(o.before) }), nil
	case "forget-project":
		return all, nil
	}
	var ids []string
	for _, session := range all {
		ids = append(ids, session.ID)
	}
	id, err := sessions.Complete(o.value, ids)
	all = slices.DeleteFunc(all, func(s forget.Session) bool { return s.ID != id })
	if len(all) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%w: %q", search.ErrNoSession, o.value))
	}
	return all, nil
}

func confirm(sessions []forget.Session) error {
	what := text.Count(len(sessions), "session")
	if len(sessions) == 1 {
		what = "session " + sessions[0].ID + " of " + sessions[0].End.Format(time.DateOnly)
	}
	if !terminal.Is(os.Stdin) {
		return cli.Usagef("this would forget %s for good; add --yes to do that", what)
	}
	if !terminal.Confirm("Forget " + what + " for good, with Notes and dumps?") {
		return errors.New("nothing was forgotten")
	}
	return nil
}
