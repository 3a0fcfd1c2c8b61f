package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// AccountHeading stands above the turns before the live one.
const AccountHeading = "What was said before, oldest first (the model's words are claims; later ones win)"

// Passage is what there is of one message, which is quoted between Before and After.
type Passage struct {
	By            Speaker
	Turn          int
	Before, After string
	// Live means that it belongs to the last turn, or is what that turn's short request came after.
	Live bool
	// Count is how many sentences the message had.
	Count    int
	Excerpts []Excerpt
}

// Excerpt is a sentence that an account may show.
type Excerpt struct {
	Sentence
	// Needs is the index of the excerpt without which this one could mislead, or -1.
	Needs int
	// Worth orders excerpts, the highest first. Filler only pads a briefing.
	Worth  float64
	Filler bool
	// Lead means that it is the first to say what came of a request.
	Lead bool
}

// Account returns what was said, in order: each request, followed by what came of it.
func (d *Digest) Account() (account []Passage) {
	next := 0
	upTo := func(turn int) {
		for ; next < len(d.Said) && d.Said[next].Turn <= turn; next++ {
			m := &d.Said[next]
			last := len(account) - 1
			switch {
			case m.By == User:
			case m.By == Model && !m.Answered && last >= 0 && account[last].By == Model && account[last].Turn == m.Turn:
				account[last].join(passageOf(d, m), m.Number-d.Said[next-1].Number-1)
			default:
				account = append(account, passageOf(d, m))
			}
		}
	}
	upTo(0)
	for i, r := range d.Requests {
		turn := d.turnOf(i)
		for next < len(d.Said) && d.Said[next].Turn < turn { // its request no longer fits
			next++
		}
		m := messageOf(d, r, turn)
		if next < len(d.Said) && d.Said[next].Turn == turn && d.Said[next].By == User {
			m = &d.Said[next]
		}
		p := passageOf(d, m)
		p.Before = labelOfRequest(r, i == len(d.Requests)-1)
		if last := len(account) - 1; last >= 0 && account[last].By.isModel() && d.Said[next-1].Answered {
			tieToChoice(&account[last], text.Head(r.Text, 60))
			if turn == d.liveTurn() && r.Answers != "" {
				account[last].Live = true
				account[last].Before = "- The model had said: "
			}
		}
		account = append(account, p)
		upTo(turn)
	}
	return account
}

// join adds the next message on a line of its own, after so many that the pool has lost.
func (p *Passage) join(next Passage, lost int) {
	before := len(p.Excerpts)
	next.Excerpts[0].Text = "\n" + strings.TrimLeft(next.Excerpts[0].Text, "\n ")
	for _, e := range next.Excerpts {
		e.Place += p.Count + lost
		if e.Needs >= 0 {
			e.Needs += before
		}
		p.Excerpts = append(p.Excerpts, e)
	}
	p.Count += lost + next.Count
}

// messageOf stands in for a request that the pool has lost.
func messageOf(d *Digest, r Request, turn int) *Message {
	m := &Message{By: User, Turn: turn, Count: 1, Length: text.Length(r.Text), Sentences: []Sentence{{Text: r.Text}}}
	if slices.ContainsFunc(d.Instructions, func(wish Instruction) bool { return wish.Turn == turn }) {
		m.Sentences[0].Cues = Standing
	}
	return m
}

func labelOfRequest(r Request, latest bool) string {
	switch {
	case latest:
		return `- Latest: "`
	case r.Withdrawn:
		return `- Withdrawn: "`
	case r.Rewound:
		return `- Rewound, so undone: "`
	}
	return `- The user: "`
}

// labelOf goes by who spoke and when, never by what was said.
func labelOf(m *Message) string {
	switch m.By {
	case Comment:
		return `The user added: "`
	case Choice:
		return "The user chose: "
	case Verdict:
		return "The user "
	case Model:
		return "While working: "
	case Answer:
		return "The model answered: "
	case Planner:
		if m.Overtaken {
			return "An earlier plan: "
		}
		return "The model's plan: "
	case Summariser:
		return "A summary of what came before: "
	default:
		return ""
	}
}

