package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const longestName = 80

// weight says how surely a name stands for a secret.
type weight int

const (
	harmless weight = iota
	// possible names need a value that looks like one.
	possible
	// certain names make any literal value a secret.
	certain
)

const (
	tellingWords = "password passwd passphrase pwd secret token mnemonic credential credentials apikey secretkey accesskey privatekey"
	// weakWords are as often something else.
	weakWords = "pass pw pat auth sig signature dsn salt session sessionid sid jwt bearer"
	// keyKinds tell a secret key from one that sorts or looks up.
	keyKinds = "api secret private access signing encryption account master license auth app service client admin deploy ssh role"
	// aboutSecret words make the name one of something other than the secret itself.
	aboutSecret = `url uri path file dir name id ids type kind length len size count limit max min ttl expiry expires expiration
		endpoint header field hash label env var prefix format mode method provider enabled required at time timeout usage ref arn policy address`
	// copies are what follows a name when there are several such secrets.
	copies = "prod production dev development staging stage test live local old new primary secondary backup value base"
)

// weightOf judges a name by its parts, in snake, kebab or camel case.
func weightOf(name string) weight {
	if len(name) < 2 {
		return harmless
	}
	lower := strings.ToLower(name)
	if !text.ContainsAny(lower, "pa", "pw", "se", "tok", "key", "cred", "auth", "si", "mnem", "dsn", "salt", "jwt", "bearer") {
		return harmless
	}
	parts := partsOf(name)
	w := harmless
	for i, part := range parts {
		switch {
		case text.InList(tellingWords, part), strings.HasSuffix(part, "password"):
			w = certain
		case part == "key":
			w = weightOfKey(name, parts[:i])
		case text.InList(weakWords, part):
			w = max(w, weightOfWeak(name, part, i))
		case text.InList(aboutSecret, part):
			w = harmless
		case !text.InList(copies, part) && strings.Trim(part, "v0123456789") != "":
			w = min(w, possible)
		}
	}
	if text.InList("PWD OLDPWD PASS", name) { // the shell's directories, and a test's verdict
		return harmless
	}
	return w
}

func weightOfKey(name string, before []string) weight {
	switch {
	case len(before) == 0:
		return harmless
	case text.InList(keyKinds, before[len(before)-1]):
		return certain
	case text.InList("public pub primary foreign sort cache partition idempotency storage", before[len(before)-1]):
		return harmless
	case name == strings.ToUpper(name) || strings.ContainsAny(name, "_-"):
		return possible
	}
	return harmless
}

func weightOfWeak(name, part string, i int) weight {
	inVariable := i > 0 && name == strings.ToUpper(name)
	switch {
	case inVariable && text.InList("pass pw pat", part):
		return certain
	case text.InList("session sessionid sid", part): // mostly an id; a cookie's is caught as a header
		return harmless
	}
	return possible
}

func partsOf(name string) (parts []string) {
	start := 0
	for i := 0; i <= len(name); i++ {
		separator := i == len(name) || !text.IsAlnum(name[i])
		hump := !separator && i > 0 && isUpper(name[i]) && isLower(name[i-1])
		if !separator && !hump {
			continue
		}
		if i > start {
			parts = append(parts, strings.ToLower(name[start:i]))
		}
		start = i
		if separator {
			start++
		}
	}
	return parts
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

// nameBefore returns the name that ends just before s[i], past any quotes, brackets or emphasis, and where it starts.
func nameBefore(s string, i int) (name string, start int) {
	from := max(0, i-longestName)
	end := i
	for end > from && strings.IndexByte(" \t\"'\\]*`", s[end-1]) >= 0 {
		end--
	}
	start = end
	for start > from && isNameByte(s[start-1]) {
		start--
	}
	if start > 0 && start < end && s[start-1] == '\\' { // the letter belongs to an escape
		start++
	}
	// In prose, "API key" is one name.
	if strings.EqualFold(s[start:end], "key") && start > 1 && s[start-1] == ' ' {
		if kind, at := nameBefore(s, start-1); text.InList(keyKinds, strings.ToLower(kind)) {
			start = at
		}
	}
	return s[start:end], start
}

func isNameByte(c byte) bool { return text.IsAlnum(c) || c == '_' || c == '-' }
