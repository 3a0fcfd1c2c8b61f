// Package redact removes secrets from text, as a best effort.
//
// It knows the token formats of common vendors, private key blocks, JWTs, credentials in URLs,
// headers and commands' flags, and values given to a name that sounds secret. It never goes by
// randomness alone, so commit hashes and UUIDs stay readable, and a secret that nothing names gets through.
// Start at [Text] and [Event].
//
// Redact before shortening: half a token is no longer recognised.
package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const mask = "[REDACTED]"

// span is the part of the text to hide. The zero span hides nothing.
type span struct{ start, end int }

// Text returns s with each secret replaced by "[REDACTED]". Its time is linear, and it reads
// text that is still JSON-escaped as well as plain text.
func Text(s string) string {
	// Colour codes or invisible characters could split a secret, and be dropped later.
	if visible := text.Printable(s); visible != s {
		if masked := scan(visible); masked != visible {
			return masked
		}
	}
	return scan(s)
}

func scan(s string) string {
	var b strings.Builder
	kept := 0
	for i := 0; i < len(s); {
		if s[i] == ' ' {
			i++
			continue
		}
		secret, next := secretAt(s, i)
		if secret.found() && secret.start >= kept {
			b.WriteString(s[kept:secret.start])
			b.WriteString(mask)
			kept = secret.end
			next = secret.end
		}
		i = next
	}
	if kept == 0 {
		return s
	}
	return b.String() + s[kept:]
}

func (v span) found() bool { return v.end > v.start }

// secretAt returns the secret that the word or the mark at s[i] gives away, and where the next begins.
func secretAt(s string, i int) (secret span, next int) {
	next = i + 1
	if text.IsAlnum(s[i]) {
		for next < len(s) && text.IsAlnum(s[next]) {
			next++
		}
		return afterWord(s, i, next), next
	}
	switch s[i] {
	case '\\':
		next = endOfEscape(s, i)
	case ':':
		if strings.HasPrefix(s[i:], "://") {
			return inURL(s, i+len("://")), next
		}
		secret = assignment(s, i)
	case '=', ',', '>':
		secret = assignment(s, i)
	case '@':
		secret = inDSN(s, i)
	case '-':
		secret = privateKey(s, i)
		if !secret.found() && (i == 0 || s[i-1] == ' ') {
			secret = flag(s, i)
		}
	}
	return secret, next
}

func afterWord(s string, start, end int) span {
	if end == len(s) {
		return token(s, start, end)
	}
	if secret := token(s, start, end); secret.found() {
		return secret
	}
	switch s[end] {
	case ' ':
		return inProse(s, start, end)
	case '_', '-':
		return selfNamed(s, start, end)
	}
	return span{}
}

// endOfEscape passes over an escape that is written out, so that its letters do not join the word after it.
func endOfEscape(s string, i int) int {
	for _, opening := range [...]string{`\u001b[`, `\x1b[`, `\033[`, `\e[`} {
		if rest, ok := strings.CutPrefix(s[i:], opening); ok {
			return min(len(s), len(s)-len(strings.TrimLeft(rest, "0123456789;"))+1)
		}
	}
	if text.HasAnyPrefix(s[i:], `\n`, `\r`, `\t`) {
		return i + 2
	}
	return i + 1
}

// run returns the end of the letters, digits and bytes of extra that start at i, looking no
// further than the longest secret could reach, so that the scan stays linear.
func run(s string, i int, extra string) int {
	const longest = 16 << 10
	for limit := min(len(s), i+longest); i < limit; i++ {
		if !text.IsAlnum(s[i]) && strings.IndexByte(extra, s[i]) < 0 {
			break
		}
	}
	return i
}

func privateKey(s string, i int) span {
	const begin = "-----BEGIN "
	if !strings.HasPrefix(s[i:], begin) {
		return span{}
	}
	label := s[i+len(begin) : run(s, i+len(begin), " ")]
	if !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	end := "-----END " + label + "-----"
	body, _, _ := strings.Cut(s[i+len(begin):], begin) // looking past the next block would be quadratic
	if n := strings.Index(body, end); n >= 0 {
		return span{i, i + len(begin) + n + len(end)}
	}
	// A key that was cut short ends where its lines of base64 do.
	stop := run(s, i+len(begin)+len(label), "-")
	for {
		start := len(s) - len(strings.TrimLeft(s[stop:], " \t\r\n"))
		next := run(s, start, `+/=\`)
		if next-start < 16 {
			return span{i, stop}
		}
		stop = next
	}
}