func passageOf(d *Digest, m *Message) Passage {
	p := Passage{By: m.By, Turn: m.Turn, Before: "  - " + labelOf(m), Count: m.Count, Live: m.Turn >= d.liveTurn()}
	if m.By == User || m.By == Comment {
		p.After = `"`
	}
	p.Excerpts = make([]Excerpt, len(m.Sentences))
	under, lineStart, listStart := -1, -1, -1
	hasLead := false
	for i, s := range m.Sentences {
		e := Excerpt{Sentence: s, Needs: under, Worth: worth(d, m, s)}
		// In a turn that was cut short, even a brief line says how far it had come.
		isCutShort := p.Live && d.CutShort()
		pads := s.Cues.Has(Narration|Code) || (isAnnouncement(m, s) && !isCutShort)
		e.Filler = m.By.isModel() && e.Worth < 1 && pads
		mayLead := m.By == Answer && !hasLead && !s.Cues.Has(Title|Narration|Code)
		if mayLead && text.Length(s.Text) >= 20 {
			e.Worth += 1.5
			e.Lead = true
			hasLead = true
		}
		opensLine := i == 0 || strings.HasPrefix(s.Text, "\n")
		switch {
		case s.Cues.Has(Title|Introduction) && text.Length(s.Text) <= 48: // "Skipped:" turns the meaning of what is listed under it
			e.Needs = -1
			under = i
		case s.Cues.Has(Title | Introduction):
			under = -1
		case !opensLine && lineStart >= 0 && m.Sentences[lineStart].Cues.Has(Item|Row), m.By == Choice && i > 0:
			e.Needs = max(0, lineStart)
		}
		// In a plan, the first item of a list says what the others are about.
		switch {
		case opensLine && !s.Cues.Has(Item):
			listStart = -1
		case opensLine && listStart < 0:
			listStart = i
		case opensLine && m.Long && !m.By.isModel() && e.Needs < 0:
			e.Needs = listStart
		}
		if opensLine {
			lineStart = i
		}
		p.Excerpts[i] = e
	}
	// Much of what a user sends past a few lines is pasted.
	spread(p.Excerpts, 4000-when(m.By == User && !m.Long, 3800))
	return p
}

// tieToChoice keeps the options that a short reply passed over from being shown without the one that it took.
// If the reply names none, each needs the next, so that the list is shown to its end.
func tieToChoice(offer *Passage, reply string) {
	var options []int
	chosen := -1
	words := slices.Collect(text.Terms(reply))
	for i, e := range offer.Excerpts {
		if mark := itemMark(e.Text); text.Only(mark, "") && (i == 0 || e.Text[0] == '\n') {
			options = append(options, i)
			if slices.Contains(words, mark) {
				chosen = i
			}
		}
	}
	for n, i := range options {
		switch {
		case i == chosen:
			offer.Excerpts[i].Worth += 3
		case chosen >= 0:
			offer.Excerpts[i].Needs = chosen
		case n+1 < len(options) && len(options) <= 4:
			offer.Excerpts[i].Needs = options[n+1]
		}
	}
}

// spread lowers each excerpt by the length of its message's better ones, so that one long message
// cannot take the whole room.
func spread(excerpts []Excerpt, perPoint float64) {
	if len(excerpts) == 1 {
		return
	}
	byWorth := make([]*Excerpt, len(excerpts))
	for i := range excerpts {
		byWorth[i] = &excerpts[i]
	}
	slices.SortStableFunc(byWorth, func(a, b *Excerpt) int { return cmp.Compare(b.Worth, a.Worth) })
	size := 0
	for _, e := range byWorth {
		e.Worth -= float64(size) / perPoint
		size += text.Length(e.Text)
	}
}

// Indent is what begins each further line of a quote, so that none can pass for a line of the report.
const Indent = "    "

// Quote writes the excerpts that are shown, with a [Gap] for each stretch of the message that is not.
func (p Passage) Quote(shown func(i int) bool) string {
	var b strings.Builder
	next := 0
	for i, e := range p.Excerpts {
		if !shown(i) {
			continue
		}
		if e.Place != next {
			b.WriteString(" " + Gap)
			if !text.HasAnyPrefix(e.Text, " ", "\n") {
				b.WriteString(" ")
			}
		}
		b.WriteString(strings.ReplaceAll(e.Text, "\n", "\n"+Indent))
		next = e.Place + 1
	}
	if next != p.Count {
		b.WriteString(" " + Gap)
	}
	return strings.TrimLeft(b.String(), " ")
}

// String writes the passage with all of its excerpts.
func (p Passage) String() string { return p.Before + p.Quote(func(int) bool { return true }) + p.After }
