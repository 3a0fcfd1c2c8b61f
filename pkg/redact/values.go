package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	longestValue = 8 << 10
	// notValues follow a secret's name in source code and documentation.
	notValues = `true false null nil none undefined string str bool boolean int number any required optional redacted
		include omit same-origin read write inherit`
)

// literal is a value as it stands in the text.
type literal struct {
	span
	text   string
	quoted bool
}

// literalAt finds the quoted or bare value at s[i], unless it only stands for one.
func literalAt(s string, i int) literal {
	i = min(i, len(s))
	rest := s[i:min(len(s), i+longestValue)]
	v := literal{span: span{i, i}}
	for _, quote := range [...]string{`"`, `'`, `\"`, "`"} {
		if body, ok := strings.CutPrefix(rest, quote); ok {
			v.start = i + len(quote)
			v.quoted = true
			v.text, _, _ = strings.Cut(body, "\n")
			v.text, _, _ = strings.Cut(v.text, quote)
		}
	}
	if !v.quoted {
		v.text = rest
		if n := strings.IndexAny(rest, " \t\r\n\"'`\\"); n >= 0 {
			v.text = rest[:n]
		}
		v.text, _, _ = strings.Cut(v.text, "</")
		v.text = strings.TrimRight(v.text, ",;)}.")
	}
	v.end = v.start + len(v.text)
	placeholder := text.HasAnyPrefix(v.text, "$", "<", "{", "…", "...", "***", "%", "REDACTED", mask[:len(mask)-1])
	keyword := len(v.text) < 12 && text.InList(notValues, strings.ToLower(v.text))
	closesAString := v.quoted && text.HasAnyPrefix(v.text, ", ", " +", ")") // the quote was the end of the name's own
	if placeholder || keyword || closesAString {
		return literal{}
	}
	return v
}

// upTo ends a bare value at the first of some separators.
func (v literal) upTo(separators string) literal {
	if n := strings.IndexAny(v.text, separators); n >= 0 && !v.quoted {
		v.text = v.text[:n]
		v.end = v.start + n
	}
	return v
}

// ifSecret returns the value's span if it looks chosen or random.
func (v literal) ifSecret() span {
	if looksSecret(v.text) {
		return v.span
	}
	return span{}
}

// looksSecret tells a password or a key from a word, a number, a path or code.
func looksSecret(s string) bool {
	if len(s) < 6 || strings.Contains(s, " ") || isCode(s) {
		return false
	}
	var letters, digits, symbols, humps int
	for i := range len(s) {
		switch c := s[i]; {
		case isUpper(c) || isLower(c):
			letters++
			if i > 0 && isUpper(c) && isLower(s[i-1]) {
				humps++
			}
		case '0' <= c && c <= '9':
			digits++
		case strings.IndexByte("!@#$%^&*+", c) >= 0:
			symbols++
		}
	}
	mixed := letters > 1 && digits+symbols > 0
	jumbled := len(s) >= 12 && 4*humps >= len(s)
	return mixed || jumbled
}

// isCode recognises an expression, a type, a path or a name made of words.
func isCode(s string) bool {
	if text.HasAnyPrefix(s, "/", "./", "../", "~/", "http", "*", "&", "[", "(", "@", "--") {
		return true
	}
	name, arguments, calls := strings.Cut(s, "(")
	if calls && isWords(name) && !strings.ContainsAny(text.Head(arguments, 1), "0123456789") {
		return true
	}
	name, _, _ = strings.Cut(s, "[")
	name, _, _ = strings.Cut(name, "<")
	return isWords(strings.TrimRight(name, "!*"))
}

// isWords reports whether s is a name made of words, with no digits but a version or a well-known size.
func isWords(s string) bool {
	if !text.Only(s, "_-./:") {
		return false
	}
	parts := partsOf(s)
	short := 0
	for _, part := range parts {
		word := part
		sizes := [...]string{
			"25519", "256k1", "128", "256", "384", "512", "int8", "utf8", "int16", "int32", "int64",
			"base64", "base58", "v1", "v2", "v3", "auth2",
		}
		for _, size := range sizes {
			word = strings.Replace(word, size, "", 1)
		}
		if strings.ContainsAny(word, "0123456789") {
			return false
		}
		if len(part) <= 2 {
			short++
		}
	}
	return short < 4
}
