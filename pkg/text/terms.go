package text

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Length measures how much a text says, in any script: an ASCII character counts one, and one of Chinese two.
func Length(s string) int { return (len(s) + utf8.RuneCountInString(s)) / 2 }

// IsDense reports whether a character belongs to a script that packs a word into two or three.
func IsDense(r rune) bool { return r >= 0x2e80 && r <= 0xd7af && unicode.IsLetter(r) }

// Terms yields a text's words in lower case. In a dense script each pair of characters stands for a word.
func Terms(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		s = strings.ToLower(s)
		word := -1  // where the one in hand began
		dense := -1 // the character before, if it was dense
		for i, r := range s + " " {
			inWord := !IsDense(r) && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
			if word >= 0 && !inWord && !yield(s[word:i]) {
				return
			}
			if dense >= 0 && IsDense(r) && !yield(s[dense:i+utf8.RuneLen(r)]) {
				return
			}
			if !inWord {
				word = -1
			} else if word < 0 {
				word = i
			}
			dense = -1
			if IsDense(r) {
				dense = i
			}
		}
	}
}
