package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Highlights is the little of a session that still matters several sessions later.
type Highlights struct {
	// Subject is what it was about, in the user's words.
	Subject string `json:"subject,omitempty"`
	// Outcome is how the model's last message began.
	Outcome string `json:"outcome,omitempty"`
	// CutShort means that its last turn did not finish.
	CutShort bool `json:"cut_short,omitempty"`
	// Typed holds the sentences that are, or may turn out to be, standing wishes.
	Typed   []Instruction `json:"typed,omitempty"`
	Tasks   []Task        `json:"tasks,omitempty"`
	Files   int           `json:"files,omitempty"`
	Commits int           `json:"commits,omitempty"`
}

// Highlights picks them.
func (d *Digest) Highlights() Highlights {
	typed := slices.Concat(d.Instructions, d.Typed)
	slices.SortStableFunc(typed, func(a, b Instruction) int { return cmp.Compare(a.Turn, b.Turn) })
	return Highlights{
		Subject: subjectOfSession(d), Outcome: outcomeOfSession(d), CutShort: d.CutShort(),
		Typed: typed, Tasks: d.Tasks, Files: len(d.Files), Commits: len(d.Commits),
	}
}

func outcomeOfSession(d *Digest) string {
	for _, m := range slices.Backward(d.Said) {
		tells := func(s Sentence) bool { return !s.Cues.Has(Title | Narration | Code) }
		if i := slices.IndexFunc(m.Sentences, tells); i >= 0 && (m.By == Answer || m.By == Model) {
			return Opening(text.Line(m.Sentences[i].Text), labelBytes)
		}
	}
	return ""
}

// ApprovedPlan opens a plan that the agent pastes into a new session as if the user had typed it.
const ApprovedPlan = "Implement the following plan:"

// subjectOfSession is the first request that says enough to stand for the rest.
func subjectOfSession(d *Digest) string {
	const enough = 20
	subject := ""
	for _, r := range d.Requests[:min(6, len(d.Requests))] {
		if r.Withdrawn || r.Rewound {
			continue
		}
		request := strings.TrimLeft(strings.TrimPrefix(r.Text, ApprovedPlan), "# ")
		request, _, _ = strings.Cut(request, " ## ")
		subject = cmp.Or(subject, request)
		if text.Length(request) >= enough {
			return Opening(request, requestBytes)
		}
	}
	return subject
}

// Opening returns at most n bytes from the start of a quote, and a [Gap] if there was more.
func Opening(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.TrimSuffix(text.Opening(s, n-len(" "+Gap)), "…") + " " + Gap
}

// CutShort reports whether the last turn did not finish.
func (d *Digest) CutShort() bool { return d.Ending != "" && d.Ending != finished }

// Settled reports whether nothing is left open: the last turn finished, git has the work, and no check or to-do says otherwise.
func (d *Digest) Settled() bool {
	isOpen := func(f File) bool { return f.State == uncommitted }
	isFailing := func(c Check) bool { return c.Unknown || c.isFailing() }
	pending := len(d.Todos) + len(d.Tasks) + len(d.Proposed) + len(d.Unfinished)
	isFinished := !d.CutShort() && pending == 0
	return isFinished && !slices.ContainsFunc(d.Files, isOpen) && !slices.ContainsFunc(d.checks(), isFailing)
}

// Unsettled names what is left open, for someone who wants no more than a line.
func (d *Digest) Unsettled() (open []string) {
	const mostTodos = 3
	for _, todo := range d.Todos[:min(mostTodos, len(d.Todos))] {
		open = append(open, "to do: "+todo.Text)
	}
	if more := len(d.Todos) - mostTodos; more > 0 {
		open = append(open, text.Count(more, "more to-do"))
	}
	for _, c := range d.checks() {
		if c.isFailing() && !c.EditsFollow {
			open = append(open, text.Code(text.Opening(text.Line(c.Command), 80))+" failed when it last ran")
		}
	}
	changed := slices.DeleteFunc(slices.Clone(d.Files), func(f File) bool { return f.State != uncommitted })
	if len(changed) > 0 {
		open = append(open, text.Count(len(changed), "file")+" not committed at its end")
	}
	if d.Unfinished != "" {
		open = append(open, "git was left in the middle of "+d.Unfinished)
	}
	// Work on an accepted plan begins with an interruption.
	if d.CutShort() && d.Proposed == "" && d.Ending != interrupted {
		open = append(open, "its last turn did not finish")
	}
	return open
}

func (c Check) isFailing() bool { return c.Failed || (c.Masked && checkOutput(c.Output, true) != "") }
