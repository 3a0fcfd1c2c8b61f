package hook

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// IsPreApproved reports whether the call that the agent is about to ask the user for is one that allow rules would cover.
func IsPreApproved(p *project.Project) bool {
	if file := p.Hook.File; file != "" {
		return filepath.Clean(file) == p.DraftPath()
	}
	arguments, isSimple := simpleCommand(p.Hook.Command)
	return isSimple && slices.ContainsFunc(installd.PreApproved, func(approved string) bool {
		program, leading, _ := strings.Cut(approved, " ")
		rest, found := strings.CutPrefix(arguments, p.Command(program)+" "+leading)
		return found && (rest == "" || rest[0] == ' ')
	})
}

// simpleCommand returns a command without its heredoc, if a shell would run one program for it, and expand nothing but ~.
func simpleCommand(command string) (line string, isSimple bool) {
	line, body, _ := strings.Cut(strings.TrimSpace(command), "\n")
	line, hasHeredoc := strings.CutSuffix(line, " <<'EOF'")
	lines := strings.Split(body, "\n")
	endsWithHeredoc := hasHeredoc && slices.Index(lines, "EOF") == len(lines)-1
	isOneLine := body == "" && !hasHeredoc
	return line, (endsWithHeredoc || isOneLine) && onlyWords(line)
}

func onlyWords(line string) bool {
	var quote rune
	for _, char := range line {
		isPlain := unicode.IsLetter(char) || unicode.IsDigit(char) || strings.ContainsRune(" ~/._-:,=+@%", char)
		switch {
		case char == quote:
			quote = 0
		case quote == '\'' || isPlain:
		case quote == '"' && !strings.ContainsRune("$`\\!", char):
		case quote == 0 && (char == '\'' || char == '"'):
			quote = char
		default:
			return false
		}
	}
	return quote == 0
}
