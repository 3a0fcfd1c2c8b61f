package digest

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Highlights is the little of a session that still matters several sessions later.
type Highlights struct {
	// Subject is what the user wanted, and Outcome what came of it.
	Subject      string   `json:"subject,omitempty"`
	Outcome      string   `json:"outcome,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
	// Decisions and DeadEnds are quoted sentences, the plainest first.
	Decisions []string `json:"decisions,omitempty"`
	DeadEnds  []string `json:"dead_ends,omitempty"`
	Files     int      `json:"files,omitempty"`
	Commits   int      `json:"commits,omitempty"`
}

// Highlights picks them.
func (d *Digest) Highlights() Highlights {
	h := Highlights{Subject: subjectOfSession(d), Outcome: outcomeOfSession(d), Files: len(d.Files), Commits: len(d.Commits)}
	for _, instruction := range d.Instructions {
		h.Instructions = append(h.Instructions, instruction.Text)
	}
	h.DeadEnds = plainest(d, DeadEnd, h.Instructions)
	h.Decisions = plainest(d, Decision, slices.Concat(h.Instructions, h.DeadEnds))
	return h
}

// subjectOfSession is the first request that says enough to stand for the rest.
func subjectOfSession(d *Digest) string {
	const enough = 20 // characters
	subject := ""
	for _, r := range d.Requests[:min(6, len(d.Requests))] {
		if r.Withdrawn || r.Rewound {
			continue
		}
		request := strings.TrimLeft(strings.TrimPrefix(r.Text, "Implement the following plan:"), "# ")
		request, _, _ = strings.Cut(request, " ## ")
		subject = cmp.Or(subject, request)
		if utf8.RuneCountInString(request) >= enough {
			return text.Opening(request, labelBytes)
		}
	}
	return subject
}

func outcomeOfSession(d *Digest) string {
	said := d.Said
	for _, by := range []Speaker{Answer, Model} {
		for i, m := range slices.Backward(said) {
			if lead := leadOf(said, i); m.By == by && !m.Retracted && lead >= 0 {
				return text.Opening(m.Sentences[lead].Text, labelBytes)
			}
		}
	}
	return ""
}

// plainest returns the few sentences that most plainly state a decision or a dead end, and are not among taken.
func plainest(d *Digest, cue Cues, taken []string) (sentences []string) {
	const most = 3
	type candidate struct {
		text     string
		strength float64
	}
	var found []candidate
	for i := range d.Said {
		m := &d.Said[i]
		for j, s := range m.Sentences {
			strength := strengthAs(cue, m, s)
			if strength < 2 || slices.ContainsFunc(taken, func(t string) bool { return strings.HasPrefix(t, text.Head(s.Text, 60)) }) {
				continue
			}
			quote := s.Text
			// The reason often stands in the next sentence.
			if j+1 < len(m.Sentences) && !s.Cues.Has(Cause) {
				if next := m.Sentences[j+1]; next.Place == s.Place+1 && next.Cues.Has(Cause|State) && len(quote+next.Text) < labelBytes {
					quote += " " + next.Text
				}
			}
			found = append(found, candidate{text.Opening(quote, 260), strength + float64(m.Number)/float64(d.Messages+1)/2})
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.strength, a.strength) })
	for _, c := range found {
		if len(sentences) < most && !slices.Contains(sentences, c.text) {
			sentences = append(sentences, c.text)
		}
	}
	return sentences
}

func strengthAs(cue Cues, m *Message, s Sentence) float64 {
	if m.By == Choice {
		return when(cue == Decision, 2.5)
	}
	if !s.Cues.Has(cue) || s.Cues.Has(Title|Narration|Fragment|Noise) || refuted(m, s) {
		return 0
	}
	if (m.Overtaken && m.By == Planner) || strings.HasSuffix(s.Text, "?") {
		return 0
	}
	words := normal(s.Text)
	plain := text.ContainsAny(words, "decid", "decision", "chose", "going with", "go with", "settled on", "agreed", "we'll use")
	fair := text.ContainsAny(words, "instead", "rather than", "by design", "on purpose", "switch")
	if cue == DeadEnd {
		plain = text.ContainsAny(words, "dead end", "tried ", "ruled out", "abandon", "gave up")
		fair = true
	}
	strength := when(plain, 2.5) + when(fair, 1.2) + when(s.Cues.Has(Cause), 1)
	return strength + when(m.By != Model && !m.Long, 0.8) - when(s.Cues.Has(Guess|Introduction), 1)
}
