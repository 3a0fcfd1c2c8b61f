package digest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// span is a stretch of a script.
type span struct{ from, to int }

// withoutFileContents puts an ellipsis for whatever text a script may write to a file: here-documents,
// what it echoes if it writes at all, and the programs that it gives to an editor or an interpreter.
func withoutFileContents(script string) string {
	if !text.ContainsAny(script, "<<", ">", "tee", "patch", "apply", "sed", "perl", "rite", "-Content", "Out-File") {
		return script
	}
	commands := commandsOf(script)
	writes := slices.ContainsFunc(commands, writesItsInput)
	sendsMessage := slices.ContainsFunc(commands, takesMessage)
	var cuts []span
	for _, c := range commands {
		feedsMessage := sendsMessage && c.inner && !c.writes
		isMessage := takesMessage(c) || feedsMessage
		if !isMessage {
			cuts = append(cuts, c.input)
		}
		cuts = append(cuts, contentArguments(c, writes)...)
	}
	slices.SortFunc(cuts, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var kept strings.Builder
	done := 0
	for _, cut := range cuts {
		cut.to = min(cut.to, len(script))
		if cut.from >= done && cut.to > cut.from {
			kept.WriteString(script[done:cut.from] + "…")
			done = cut.from + len(strings.TrimSuffix(script[cut.from:cut.to], "\n"))
		}
	}
	return kept.String() + script[done:]
}

func writesItsInput(c *command) bool {
	return c.writes || slices.ContainsFunc(c.words, func(word string) bool {
		return text.InList("tee patch apply apply_patch am dd sponge Out-File Set-Content Add-Content", word)
	})
}

// takesMessage recognises a commit or a pull request, whose text is the session's own account of its work.
func takesMessage(c *command) bool {
	words := withoutKeywords(c.words)
	commits := slices.Index(words, "git") == 0 && slices.Contains(words, "commit")
	return commits || (slices.Index(words, "gh") == 0 && slices.Contains(words, "pr"))
}

// contentArguments returns those of a command that hold text for a file. writes says that its script writes to one.
func contentArguments(c *command, writes bool) (cuts []span) {
	words := withoutKeywords(c.words)
	if len(words) > 1 && words[0] == "sudo" {
		words = words[1:]
	}
	if len(words) < 2 {
		return nil
	}
	spans := c.spans[len(c.spans)-len(words):]
	program := path.Base(words[0])
	last := len(words) - 1
	if inner := innerScript(words); inner != "" && withoutFileContents(inner) != inner {
		return spans[last:]
	}
	feeds := writes && text.InList("echo printf Write-Output", program)
	if feeds || program == "apply_patch" {
		return []span{{spans[1].from, spans[last].to}}
	}
	editsInPlace := text.InList("sed perl", program) && !onlyReads("sed", words[1:])
	for i, word := range words[1:] {
		isExpression := editsInPlace && !text.Only(word, "./_-*")
		substitutes := editsInPlace && strings.HasPrefix(word, "s/") && strings.Count(word, "/") >= 3
		writesFromCode := text.InList("-c -e -r", words[i]) && text.ContainsAny(word, "write", "Write", "appendFile", "put_contents")
		holdsContents := substitutes || writesFromCode || words[i] == "-Value"
		if isExpression || holdsContents {
			cuts = append(cuts, spans[i+1])
		}
	}
	return cuts
}

// showsFile reports whether a command prints what a file holds.
func showsFile(program string, args []string) bool {
	operands := len(slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || strings.Trim(arg, "+0123456789") == ""
	}))
	switch {
	case text.InList("cat head tail less more nl bat tac strings xxd od diff sort Get-Content type", program):
		return operands > 0
	case text.InList("sed awk grep egrep rg ag jq yq cut", program): // the first operand is no file
		return operands > 1
	case program == "git":
		return slices.ContainsFunc(args, func(arg string) bool {
			return text.InList("diff show blame grep cat-file -p", arg)
		}) &&
			!slices.ContainsFunc(args, func(arg string) bool {
				return text.InList("--stat --name-only --name-status", arg)
			})
	}
	return false
}
