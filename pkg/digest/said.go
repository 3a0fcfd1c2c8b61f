package digest

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"
)

// MaxPool bounds the bytes of sentences that a Digest holds. Past it, those of least worth go.
const MaxPool = 32 << 10

// maxSentences keeps one message from filling the pool.
const maxSentences = 400

// Speaker says whose words a message is.
type Speaker string

// The speakers.
const (
	User       Speaker = "user"    // a request
	Comment    Speaker = "comment" // the user's reason for denying a call
	Choice     Speaker = "choice"  // a question, and the user's answer
	Verdict    Speaker = "verdict" // the user approved or denied something
	Model      Speaker = "model"   // in the middle of a turn
	Answer     Speaker = "answer"  // the model, closing a turn
	Planner    Speaker = "plan"
	Summariser Speaker = "summary" // of an earlier conversation
	Client     Speaker = "client"  // why a turn has no answer
)

func (s Speaker) isModel() bool { return s == Model || s == Answer || s == Planner }

// Message is what the pool still holds of one message.
type Message struct {
	By Speaker `json:"by"`
	// Turn counts the requests up to it, and Number the messages.
	Turn   int `json:"turn,omitempty"`
	Number int `json:"n"`
	// Count is how many sentences it had.
	Count int `json:"count"`
	// Long marks a plan or a paste, of which only some sentences matter.
	Long bool `json:"long,omitempty"`
	// Answered means that the next request was a short answer to it, such as "yes".
	Answered bool `json:"answered,omitempty"`
	// Overtaken marks a guess that a finding came after, or a plan that another replaced.
	// Retracted marks what the model later called a mistake.
	Overtaken bool       `json:"overtaken,omitempty"`
	Retracted bool       `json:"retracted,omitempty"`
	Sentences []Sentence `json:"sentences"`
}

// Sentence is a sentence, a list item or a heading.
type Sentence struct {
	Text  string `json:"text"`
	Place int    `json:"at,omitempty"` // in its message
	Cues  Cues   `json:"cues,omitempty"`
}

// say adds a message to the pool, by its sentences.
func say(d *Digest, by Speaker, body string) {
	const wholeUpTo = 900 // characters of a user's prose
	byUser := by == User || by == Comment
	sentences := split(body, byUser)
	length := 0
	for _, s := range sentences {
		length += utf8.RuneCountInString(s.Text)
	}
	addMessage(d, Message{By: by, Sentences: sentences, Long: by == Planner || length > wholeUpTo})
	if byUser && len(sentences) > 0 {
		addInstructions(d, body)
	}
}

// sayLine adds a message that is one fact.
func sayLine(d *Digest, by Speaker, line string) {
	addMessage(d, Message{By: by, Sentences: []Sentence{{Text: line, Cues: cuesOf(line)}}})
}

func addMessage(d *Digest, m Message) {
	if len(m.Sentences) == 0 {
		return
	}
	m.Sentences = m.Sentences[:min(len(m.Sentences), maxSentences)]
	// A quarter of the pool goes at once, so that it is seldom done.
	if poolSize(d.Said)+poolSize([]Message{m}) > MaxPool {
		shrinkPool(d, min(MaxPool*3/4, MaxPool-poolSize([]Message{m})))
	}
	d.Messages++
	m.Number = d.Messages
	m.Turn = d.turn()
	m.Count = len(m.Sentences)
	if m.By.isModel() {
		overtake(d.Said, m)
	}
	d.Said = append(d.Said, m)
}

// overtake marks the earlier messages that a newer one of the model's corrects.
func overtake(earlier []Message, newer Message) {
	var opening, all Cues
	for _, s := range newer.Sentences {
		all |= s.Cues
		if s.Place < 2 {
			opening |= s.Cues
		}
	}
	retracts := opening.Has(Retraction)
	mistaken := -1 // the turn that led to what was taken back
	if !retracts && !all.Has(Finding) && newer.By != Planner {
		return
	}
	for i := len(earlier) - 1; i >= 0; i-- {
		m := &earlier[i]
		// The answer before is what a correction means, unless this turn has already stated a cause.
		states := m.By == Answer || (m.By == Model && m.has(Cause))
		if retracts && states {
			m.Retracted = m.Retracted || m.Turn >= newer.Turn-1
			retracts = false
		}
		if m.Retracted {
			mistaken = m.Turn
		}
		beforeFinding := m.Turn == newer.Turn && all.Has(Finding)
		guessed := m.By == Model && (beforeFinding || m.Turn == mistaken)
		replanned := m.By == Planner && newer.By == Planner
		if guessed || replanned {
			m.Overtaken = true
		}
	}
}

func (m *Message) has(cues Cues) bool {
	return slices.ContainsFunc(m.Sentences, func(s Sentence) bool { return s.Cues.Has(cues) })
}

// reopen corrects a reply that was taken to close its turn. Older clients do not say which do.
func reopen(d *Digest) {
	if last := len(d.Said) - 1; last >= 0 && d.Said[last].By == Answer && !d.Said[last].Long {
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
	for i := range d.Said {
		m := &d.Said[i]
		lead := leadOf(d.Said, i)
		for j := range m.Sentences {
			c := candidate{&m.Sentences[j], worth(d, m, m.Sentences[j])}
			switch {
			case j == lead || (m.By == User && m.Turn == 1):
				c.worth += 4
			case m.By == User && m.Count == 1 && len(c.sentence.Text) <= requestBytes:
				c.worth = math.Inf(-1) // Requests has the same words
			}
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.worth, b.worth) })
	for size := poolSize(d.Said); size > max(0, limit); all = all[1:] {
		size -= len(all[0].sentence.Text) + sentenceOverhead
		all[0].sentence.Text = ""
	}
	for i := range d.Said {
		d.Said[i].Sentences = slices.DeleteFunc(d.Said[i].Sentences, func(s Sentence) bool { return s.Text == "" })
	}
	d.Said = slices.DeleteFunc(d.Said, func(m Message) bool { return len(m.Sentences) == 0 })
}
