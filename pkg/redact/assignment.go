package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// assignment recognises a name and its value, with what joins them at s[i]: NAME=value,
// "name": "value", <name>value</name> or ("NAME", "value").
func assignment(s string, i int) span {
	if s[i] == ',' && (i == 0 || strings.IndexByte(`"'`, s[i-1]) < 0) {
		return span{}
	}
	name, start := nameBefore(s, i)
	if name == "" || text.HasAnyPrefix(s[i:], "==", "::") {
		return span{}
	}
	if secret := inHeader(s, i, name); secret.found() {
		return secret
	}
	opensParameter := start > 0 && (s[start-1] == '?' || s[start-1] == '&')
	inQuery := opensParameter && s[i] == '='
	w := weightIn(s, name, start, inQuery)
	// A test's verdict has a colon, and a script's counter holds a number or a sum.
	if name == "PASS" && s[i] == '=' && strings.TrimLeft(literalAt(s, i+1).text, "0123456789") != "" {
		w = certain
	}
	if w == harmless {
		return span{}
	}
	after := i + 1
	if text.HasAnyPrefix(s[i:], ":=", "=>") {
		after++
	}
	from := len(s) - len(strings.TrimLeft(strings.TrimPrefix(s[after:], "**"), " \t"))
	v := literalAt(s, from)
	switch {
	case inQuery:
		v = v.upTo("&#")
	case s[i] == '>':
		return inElement(s, start, v)
	case s[i] == ',':
		w = min(w, possible)
	case start > 0 && s[start-1] == ';': // a connection string
		v = v.upTo(";")
	}
	if w == certain && standsAsValue(s, name, start, v, s[i] == '=' && from == i+1) {
		return v.span
	}
	if w == possible && len(v.text) < 8 {
		return span{}
	}
	return v.ifSecret()
}

// weightIn lets a name's surroundings speak for it.
func weightIn(s, name string, start int, inQuery bool) weight {
	if inQuery && text.InList("key code session sessionid", strings.ToLower(name)) {
		return possible
	}
	if !strings.EqualFold(name, "value") {
		return weightOf(name)
	}
	// As in Kubernetes: the name is itself the value of the field before.
	label, _ := nameBefore(s, len(strings.TrimRight(strings.TrimSuffix(strings.TrimRight(s[:start], " \t\\\"'"), `\n`), " \t\r\n,")))
	return weightOf(label)
}

// standsAsValue reports whether what follows a certain name is a value, however plain, and not code or prose.
func standsAsValue(s, name string, start int, v literal, tight bool) bool {
	switch {
	case v.quoted:
		// A sentence in quotes is a message about the secret.
		return strings.Count(v.text, " ") < 2 || text.ContainsAny(strings.ToLower(name), "pass", "mnemonic")
	case tight && name == strings.ToUpper(name):
		return true
	case strings.ContainsAny(v.text, "([.*") || strings.Contains(strings.ToLower(v.text), strings.ToLower(name)):
		return false
	case tight:
		return true
	}
	// A line of YAML holds the name and one word. A type or a variable in code ends in a mark.
	opensLine := text.ContainsAny("\n"+strings.TrimRight(s[max(0, start-longestName):start], " \t-*")+"\x00", "\n\x00", `\n`+"\x00")
	endsLine := v.end == len(s) || text.HasAnyPrefix(s[v.end:], "\n", "\r", `\n`)
	plainWord := len(v.text) >= 6 && v.text == strings.ToLower(v.text)
	return opensLine && endsLine && plainWord
}

func inElement(s string, start int, v literal) span {
	if start == 0 || s[start-1] != '<' || !strings.HasPrefix(s[v.end:], "</") {
		return span{}
	}
	return v.span
}

// inHeader recognises the credentials in an HTTP header whose name ends at s[i].
func inHeader(s string, i int, name string) span {
	if s[i] != ':' || len(name) < len("cookie") {
		return span{}
	}
	from := len(s) - len(strings.TrimLeft(s[i+1:], " \\\"'"))
	switch strings.ToLower(name) {
	case "authorization", "proxy-authorization":
		v := literalAt(s, from)
		if text.Only(v.text, "-") && !looksSecret(v.text) && strings.HasPrefix(s[v.end:], " ") { // the scheme
			v = literalAt(s, v.end+1)
		}
		return v.ifSecret()
	case "cookie", "set-cookie":
		cookies := s[from:run(s, from, "=;._~%+/:|,- ")]
		for cookie := range strings.SplitSeq(cookies, ";") {
			if _, value, _ := strings.Cut(cookie, "="); looksSecret(literalAt(value, 0).text) {
				return span{from + strings.IndexByte(cookies, '=') + 1, from + len(strings.TrimRight(cookies, " "))}
			}
		}
	}
	return span{}
}

// inProse recognises "the password is X" and "PASSWORD 'X'", with the name's last word at s[start:end].
func inProse(s string, start, end int) span {
	word := s[start:end]
	if word == "BY" || word == "by" {
		if !strings.HasSuffix(strings.ToLower(s[max(0, start-11):start]), "identified ") {
			return span{}
		}
		return quotedOnly(literalAt(s, end+1))
	}
	if !mayEndName(word) {
		return span{}
	}
	name, _ := nameBefore(s, end)
	if weightOf(name) != certain {
		return span{}
	}
	from := end + 1
	if strings.HasPrefix(s[from:], "for ") { // "the password for the database is X"
		if n := strings.Index(text.Head(s[from:], 60), " is "); n >= 0 {
			from += n + 1
		}
	}
	linked := false
	for _, link := range [...]string{"is: ", "is ", "was ", "to ", "now "} {
		if strings.HasPrefix(s[from:], link) {
			from += len(link)
			linked = true
		}
	}
	v := literalAt(s, from)
	isPassword := strings.Contains(strings.ToLower(name), "pass")
	switch {
	case word == "PASSWORD" && v.quoted:
		return v.span
	case isPassword && linked && v.quoted && s[from] != '`':
		return v.span
	case !isPassword && !linked && len(v.text) < 16:
		return span{}
	}
	return v.ifSecret()
}

// mayEndName is a quick test, since it is made of every word.
func mayEndName(word string) bool {
	if len(word) < 3 {
		return false
	}
	const lowerCase = 0x20 // the word has only ASCII letters and digits
	end := word[len(word)-3:]
	switch string([]byte{end[0] | lowerCase, end[1] | lowerCase, end[2] | lowerCase}) {
	case "ord", "swd", "pwd", "ase", "ret", "ken", "key":
		return true
	}
	return false
}

func quotedOnly(v literal) span {
	if v.quoted {
		return v.span
	}
	return span{}
}

// selfNamed recognises a token such as acme_secret_X, with its telling part at s[start:end].
func selfNamed(s string, start, end int) span {
	switch s[start:end] {
	case "secret", "token", "key", "pat", "sk", "live", "api", "apikey", "tok", "SECRET", "TOKEN":
		first := s[end+1 : run(s, end+1, "")]
		if len(first) >= 16 && looksSecret(first) {
			return span{end + 1, run(s, end+1, "_-")}
		}
	}
	return span{}
}
