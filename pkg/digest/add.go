package digest

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// The ways in which a session can stand at its end.
const (
	unanswered  = "the latest request has no reply"
	midTurn     = "it stopped in the middle of a turn"
	finished    = "the last turn finished"
	interrupted = "the user interrupted the last turn"
)

const (
	// substantial is how many characters a reply needs to say more than "Done."
	substantial = 200
	userBytes   = 32 << 10 // of a request, a plan or a summary
	modelBytes  = 8 << 10
	replyBytes  = 900
	// longRequestBytes is for the first request and the latest.
	longRequestBytes = 1200
)

// Add takes the session's next event.
func (d *Digest) Add(event transcript.Event) {
	if !event.Subagent {
		d.Session = cmp.Or(event.Session, d.Session)
	}
	if e, kept := Trim(event); kept {
		d.AddTrimmed(e)
	}
}

// AddTrimmed is Add for an event that [Trim] has returned.
func (d *Digest) AddTrimmed(e transcript.Event) {
	if !e.Subagent {
		d.place(e)
	}
	e.Text = clip(e.Text, userBytes)
	switch e.Kind {
	case transcript.Request:
		if !IsBareHandoff(e.Text) {
			d.request(e)
		}
	case transcript.Reply:
		e.Text = clip(e.Text, modelBytes)
		d.reply(e)
	case transcript.Call:
		d.call(e)
	case transcript.Result:
		if e.Tool != nil {
			addResult(d, e)
		}
	case transcript.Interrupt:
		d.interrupt()
	case transcript.APIError:
		d.Ending = "the last turn stopped on an error: " + e.Text
		sayLine(d, Client, "The turn stopped on an error.")
	case transcript.Compaction:
		d.Compactions++
	case transcript.Summary:
		addSummary(d, e.Text)
	case transcript.PullRequest:
		d.PullRequests = remember(d.PullRequests, e.Text)
	case transcript.Plan:
		d.notePlan(e.Text)
	default:
	}
}

func (d *Digest) place(e transcript.Event) {
	if d.Dir == "" {
		d.Dir = slashed(e.Dir)
	}
	if e.Branch != "" && e.Branch != "HEAD" {
		d.Branches = remember(d.Branches, e.Branch)
	}
	if d.Start.IsZero() {
		d.Start = e.Time
	}
	if e.Time.After(d.End) { // timestamps can step back
		d.End = e.Time
	}
}

func (d *Digest) request(e transcript.Event) {
	declinePlan(d)
	undone := rewind(d, e)
	if n := len(d.Requests); n > 1 {
		d.Requests[n-1].Text = clip(d.Requests[n-1].Text, requestBytes)
	}
	if len(d.Requests) == maxRequests {
		d.Requests = slices.Delete(d.Requests, 1, 2)
		d.Omitted++
	}
	// A request that was still in the queue when a turn finished begins the next.
	r := Request{Text: clip(text.Line(e.Text), longRequestBytes), Follows: e.Follows, Queued: e.MidTurn && d.CutShort()}
	if !r.Queued {
		d.Commands = nil
	}
	if !e.MidTurn {
		if isShortAnswer(r.Text) && !undone && d.Ending != unanswered {
			r.Answers = lastSentences(cmp.Or(d.LastWords, d.Reply), requestBytes)
		}
		asked := strings.ContainsAny(text.Tail(cmp.Or(d.LastWords, d.Reply), 200), "?？")
		if r.Answers != "" || (asked && d.Ending == finished) {
			markAnswered(d)
		}
		d.CutOff = nil
		// The client's own refusals are slips, which matter only while the turn lasts.
		d.Refusals = slices.DeleteFunc(d.Refusals, func(r string) bool {
			return strings.HasSuffix(r, transcript.ByClient+" refused it")
		})
		d.Tasks = slices.DeleteFunc(d.Tasks, func(t Task) bool { return t.Failed })
	}

	d.Requests = append(d.Requests, r)
	d.Ending = unanswered
	say(d, User, e.Text)
	if e.Driver == "" && !e.Copied {
		addTyped(d, e.Text)
	}
}

