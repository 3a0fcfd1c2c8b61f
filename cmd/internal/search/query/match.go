package query

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Match is a place where a term occurs.
type Match struct {
	Span
	Term string
}

// Matches returns where the terms occur in a text, in order. It only guesses at the index's stemming.
func (q Query) Matches(s string) (matches []Match) {
	for _, w := range words(s) {
		if term := q.termAt(s, w); term != "" {
			matches = append(matches, Match{w, term})
			continue
		}
		for _, part := range humpsOf(s, w) {
			if term := q.termAt(s, part); term != "" {
				matches = append(matches, Match{part, term})
			}
		}
	}
	return matches
}

func (q Query) termAt(s string, w Span) string {
	word := strings.ToLower(s[w.Start:w.End])
	for _, term := range q.Terms {
		first, second, isPair := strings.Cut(term, " ")
		opensPair := isPair && word == first && strings.HasPrefix(s[w.End:], second)
		closesPair := isPair && word == second && strings.HasSuffix(s[:w.Start], first)
		if opensPair || closesPair || sameStem(word, term) {
			return term
		}
	}
	return ""
}

// sameStem takes two words for one if they differ only in a short ending.
func sameStem(a, b string) bool {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	shorter := min(len(a), len(b))
	longer := max(len(a), len(b))
	return a == b || (shared >= max(3, shorter-2, min(shorter, 4)) && longer-shared <= min(shared, 4))
}

// Weights says how telling each term is.
type Weights map[string]float64

// Of sums the weights of the distinct terms among matches.
func (w Weights) Of(matches []Match) (sum float64) {
	for i, m := range matches {
		if !slices.ContainsFunc(matches[:i], func(other Match) bool { return other.Term == m.Term }) {
			sum += w[m.Term]
		}
	}
	return sum
}

// Excerpt returns the stretch of at most width bytes that holds the most weight, cut between words.
func (q Query) Excerpt(s string, w Weights, width int) string {
	const cut = "…"
	if len(s) <= width {
		return s
	}
	width = max(0, width-2*len(cut))
	matches := q.Matches(s)
	anchor := 0
	best := 0.0
	for i, m := range matches {
		n := i
		for n < len(matches) && matches[n].End <= m.Start+width*3/4 {
			n++
		}
		if weight := w.Of(matches[i:n]); weight > best {
			anchor = m.Start
			best = weight
		}
	}
	start := max(0, min(anchor-width/5, len(s)-width))
	opening := ""
	if start > 0 {
		opening = cut
		start += strings.IndexByte(s[start:max(start, anchor)], ' ') + 1
	}
	rest := strings.ToValidUTF8(s[start:], "")
	if len(rest) <= width {
		return opening + rest
	}
	kept := text.Head(rest, width)
	if i := strings.LastIndexByte(kept, ' '); i > width*3/4 {
		kept = kept[:i]
	}
	return opening + kept + cut
}
