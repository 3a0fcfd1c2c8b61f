package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Room is the size of the usual answer to a question, which a model can afford.
const Room = 4000

// usualAnswers is how many sessions share that room.
const usualAnswers = 5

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
	// Task is the one to pick up, and Resume the command that opens the session in its agent, while that has it.
	Task   string `json:"task,omitempty"`
	Resume string `json:"resume,omitempty"`

	// short is as much of the id as tells it from the others.
	short string
	// pickup is what takes up its task: the name, or the session's id where that would only quote a request.
	pickup string
}

func (s *Searcher) hit(f Found, session *session, turn int) Hit {
	h := Hit{
		Session: f.ID, Time: session.end, Agent: shown(session.Agent), Branch: text.Clip(shown(session.branch), 40),
		Turn: turn, Turns: session.turns, short: shortID(f.ID, f.others),
	}
	if t := task.Of(f.tasks(), session.status); t != nil {
		h.Task = shown(t.Name)
		h.pickup = h.short
		if t.Named || t.Name == t.Branch {
			h.pickup = text.Shell(h.Task)
		}
	}
	theirs := s.Project.Agents.Named(session.status.Reader())
	if len(theirs.Transcripts(agent.Query{Session: f.ID, Database: &s.database})) > 0 {
		h.Resume = theirs.Traits().Resume + " " + f.ID
	}
	if s.AllProjects {
		h.Project = text.Clip(shown(f.Name), 40)
	}
	return h
}

func shortID(id string, others map[string]index.Session) string {
	n := len(agent.ShortID(id))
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
	var shares []float64
	var left float64
	room := Room - len(label)
	answers := s.answers(found, q, cmp.Or(s.Limit, usualAnswers))
	for i, a := range answers {
		hits = append(hits, s.hit(a.Found, a.session, a.key().Turn))

		if i < usualAnswers {
			room -= len(s.frame(hits[i], i == 0, Style{}))
			shares = append(shares, share(i, a.Score/answers[0].Score))
			left += shares[i]
		}
	}

	// From the last to the first, so that the better ones get what the others leave.
	for i, a := range slices.Backward(answers) {
		if i >= usualAnswers {
			parts, _ := a.fit(laterBytes)
			hits[i].setParts(parts)
			continue
		}
		parts, size := a.fit(max(leastUseful, int(float64(room)*min(1, shares[i]/left))))
		hits[i].setParts(parts)
		room -= size
		left -= shares[i]
	}
	return hits, err
}

// leastUseful is the least room in which a passage says anything.
const leastUseful = 100

// share weighs a session by its place and by its score beside the first's. A clear winner gets nearly all the room.
func share(place int, relativeScore float64) float64 {
	if !(relativeScore < 1) { // a phrase of common words scores nothing at all
		relativeScore = 1
	}
	cubed := relativeScore * relativeScore * relativeScore
	return 0.01 + cubed/math.Pow(float64(place+1), 0.8)
}

// answers returns the best, each retelling after its source.
func (s *Searcher) answers(found []Found, q query.Query, most int) (all []answer) {
	const mostRetellings = 20
	hasSource := false
	for f, session := range s.inTurn(found, usualAnswers) {
		a := answer{Found: f, q: q, session: session, passages: s.passagesOf(f, session, q)}
		if len(a.passages) == 0 {
			continue
		}
		a.retells = a.isRetelling()
		hasSource = hasSource || !a.retells
		all = append(all, a)
		if len(all) >= max(most, usualAnswers) && (hasSource || len(all) >= mostRetellings) {
			break
		}
	}
	sourcesFirst(all)
	return all[:min(len(all), most)]
}

// answer is one session's passages for a query, best first.
type answer struct {
	Found
	q        query.Query
	session  *session
	passages []numbered
	retells  bool
}

// key returns the part that matches best.
func (a answer) key() Part { return a.keyPart(a.passages[0].passage) }

type numbered struct {
	passage
	number int
}

// passagesOf returns those that are worth showing. The first holds the phrases, or there are none.
func (s *Searcher) passagesOf(f Found, session *session, q query.Query) (best []numbered) {
	all := session.passages()
	for _, n := range worthShowing(f.Best, all) {
		// The turn that is asking holds the question, and not its answer.
		p := slices.DeleteFunc(all[n], func(part Part) bool {
			return f.ID == s.Project.Session && part.Turn == session.turns && part.Speaker == byUser
		})
		if len(p) == len(all[n]) || len(q.Matches(p.text())) > 0 {
			best = append(best, numbered{p, n})
		}
	}
	key := slices.IndexFunc(best, func(p numbered) bool {
		isMatch := slices.ContainsFunc(f.Best, func(match index.Passage) bool { return match.Number == p.number })
		return isMatch && q.Allows(p.text())
	})
	if key < 0 {
		return nil
	}
	return slices.Concat(best[key:key+1], best[:key], best[key+1:])
}

// worthShowing orders a session's matches, and with them the passages that open and close their turns. Code counts less.
func worthShowing(matches []index.Passage, all []passage) (order []int) {
	const leadShare, codeShare = 0.3, 0.6
	worth := map[int]float64{}
	bestInTurn := map[int]float64{}
	for _, match := range matches {
		if match.Number < len(all) {
			worth[match.Number] = match.Score
			turn := all[match.Number][0].Turn
			bestInTurn[turn] = max(bestInTurn[turn], match.Score)
		}
	}
	for n, p := range all {
		if best := bestInTurn[p[0].Turn]; best > 0 && slices.ContainsFunc(p, func(part Part) bool { return part.leads }) {
			worth[n] += leadShare * best
		}
		if worth[n] > 0 && slices.ContainsFunc(p, func(part Part) bool { return part.isCode }) {
			worth[n] *= codeShare
		}
	}
	return slices.SortedFunc(maps.Keys(worth), func(a, b int) int {
		return cmp.Or(cmp.Compare(worth[b], worth[a]), cmp.Compare(a, b))
	})
}

// keyPart returns the part of a passage that holds the most of the query.
func (a answer) keyPart(p passage) Part {
	return slices.MaxFunc(p, func(x, y Part) int {
		return cmp.Compare(a.weights.Of(a.q.Matches(x.Text)), a.weights.Of(a.q.Matches(y.Text)))
	})
}

// fit returns as many passages as fit in room, whole where they can be, and the room that they take.
func (a answer) fit(room int) (parts []Part, size int) {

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
