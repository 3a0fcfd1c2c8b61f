package digest

import (
	"cmp"
	"math"
	"slices"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// MaxPool bounds the bytes of sentences that a Digest holds. Past it, those of least worth go.
const MaxPool = 40 << 10

// maxSentences keeps one message from filling the pool. A longer one loses its middle.
const maxSentences = 900

// Speaker says whose words a message is.
type Speaker string

// The speakers.
const (
	User       Speaker = "user"    // a request
	Comment    Speaker = "comment" // what the user wrote on denying a call or declining a question
	Choice     Speaker = "choice"  // a question, and the user's answer
	Verdict    Speaker = "verdict" // the user approved or denied something
	Model      Speaker = "model"   // in the middle of a turn
	Answer     Speaker = "answer"  // the model, closing a turn
	Planner    Speaker = "plan"
	Summariser Speaker = "summary" // of an earlier conversation
	Client     Speaker = "client"  // why a turn stopped
)

func (s Speaker) isModel() bool { return s == Model || s == Answer || s == Planner }

// Message is what the pool still holds of one message.
type Message struct {
	By Speaker `json:"by"`
	// Turn counts the requests up to it, and Number the messages.
	Turn   int `json:"turn,omitempty"`
	Number int `json:"n"`
	// Count is how many sentences it had, and Length how long its prose was.
	Count  int `json:"count"`
	Length int `json:"length,omitempty"`
	// Long marks a plan or a paste, of which only some sentences matter.
	Long bool `json:"long,omitempty"`
	// Answered means that it ended in a question, or that the next request was a short one such as "yes".
	Answered bool `json:"answered,omitempty"`
	// Overtaken marks a plan that another came after.
	Overtaken bool       `json:"overtaken,omitempty"`
	Sentences []Sentence `json:"sentences"`
}

// say adds a message to the pool, by its sentences.
func say(d *Digest, by Speaker, body string) {
	const wholeUpTo = 900
	byUser := by == User || by == Comment || by == Choice
	m := Message{By: by, Sentences: split(body, byUser)}
	for i, s := range m.Sentences {
		if !s.Cues.Has(Code) {
			m.Length += text.Length(s.Text)
		}
		if by == User && s.Cues.Has(Constraint) && isStanding(s.Text) {
			m.Sentences[i].Cues |= Standing
		}
	}
	m.Long = by == Planner || m.Length > wholeUpTo
	addMessage(d, m)
}

// sayLine adds a message that is one fact.
func sayLine(d *Digest, by Speaker, line string) {
	addMessage(d, Message{By: by, Sentences: []Sentence{{Text: line}}})
}

func addMessage(d *Digest, m Message) {
	m.Count = len(m.Sentences)
	if m.Count == 0 {
		return
	}
	if m.Count > maxSentences {
		m.Sentences = slices.Delete(m.Sentences, maxSentences*2/3, m.Count-maxSentences/3)
	}
	d.Messages++
	m.Number = d.Messages
	m.Turn = d.turn()
	if m.By == Planner {
		for i := range d.Said {
			d.Said[i].Overtaken = d.Said[i].By == Planner
		}
	}
	d.Said = append(d.Said, m)
	// A quarter of the pool goes at once, so that it is seldom done.
	if poolSize(d.Said) > MaxPool {
		shrinkPool(d, MaxPool*3/4)
	}
}

// reopen corrects a reply that was taken to close its turn. Older clients do not say which do.
func reopen(d *Digest) {
	if last := len(d.Said) - 1; last >= 0 && d.Said[last].By == Answer {
		d.Said[last].By = Model
	}
}

func markAnswered(d *Digest) {
	for i := len(d.Said) - 1; i >= 0 && d.Said[i].Turn == d.turn(); i-- {
		if d.Said[i].By.isModel() {
			d.Said[i].Answered = true
			return
		}
	}
}

// sentenceOverhead keeps a pool of tiny sentences from being large as JSON.
const sentenceOverhead = 16

func poolSize(said []Message) (size int) {
	for _, m := range said {
		for _, s := range m.Sentences {
			size += len(s.Text) + sentenceOverhead
		}
	}
	return size
}

// shrinkPool drops the sentences of least worth until limit bytes are left.
func shrinkPool(d *Digest, limit int) {
	type candidate struct {
		sentence *Sentence
		worth    float64
	}
	var all []candidate
	live := d.liveTurn()
	for i := range d.Said {
		m := &d.Said[i]
		for j, s := range m.Sentences {
			c := candidate{&m.Sentences[j], worth(d, m, s)}
			switch {
			case m.By == User && m.Count == 1 && len(s.Text) <= requestBytes:
				c.worth = math.Inf(-1) // Requests has the same words
			case m.By == User && m.Turn >= live:
				c.worth += 4
			case m.Turn >= live && !s.Cues.Has(Narration|Code):
				c.worth++
			}
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.worth, b.worth) })
	for size := poolSize(d.Said); size > limit; all = all[1:] {
		size -= len(all[0].sentence.Text) + sentenceOverhead
		all[0].sentence.Text = ""
	}
	for i := range d.Said {
		d.Said[i].Sentences = slices.DeleteFunc(d.Said[i].Sentences, func(s Sentence) bool { return s.Text == "" })
	}
	d.Said = slices.DeleteFunc(d.Said, func(m Message) bool { return len(m.Sentences) == 0 })
}
