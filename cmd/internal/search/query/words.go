package query

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Span is a stretch of a text, in bytes.
type Span struct{ Start, End int }

func isCJK(r rune) bool {
	return r >= 0x1100 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func isCJKAt(s string, i int) bool {
	r, _ := utf8.DecodeRuneInString(s[i:])
	return isCJK(r)
}

// words returns the runs of letters and digits. Each CJK character is a word of its own.
func words(s string) (spans []Span) {
	open := false
	for i, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) {
			open = false
			continue
		}
		end := i + utf8.RuneLen(r)
		if open && !isCJK(r) {
			spans[len(spans)-1].End = end
		} else {
			spans = append(spans, Span{i, end})
		}
		open = !isCJK(r)
	}
	return spans
}

// Words returns a text's words with one space between them, and nothing else.
func Words(s string) string {
	var b strings.Builder
	for _, w := range words(s) {
		b.WriteString(s[w.Start:w.End])
		b.WriteByte(' ')
	}
	return strings.TrimSuffix(b.String(), " ")
}

// Indexed returns what a text is found by: its words, and then the parts of its camelCase names.
func Indexed(s string) string {
	s = norm.NFKC.String(s)
	return Words(s) + " " + humps(s)
}

func humps(s string) string {
	var b strings.Builder
	for _, w := range words(s) {
		if parts := humpsOf(s, w); len(parts) > 1 {
			for _, part := range parts {
				b.WriteString(s[part.Start:part.End] + " ")
			}
		}
	}
	return b.String()
}

// humpsOf cuts parseHTTPReply before the H and the R. It returns nothing for a word with no such place.
func humpsOf(s string, w Span) (parts []Span) {
	isUpper := func(i int) bool { return s[i] >= 'A' && s[i] <= 'Z' }
	isLower := func(i int) bool { return i < w.End && s[i] >= 'a' && s[i] <= 'z' }
	start := w.Start
	for i := w.Start + 1; i < w.End; i++ {
		beginsWord := isLower(i+1) && isLower(i+2)
		if isUpper(i) && (isLower(i-1) || beginsWord) {
			parts = append(parts, Span{start, i})
			start = i
		}
	}
	if parts == nil {
		return nil
	}
	return append(parts, Span{start, w.End})
}
