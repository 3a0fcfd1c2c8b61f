package load

import (
	"cmp"
	"strings"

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
	return document.Neutralise(redact.Text(withoutLocalPaths(v.p, page+"\n"+v.notPushed(t.Branch)))), nil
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

// notPushed says what of a branch's work the reader's clone cannot have.
func (v *View) notPushed(branch string) string {
	git := v.p.Git
	status, err := git.Status()
	if err != nil {
		return ""
	}
	var lines []string
	for _, commit := range git.Unpushed(branch) {
		lines = append(lines, "- The commit "+text.Line(commit))
	}
	if branch == "" || branch == status.Branch {
		for _, change := range status.Changes[:min(40, len(status.Changes))] {
			lines = append(lines, "- Uncommitted: "+text.Code(text.Path(change.Path)))
		}
	}
	return "## Not pushed\n\n" + cmp.Or(strings.Join(lines, "\n"), "Nothing.") + "\n"
}
