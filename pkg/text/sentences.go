package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentences splits one line of prose, in any script. It never cuts inside a code span.
func Sentences(line string) (sentences []string) {
	start := 0
	inCode := false
	for i, r := range line {
		if r == ' ' || (r >= 'a' && r < utf8.RuneSelf) {
			continue // most of any line
		}
		if r == '`' && (inCode || strings.Contains(line[i+1:], "`")) {
			inCode = !inCode
		}
		if inCode || i < start || !isTerminal(r) {
			continue
		}
		end := len(line) - len(strings.TrimLeft(line[i+utf8.RuneLen(r):], `"')]*”’」』）`))
		// Scripts with marks of their own need no space after them.
		if r >= utf8.RuneSelf || breaksBetween(line[start:i], line[end:]) {
			sentences = append(sentences, strings.TrimSpace(line[start:end]))
			start = end
		}
	}
	if rest := strings.TrimSpace(line[start:]); rest != "" {
		sentences = append(sentences, rest)
	}
	return sentences
}

func isTerminal(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '.' || r == '!' || r == '?'
	}
	return strings.ContainsRune("。！？।॥؟۔։።။។", r)
}

// breaksBetween tells the end of a sentence from a dot in a name, an abbreviation or a list's number.
func breaksBetween(before, after string) bool {
	if !strings.HasPrefix(after, " ") || strings.HasSuffix(before, ".") {
		return false
	}
	word := strings.TrimLeft(before[strings.LastIndexByte(before, ' ')+1:], "(")
	listNumber := strings.Trim(before, "0123456789 ") == ""
	if listNumber || InList("e.g i.e vs cf Mr Dr", word) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(after[1:])
	// People type in lower case too, so only a short word before it suggests an abbreviation.
	return !unicode.IsLower(next) || utf8.RuneCountInString(word) > 3
}

// Opening returns the start of s in at most n bytes. It ends between words where it can, and marks a cut.
func Opening(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head := Head(s, n-len("…"))
	if i := strings.LastIndexByte(head, ' '); i > len(head)*4/5 {
		head = head[:i]
	}
	return head + "…"
}

// ClipLines cuts s to about n bytes by leaving out whole lines from its middle, or failing that as [Clip] does.
func ClipLines(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head := Head(s, n*2/3-2)
	tail := last(s, n/3-4)
	i := strings.LastIndexByte(head, '\n')
	j := strings.IndexByte(tail, '\n')
	if i < len(head)/2 || j < 0 || j > len(tail)/2 {
		return Clip(s, n)
	}
	return head[:i] + "\n…" + tail[j:]
}

// OpeningCharacters is [Opening] for a limit of n characters.
func OpeningCharacters(s string, n int) string { return Opening(s, len(Characters(s, n))) }
