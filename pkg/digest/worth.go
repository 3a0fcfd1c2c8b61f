package digest

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// worth says how much a sentence would tell the next session, now. Only the order matters.
func worth(d *Digest, m *Message, s Sentence) float64 {
	w := baseWorth(m, s)
	age := d.Messages - m.Number
	w += 2.5 * math.Exp(-float64(age)/5)
	w += 0.8 * math.Pow(0.6, float64(d.turn()-m.Turn))
	if m.By == Model || m.By == Answer {
		w += doubt(m, s, age)
	}
	subheading := s.Cues.Has(Title) && s.Place > 1
	tiny := m.By.isModel() && utf8.RuneCountInString(text.Head(s.Text, 100)) < 25
	if subheading || tiny {
		w -= 1.5
	}
	if s.Cues.Has(Noise) || (s.Cues.Has(Introduction) && !s.Cues.Has(Cause|Decision|State)) {
		w--
	}
	// Of two equals the newer wins, so that the oldest leave a full pool first.
	return w - float64(len(s.Text))/500 - float64(age)/2000
}

func when(condition bool, amount float64) float64 {
	if condition {
		return amount
	}
	return 0
}

func baseWorth(m *Message, s Sentence) float64 {
	cues := when(s.Cues.Has(Cause|Retraction), 1.2) +
		when(s.Cues.Has(Decision), 1.2) +
		when(s.Cues.Has(State), 0.8) +
		when(s.Cues.Has(DeadEnd), 0.6)
	last := s.Place >= m.Count-2 && !s.Cues.Has(Title)
	switch m.By {
	case Choice, Verdict, Client:
		return 3.6 + cues
	case Answer:
		return 1.3 + cues + when(s.Place < 2, 1.2) + when(last, 0.8)
	case Model:
		return 0.6 + 1.25*cues
	default:
	}
	if !m.Long {
		return 7
	}
	opening := s.Place < 4 && m.By != Summariser
	w := 1.6 + when(opening, 3) + when(last, 1.2) + 0.6*cues
	return w + when(s.Cues.Has(Constraint), 1.2) + when(s.Cues.Has(KeySection), 1.3) - when(m.Overtaken, 2)
}

// doubt lowers what the model only announced, guessed or later corrected.
func doubt(m *Message, s Sentence, age int) float64 {
	const recent = 2 // messages; there, even narration says where the work stood
	outdatedCause := m.Overtaken && s.Cues.Has(Cause) && !s.Cues.Has(Decision)
	switch {
	case s.Cues.Has(Narration) && age > recent:
		return -2.5
	case m.By == Model && (s.Cues.Has(Guess) || outdatedCause):
		return -0.8
	}
	return 0
}

// refuted reports whether a sentence would mislead a reader who took it for the finding.
func refuted(m *Message, s Sentence) bool {
	if m.Retracted {
		return true
	}
	onlyGuesses := s.Cues.Has(Guess) && !s.Cues.Has(Finding)
	return m.By == Model && m.Overtaken && onlyGuesses
}

// leadOf returns the index of the sentence that best says what came of a turn, if said[i] is the
// message that tells that. Otherwise it returns -1.
func leadOf(said []Message, i int) int {
	m := &said[i]
	if m.By != Answer && m.By != Model {
		return -1
	}
	for _, later := range said[i+1:] {
		if later.Turn != m.Turn {
			break
		}
		if later.By == Answer || (later.By == Model && m.By == Model) {
			return -1
		}
	}
	for _, unwanted := range []Cues{Title | Narration | Fragment | Introduction, Title | Narration, Title} {
		tells := func(s Sentence) bool {
			return !s.Cues.Has(unwanted) && !refuted(m, s) && utf8.RuneCountInString(s.Text) >= 20
		}
		if j := slices.IndexFunc(m.Sentences, tells); j >= 0 {
			return j
		}
	}
	return 0
}
