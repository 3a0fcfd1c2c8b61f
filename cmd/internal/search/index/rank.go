package index

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
)

const (
	// candidates is how many passages get FTS5's score, which is too slow for all that hold a common word.
	candidates = 300
	// scoredTerms is how many of the rarest terms that score goes by.
	scoredTerms = 24
	// wholeShare is how much a session's score as a whole counts beside its best passage's.
	wholeShare = 0.5
	// roughShare is how much a passage gains by holding many of the terms, wherever they stand in it.
	roughShare = 0.3
	// openingBoost favours a session's first passage, which says what it is about.
	openingBoost = 1.2
)

// Ranked is a session that answers a query.
type Ranked struct {
	Session
	Score float64
	// Best are its passages that do, best first.
	Best []Passage
}

// Passage is one of a session's, with its score.
type Passage struct {
	Number int
	Score  float64
}

// ranking holds the scores of one query, by rowid and by session number.
type ranking struct {
	sessions map[int64]Session
	passages float64 // in all sessions
	weights  query.Weights
	// rough sums the weights of the terms in each passage that has any, in the order of their rowids.
	rough []scored
	whole map[int64]float64
	// firstOwn has the first rowid of each fork that is no copy.
	firstOwn map[int64]int64
}

func (r *ranking) isCopy(rowid int64) bool { return rowid < r.firstOwn[rowid>>passageBits] }

type scored struct {
	rowid int64
	score float64
}

func bestFirst(a, b scored) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.rowid, a.rowid))
}

// Rank returns the wanted sessions that hold any of the terms and perhaps the phrases, best first.
func (ix *Index) Rank(q query.Query, wanted func(Session) bool) ([]Ranked, query.Weights, error) {
	r := &ranking{
		sessions: map[int64]Session{},
		weights:  query.Weights{},
		whole:    map[int64]float64{},
		firstOwn: map[int64]int64{},
	}
	for _, s := range ix.Sessions {
		r.passages += float64(s.Passages)
		if s.Passages > 0 {
			r.sessions[s.number] = s
		}
		if s.Copied.Passages > 0 {
			r.firstOwn[s.number] = s.rowid(s.Copied.Passages)
		}
	}
	for _, term := range q.Terms {
		rowids, err := ix.holding(quote(term))
		if err != nil {
			return nil, nil, err
		}
		r.add(term, slices.DeleteFunc(rowids, r.isCopy))
	}
	if len(q.Phrases) > 0 {
		rowids, err := ix.holding(join(q.Phrases, " AND "))
		if err != nil {
			return nil, nil, err
		}
		r.require(slices.DeleteFunc(rowids, r.isCopy))
	}
	maps.DeleteFunc(r.sessions, func(_ int64, s Session) bool { return !wanted(s) })
	scores, err := ix.score(r.rarest(), r.candidates())
	return r.bySession(scores), r.weights, err
}

// quote makes a string of FTS5's syntax, in which only words are left.
func quote(s string) string { return `"` + query.Words(s) + `"` }

func join(terms []string, operator string) string {
	quoted := make([]string, len(terms))
	for i, term := range terms {
		quoted[i] = quote(term)
	}
	return strings.Join(quoted, operator)
}

// holding returns the passages that match, in order. One value crosses the driver far faster than many rows.
func (ix *Index) holding(match string) (rowids []int64, err error) {
	var list sql.NullString
	err = ix.db.QueryRow("SELECT group_concat(rowid, ' ') FROM passage WHERE passage MATCH ?", match).Scan(&list)
	for field := range strings.FieldsSeq(list.String) {
		rowid, _ := strconv.ParseInt(field, 10, 64) // SQLite wrote it
		rowids = append(rowids, rowid)
	}
	return rowids, err
}

