package digest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The headings of the report's sections, other than the account.
const (
	SessionHeading   = "Session"
	FilesHeading     = "Files changed"
	CommitsHeading   = "Commits"
	CheckHeading     = "Last check"
	TodosHeading     = "Open to-dos"
	RefusalsHeading  = "Refused, not by the user"
	DecisionsHeading = "The user's decisions"
)

// ByShell follows the state of a file that no edit tool changed.
const ByShell = ", by a shell command or outside the session"

// Section is a part of the report: facts, each on one line.
type Section struct {
	Heading string
	Facts   []string
}

// Frame returns the sections that stand before the account. None is empty.
func (d *Digest) Frame() (frame []Section) {
	add := func(heading string, facts []string) {
		facts = slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return fact == "" })
		for i, fact := range facts {
			facts[i] = text.Line(fact)
		}
		if len(facts) > 0 {
			frame = append(frame, Section{heading, facts})
		}
	}
	add(SessionHeading, sessionFacts(d))
	add(FilesHeading, fileFacts(d))
	add(CommitsHeading, commitFacts(d))
	add(CheckHeading, checkFacts(d.Check))
	add(TodosHeading, todoFacts(d))
	add(RefusalsHeading, d.Refusals)
	add(DecisionsHeading, decisionsNotInAccount(d))
	return frame
}

// Markdown writes the whole report under level-three headings. It is phrased as a report and not
// as dialogue, since a model takes replayed turns for its own. A nil Digest writes nothing.
func (d *Digest) Markdown() string {
	if d == nil {
		return ""
	}
	// A long session's report is 100 KB, so its pieces are copied only once.
	var pieces []string
	heading := func(title string) {
		if len(pieces) > 0 {
			pieces = append(pieces, "\n")
		}
		pieces = append(pieces, "### ", title, "\n")
	}
	for _, s := range d.Frame() {
		heading(s.Heading)
		for _, fact := range s.Facts {
			pieces = append(pieces, "- ", fact, "\n")
		}
	}
	account := d.Account()
	if len(account) > 0 {
		heading(AccountHeading)
	}
	pieces = slices.Grow(pieces, 4*len(account))
	for _, p := range account {
		if p.By == User && p.Turn == d.turnOf(1) && d.Omitted > 0 {
			pieces = append(pieces, fmt.Sprintf("- (%d more requests are only in the transcript)\n", d.Omitted))
		}
		pieces = append(p.appendTo(pieces), "\n")
	}
	return strings.Join(pieces, "")
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

func sessionFacts(d *Digest) []string {
	facts := []string{labelled("It left git in the middle of ", d.Unfinished)}
	for _, call := range d.CutOff {
		facts = append(facts, "Cut off, outcome unknown: "+call)
	}
	for _, task := range d.Tasks {
		status := "Started in the background, outcome unknown: "
		if task.Failed {
			status = "Failed in the background: "
		}
		facts = append(facts, status+text.Code(task.Command)+" (task "+task.ID+labelled(", output in ", text.Path(task.OutputFile))+")")
	}
	ending := d.Ending
	if d.Proposed != "" {
		ending = "it put " + d.Proposed + " to the user, and the transcript shows no answer"
	}
	return slices.Concat(facts, []string{identity(d), labelled("How it ended: ", ending)}, d.Remarks)
}

func identity(d *Digest) string {
	var parts []string
	if d.Session != "" {
		parts = append(parts, "id "+text.Code(text.Head(d.Session, 80)))
	}
	if !d.Start.IsZero() {
		parts = append(parts, strings.TrimSuffix(text.Minute(d.Start), " UTC")+" to "+text.Minute(d.End))
	}
	if len(d.Branches) > 0 {
		parts = append(parts, "branch "+strings.Join(newest(d.Branches, 3), ", then "))
	}
	if d.Compactions > 0 {
		parts = append(parts, text.Count(d.Compactions, "compaction"))
	}
	return strings.Join(parts, "; ")
}

func fileFacts(d *Digest) (facts []string) {
	for _, f := range d.Files {
		state := f.State
		if f.Shell {
			state += ByShell
		}
		facts = append(facts, text.Code(text.Path(f.Path))+" ("+state+")")
	}
	if d.OmittedFiles > 0 {
		facts = append(facts, fmt.Sprintf("(%d earlier edits are only in the transcript)", d.OmittedFiles))
	}
	return facts
}

func commitFacts(d *Digest) (facts []string) {
	for _, c := range d.Commits {
		fact := c.Hash + " " + c.Subject
		if c.Dir != "" {
			fact += " (in " + text.Code(text.Path(c.Dir)) + ")"
		}
		facts = append(facts, fact)
	}
	for _, url := range d.PullRequests {
		facts = append(facts, "Pull request: "+url)
	}
	return facts
}

func checkFacts(c *Check) []string {
	if c == nil {
		return nil
	}
	return []string{
		text.Code(c.Command) + " " + statusOf(c) + "; " + aftermathOf(c),
		labelled("Output: ", withLineMarks(c.Output)),
	}
}

func statusOf(c *Check) string {
	switch {
	case c.Unknown:
		return "started, outcome unknown"
	case c.Failed:
		return "failed"
	case c.Masked:
		return "exited 0, but a pipe or list hides failure: judge by the output"
	}
	return "exited 0"
}

func aftermathOf(c *Check) string {
	switch {
	case c.OnlyCommands:
		return "later commands may have changed files"
	case c.EditsFollow:
		return "files were edited after it"
	}
	return "no edit followed"
}

// todoFacts puts what is in progress first.
func todoFacts(d *Digest) []string {
	var current, waiting []string
	for _, todo := range d.Todos {
		if todo.Status == inProgress {
			current = append(current, todo.Text+" (in progress)")
		} else {
			waiting = append(waiting, todo.Text)
		}
	}
	pending := labelled("Left to do by the last compaction summary, perhaps done since: ", d.Pending)
	return slices.Concat(current, waiting, []string{labelled("Plan file: ", d.Plan), pending})
}

// decisionsNotInAccount returns those that the pool has lost, or never had.
func decisionsNotInAccount(d *Digest) []string {
	return slices.DeleteFunc(slices.Clone(d.Decisions), func(decision string) bool {
		return slices.ContainsFunc(d.Said, func(m Message) bool {
			return (m.By == Verdict || m.By == Choice) && strings.HasPrefix(decision, m.Sentences[0].Text)
		})
	})
}
