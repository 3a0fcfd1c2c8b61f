package search

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Room is the size of the usual answer to a question, which a model can afford.
const Room = 4000

// shares divide the room among the sessions. The first gets most, since it is mostly the right one.
var shares = [...]int{62, 20, 6, 6, 6}

// laterBytes is what each session past those gets, on top of the room.
const laterBytes = 250

// Hit is one session's answer.
type Hit struct {
	Session string    `json:"session"`
	Project string    `json:"project,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Agent   string    `json:"agent,omitempty"`
	Branch  string    `json:"branch,omitempty"`
	// Turn is where the best passage lies, among Turns.
	Turn  int    `json:"turn,omitempty"`
	Turns int    `json:"turns"`
	Text  string `json:"text"`
	Parts []Part `json:"parts"`

	// short is as much of the id as tells it from the others.
	short string
}

func (s *Searcher) hit(f Found, session *session, turn int) Hit {
	h := Hit{
		Session: f.ID, Time: session.end, Agent: shown(session.Agent), Branch: text.Clip(shown(session.branch), 40),
		Turn: turn, Turns: session.turns, short: shortID(f.ID, f.others),
	}
	if s.AllProjects {
		h.Project = text.Clip(shown(f.Name), 40)
	}
	return h
}

func shortID(id string, others map[string]index.Session) string {
	n := 8
	for other := range others {
		for other != id && n < len(id) && strings.HasPrefix(other, id[:n]) {
			n++
		}
	}
	return text.Head(id, n)
}

func (h *Hit) setParts(parts []Part) {
	var lines []string
	for _, part := range parts {
		lines = append(lines, part.Text)
	}
	h.Parts = parts
	h.Text = strings.Join(lines, "\n")
}

// shown makes someone's text safe to show, on one line. Better rules of redaction reach old text here.
func shown(s string) string { return document.Neutralise(text.Line(text.Printable(redact.Text(s)))) }

// Ask returns the sessions that best answer a query, each with its best passages in the order in which they were said.
func (s *Searcher) Ask(q query.Query) ([]Hit, error) {
	found, err := s.gather(func(ix *index.Index) (found []Found, err error) {
		ranked, weights, err := ix.Rank(q, s.wanted)
		for _, r := range ranked {
			found = append(found, Found{Ranked: r, weights: weights})
		}
		return found, err
	})
	var hits []Hit
	var answers []answer
	room := Room - len(label)
	most := cmp.Or(s.Limit, len(shares))
	for f, session := range inTurn(found, most) {
		a := answer{q, f.weights, s.passagesOf(f, session, q)}
		if len(a.passages) == 0 {
			continue
		}
		hit := s.hit(f, session, a.keyPart(a.passages[0].passage).Turn)
		if len(hits) < len(shares) {
			room -= len(s.frame(hit))
		}
		hits = append(hits, hit)
		answers = append(answers, a)
		if len(hits) == most {
			break
		}
	}
	// From the last to the first, so that the better ones get what the others leave.
	left := 0
	for _, share := range shares[:min(len(hits), len(shares))] {
		left += share
	}
	for i, a := range slices.Backward(answers) {
		if i >= len(shares) {
			parts, _ := a.fit(laterBytes)
			hits[i].setParts(parts)
			continue
		}
		parts, size := a.fit(room * shares[i] / left)
		hits[i].setParts(parts)
		room -= size
		left -= shares[i]
	}
	return hits, err
}

// answer is one session's passages for a query, best first.
type answer struct {
	q        query.Query
	weights  query.Weights
	passages []numbered
}

type numbered struct {
	passage
	number int
}

func (s *Searcher) passagesOf(f Found, session *session, q query.Query) (best []numbered) {
	all := session.passages()
	for _, n := range f.Best {
		if n >= len(all) {
			continue
		}
		// The turn that is asking holds the question, and not its answer.
		p := slices.DeleteFunc(all[n], func(part Part) bool {
			return f.ID == s.Project.Session && part.Turn == session.turns && part.Speaker == byUser
		})
		var whole strings.Builder
		for _, part := range p {
			whole.WriteString(part.Text + "\n")
		}
		lostItsMatch := len(p) < len(all[n]) && len(q.Matches(whole.String())) == 0
		if !lostItsMatch && q.Allows(whole.String()) {
			best = append(best, numbered{p, n})
		}
	}
	return best
}

// keyPart returns the part of a passage that holds the most of the query.
func (a answer) keyPart(p passage) Part {
	return slices.MaxFunc(p, func(x, y Part) int {
		return cmp.Compare(a.weights.Of(a.q.Matches(x.Text)), a.weights.Of(a.q.Matches(y.Text)))
	})
}

// fit returns as many passages as fit in room, whole where they can be, and the room that they take.
func (a answer) fit(room int) (parts []Part, size int) {
	const leastUseful = 120
	var kept []numbered
	for _, p := range a.passages {
		if kept != nil && room-size < leastUseful {
			break
		}
		// A command or a file that only stood near the match says nothing.
		p.passage = slices.DeleteFunc(slices.Clone(p.passage), func(part Part) bool {
			isTrace := part.Speaker == aCommand || part.Speaker == anEdit
			return isTrace && part != a.keyPart(p.passage) && len(a.q.Matches(part.Text)) == 0
		})
		for i := range p.passage {
			p.passage[i].Text = shown(p.passage[i].Text)
		}
		if size+sizeOf(p.passage) > room {
			part := a.keyPart(p.passage)
			part.Text = a.q.Excerpt(part.Text, a.weights, room-size-len(lineOf(Part{Speaker: part.Speaker})))
			p.passage = passage{part}
		}
		kept = append(kept, p)
		size += sizeOf(p.passage)
	}
	slices.SortFunc(kept, func(x, y numbered) int { return cmp.Compare(x.number, y.number) })
	for _, p := range kept {
		parts = append(parts, p.passage...)
	}
	return parts, size
}

func sizeOf(p passage) (size int) {
	for _, part := range p {
		size += len(lineOf(part))
	}
	return size
}
