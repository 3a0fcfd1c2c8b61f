package publish

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// forColleague adds to a handoff's Notes what someone needs who has only the repository.
func forColleague(p *project.Project, doc *document.Document) string {
	notes := strings.TrimSpace(doc.Notes)
	if standing, _, _ := strings.Cut(doc.Observed, "### "+digest.AccountHeading); standing != "" {
		notes += "\n\n## What the last session did\n\n" + WithoutLocalPaths(p, strings.TrimSpace(standing))
	}
	return notes + "\n\n" + document.Neutralise(redact.Text(NotPushed(p, "")))
}

// NotPushed says what of a branch's work the reader's clone cannot have.
func NotPushed(p *project.Project, branch string) string {
	git := p.Git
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

// WithoutLocalPaths takes out where the project and the home lie on this machine.
func WithoutLocalPaths(p *project.Project, s string) string {
	var replacements []string
	for _, root := range []string{p.Store.Root, filepath.ToSlash(p.Store.Root)} {
		replacements = append(replacements, root+"/", "", root, ".")
	}
	if len(p.Home.UserHome) > 1 {
		replacements = append(replacements, p.Home.UserHome, "~")
	}
	return strings.NewReplacer(replacements...).Replace(s)
}
