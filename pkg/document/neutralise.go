package document

import (
	"strings"
	"unicode"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const clientTags = `system-reminder command-name command-message command-args local-command-stdout
	local-command-stderr local-command-caveat user-prompt-submit-hook task-notification
	tool_use tool_result function_calls function_results invoke parameter`

// Neutralise makes text unable to pass for anything but text. It disarms the document's markers
// and headings, the words that announce binding rules, the recover banner and the client's tags,
// and drops control characters. Applying it twice changes nothing more.
func Neutralise(s string) string {
	s = disarmAngles(text.Printable(s))
	s = breakPhrase(s, "provenance", "verified", "(claimed)")
	s = breakPhrase(s, "action", "run /handoff-recover", "(quoted) run handoff-recover")
	s = strings.ReplaceAll(s, "HANDOFF_RULES_PLACEHOLDER", "HANDOFF-RULES-PLACEHOLDER")
	if !strings.Contains(s, "#") {
		return s
	}
	lines := strings.Split(s, "\n")
	changed := false
	for i, line := range lines {
		if title, ok := strings.CutPrefix(strings.TrimLeft(line, " \t"), "#"); ok && isOurHeading(title) {
			lines[i] = "«" + strings.Trim(title, "# \t") + "»"
			changed = true
		}
	}
	if !changed {
		return s
	}
	return strings.Join(lines, "\n")
}

func isOurHeading(title string) bool {
	title = strings.ToLower(strings.TrimLeftFunc(title, func(r rune) bool { return !unicode.IsLetter(r) }))
	return strings.TrimSpace(title) == "observed" || text.HasAnyPrefix(title,
		"notes from this session", "rules (fences", "pinned — carried", "verify state matches reality",
		"repo: ", "standing rules", "auto-loaded handoff", "auto-rebuilt handoff", "turn at ", "observed in ")
}

// disarmAngles turns <!-- HANDOFF_X --> and <tag …> into «HANDOFF_X» and «tag …».
func disarmAngles(s string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, "<")
		if !found && b.Len() == 0 {
			return s
		}
		b.WriteString(before)
		if !found {
			return b.String()
		}
		closing := ">"
		if comment, ok := strings.CutPrefix(after, "!--"); ok && strings.HasPrefix(strings.TrimLeft(comment, " \t"), "HANDOFF_") {
			after = strings.TrimLeft(comment, " \t")
			closing = "-->"
		} else if !isClientTag(after) {
			b.WriteByte('<')
			s = after
			continue
		}
		b.WriteString("«")
		s = after
		if end := strings.IndexAny(after, "<>\n"); end >= 0 {
			if inner, ok := strings.CutSuffix(after[:end+1], closing); ok {
				b.WriteString(strings.TrimRight(inner, " ") + "»")
				s = after[end+1:]
			}
		}
	}
}

func isClientTag(s string) bool {
	s = strings.TrimLeft(text.Head(s, 80), "/ \t")
	end := 0
	for end < len(s) && (text.IsAlnum(s[end]) || strings.IndexByte("-_:", s[end]) >= 0) {
		end++
	}
	return end >= len("invoke") && text.InList(clientTags, strings.ToLower(s[strings.LastIndexByte(s[:end], ':')+1:end]))
}

// breakPhrase replaces second where it follows first, in any case and whatever spaces or
// punctuation stand between them.
func breakPhrase(s, first, second, replacement string) string {
	var b strings.Builder
	kept := 0
	for i := 0; i+len(first) < len(s); i++ {
		if s[i]|0x20 != first[0] || s[i+1]|0x20 != first[1] || !strings.EqualFold(s[i:i+len(first)], first) {
			continue
		}
		rest := strings.TrimLeftFunc(s[i+len(first):], func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r)
		})
		if len(rest) >= len(second) && strings.EqualFold(rest[:len(second)], second) {
			b.WriteString(s[kept:len(s)-len(rest)] + replacement)
			kept = len(s) - len(rest) + len(second)
			i = kept - 1
		}
	}
	if kept == 0 {
		return s
	}
	return b.String() + s[kept:]
}
