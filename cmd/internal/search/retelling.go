package search

import (
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
)

// A summary, an answer that was looked up, and the question itself hold all the words of a question,
// and often more of them than the place where the thing happened.

// isRetelling reports whether the best passage is one of those.
func (a answer) isRetelling() bool {
	const shortReply = 600
	key := a.key()
	var asksTheSame, changes, searches bool
	said := 0
	for _, part := range a.session.turn(key.Turn) {
		searches = searches || isSearch(part)
		switch part.Speaker {
		case byUser:
			asksTheSame = asksTheSame || a.q.IsLike(part.Text, a.weights)
		case anEdit, aCommit, aPlan:
			changes = true
		case byModel:
			said += len(part.Text)
		}
	}
	recalls := searches || (asksTheSame && said < shortReply)
	return key.Speaker == aSummary || (recalls && !changes)
}

// coverage is how much of the query the best passage holds.
func (a answer) coverage() float64 {
	var matches []query.Match
	for _, part := range a.passages[0].passage {
		matches = append(matches, a.q.Matches(part.Text)...)
	}
	return a.weights.Of(matches)
}

// sourcesFirst moves an answer before a retelling if it is older, and holds most of what that does.
func sourcesFirst(all []answer) {
	const most = 0.6
	for i, retelling := range all {
		if !retelling.retells {
			continue
		}
		isSource := func(a answer) bool {
			return !a.retells && !a.key().Time.After(retelling.key().Time) && a.coverage() >= most*retelling.coverage()
		}
		if slices.ContainsFunc(all[:i], isSource) {
			continue
		}
		if j := slices.IndexFunc(all, isSource); j > i {
			source := all[j]
			copy(all[i+1:], all[i:j])
			all[i] = source
		}
	}
}
