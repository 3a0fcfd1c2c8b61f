package digest

import (
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Markdown writes the report under level-three headings, one fact to a line. It is phrased as
// a report and not as dialogue, since a model takes replayed turns for its own.
// A nil Digest writes nothing.
func (d *Digest) Markdown() string {
	if d == nil {
		return ""
	}
	var all []string
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			all = append(append(append(all, "### "+heading), lines...), "")
		}
	}
	section(SessionHeading, d.sessionLines())
	section(RequestsHeading, d.requestLines())
	section(DecisionsHeading, bullets(d.Decisions...))
	section(FilesHeading, d.fileLines())
	section(CommitsHeading, d.commitLines())
	section(CheckHeading, d.checkLines())
	section(TodosHeading, d.todoLines())
	section(ClaimsHeading, bullets(
		labelled("Pending at the last compaction: ", d.Pending),
		labelled("End of its last reply: ", d.Reply),
		labelled("After that: ", d.LastWords)))
	return strings.Join(all, "\n")
}

func bullets(items ...string) (lines []string) {
	for _, item := range items {
		if item != "" {
			lines = append(lines, "- "+text.Line(item))
		}
	}
	return lines
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

func (d *Digest) sessionLines() []string {
	var items []string
	for _, call := range d.CutOff {
		items = append(items, "Cut off, outcome unknown: "+call)
	}
	var facts []string
	if d.Session != "" {
		facts = append(facts, "id "+text.Code(text.Head(d.Session, 80)))
	}
	if !d.Start.IsZero() {
		facts = append(facts, strings.TrimSuffix(text.Minute(d.Start), " UTC")+" to "+text.Minute(d.End))
	}
	if len(d.Branches) > 0 {
		facts = append(facts, "branch "+strings.Join(d.Branches[max(0, len(d.Branches)-3):], ", then "))
	}
	if d.Compactions > 0 {
		facts = append(facts, text.Count(d.Compactions, "compaction"))
	}
	items = append(items, strings.Join(facts, "; "), labelled("How it ended: ", d.Ending))
	return bullets(append(items, d.Remarks...)...)
}

func (d *Digest) requestLines() (lines []string) {
	for i, r := range d.Requests {
		prefix := "- "
		if i == len(d.Requests)-1 {
			prefix = LatestLabel
		} else if r.Withdrawn {
			prefix = "- Withdrawn: "
		}
		lines = append(lines, prefix+`"`+r.Text+`"`)
		if r.Answers != "" {
			lines = append(lines, AnswersLabel+r.Answers)
		}
		if i == 0 && d.Omitted > 0 {
			lines = append(lines, fmt.Sprintf("- (%d more are only in the transcript)", d.Omitted))
		}
	}
	return lines
}

func (d *Digest) fileLines() (lines []string) {
	for _, f := range d.Files {
		state := f.State
		if f.Shell {
			state += ByShellLabel
		}
		lines = append(lines, "- "+text.Code(text.Path(f.Path))+" ("+state+")")
	}
	if d.OmittedFiles > 0 {
		lines = append(lines, fmt.Sprintf("- (%d earlier edits are only in the transcript)", d.OmittedFiles))
	}
	return lines
}

func (d *Digest) commitLines() []string {
	var items []string
	for _, c := range d.Commits {
		items = append(items, c.Hash+" "+c.Subject)
	}
	for _, url := range d.PullRequests {
		items = append(items, "Pull request: "+url)
	}
	return bullets(items...)
}

func (d *Digest) checkLines() []string {
	c := d.Check
	if c == nil {
		return nil
	}
	status := "exited 0"
	edits := "no edit followed"
	if c.Failed {
		status = "failed"
	} else if strings.ContainsAny(c.Command, "|;") {
		status = "exited 0, but a pipe or list hides failure: judge by the output"
	}
	if c.EditsFollow {
		edits = "files were edited after it"
	}
	return bullets(text.Code(c.Command)+" "+status+"; "+edits,
		labelled("Output ends: ", strings.ReplaceAll(c.Output, "\n", " ⏎ ")))
}

func (d *Digest) todoLines() []string {
	var items []string
	for _, todo := range d.Todos {
		if todo.Status == "in_progress" {
			todo.Text += " (in progress)"
		}
		items = append(items, todo.Text)
	}
	return bullets(append(items, labelled("Plan file: ", d.Plan))...)
}
