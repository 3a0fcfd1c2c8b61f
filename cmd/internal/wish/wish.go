// Package wish picks, from what the user has typed over many sessions, the sentences that read like a standing
// wish or had to be said again. It is a function of its arguments. Start at [Find].
package wish

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// IDLength sets a wish's id apart from a carried item's, which is shorter.
const IDLength = 5

// Quote is a sentence that the user typed.
type Quote struct {
	digest.Instruction
	Session string
	Time    time.Time
}

// Wish is a quote that later sessions should hear.
type Wish struct {
	Quote
	ID string
	// Times counts how often it was said, and Weight orders wishes when not all fit.
	Times  int
	Weight float64
	// Later is what the user has said on its subject since.
	Later []Quote
	// Keys identify each wording of it.
	Keys []string
}

// said is a quote with its distinct terms, in order.
type said struct {
	Quote
	terms []string
	key   string
}

func analyse(q Quote) said {
	s := said{Quote: q, terms: slices.Collect(text.Terms(q.Text))}
	s.key = text.Hash("wish " + strings.Join(s.terms, " "))
	slices.Sort(s.terms)
	s.terms = slices.Compact(s.terms)
	return s
}

// Key identifies a sentence, whatever its letter case and punctuation.
func Key(sentence string) string {
	return analyse(Quote{Instruction: digest.Instruction{Text: sentence}}).key
}

// Find takes quotes oldest first, and returns the wishes in that order. closed says when each key was ended.
func Find(quotes []Quote, closed map[string]time.Time) (wishes []Wish) {
	var all []said
	for _, q := range quotes {
		if s := analyse(q); closed[s.key].IsZero() && len(s.terms) > 0 {
			all = append(all, s)
		}
	}
	shared := overlaps(all)
	taken := make([]bool, len(all))
	var firsts []int
	for i, s := range all {
		if taken[i] {
			continue
		}
		w := Wish{Quote: s.Quote, ID: s.key[:IDLength], Times: 1, Keys: []string{s.key}}
		var again []int
		for j := i + 1; j < len(all); j++ {
			if !taken[j] && repeats(s, all[j], int(shared[i][j])) {
				again = append(again, j)
				w.Keys = append(w.Keys, all[j].key)
			}
		}
		w.Times += len(again)
		if !s.Standing && w.Times == 1 {
			continue
		}
		taken[i] = true
		for _, j := range again {
			taken[j] = true
			w.Quote = all[j].Quote
		}
		w.Weight = weight(w, i, len(all))
		wishes = append(wishes, w)
		firsts = append(firsts, slices.Max(append(again, i)))
	}
	for n := range wishes {
		wishes[n].Later = laterOn(firsts[n], all, taken)
	}
	slices.SortStableFunc(wishes, func(a, b Wish) int { return a.Time.Compare(b.Time) })
	return withFewHabits(wishes)
}

// overlaps counts the terms that each quote shares with each later one.
func overlaps(all []said) [][]uint8 {
	shared := make([][]uint8, len(all))
	holders := map[string][]int{}
	for j, s := range all {
		shared[j] = make([]uint8, len(all))
		for _, term := range s.terms {
			for _, i := range holders[term] {
				shared[i][j]++
			}
			holders[term] = append(holders[term], j)
		}
	}
	return shared
}

// repeats reports whether b says a again. It may add or drop a few words, but it changes none.
func repeats(a, b said, shared int) bool {
	fewer := min(len(a.terms), len(b.terms))
	more := max(len(a.terms), len(b.terms))
	needed := fewer
	if strings.ContainsFunc(a.Text, text.IsDense) { // a particle changes the pairs on both its sides
		needed = fewer - fewer/8
	}
	isSameTurn := a.Session == b.Session && a.Turn == b.Turn
	overlaps := shared >= needed && 2*fewer > more
	saysEnough := fewer >= 4 || a.Standing
	isAlike := overlaps && saysEnough && a.Directs == b.Directs
	if !isAlike || isSameTurn || numbers(a.Text) != numbers(b.Text) {
		return false
	}
	return a.key == b.key || negations(a.Text) == negations(b.Text)
}

func numbers(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) }), " ")
}

// negations keeps a sentence from passing for its own opposite.
func negations(s string) (n int) {
	for word := range text.Terms(s) {
		if text.InList("not never t no não nunca nicht nie pas jamais не ない 不要", word) {
			n++
		}
	}
	return n
}

func weight(w Wish, place, of int) float64 {
	weight := float64(place) / float64(of)
	if w.Standing {
		weight += 3
	}
	if w.Times > 1 && (w.Standing || w.Directs) {
		weight += 4
	}
	return weight
}

// laterOn returns the last two quotes after the ith that share its rarer words, and are no wishes themselves.
func laterOn(i int, all []said, taken []bool) (later []Quote) {
	const filler = "never always from please before after with that this what when your should must don't ever going forward"
	subject := slices.DeleteFunc(slices.Clone(all[i].terms), func(term string) bool {
		return len(term) < 4 || text.InList(filler, term)
	})
	for j := i + 1; j < len(all); j++ {
		shared := sharedTerms(all[j], subject)
		isSameTurn := all[j].Session == all[i].Session && all[j].Turn == all[i].Turn
		isOnSubject := shared >= min(2, len(subject)) && 2*shared >= max(1, len(subject))
		if !taken[j] && !isSameTurn && isOnSubject {
			later = append(later, all[j].Quote)
		}
	}
	return later[max(0, len(later)-2):]
}

// withFewHabits keeps only the newest of the repeats that may be no more than a habit, such as "commit and push it".
func withFewHabits(wishes []Wish) []Wish {
	const most = 3
	isHabit := func(w Wish) bool { return !w.Standing && !w.Directs }
	surplus := len(wishes) - len(slices.DeleteFunc(slices.Clone(wishes), isHabit)) - most
	return slices.DeleteFunc(wishes, func(w Wish) bool {
		if isHabit(w) {
			surplus--
		}
		return isHabit(w) && surplus >= 0
	})
}
