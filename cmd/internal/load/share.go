package load

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Share writes a task up for someone who has only the repository.
func (v *View) Share(name string) (string, error) {
	t, err := v.named(name)
	if err != nil {
		return "", err
	}
	c := v.choiceFor(t.ID)
	page := "# " + t.Name + "\n\nAs of " + text.Minute(t.Updated)
	if t.Branch != "" {
		page += ", on the branch " + text.Code(t.Branch)
	}
	page += ". These are quotes and facts from coding sessions; the repository wins over them.\n"
	if t.Work.Subject != "" {
		page += "\n## First asked\n\n" + t.Work.Subject + "\n"
	}
	if c.Notes != nil {
		page += "\n## Notes\n\n" + c.Notes.Notes + "\n"
	}
	if report := v.lastReport(t.Work.Session); report != nil {
		page += "\n## The last session\n\n" + report.Standing()
	}
	return document.Neutralise(redact.Text(publish.WithoutLocalPaths(v.p, page+"\n"+publish.NotPushed(v.p, t.Branch)))), nil
}

// lastReport first catches a session up, if it is still running.
func (v *View) lastReport(id string) *digest.Digest {
	state := stateOf(v, id)
	if state == nil {
		return nil
	}
	if state.Phase == sessionlog.Running && state.Log != "" {
		delete(v.read, id)
		state = v.caughtUp(id)
	}
	report, _ := v.recall(thread.FromState(state))
	return report.Digest
}
