package digest

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	sentenceBytes = 420
	// openingLength is how many characters of a request are kept as typed, whatever they are.
	openingLength = 64
	// shortSentence is how many characters a sentence needs to stand without the next.
	shortSentence = 40
)

// splitter cuts a message into sentences, without code blocks, logs and markup.
type splitter struct {
	byUser    bool
	sentences []Sentence
	// section holds the cues that the last heading gives to what stands under it.
	section Cues
}

func split(body string, byUser bool) []Sentence {
	s := &splitter{byUser: byUser}
	lines := strings.Split(body, "\n")
	if byUser {
		lines = s.opening(lines)
	}
	var fence text.Fence
	var block []string
	for _, line := range lines {
		wasOpen := fence.Open != ""
		switch inBlock := fence.Feed(line); {
		case !inBlock:
			s.line(line)
		case wasOpen && fence.Open != "":
			block = append(block, line)
		default:
			s.block(block)
			block = nil
		}
	}
	if len(s.sentences) == 0 && strings.TrimSpace(body) != "" {
		s.add(text.Line(body), Noise)
	}
	return s.sentences
}

// opening takes a request's first words just as they were typed, and returns the remaining lines.
func (s *splitter) opening(lines []string) []string {
	var fence text.Fence
	opening := ""
	for len(lines) > 0 && utf8.RuneCountInString(opening) < openingLength {
		fence.Feed(lines[0])
		rest := text.Line(lines[0])
		lines = lines[1:]
		opening += " "
		for i, sentence := range text.Sentences(rest) {
			// A line always gives up its first sentence, or it could come back for ever.
			if i > 0 && utf8.RuneCountInString(opening) >= openingLength {
				lines = slices.Insert(lines, 0, rest)
				break
			}
			end := strings.Index(rest, sentence) + len(sentence)
			opening += rest[:end]
			rest = rest[end:]
		}
		opening = strings.TrimSpace(opening)
	}
	s.add(opening, 0)
	if fence.Open != "" {
		return slices.Insert(lines, 0, fence.Open)
	}
	return lines
}

// block keeps a code block only if it is very short, or is prose that someone quoted.
func (s *splitter) block(lines []string) {
	body := strings.Join(lines, "\n")
	switch {
	case len(body) < 120:
		if line := text.Line(body); line != "" {
			s.add(text.Code(line), Fragment)
		}
	case isProse(body):
		for _, line := range lines {
			s.line(line)
		}
	}
}

func isProse(s string) bool {
	common := 0
	for word := range strings.FieldsSeq(s) {
		if text.InList("the is to a of and", word) {
			common++
		}
	}
	return common*60 > len(s)
}

func (s *splitter) line(line string) {
	line = strings.TrimSpace(line)
	if !strings.ContainsFunc(line, unicode.IsLetter) || isPasted(line) {
		return
	}
	bold := text.Between(strings.TrimSuffix(line, ":"), "**", "**")
	isTitle := strings.HasPrefix(strings.TrimLeft(line, "#"), " ") || (bold != "" && !strings.Contains(bold, "**"))
	var shape Cues
	if strings.HasPrefix(line, "|") {
		shape = Fragment
	}
	line = withoutMarkup(line)
	if isTitle && utf8.RuneCountInString(line) < 100 {
		s.section = 0
		if text.ContainsAny(strings.ToLower(line), "context", "overview", "summary", "goal", "decision", "approach", "constraint", "user", "problem", "cause") {
			s.section = KeySection
		}
		s.add(line, Title)
		return
	}
	s.prose(line, shape)
}

// prose joins a short sentence to the next, which it usually needs.
func (s *splitter) prose(line string, shape Cues) {
	first := len(s.sentences)
	for _, sentence := range text.Sentences(line) {
		s.add(sentence, shape)
		last := len(s.sentences) - 1
		if last <= first {
			continue
		}
		before := &s.sentences[last-1]
		alike := before.Cues.Has(Narration) == s.sentences[last].Cues.Has(Narration)
		if alike && len(before.Text) <= 4*shortSentence && utf8.RuneCountInString(before.Text) <= shortSentence {
			before.Text += " " + s.sentences[last].Text
			before.Cues |= s.sentences[last].Cues
			s.sentences = s.sentences[:last]
		}
	}
}

func (s *splitter) add(sentence string, shape Cues) {
	if sentence == "" {
		return
	}
	most := sentenceBytes
	if s.byUser {
		most = longRequestBytes
	}
	cues := cuesOf(sentence) | shape | s.section
	s.sentences = append(s.sentences, Sentence{Text: text.Opening(sentence, most), Place: len(s.sentences), Cues: cues})
}

func withoutMarkup(line string) string {
	line = strings.TrimSpace(strings.Trim(line, "|"))
	if marker, rest, _ := strings.Cut(line, " "); strings.Trim(marker, "#") == "" || text.InList("- * + • >", marker) {
		line = rest
	}
	return text.Line(strings.ReplaceAll(line, "**", ""))
}

// isPasted recognises a line of a log, a stack trace or a terminal.
func isPasted(line string) bool {
	if text.HasAnyPrefix(line, "$ ", "❯", "│", "┌", "└", "├", "╵", "━", "▲", "time=", "goroutine ", `File "`, "@@ ") {
		return true
	}
	first, rest, _ := strings.Cut(line, " ")
	onlyPath := rest == "" && strings.Contains(first, "/") && !strings.HasPrefix(first, "http")
	frame := first == "at" && strings.ContainsAny(rest, "(/:")
	tagged := len(first) > 2 && text.Only(text.Between(first, "[", "]"), "_-:") && first != "[x]"
	dated := len(line) > 12 && strings.Trim(line[:12], "0123456789-/:T ") == ""
	fromTool := onlyPath || frame || tagged
	return fromTool || dated
}