func isShortAnswer(request string) bool {
	length := utf8.RuneCountInString(request)
	first, _, _ := strings.Cut(strings.ToLower(request), " ")
	first = strings.TrimRight(first, ",.!):")
	picksOption := len(first) == 1 && first != "i"
	agrees := picksOption || text.InList("yes yeah yep no nope ok okay sure option both", first)
	if agrees {
		return length <= 100
	}
	return length <= 24 && !strings.HasPrefix(request, "/")
}

// lastSentences returns as many whole sentences from the end of s as fit n bytes.
func lastSentences(s string, n int) string {
	for _, sentence := range text.Sentences(s) {
		rest := strings.TrimSpace(strings.TrimPrefix(s, sentence))
		if rest == "" || (len(s) <= n && !strings.HasPrefix(s, "…")) {
			break
		}
		s = rest
	}
	return text.Tail(s, n)
}

func (d *Digest) reply(e transcript.Event) {
	end := text.Tail(text.Line(e.Text), replyBytes)
	needed := substantial
	if e.MidTurn {
		needed *= 2
	}
	declinePlan(d)
	// The agent's word at a Stop may come before the same reply in the transcript.
	repeated := d.Ending == finished && end == cmp.Or(d.LastWords, d.Reply)
	switch {
	case repeated:
		return
	case utf8.RuneCountInString(e.Text) >= needed, utf8.RuneCountInString(d.Reply) < substantial:
		d.Reply = end
		d.LastWords = ""
	default:
		d.LastWords = end
	}
	if e.MidTurn {
		d.Ending = midTurn
		say(d, Model, e.Text)
		return
	}
	d.Ending = finished
	d.Pending = ""
	reopen(d)
	say(d, Answer, e.Text)
}

func (d *Digest) call(e transcript.Event) {
	declinePlan(d)
	if d.Ending == finished {
		reopen(d)
	}
	d.Ending = midTurn
	if e.Text != "" {
		say(d, Planner, e.Text)
	}
}

func (d *Digest) interrupt() {
	if d.Proposed != "" {
		return // the client writes this after any answer to a plan but "yes"
	}
	d.Ending = interrupted
	sayLine(d, Client, "The user interrupted it.")
}

// rewind marks the turns that a request undoes, and reports whether there were any.
func rewind(d *Digest, e transcript.Event) bool {
	first := forkPoint(d.Requests, e.Follows)
	last := len(d.Requests) - 1
	if first < 0 && e.Replaces && d.Ending == unanswered {
		first = last
	}
	if first < 0 {
		return false
	}
	withdrawn := first == last && (d.Ending == unanswered || !replied(d))
	for i := first; i <= last; i++ {
		r := &d.Requests[i]
		r.Withdrawn = r.Withdrawn || withdrawn
		r.Rewound = !r.Withdrawn
		r.Answers = ""
		r.Follows = ""
	}
	turn := d.turnOf(first)
	d.Said = slices.DeleteFunc(d.Said, func(m Message) bool { return m.Turn >= turn })
	undone := func(i Instruction) bool { return i.Turn >= turn }
	d.Instructions = slices.DeleteFunc(d.Instructions, undone)
	d.Typed = slices.DeleteFunc(d.Typed, undone)
	if withdrawn {
		return false
	}
	for i, f := range d.Files {
		if f.Turn >= turn {
			d.Files[i].State = rewound
		}
	}
	d.Reply = ""
	d.LastWords = ""
	mayHaveChanged(d, e.Time, true) // a rewind can restore files
	return true
}

// forkPoint returns the index of the request that went on from the same point, or -1.
func forkPoint(requests []Request, follows string) int {
	for id := range strings.FieldsSeq(follows) {
		followsIt := func(r Request) bool { return strings.HasPrefix(r.Follows, id) || strings.HasSuffix(r.Follows, id) }
		if i := slices.IndexFunc(requests, followsIt); i >= 0 {
			return i
		}
	}
	return -1
}

// replied reports whether the model said or changed anything in the latest turn.
func replied(d *Digest) bool {
	spoke := slices.ContainsFunc(d.Said, func(m Message) bool { return m.Turn == d.turn() && m.By.isModel() })
	return spoke || slices.ContainsFunc(d.Files, func(f File) bool { return f.Turn == d.turn() })
}

func (d *Digest) notePlan(file string) {
	if file != d.Plan {
		d.Plan = file
		d.PlanVerdict = ""
	}
}
