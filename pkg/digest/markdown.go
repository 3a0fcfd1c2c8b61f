package digest

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The headings of the report's sections, other than the account.
const (
	StandingHeading  = "Where it stands"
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

// Frame returns the sections of facts. None is empty, and the live turn's passages belong at the end of the first.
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
	frame = []Section{{StandingHeading, slices.DeleteFunc(sessionFacts(d), func(fact string) bool {
		return fact == ""
	})}}
	for i, fact := range frame[0].Facts {
		frame[0].Facts[i] = text.Line(fact)
	}
	add(FilesHeading, fileFacts(d))
	add(CommitsHeading, commitFacts(d))
	add(CheckHeading, checkFacts(d))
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
	var b strings.Builder
	before, live := SplitAccount(d.Account())
	d.writeFrame(&b, live)
	if len(before) > 0 {
		b.WriteString("\n### " + AccountHeading + "\n")
		d.writePassages(&b, before)
	}
	return b.String()[1:]
}

func (d *Digest) writePassages(b *strings.Builder, passages []Passage) {
	for _, p := range passages {
		if p.By == User && p.Turn == d.turnOf(1) && d.Omitted > 0 {
			fmt.Fprintf(b, "- (%d more requests are only in the transcript)\n", d.Omitted)
		}
		b.WriteString(p.String() + "\n")
	}
}

// SplitAccount parts the live turn from those before it.
func SplitAccount(account []Passage) (before, live []Passage) {
	i := slices.IndexFunc(account, func(p Passage) bool { return p.Live })
	if i < 0 {
		return account, nil
	}
	return account[:i], account[i:]
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

func sessionFacts(d *Digest) []string {
	ending := d.Ending
	if d.Proposed != "" {
		ending = "it put " + d.Proposed + " to the user, and the transcript shows no answer"
	}
	facts := slices.Concat([]string{labelled("How it ended: ", ending)}, d.Remarks)
	facts = append(facts, identity(d), labelled("It left git in the middle of ", d.Unfinished))
	for _, call := range d.CutOff {
		facts = append(facts, "Cut off, outcome unknown: "+call)
	}
	for _, task := range d.Tasks {
		facts = append(facts, task.String())
	}
	if d.Plan != "" {
		facts = append(facts, "Plan file"+labelled(", ", d.PlanVerdict)+": "+d.Plan)
	}
	if d.CutShort() {
		facts = append(facts, labelled("Edited in the last turn: ", editedLast(d)), labelled("It ran last: ", ranLast(d)))
	}
	return facts
}

// String says how it stands.
func (t Task) String() string {
	status := "Started in the background, outcome unknown: "
	if t.Failed {
		status = "Failed in the background: "
	}
	return status + text.Code(t.Command) + " (task " + t.ID + labelled(", output in ", text.Path(t.OutputFile)) + ")"
}

// editedLast names the live turn's latest files, unless the session has changed no others.
func editedLast(d *Digest) string {
	const most = 4
	var names []string
	live := d.liveTurn()
	for _, f := range d.Files {
		if f.LastTurn >= live {
			names = append(names, text.Code(text.Path(path.Base(f.Path))))
		}
	}
	if len(names) == len(d.Files) {
		return ""
	}
	if more := len(names) - most; more > 0 {
		names = append(names[more:], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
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

// checkFacts gives the latest first. Of the others it quotes only failures.
func checkFacts(d *Digest) (facts []string) {
	for _, c := range slices.Backward(d.checks()) {
		output := c.Output
		most := labelBytes
		if facts != nil && !c.Failed {
			output = checkOutput(output, true)
			most = labelBytes / 2
		} else if !c.Failed && !c.Masked && !c.Unknown && strings.Count(output, "\n") > 1 {
			output = Gap + " " + output[strings.LastIndexByte(output, '\n')+1:]
		}
		verdict := text.Code(clip(c.Command, most)) + " " + statusOf(&c) + "; " + aftermathOf(&c)
		facts = append(facts, verdict, labelled("Output: ", withLineMarks(output)))
	}
	return facts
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
	return slices.Concat(current, waiting, []string{pending})
}

// decisionsNotInAccount returns those that the pool has lost, or never had.
func decisionsNotInAccount(d *Digest) []string {
	return slices.DeleteFunc(slices.Clone(d.Decisions), func(decision string) bool {
		return slices.ContainsFunc(d.Said, func(m Message) bool {
			return (m.By == Verdict || m.By == Choice) && strings.HasPrefix(decision, m.Sentences[0].Text)
		})
	})
}

// ranLast gives the live turn's last command, and any that failed just before.
func ranLast(d *Digest) string {
	var shown []string
	for i, line := range d.Commands {
		if strings.HasSuffix(line, ")") || (i == len(d.Commands)-1 && len(d.CutOff) == 0) {
			shown = append(shown, line)
		}
	}
	return strings.Join(shown, "; ")
}

// Standing is Markdown without the turns before the last.
func (d *Digest) Standing() string {
	var b strings.Builder
	_, live := SplitAccount(d.Account())
	d.writeFrame(&b, live)
	return b.String()[1:]
}

func (d *Digest) writeFrame(b *strings.Builder, live []Passage) {
	for i, s := range d.Frame() {
		b.WriteString("\n### " + s.Heading + "\n")
		for _, fact := range s.Facts {
			b.WriteString("- " + fact + "\n")
		}
		if i == 0 {
			d.writePassages(b, live)
		}
	}
}
