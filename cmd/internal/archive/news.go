package archive

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

// News is what one machine tells the others at a time: a tombstone, or of one of its checkouts
// who that is, with its rules or with the next lines of a session.
type News struct {
	Tombstone *policy.Tombstone `json:"tombstone,omitempty"`

	Checkout *policy.Identity  `json:"checkout,omitempty"`
	Rules    *Rules            `json:"rules,omitempty"`
	Session  string            `json:"session,omitempty"`
	Lines    []sessionlog.Line `json:"lines,omitempty"`
}

// Check refuses what would lead outside the archive, or is no part of a session.
func (n *News) Check() error {
	session := n.Session
	if n.Tombstone != nil {
		session = n.Tombstone.Session
	} else if id := cmp.Or(n.Checkout, &policy.Identity{}).ID; !policy.ValidID(id) {
		return fmt.Errorf("%.80q is no project's id, and could lead outside the archive", id)
	}
	hasSession := session != "" || n.Tombstone != nil || len(n.Lines) > 0
	if hasSession && !agent.ValidID(session) {
		return fmt.Errorf("%.80q is no session's id, and could lead outside the archive", session)
	}
	for _, line := range n.Lines {
		if !line.Shared() || line.Baseline != nil || line.Subagents != nil {
			return errors.New("it holds a line that is no part of a session")
		}
	}
	return nil
}

// Received marks lines as having come from a machine.
func Received(lines []sessionlog.Line, machine string) []sessionlog.Line {
	for i, line := range lines {
		if line.Event == nil {
			lines[i].ID = line.Identity()
		}
		lines[i].From = machine
		if line.Status != nil {
			line.Status.Machine = machine
		}
	}
	return lines
}
