package digest

import (
	"strings"
	"unicode"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Gap stands wherever something of a quote was left out.
const Gap = "[…]"

// Lengths, as [text.Length] measures them.
const (
	// A sentence is cut into pieces past longSentence, and joined to the next up to shortSentence.
	longSentence  = 300
	shortSentence = 40
)

// Sentence is a sentence, a line or a piece of one. A message's sentences, put together, are the message.
type Sentence struct {
	// Text begins with the space or the line feed that stood before it.
	Text  string `json:"text"`
	Place int    `json:"at,omitempty"` // in its message
	Cues  Cues   `json:"cues,omitempty"`
}

// splitter cuts a message into sentences. Only blank lines and the model's bold marks are lost.
type splitter struct {
	byUser    bool
	sentences []Sentence
	// section holds the cues that the last heading gives to what stands under it.
	section Cues
}

func split(body string, byUser bool) []Sentence {
	s := &splitter{byUser: byUser}
	var fence text.Fence
	for line := range strings.SplitSeq(body, "\n") {
		line = strings.TrimRight(line, " \t\r")
		inBlock := fence.Feed(line)
		switch bare := strings.TrimSpace(line); {
		case bare == "":
		case inBlock && !isProse(bare), isPasted(bare), !strings.ContainsFunc(bare, unicode.IsLetter):
			s.addPieces("\n"+line, Code)
		default:
			s.line(line)
		}
	}
	if len(s.sentences) > 0 {
		s.sentences[0].Text = strings.TrimPrefix(s.sentences[0].Text, "\n")
	}
	return s.sentences
}

// isProse recognises a line in a code block that is someone's words.
func isProse(line string) bool {
	return text.Length(line) > 60 && !strings.ContainsAny(line, "{};=")
}

func (s *splitter) line(line string) {
	bare := strings.TrimSpace(line)
	bold := text.Between(strings.TrimSuffix(bare, ":"), "**", "**")
	isTitle := strings.HasPrefix(strings.TrimLeft(bare, "#"), " ") || (bold != "" && !strings.Contains(bold, "**"))
	if !s.byUser && strings.Count(line, "**")%2 == 0 && !text.ContainsAny(line, "**/", "/**") {
		line = strings.ReplaceAll(line, "**", "")
	}
	switch {
	case isTitle && text.Length(bare) < 100:
		s.section = 0
		if text.ContainsAny(strings.ToLower(bare),
			"context", "overview", "summary", "goal", "decision", "approach", "constraint", "user", "problem", "cause") {
			s.section = KeySection
		}
		s.add("\n"+line, Title)
	case strings.HasPrefix(bare, "|"):
		s.addPieces("\n"+strings.Join(strings.Fields(line), " "), Row)
	default:
		s.prose("\n" + line)
	}
}

// prose joins a short sentence to the next, which it usually needs.
func (s *splitter) prose(line string) {
	var shape Cues
	if itemMark(line) != "" {
		shape = Item
	}
	first := len(s.sentences)
	for _, sentence := range text.Sentences(line) {
		end := strings.Index(line, sentence) + len(sentence)
		last := len(s.sentences) - 1
		s.addPieces(line[:end], shape)
		line = line[end:]
		shape = 0
		if last < first || len(s.sentences) != last+2 {
			continue
		}
		before, next := &s.sentences[last], s.sentences[last+1]
		if before.Cues.Has(Narration) == next.Cues.Has(Narration) && text.Length(before.Text) <= shortSentence {
			before.Text += next.Text
			before.Cues |= next.Cues
			s.sentences = s.sentences[:last+1]
		}
	}
}

// itemMark returns the bullet, number or letter that opens a list's item, or nothing.
func itemMark(line string) string {
	mark, _, _ := strings.Cut(strings.TrimLeft(line, "\n \t#"), " ")
	name := strings.TrimRight(mark, ".):")
	switch {
	case text.InList("- * + •", mark):
		return mark
	case name != mark && (len(name) == 1 || (len(name) == 2 && strings.Trim(name, "0123456789") == "")):
		return strings.ToLower(name)
	}
	return ""
}

// addPieces cuts a long sentence, as dictation gives them, at a comma or a space.
func (s *splitter) addPieces(sentence string, shape Cues) {
	for len(sentence) > longSentence {
		head := text.Head(sentence, longSentence*3/2)
		if text.Length(head) > longSentence {
			head = text.Head(head, longSentence)
		}
		if len(sentence)-len(head) < shortSentence {
			break
		}
		for _, pause := range []string{"; ", ", ", "、", "，", " "} {
			if i := strings.LastIndex(head, pause); i > len(head)/2 {
				head = head[:i+len(strings.TrimSpace(pause))]
				break
			}
		}
		s.add(head, shape)
		sentence = sentence[len(head):]
		shape &^= Item
	}
	s.add(sentence, shape)
}

func (s *splitter) add(sentence string, shape Cues) {
	if !shape.Has(Code) {
		shape |= cuesOf(sentence) | s.section
	}
	s.sentences = append(s.sentences, Sentence{Text: sentence, Place: len(s.sentences), Cues: shape})
}

// isPasted recognises a line of a log, a stack trace or a terminal.
func isPasted(line string) bool {
	if text.HasAnyPrefix(line, "$ ", "❯", "│", "┌", "└", "├", "╵", "━", "▲", "time=", "goroutine ", `File "`, "@@ ") {
		return true
	}
	first, rest, _ := strings.Cut(line, " ")
	looksLikePath := rest == "" && strings.Contains(first, "/") && !strings.HasPrefix(first, "http")
	onlyPath := looksLikePath && !strings.ContainsFunc(first, text.IsDense)
	frame := first == "at" && strings.ContainsAny(rest, "(/:")
	tagged := len(first) > 2 && text.Only(text.Between(first, "[", "]"), "_-:") && first != "[x]"
	dated := len(line) > 12 && strings.Trim(line[:12], "0123456789-/:T ") == ""
	return onlyPath || frame || tagged || dated
}

// clip takes the middle out of a text of more than n bytes, and marks that.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return text.Head(s, n*2/3) + " " + Gap + " " + strings.TrimPrefix(text.Tail(s, n/3-8), "…")
}
