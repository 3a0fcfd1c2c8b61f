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
	candidates = 500
	// scoredTerms is how many of the rarest terms that score goes by.
	scoredTerms = 24
	// wholeShare is how much a session's score as a whole counts beside its best passage's.
	wholeShare = 0.5
)

// Ranked is a session that answers a query.
type Ranked struct {
	Session
	Score float64
	// Best are the numbers of its passages that do, best first.
	Best []int
}

// ranking holds the scores of one query, by rowid and by session number.
type ranking struct {
	sessions map[int64]Session
	passages float64 // in all sessions
	weights  query.Weights
	rough    map[int64]float64
	whole    map[int64]float64
}

// Rank returns the wanted sessions that hold any of the terms and perhaps the phrases, best first.
func (ix *Index) Rank(q query.Query, wanted func(Session) bool) ([]Ranked, query.Weights, error) {
	r := &ranking{sessions: map[int64]Session{}, weights: query.Weights{}, rough: map[int64]float64{}, whole: map[int64]float64{}}
	for _, s := range ix.Sessions {
		r.passages += float64(s.Passages)
		if s.Passages > 0 {
			r.sessions[s.number] = s
		}
	}
	for _, term := range q.Terms {
		rowids, err := ix.holding(quote(term))
		if err != nil {
			return nil, nil, err
		}
		r.add(term, rowids)
	}
	rowids := slices.Collect(maps.Keys(r.rough))
	if len(q.Phrases) > 0 {
		var err error
		if rowids, err = ix.holding(join(q.Phrases, " AND ")); err != nil {
			return nil, nil, err
		}
	}
	rowids = slices.DeleteFunc(rowids, func(rowid int64) bool { return !wanted(r.sessions[rowid>>passageBits]) })
	scores, err := ix.score(r.rarest(), best(rowids, r.rough, candidates))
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

// holding returns the passages that match. One value crosses the driver far faster than many rows.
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
	const k1, b = 1.2, 0.75
	if len(rowids) == 0 {
		return
	}
	r.weights[term] = math.Log(1 + r.passages/float64(len(rowids)))
	counts := map[int64]float64{}
	for _, rowid := range rowids {
		r.rough[rowid] += r.weights[term]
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

func (r *ranking) rarest() []string {
	terms := slices.Sorted(maps.Keys(r.weights))
	slices.SortStableFunc(terms, func(a, b string) int { return cmp.Compare(r.weights[b], r.weights[a]) })
	return terms[:min(len(terms), scoredTerms)]
}

// best returns the most rowids with the highest scores, best first.
func best(rowids []int64, scores map[int64]float64, most int) []int64 {
	type scored struct {
		rowid int64
		score float64
	}
	all := make([]scored, len(rowids))
	for i, rowid := range rowids {
		all[i] = scored{rowid, scores[rowid]}
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.rowid, a.rowid)) })
	rowids = rowids[:min(len(all), most)]
	for i := range rowids {
		rowids[i] = all[i].rowid
	}
	return rowids
}

func (ix *Index) score(terms []string, rowids []int64) (map[int64]float64, error) {
	scores := map[int64]float64{}
	if len(rowids) == 0 || len(terms) == 0 {
		return scores, nil
	}
	list, _ := json.Marshal(rowids) // numbers cannot fail
	// The plus makes the list a filter on one scan. Without it, each rowid starts a search of its own.
	const statement = "SELECT rowid, -bm25(passage, " + weights + ") FROM passage WHERE passage MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
	return scores, ix.each(statement, []any{join(terms, " OR "), string(list)}, func(rows *sql.Rows) error {
		var rowid int64
		var score float64
		err := rows.Scan(&rowid, &score)
		scores[rowid] = score
		return err
	})
}

func (r *ranking) bySession(scores map[int64]float64) (ranked []Ranked) {
	// FTS5 gives nothing for a word that half of the passages hold, as any may in a young project.
	for rowid := range scores {
		scores[rowid] += r.rough[rowid] / 1000
	}
	place := map[int64]int{}
	for _, rowid := range best(slices.Collect(maps.Keys(scores)), scores, len(scores)) {
		number := rowid >> passageBits
		if _, known := place[number]; !known {
			place[number] = len(ranked)
			ranked = append(ranked, Ranked{Session: r.sessions[number], Score: scores[rowid] + wholeShare*r.whole[number]})
		}
		session := &ranked[place[number]]
		session.Best = append(session.Best, int(rowid-number<<passageBits))
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) })
	return ranked
}
