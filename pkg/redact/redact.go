// Package redact removes secrets from text, as a best effort.
//
// It knows the token formats of common vendors, private key blocks, JWTs, passwords in URLs,
// authorization headers, and values given to a name that sounds secret. It does not guess from
// randomness, so commit hashes and UUIDs stay readable, and a secret of unknown shape gets through.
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

// Text returns s with each secret replaced by "[REDACTED]". It takes one pass over s, and reads
// text that is still JSON-escaped as well as plain text.
func Text(s string) string {
	var b strings.Builder
	kept := 0
	for i := 0; i < len(s); {
		var secret span
		next := i + 1
		switch c := s[i]; {
		case text.IsAlnum(c):
			for next < len(s) && text.IsAlnum(s[next]) {
				next++
			}
			secret = token(s, i, next)
		case c == '\\' && next < len(s) && strings.IndexByte("nrt", s[next]) >= 0:
			next++ // the letter belongs to the escape, not to the word after it
		case c == ':' && strings.HasPrefix(s[i:], "://"):
			secret = urlPassword(s, i+3)
		case c == '=' || c == ':':
			secret = assignment(s, i)
		case c == '-' && next < len(s) && s[next] == '-':
			secret = privateKey(s, i)
			if secret.end == 0 {
				secret = option(s, i)
			}
		}
		if secret.end > secret.start && secret.start >= kept {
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

func urlPassword(s string, i int) span {
	authority := s[i:run(s, i, "-._~%!$&*+,;=:@^#?")]
	at := strings.LastIndexByte(authority, '@')
	colon := strings.IndexByte(authority, ':')
	if colon < 0 || colon > at || strings.HasPrefix(authority[colon+1:], "$") {
		return span{}
	}
	return span{i + colon + 1, i + at}
}