// add counts a term for the passages that hold it, and by BM25 for their sessions as wholes.
func (r *ranking) add(term string, rowids []int64) {
	// k1 is half the usual, since this counts passages, and one that holds a word often holds it twice.
	const k1, b = 0.6, 0.75
	if len(rowids) == 0 {
		return
	}
	r.weights[term] = math.Log(1 + r.passages/float64(len(rowids)))
	r.rough = merge(r.rough, rowids, r.weights[term])
	counts := map[int64]float64{}
	for _, rowid := range rowids {
		counts[rowid>>passageBits]++
	}
	all := float64(len(r.sessions))
	holding := float64(len(counts))
	rarity := max(0, math.Log((all-holding+0.5)/(holding+0.5)))
	for number, count := range counts {
		length := float64(r.sessions[number].Passages) * all / r.passages
		r.whole[number] += rarity * count * (k1 + 1) / (count + k1*(1-b+b*length))
	}
}

// require leaves only the sessions that have one of some passages, and puts those passages first. The answer may stand in another.
func (r *ranking) require(rowids []int64) {
	holders := map[int64]bool{}
	for _, rowid := range rowids {
		holders[rowid>>passageBits] = true
	}
	var all float64
	for _, weight := range r.weights {
		all += weight
	}
	r.rough = merge(r.rough, rowids, all)
	maps.DeleteFunc(r.sessions, func(number int64, _ Session) bool { return !holders[number] })
}

func (r *ranking) rarest() []string {
	terms := slices.Sorted(maps.Keys(r.weights))
	slices.SortStableFunc(terms, func(a, b string) int { return cmp.Compare(r.weights[b], r.weights[a]) })
	return terms[:min(len(terms), scoredTerms)]
}

// merge adds a weight to the scores of some rowids. Both lists are in order.
func merge(scores []scored, rowids []int64, weight float64) []scored {
	merged := make([]scored, 0, len(scores)+len(rowids))
	for _, rowid := range rowids {
		for len(scores) > 0 && scores[0].rowid < rowid {
			merged = append(merged, scores[0])
			scores = scores[1:]
		}
		sum := scored{rowid, weight}
		if len(scores) > 0 && scores[0].rowid == rowid {
			sum.score += scores[0].score
			scores = scores[1:]
		}
		merged = append(merged, sum)
	}
	return append(merged, scores...)
}

// candidates returns the wanted sessions' passages that have the best rough scores.
func (r *ranking) candidates() (best []scored) {
	for _, s := range slices.Backward(r.rough) {
		tooLow := len(best) == candidates && s.score <= best[candidates-1].score
		if tooLow || r.sessions[s.rowid>>passageBits].Passages == 0 {
			continue
		}
		i, _ := slices.BinarySearchFunc(best, s, bestFirst)
		best = slices.Insert(best[:min(len(best), candidates-1)], i, s)
	}
	return best
}

// score replaces the rough scores with FTS5's.
func (ix *Index) score(terms []string, passages []scored) ([]scored, error) {
	if len(passages) == 0 || len(terms) == 0 {
		return passages, nil
	}
	var rowids []int64
	for _, p := range passages {
		rowids = append(rowids, p.rowid)
	}
	list, _ := json.Marshal(rowids) // numbers cannot fail
	// The plus makes the list a filter on one scan. Without it, each rowid starts a search of its own.
	const statement = "SELECT rowid, -bm25(passage, " + weights + ") FROM passage WHERE passage MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
	exact := map[int64]float64{}
	err := ix.each(statement, []any{join(terms, " OR "), string(list)}, func(rows *sql.Rows) error {
		var s scored
		err := rows.Scan(&s.rowid, &s.score)
		exact[s.rowid] = s.score
		return err
	})
	// FTS5 gives nothing for a word that half of the passages hold, as any may in a young project.
	for i, p := range passages {
		passages[i].score = exact[p.rowid] + roughShare*p.score
		if p.rowid&(1<<passageBits-1) == 0 {
			passages[i].score *= openingBoost
		}
	}
	return passages, err
}

func (r *ranking) bySession(passages []scored) (ranked []Ranked) {
	slices.SortFunc(passages, bestFirst)
	place := map[int64]int{}
	for _, p := range passages {
		number := p.rowid >> passageBits
		if _, known := place[number]; !known {
			place[number] = len(ranked)
			ranked = append(ranked, Ranked{Session: r.sessions[number], Score: p.score + wholeShare*r.whole[number]})
		}
		session := &ranked[place[number]]

		session.Best = append(session.Best, Passage{int(p.rowid - number<<passageBits), p.score})
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) })
	return ranked
}
