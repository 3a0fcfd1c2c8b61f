package digest

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	maxInstructions = 12
	// typedLength is how many characters a message may have and still be taken for typed prose.
	typedLength = 700
)

// Instruction is something that the user asked for in lasting words, such as "never" or "from now on".
type Instruction struct {
	Text string `json:"text"`
	Turn int    `json:"turn,omitempty"`
}

// addInstructions takes them only from short typed prose: a paste or a plan is someone else's voice.
func addInstructions(d *Digest, body string) {
	message := d.Said[len(d.Said)-1]
	if !message.has(Standing) || utf8.RuneCountInString(body) > typedLength {
		return
	}
	if text.ContainsAny(body, "```", "\n#", "following plan") || strings.Count(body, "\n") > 8 {
		return
	}
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		if isPasted(line) || strings.HasPrefix(line, ">") {
			continue
		}
		for _, sentence := range text.Sentences(withoutMarkup(line)) {
			if isInstruction(sentence) {
				newer := Instruction{Text: text.Opening(sentence, requestBytes), Turn: d.turn()}
				d.Instructions = slices.DeleteFunc(d.Instructions, func(old Instruction) bool { return Replaces(newer.Text, old.Text) })
				d.Instructions = append(newest(d.Instructions, maxInstructions-1), newer)
			}
		}
	}
}

// isInstruction tells "never push" from "it never works".
func isInstruction(sentence string) bool {
	words := " " + normal(sentence)
	if strings.HasSuffix(sentence, "?") && !text.HasAnyPrefix(words, " can you", " could you") {
		return false
	}
	if text.ContainsAny(words, " from now on", " going forward", " don't ever", " do not ever", " under no circumstances", " at all times") {
		return true
	}
	const commanding = "please and but also so should must you we to just then"
	for clause := range strings.FieldsFuncSeq(sentence, func(r rune) bool { return strings.ContainsRune(",;:—(", r) }) {
		fields := strings.Fields(normal(clause))
		for i, word := range fields[:max(0, len(fields)-1)] {
			next := fields[i+1]
			const reporting = "mind get got have had see saw said ran been was is a the works fails"
			reports := strings.HasSuffix(next, "ed") || text.InList(reporting, next)
			if text.InList("never always", word) && !reports && (i == 0 || text.InList(commanding, fields[i-1])) {
				return true
			}
		}
	}
	return false
}

// Replaces reports whether a newer instruction is on the same subject as an older one.
// In doubt it says no, since two that are both shown do less harm than one that is lost.
func Replaces(newer, older string) bool {
	a := subjectWords(newer)
	b := subjectWords(older)
	if len(a) == 0 || len(b) == 0 {
		return newer == older
	}
	shared := len(slices.DeleteFunc(slices.Clone(a), func(word string) bool { return !slices.Contains(b, word) }))
	fewer := min(len(a), len(b))
	if forbids(newer) && forbids(older) {
		return shared == len(b) // two prohibitions can both hold
	}
	sameAct := leadingVerb(newer) == leadingVerb(older)
	sameTopic := a[len(a)-1] == b[len(b)-1] || (shared >= 2 && 2*shared >= fewer)
	return 4*shared >= 3*fewer || (sameAct && sameTopic)
}

func forbids(instruction string) bool {
	return text.ContainsAny(" "+normal(instruction), " never ", " don't ", " do not ")
}

const fillerWords = `never always from now on going forward ever don't do not please and but also so should must you we i to the a an
	of in for with it this that our your my be is are any all actually instead anymore longer no remember`

func contentWords(instruction string) []string {
	words := strings.Fields(strings.ReplaceAll(normal(instruction), ":", " "))
	return slices.DeleteFunc(words, func(word string) bool { return text.InList(fillerWords, word) })
}

func leadingVerb(instruction string) string { return contentWords(instruction)[0] }

func subjectWords(instruction string) (words []string) {
	for _, word := range contentWords(instruction) {
		word = strings.TrimSuffix(strings.Trim(word, "`"), "s")
		if word != "use" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
