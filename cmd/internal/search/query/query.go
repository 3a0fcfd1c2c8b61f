// Package query turns what someone typed into words to look for, and finds those words in a text.
// Nothing that is typed is syntax, but for a pair of quotes. Start at [Parse].
package query

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// maxTerms bounds the work for a long paste.
const maxTerms = 64

// Query is a question, a name or a pasted error.
type Query struct {
	// Terms hold only letters, digits and marks, with a space between the characters of a CJK pair.
	Terms []string
	// Phrases must all occur, exactly but for letter case and the kind of space.
	Phrases []string
}

const commonWords = "a about after again all also an and any are as at be been before being but by can could couldn d did didn " +
	"do does doesn don for from had has have how i if in instead into is isn it its just ll m me my no not of on only or our out " +
	"over rather re s should so some something t than that the their them then there these they this those to too up us ve " +
	"was wasn we were what when where which while who why will with would wouldn you your"

// Parse reads what was typed.
func Parse(typed string) (q Query) {
	typed = strings.NewReplacer("“", `"`, "”", `"`).Replace(norm.NFKC.String(typed))
	parts := strings.Split(typed, `"`)
	for i := 1; i < len(parts)-1; i += 2 {
		if len(words(parts[i])) > 0 {
			q.Phrases = append(q.Phrases, plain(parts[i]))
		}
	}
	all := termsOf(typed + " " + humps(typed))
	q.Terms = slices.DeleteFunc(slices.Clone(all), func(term string) bool {
		return !strings.Contains(term, " ") && text.InList(commonWords, term)
	})
	if len(q.Terms) == 0 {
		q.Terms = all
	}
	q.Terms = q.Terms[:min(len(q.Terms), maxTerms)]
	return q
}

func termsOf(s string) (terms []string) {
	seen := map[string]bool{}
	add := func(term string) {
		if !seen[term] {
			terms = append(terms, term)
		}
		seen[term] = true
	}
	all := words(s)
	for i, w := range all {
		term := strings.ToLower(s[w.Start:w.End])
		joinsLast := i > 0 && all[i-1].End == w.Start && isCJKAt(s, all[i-1].Start)
		joinsNext := i+1 < len(all) && all[i+1].Start == w.End && isCJKAt(s, w.End)
		switch {
		case !isCJKAt(s, w.Start), !joinsLast && !joinsNext:
			add(term)
		case joinsNext: // CJK has no spaces, and most of its words are pairs of characters
			add(term + " " + s[all[i+1].Start:all[i+1].End])
		}
	}
	return terms
}

// Allows reports whether a text holds every phrase.
func (q Query) Allows(s string) bool {
	if len(q.Phrases) == 0 {
		return true
	}
	s = plain(norm.NFKC.String(s))
	return !slices.ContainsFunc(q.Phrases, func(phrase string) bool { return !strings.Contains(s, phrase) })
}

func plain(s string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(s, "**", "")), " "))
}
