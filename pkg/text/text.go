// Package text shortens and quotes other people's text so that it stays text.
package text

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Head returns at most n bytes from the start of s, ending on a whole character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for end := n; end >= max(0, n-utf8.UTFMax+1); end-- {
		if utf8.RuneStart(s[end]) {
			return s[:end]
		}
	}
	return s[:n] // no character spans the cut
}

// Characters returns at most the first n characters of s.
func Characters(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i]
		}
		n--
	}
	return s
}

// Tail returns at most n bytes from the end of s, marking a cut with an ellipsis.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return "…" + last(s, n-len("…"))
}

func last(s string, n int) string {
	i := len(s) - n
	for i < len(s) && !utf8.RuneStart(s[i]) {
		i++
	}
	return s[i:]
}

// Clip cuts s to n bytes. It keeps both ends, since a request often closes with its point.
func Clip(s string, n int) string {
	const gap = " … "
	if len(s) <= n {
		return s
	}
	n -= len(gap)
	return Head(s, n*2/3) + gap + last(s, n/3)
}

// Line folds s onto one line, where it cannot pass for a heading or a marker.
func Line(s string) string {
	plain := !strings.Contains(s, "  ") && strings.Trim(s, " ") == s
	for i := 0; plain && i < len(s); i++ {
		plain = s[i] >= ' ' && s[i] <= '~'
	}
	if plain {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for word := range strings.FieldsSeq(Printable(s)) {
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(word)
	}
	return b.String()
}

// Printable drops terminal escapes, control characters other than LF and TAB, and invisible
// characters that could hide or reorder words. Invalid UTF-8 passes through.
func Printable(s string) string {
	var b strings.Builder
	kept := 0
	for i := 0; i < len(s); {
		visible := s[i] >= ' ' && s[i] < 0x7f
		if visible || s[i] == '\n' || s[i] == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if !hidden(r, i == 0 || i == kept || s[i-1] < utf8.RuneSelf) {
			i += size
			continue
		}
		b.WriteString(s[kept:i])
		switch {
		case strings.HasPrefix(s[i:], "\x1b["):
			size = escapeLength(s[i:])
		case r == '\r' && !strings.HasPrefix(s[i+1:], "\n"), r == '\u2028', r == '\u2029':
			b.WriteByte('\n')
		}
		i += size
		kept = i
	}
	if kept == 0 {
		return s
	}
	// Dropping a byte can join the halves of another hidden character.
	return Printable(b.String() + s[kept:])
}

// escapeLength measures the terminal escape that starts s. One that was cut short has no final letter.
func escapeLength(s string) int {
	rest := strings.TrimLeft(s[len("\x1b["):], "0123456789;?")
	if rest != "" && rest[0] >= '@' && rest[0] <= '~' {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}

func hidden(r rune, afterASCII bool) bool {
	switch {
	case r < ' ', r >= 0x7f && r <= 0x9f, r == '\u00ad', r == '\u200b', r == '\ufeff':
		return true
	case r >= '\u2028' && r <= '\u202e', r >= '\u2060' && r <= '\u2069':
		return true
	}
	// Emoji and some scripts need joiners; ASCII never does.
	return afterASCII && r >= '\u200c' && r <= '\u200f'
}

// Path writes a file name on one line, with the escapes that the bash tool uses.
func Path(p string) string {
	if strings.ContainsAny(p, "\\\n\r") {
		p = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(p)
	}
	return strings.ReplaceAll(Printable(p), "\n", `\n`) // Unicode has line breaks of its own
}

// Code puts s in a Markdown code span that it can neither close nor break.
func Code(s string) string {
	s = strings.ReplaceAll(Printable(s), "\n", " ")
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	ticks := strings.Repeat("`", longestTicks(s)+1)
	return ticks + " " + s + " " + ticks
}

// Fenced puts s in a Markdown code block that it cannot close.
func Fenced(language, s string) string {
	fence := strings.Repeat("`", max(3, longestTicks(s)+1))
	return fence + language + "\n" + strings.TrimRight(s, "\n") + "\n" + fence + "\n"
}

func longestTicks(s string) int {
	longest := 0
	for {
		i := strings.IndexByte(s, '`')
		if i < 0 {
			return longest
		}
		rest := strings.TrimLeft(s[i:], "`")
		longest = max(longest, len(s)-i-len(rest))
		s = rest
	}
}

// IsBullet reports whether a line's first word marks an item of an unnumbered list.
func IsBullet(word string) bool { return InList("- * + • – ‣", word) }

// Fence tracks whether successive lines lie inside a Markdown code block.
type Fence struct {
	// Open is the run of backticks or tildes that would close the block, or empty outside one.
	Open string
}

// Feed takes the next line and reports whether it belongs to a block, its fences included.
func (f *Fence) Feed(line string) bool {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f.Open != ""
	}
	rest := strings.TrimLeft(line, line[:1])
	switch {
	case f.Open == "" && line[0] == '`' && strings.Contains(rest, "`"):
		return false // a code span
	case f.Open == "":
		f.Open = line[:len(line)-len(rest)]
	case rest == "" && strings.HasPrefix(line, f.Open):
		f.Open = ""
	}
	return true
}

// Shell quotes s as one word for a POSIX shell.
func Shell(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Only reports whether s is not empty and holds nothing but ASCII letters, digits and bytes of extra.
func Only(s, extra string) bool {
	for i := range len(s) {
		if !IsAlnum(s[i]) && strings.IndexByte(extra, s[i]) < 0 {
			return false
		}
	}
	return s != ""
}

// IsAlnum reports whether c is an ASCII letter or digit.
func IsAlnum(c byte) bool {
	letter := c|0x20 >= 'a' && c|0x20 <= 'z'
	digit := c >= '0' && c <= '9'
	return letter || digit
}

// IsHex reports whether s is not empty and holds only lowercase hex digits.
func IsHex(s string) bool {
	return s != "" && strings.Trim(s, "0123456789abcdef") == ""
}

// HasAnyPrefix reports whether s starts with one of the prefixes.
func HasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}

// ContainsAny reports whether s holds one of the parts.
func ContainsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// InList reports whether word is one of the space-separated words of list. Lists are
// constants rather than maps so that they cost nothing at process start.
func InList(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start := from + i
		end := from + i + len(word)
		from = start + 1
		startsWord := start == 0 || list[start-1] <= ' '
		endsWord := end == len(list) || list[end] <= ' '
		if startsWord && endsWord {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
	return false
}

// Hash returns 16 hex digits that identify s.
func Hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

// Count writes "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Minute writes t as documents and briefings show it.
func Minute(t time.Time) string {
	return t.UTC().Format("2006-01-02 15:04") + " UTC"
}

// WriteJSON writes v as one line of JSON, with <, > and & left readable.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// Between returns what s holds between a prefix and a suffix, or nothing if it lacks either.
func Between(s, prefix, suffix string) string {
	s, hasPrefix := strings.CutPrefix(s, prefix)
	s, hasSuffix := strings.CutSuffix(s, suffix)
	if !hasPrefix || !hasSuffix {
		return ""
	}
	return s
}
