package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	longestName  = 80
	longestValue = 8 << 10
	// notValues follow a secret's name in source code and documentation.
	notValues = "true false null nil none undefined string str bool boolean int number any required optional"
)

// assignment recognises NAME=value, "name": "value" and name: value, with the operator at s[i].
func assignment(s string, i int) span {
	before := strings.TrimRight(s[max(0, i-longestName):i], " \t\"'\\")
	start := len(before)
	for start > 0 && (text.IsAlnum(before[start-1]) || before[start-1] == '_' || before[start-1] == '-') {
		start--
	}
	name := before[start:]
	if start > 0 && before[start-1] == '\\' && name != "" {
		name = name[1:]
	}
	if !secretName(name) || strings.HasPrefix(s[i:], "==") || strings.HasPrefix(s[i:], "::") {
		return span{}
	}
	after := i + 1
	if strings.HasPrefix(s[i:], ":=") || strings.HasPrefix(s[i:], "=>") {
		after++
	}
	from := len(s) - len(strings.TrimLeft(s[after:], " \t"))
	v, quoted := value(s, from)
	word := s[v.start:v.end]
	tight := s[i] == '=' && from == i+1
	switch {
	case quoted || tight && name == strings.ToUpper(name):
		return v
	case strings.ContainsAny(word, "([") || strings.HasPrefix(word, "*"):
		return span{} // an expression
	case tight, len(word) >= 6 && strings.ContainsAny(word, "0123456789"):
		return v
	case len(word) >= 6 && !strings.Contains(word, ".") && (v.end == len(s) || s[v.end] == '\n' || s[v.end] == '\r'):
		return v
	}
	return span{}
}

// option recognises --password value, with the dashes at s[i].
func option(s string, i int) span {
	end := i + 2
	for end < min(len(s), i+longestName) && (text.IsAlnum(s[end]) || s[end] == '-') {
		end++
	}
	if !strings.HasPrefix(s[end:], " ") || !secretName(s[i+2:end]) || strings.HasPrefix(s[i:], "--keep-") {
		return span{}
	}
	v, quoted := value(s, end+1)
	if word := s[v.start:v.end]; !quoted && (len(word) < 6 || word[0] == '-' || isPhrase(word)) {
		return span{}
	}
	return v
}

// value finds the quoted or bare value at s[i], unless it only stands for one.
func value(s string, i int) (v span, quoted bool) {
	rest := s[i:min(len(s), i+longestValue)]
	v = span{i, i + len(rest)}
	for _, quote := range [...]string{`"`, `'`, `\"`} {
		if body, ok := strings.CutPrefix(rest, quote); ok {
			v.start = i + len(quote)
			quoted = true
			line, _, _ := strings.Cut(body, "\n")
			line, _, _ = strings.Cut(line, quote)
			v.end = v.start + len(line)
		}
	}
	if n := strings.IndexAny(rest, " \t\r\n\"'`\\"); !quoted && n >= 0 {
		v.end = i + n
	}
	if !quoted {
		v.end = i + len(strings.TrimRight(s[i:v.end], ",;)}"))
	}
	word := s[v.start:v.end]
	if word == "" || text.HasAnyPrefix(word, "$", "<", "{", "…", mask) || len(word) < 10 && text.InList(notValues, strings.ToLower(word)) {
		return span{}, false
	}
	return v, quoted
}

func secretName(name string) bool {
	if len(name) < 3 {
		return false
	}
	lower := strings.ToLower(name)
	for _, suffix := range [...]string{"password", "passwd", "passphrase", "secret", "token", "mnemonic", "credential", "credentials", "_pass", "_pwd", "_auth", "key_base"} {
		if strings.HasSuffix(lower, suffix) {
			return true
		}
	}
	kind, ok := strings.CutSuffix(lower, "key")
	if !ok {
		return false
	}
	if strings.HasSuffix(name, "_KEY") {
		return !strings.HasSuffix(kind, "public_") && !strings.HasSuffix(kind, "primary_")
	}
	kind = strings.TrimRight(kind, "_-")
	for _, suffix := range [...]string{"api", "secret", "private", "access", "signing", "encryption", "account"} {
		if strings.HasSuffix(kind, suffix) {
			return true
		}
	}
	return false
}
