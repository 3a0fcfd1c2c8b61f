package digest

import (
	"math"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// worth says how much a sentence would tell the next session, now. Only the order matters.
func worth(d *Digest, m *Message, s Sentence) float64 {
	age := d.Messages - m.Number
	turnsAgo := d.turn() - m.Turn
	length := text.Length(s.Text)
	w := baseWorth(m, s)
	w += 2.5*math.Exp(-float64(age)/5) + 0.8*math.Pow(0.6, float64(turnsAgo))
	w -= when(s.Cues.Has(Title) && s.Place > 1, 1.5)
	w -= when(s.Cues.Has(Introduction) && !s.Cues.Has(Cause|Decision|State), 1)
	w -= when(s.Cues.Has(Code), 2) + when(s.Place > 0 && strings.Trim(s.Text, "\n\t `~-|:{}()") == "", 4)
	if m.By == User {
		// The first request says what it is all for. The others fade, and "go on" needs no place of its own.
		opens := m.Turn <= openingTurn(d)
		w += when(opens, 1) - when(!opens, min(3, 0.06*float64(turnsAgo))) - when(m.Length < slightRequest, 3.5)
		w += when(s.Cues.Has(Standing), 2)
	}
	if m.By.isModel() {
		const recent = 2 // messages; there, even narration says where the work stood
		w -= when(isAnnouncement(m, s) && age > recent, 2.5)
		w -= when(length < 25, 1.5) + when(m.By == Model && s.Cues.Has(Guess), 0.8)
	}
	// Of two equals the newer wins, so that the oldest leave a full pool first.
	return w - float64(length)/500 - float64(age)/2000
}

// slightRequest is the length below which one says little by itself.
const slightRequest = 16

// openingTurn passes over a greeting or a bare command, after which the user says what the session is for.
func openingTurn(d *Digest) int {
	if d.Omitted > 0 {
		return 1
	}
	for i, r := range d.Requests[:min(3, len(d.Requests))] {
		isCommand := text.HasAnyPrefix(r.Text, "/", "$") && !strings.Contains(r.Text, " ")
		if !isCommand && text.Length(r.Text) >= slightRequest {
			return i + 1
		}
	}
	return 1
}

// isAnnouncement recognises by its words, or in any language by its brevity, a line that only comes before a call.
func isAnnouncement(m *Message, s Sentence) bool {
	isShortLine := m.By == Model && m.Count == 1 && m.Length < 70
	isBrief := isShortLine && !s.Cues.Has(Cause|Decision|State)
	return s.Cues.Has(Narration) || isBrief
}

func when(condition bool, amount float64) float64 {
	if condition {
		return amount
	}
	return 0
}

func baseWorth(m *Message, s Sentence) float64 {
	cues := when(s.Cues.Has(Cause), 1.2) + when(s.Cues.Has(Decision), 1.2) + when(s.Cues.Has(State), 0.8)
	opens := s.Place < 2
	closes := s.Place >= m.Count-max(2, min(4, m.Count/3)) && !s.Cues.Has(Title)
	switch m.By {
	case Verdict, Client:
		return 3.2
	case Choice:
		return 5
	case Answer:
		return 1.3 + cues + when(opens, 1.2) + when(closes, 0.8) + when(m.Answered && closes, 1)
	case Model:
		// A long message in mid-turn reports a finding.
		return 0.6 + 1.25*cues + when(m.Length > 200 && opens, 0.6) + when(m.Long, 0.5)
	default:
	}
	switch {
	case s.Cues.Has(Code):
		return 3 + when(opens, 4)
	case !m.Long:
		return 7
	}
	w := 1.6 + when(s.Place < 4 && m.By != Summariser, 3) + when(closes, 1.2) + 0.6*cues
	return w + when(s.Cues.Has(Constraint), 1.2) + when(s.Cues.Has(KeySection), 1.3) - when(m.Overtaken, 2)
}
