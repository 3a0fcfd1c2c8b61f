package digest

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AccountHeading stands above the account.
const AccountHeading = "What was said, oldest first (the model's words are claims, and later ones win)"

// Passage is one line of the account: some sentences of one message, between Before and After.
type Passage struct {
	By            Speaker
	Turn          int
	Before, After string
	Excerpts      []Excerpt
}

// Excerpt is a sentence that an account may show.
type Excerpt struct {
	Text string
	// Place is its number in the message. A gap between two means that something was left out.
	Place int
	// Under is the Place of the short heading or introduction that it depends on, or 0 for none.
	Under int
	Role  Role
	// Worth orders excerpts of one Role, the highest first.
	Worth float64
}

// Role says what an account would lack without an excerpt.
type Role int

// The roles, the least dispensable first.
const (
	Latest   Role = iota // the latest request, or what it answered
	LastWord             // the start of the last substantial reply, and where the model stopped
	Opening              // the first words of a request
	Outcome              // what came of a request
	Detail
	Filler  // it would only pad a briefing
	Refuted // only the whole report shows it, marked as such
)

// Account returns what was said, in order: each request, followed by what came of it.
func (d *Digest) Account() (account []Passage) {
	said := d.Said
	account = slices.Grow(account, len(said)+len(d.Requests))
	lastWord := lastSubstantial(said)
	next := 0
	upTo := func(turn int) {
		for ; next < len(said) && said[next].Turn <= turn; next++ {
			if said[next].By != User {
				account = append(account, passageOf(d, said, next, next == lastWord))
			}
		}
	}
	upTo(0)
	for i, r := range d.Requests {
		turn := d.turnOf(i)
		for next < len(said) && said[next].Turn < turn { // its request no longer fits
			next++
		}
		answered := len(account) > 0 && account[len(account)-1].By != User
		var message *Message
		if next < len(said) && said[next].Turn == turn && said[next].By == User {
			message = &said[next]
		}
		account = append(account, requestPassage(d, i, message))
		if r.Answers != "" && !answered {
			role := min(account[len(account)-1].Excerpts[0].Role, Detail)
			account = append(account, Passage{By: Client, Turn: turn, Before: "  - in answer to: ", Excerpts: []Excerpt{{Text: r.Answers, Role: role}}})
		}
		upTo(turn)
	}
	return account
}

// lastSubstantial returns the index of the last answer that says more than "Done.", or -1.
func lastSubstantial(said []Message) int {
	for i, m := range slices.Backward(said) {
		if m.By == Answer && !m.Retracted && poolSize(said[i:i+1]) >= substantial+m.Count*sentenceOverhead {
			return i
		}
	}
	return -1
}

func requestPassage(d *Digest, i int, m *Message) Passage {
	r := d.Requests[i]
	p := Passage{By: User, Turn: d.turnOf(i), Before: `- The user: "`, After: `"`}
	latest := i == len(d.Requests)-1
	switch {
	case latest:
		p.Before = `- Latest: "`
	case r.Withdrawn:
		p.Before = `- Withdrawn: "`
	case r.Rewound:
		p.Before = `- Rewound, so undone: "`
	}
	// The first request and the newest come before the others.
	opening := Excerpt{Text: r.Text, Role: Opening, Worth: float64(i) + when(i == 0, maxRequests)}
	if latest {
		opening.Role = Latest
	}
	p.Excerpts = []Excerpt{opening}
	if m == nil {
		return p
	}
	for _, s := range m.Sentences {
		e := Excerpt{Text: s.Text, Place: s.Place, Role: Detail, Worth: worth(d, m, s)}
		ends := s.Place >= m.Count-2
		if latest && (!m.Long || ends) {
			e.Role = Latest
		}
		if s.Place == 0 {
			p.Excerpts[0].Text = s.Text
		} else {
			p.Excerpts = append(p.Excerpts, e)
		}
	}
	if m.Long {
		spread(p.Excerpts)
	}
	return p
}

func passageOf(d *Digest, said []Message, i int, isLastWord bool) Passage {
	const lastWordBytes = 1200
	m := &said[i]
	p := Passage{By: m.By, Turn: m.Turn, Before: "  - " + labelOf(m)}
	if m.By == Comment {
		p.After = `"`
	}
	lead := leadOf(said, i)
	size := 0
	under := 0
	isNewest := i == len(said)-1 && m.By != Planner
	for j, s := range m.Sentences {
		e := Excerpt{Text: s.Text, Place: s.Place, Role: Detail, Worth: worth(d, m, s)}
		size += len(s.Text)
		asked := m.Answered && j == len(m.Sentences)-1
		newest := isNewest && (j == lead || j == len(m.Sentences)-1)
		switch {
		case refuted(m, s):
			e.Role = Refuted
		case asked && m.Turn == d.turn()-1:
			e.Role = Latest
		case newest, isLastWord && size <= lastWordBytes:
			e.Role = LastWord
			e.Worth = when(newest, 1) - float64(j)/100
		case asked, j == lead, m.By == Client, m.By == Verdict:
			e.Role = Outcome
			e.Worth = float64(m.Turn)
		case e.Worth < 0:
			e.Role = Filler
		}
		// "Skipped:" turns the meaning of what is listed under it.
		introduces := s.Cues.Has(Title | Introduction)
		switch {
		case introduces && len(s.Text) <= 48:
			under = s.Place
		case !introduces && j > 0 && s.Place == m.Sentences[j-1].Place+1:
			e.Under = under
		default:
			under = 0
		}
		p.Excerpts = append(p.Excerpts, e)
	}
	spread(p.Excerpts)
	return p
}

// spread lowers each detail by the length of its message's better ones, so that one long message
// cannot take the whole room.
func spread(excerpts []Excerpt) {
	var details []*Excerpt
	for i := range excerpts {
		if excerpts[i].Role == Detail {
			details = append(details, &excerpts[i])
		}
	}
	slices.SortStableFunc(details, func(a, b *Excerpt) int { return cmp.Compare(b.Worth, a.Worth) })
	size := 0
	for _, e := range details {
		e.Worth -= float64(size) / 4000
		size += len(e.Text)
	}
}

func labelOf(m *Message) string {
	switch {
	case m.Retracted:
		return "The model said this, and later took it back: "
	case m.By == Model && m.Overtaken && m.has(Cause|Guess):
		return "Before it knew better: "
	case m.By == Planner && m.Overtaken:
		return "An earlier plan: "
	}
	return map[Speaker]string{
		Comment:    `The user added: "`,
		Choice:     "The user chose: ",
		Verdict:    "The user ",
		Model:      "While working: ",
		Answer:     "The model answered: ",
		Planner:    "The model's plan: ",
		Summariser: "A summary of what came before: ",
	}[m.By]
}

// Separator returns what stands between two excerpts of a passage.
func Separator(before, after Excerpt) string {
	last, _ := utf8.DecodeLastRuneInString(before.Text)
	switch {
	case after.Place != before.Place+1:
		return " … "
	case unicode.In(last, unicode.Letter, unicode.Digit, unicode.Pe) || last == '`':
		return "; " // a list's item or a heading
	}
	return " "
}

// String writes the passage with all of its excerpts.
func (p Passage) String() string { return strings.Join(p.appendTo(nil), "") }

func (p Passage) appendTo(pieces []string) []string {
	pieces = append(pieces, p.Before)
	for i, e := range p.Excerpts {
		if i > 0 {
			pieces = append(pieces, Separator(p.Excerpts[i-1], e))
		}
		pieces = append(pieces, e.Text)
	}
	return append(pieces, p.After)
}
