package wish

import (
	"cmp"
	"slices"
)

// Group returns for each quote the index of the first that it says again, or else its own. Its time grows with their number.
func Group(quotes []Quote) (first []int) {
	all := make([]said, len(quotes))
	byKey := map[string]int{}
	holders := map[string][]int{}
	for i, q := range quotes {
		all[i] = analyse(q)
		leader, isKnown := byKey[all[i].key]
		if !isKnown || len(all[i].terms) == 0 {
			leader = leaderOf(i, all, holders)
			byKey[all[i].key] = leader
		}
		if leader == i {
			for _, term := range all[i].terms {
				holders[term] = append(holders[term], i)
			}
		}
		first = append(first, leader)
	}
	return first
}

// leaderOf looks only among the latest that share one of a quote's rarer terms.
func leaderOf(i int, all []said, holders map[string][]int) int {
	const rarest, latest = 6, 50
	terms := slices.DeleteFunc(slices.Clone(all[i].terms), func(term string) bool { return holders[term] == nil })
	slices.SortStableFunc(terms, func(a, b string) int { return cmp.Compare(len(holders[a]), len(holders[b])) })
	for _, term := range terms[:min(rarest, len(terms))] {
		for _, j := range holders[term][max(0, len(holders[term])-latest):] {
			if repeats(all[j], all[i], sharedTerms(all[j], terms)) {
				return j
			}
		}
	}
	return i
}

func sharedTerms(s said, terms []string) (n int) {
	for _, term := range terms {
		if _, found := slices.BinarySearch(s.terms, term); found {
			n++
		}
	}
	return n
}
