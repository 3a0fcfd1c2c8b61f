package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	// maxTyped is how many sentences of each kind a session keeps: those that read like a standing wish, and the others.
	maxTyped = 12
	// typedLength is how long a message may be and still be taken for typed prose.
	typedLength = 900
)

// Instruction is a sentence that the user typed in their own voice.
type Instruction struct {
	Text string `json:"text"`
	Turn int    `json:"turn,omitempty"`
	// Standing means that it reads like a lasting wish, and Directs that it asks for something to be so, or not.
	Standing bool `json:"standing,omitempty"`
	Directs  bool `json:"directs,omitempty"`
}

// addTyped keeps the sentences of a message that may turn out to be a standing wish, by their wording or by coming again.
func addTyped(d *Digest, body string) {
	for _, typed := range Instructions(body) {
		typed.Turn = d.turn()
		asks := strings.HasSuffix(typed.Text, "?") || strings.HasSuffix(typed.Text, "？")
		length := text.Length(typed.Text)
		switch {
		case length > requestBytes:
		case typed.Standing:
			d.Instructions = append(newest(d.Instructions, maxTyped-1), typed)
		case length >= 18 && !asks:
			d.Typed = append(d.Typed, typed)
		}
	}
	for len(d.Typed) > 2*maxTyped {
		i := slices.IndexFunc(d.Typed, func(typed Instruction) bool { return !typed.Directs })
		d.Typed = slices.Delete(d.Typed, max(0, i), max(0, i)+1)
	}
}

// Instructions returns the sentences of a request that are in the user's own voice.
func Instructions(request string) (all []Instruction) {
	for _, sentence := range ownSentences(request) {
		all = append(all, Instruction{
			Text:     sentence,
			Standing: isStanding(sentence),
			Directs:  cuesOf(sentence).Has(Constraint),
		})
	}
	return all
}

// ownSentences leaves out whatever may be someone else's voice: a command's text, a paste, a quote.
func ownSentences(body string) (sentences []string) {
	isLong := text.Length(body) > typedLength || strings.Count(body, "\n") > 12
	if isLong || text.HasAnyPrefix(body, "/", "$", "#", "<", "{") || text.ContainsAny(body, "\n#", "following plan") {
		return nil
	}
	introduced := false
	for line := range strings.Lines(withoutQuotations(body)) {
		line = strings.TrimSpace(line)
		mark := itemMark(line)
		isIntroduced := introduced && line != "" && mark == ""
		if text.HasAnyPrefix(line, "```", "~~~", "---", `"""`, "<") || isHeader(line) || isIntroduced {
			break
		}
		if isPasted(line) || strings.HasPrefix(line, ">") {
			continue
		}
		if mark != "" {
			_, line, _ = strings.Cut(line, " ")
		}
		for _, sentence := range text.Sentences(line) {
			if citesAnother(sentence) {
				return sentences
			}
			introduced = introduced || introduces(sentence)
			if !strings.Contains(sentence, Gap) && !introduces(sentence) {
				sentences = append(sentences, text.Line(sentence))
			}
		}
	}
	return sentences
}

// withoutQuotations puts a gap for each that is long enough to be a sentence.
func withoutQuotations(body string) string {
	for _, marks := range [][2]string{{`"`, `"`}, {"“", "”"}, {"「", "」"}, {"『", "』"}, {"«", "»"}, {"„", "“"}, {" '", ".'"}} {
		var kept strings.Builder
		for {
			before, rest, _ := strings.Cut(body, marks[0])
			quoted, after, closed := strings.Cut(rest, marks[1])
			if !closed {
				break
			}
			kept.WriteString(before)
			if text.Length(quoted) >= 20 {
				kept.WriteString(Gap + ".")
			} else {
				kept.WriteString(marks[0] + quoted + marks[1])
			}
			body = after
		}
		body = kept.String() + body
	}
	return body
}

func isHeader(line string) bool {
	name, _, found := strings.Cut(strings.ToLower(line), ":")
	return found && text.InList("from to cc subject date sent de para assunto von betreff 差出人 件名 发件人 主题", name)
}

// citesAnother recognises "Their note says:" and the like, after which the words are not the user's.
func citesAnother(sentence string) bool {
	before, _, found := strings.Cut(sentence, ":")
	if !found {
		return false
	}
	words := " " + normal(before)
	reports := text.ContainsAny(words,
		" wrote ", " writes ", " says ", " said ", " reads ", " told ", " sent ", " mail ", " email ", " message ", " comment ")
	return reports && !text.ContainsAny(words, " i said ", " i told ", " i wrote ", " i already ")
}

// isStanding tells "never push" from "it never works".
func isStanding(sentence string) bool {
	words := " " + normal(sentence)
	if strings.HasSuffix(sentence, "?") && !text.HasAnyPrefix(words, " can you", " could you") {
		return false
	}
	if text.ContainsAny(words, " from now on", " going forward", " don't ever", " do not ever", " under no circumstances", " at all times",
		" de agora em diante", " a partir de agora", " a partir de ahora", " ab jetzt", " désormais", "今後は", "これからは", "从现在开始", "今后", "앞으로는") {
		return true
	}
	if !text.ContainsAny(words, "never", "always") {
		return false
	}
	const commanding = "please and but also so should must you we to just then"
	const reporting = "mind get got have had see saw said ran been was is a the"
	for clause := range strings.FieldsFuncSeq(sentence, func(r rune) bool { return strings.ContainsRune(",;:—(", r) }) {
		fields := strings.Fields(normal(strings.TrimLeft(clause, "\n -*")))
		for i, word := range fields[:max(0, len(fields)-1)] {
			next := fields[i+1]
			thirdPerson := strings.HasSuffix(next, "s") && !strings.HasSuffix(next, "ss") && !strings.HasSuffix(next, "us")
			reports := thirdPerson || strings.HasSuffix(next, "ed") || text.InList(reporting, next)
			isAbsolute := text.InList("never always", word) && !reports
			if isAbsolute && (i == 0 || text.InList(commanding, fields[i-1])) {
				return true
			}
		}
	}
	return false
}
