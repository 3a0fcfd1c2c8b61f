package digest

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// This is a reader for only as much of the shell's syntax as it takes to find a script's commands.
// A full parser's start-up alone would cost every hook a twentieth of its time.

// unknownPart stands in a word for what only the shell could expand.
const unknownPart = "\x00"

// command is one simple command of a script.
type command struct {
	words []string
	spans []span // of the words
	// stdin is its here-document, and input where that or its here-string stands.
	stdin string
	input span
	// reads means that its input comes from a file.
	reads bool
	// writes means that its output goes to a file.
	writes bool
	// next is the operator after it: one of && || | & ; or, after the last, nothing.
	next string
	// inner means that it runs inside $(…), where its status is lost.
	inner bool
	// line is the whole line that it stands on.
	line string
}

type heredoc struct {
	delimiter string
	command   *command
}

// lexer splits a script into commands. It accepts any text.
type lexer struct {
	source   string
	at       int
	depth    int
	commands []*command
	heredocs []heredoc
}

func commandsOf(source string) []*command {
	l := &lexer{source: source}
	l.list()
	return l.commands
}

func (l *lexer) rest() string { return l.source[min(l.at, len(l.source)):] }

// list reads commands to the end of the script, or of the $(…) that it is in.
func (l *lexer) list() {
	lineStart := l.at
	lineFirst := len(l.commands)
	parentheses := 0
	c := &command{inner: l.depth > 0}
	end := func(operator string) {
		if len(c.words) > 0 || c.writes {
			c.next = operator
			l.commands = append(l.commands, c)
			c = &command{inner: l.depth > 0}
		}
	}
	endLine := func() {
		end(";")
		for _, done := range l.commands[lineFirst:] {
			done.line = l.source[lineStart:min(l.at, len(l.source))]
		}
	}
	for rest := l.rest(); rest != ""; rest = l.rest() {
		switch {
		case rest[0] == ')' && parentheses == 0 && l.depth > 0:
			endLine()
			l.at++
			return
		case rest[0] == '\n':
			endLine()
			l.at++
			l.readHeredocs()
			lineStart = min(l.at, len(l.source))
			lineFirst = len(l.commands)
		case rest[0] == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			l.at += len(comment)
		case text.HasAnyPrefix(rest, " ", "\t", "\r"):
			l.at++
		case text.HasAnyPrefix(rest, "\\\n"):
			l.at += 2
		case text.HasAnyPrefix(rest, "(", ")"):
			parentheses += strings.Count(rest[:1], "(") - strings.Count(rest[:1], ")")
			l.at++
		case text.HasAnyPrefix(rest, "&&", "||"):
			end(rest[:2])
			l.at += 2
		case text.HasAnyPrefix(strings.TrimLeft(rest[:min(3, len(rest))], "012&"), "<", ">"):
			l.redirection(c)
		case text.HasAnyPrefix(rest, "|", "&", ";"):
			end(rest[:1])
			l.at++
		default:
			from := l.at
			c.words = append(c.words, l.word())
			c.spans = append(c.spans, span{from, l.at})
		}
	}
	endLine()
}

func (l *lexer) redirection(c *command) {
	rest := strings.TrimLeft(l.rest(), "012&")
	target := strings.TrimLeft(rest, "<>&|-")
	operator := rest[:len(rest)-len(target)]
	l.at = len(l.source) - len(strings.TrimLeft(target, " \t"))
	from := l.at
	word := l.word()
	switch operator {
	case "<":
		c.reads = true
	case "<<<":
		c.input = span{from, l.at}
	case "<<", "<<-":
		l.heredocs = append(l.heredocs, heredoc{word, c})
	case ">", ">>", ">|":
		c.writes = c.writes || !strings.HasPrefix(word, "/dev/")
	}
}

// readHeredocs takes the bodies of those that the last line opened.
func (l *lexer) readHeredocs() {
	for _, h := range l.heredocs {
		body := l.rest()
		from := l.at
		length := 0
		for line := range strings.Lines(body) {
			closing, found := strings.CutPrefix(strings.TrimLeft(line, "\t"), h.delimiter)
			rest := strings.TrimSpace(closing)
			if found && (rest == "" || rest[0] == ')') {
				l.at += len(line) - len(closing)
				break
			}
			length += len(line)
		}
		h.command.stdin = body[:length]
		h.command.input = span{from, from + length}
		l.at += length
	}
	l.heredocs = nil
}

// word returns the next word without its quotes.
func (l *lexer) word() string {
	var b strings.Builder
	quoted := false
	for rest := l.rest(); rest != ""; rest = l.rest() {
		switch c := rest[0]; {
		case !quoted && strings.IndexByte(" \t\r\n;|&<>()", c) >= 0:
			return b.String()
		case c == '"':
			quoted = !quoted
			l.at++
		case c == '\'' && !quoted:
			literal, _, _ := strings.Cut(rest[1:], "'")
			b.WriteString(literal)
			l.at += len(literal) + 2
		case c == '\\':
			b.WriteString(strings.TrimPrefix(rest[1:min(2, len(rest))], "\n"))
			l.at += 2
		case strings.HasPrefix(rest, "$(") && l.depth < 8:
			b.WriteString(l.substitution())
		case c == '$' || c == '`':
			b.WriteString(unknownPart)
			l.at++
		default:
			b.WriteByte(c)
			l.at++
		}
	}
	return b.String()
}

// substitution reads $(…). Only "$(cat <<EOF …)" has a value that the text shows.
func (l *lexer) substitution() string {
	first := len(l.commands)
	l.at += len("$(")
	l.depth++
	l.list()
	l.depth--
	if inside := l.commands[first:]; len(inside) == 1 && inside[0].stdin != "" {
		return inside[0].stdin
	}
	return unknownPart
}
