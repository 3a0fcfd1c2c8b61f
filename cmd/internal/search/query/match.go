package query

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Match is a place where a term occurs.
type Match struct {
	Span
	Term string
}

// Matches returns where the terms occur in a text, in order. It only guesses at the index's stemming.
func (q Query) Matches(s string) []Match {
	if norm.NFKC.IsNormalString(s) {
		return q.matchesInNormal(s)
	}
	// Each byte of the normal form comes from some stretch of the text.
	var normal []byte
	var from []Span
	var segments norm.Iter
	for segments.InitString(norm.NFKC, s); !segments.Done(); {
		start := segments.Pos()
		segment := segments.Next()
		normal = append(normal, segment...)
		from = append(from, slices.Repeat([]Span{{start, segments.Pos()}}, len(segment))...)
	}
	matches := q.matchesInNormal(string(normal))
	end := 0
	for i, m := range matches {
		start := max(end, from[m.Start].Start)
		end = max(start, from[m.End-1].End)
		matches[i].Span = Span{start, end}
	}
	return matches
}

func (q Query) matchesInNormal(s string) (matches []Match) {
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

// IsLike reports whether a text is much the same as the query: it has most of its weight, and little else.
func (q Query) IsLike(s string, w Weights) bool {
	var all float64
	for _, weight := range w {
		all += weight
	}
	return w.Of(q.Matches(s)) >= 0.7*all && len(Parse(s).Terms) <= 2*len(q.Terms)+2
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
