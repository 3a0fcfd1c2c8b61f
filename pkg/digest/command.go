package digest

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	commitCommand = "git commit"

	// wrappers run the command that follows them.
	wrappers = "time timeout env sudo nice npx bunx uvx uv poetry pipenv hatch pdm bundle exec run python python3 do then if"
	// checkers are checks whatever their arguments.
	checkers = `pytest unittest tox nox ruff mypy pyright flake8 pylint tsc eslint biome jest vitest mocha playwright
		golangci-lint staticcheck gotestsum rspec rubocop phpunit phpstan pest ctest ninja shellcheck bats xcodebuild`
	// runners are checks when given one of the targets.
	runners = `go cargo npm pnpm yarn bun deno make just mise task rake mix dotnet mvn mvnw gradle gradlew swift
		zig bazel cmake flutter dart composer sbt stack cabal turbo nx next vite rails node manage.py`
	targets = "test tests build lint check vet clippy typecheck type-check compile verify nextest analyze ci e2e"
)

// classify finds the last check in a shell script, and whether the script commits.
func classify(script string) (check string, commits bool) {
	for _, line := range commandLines(script) {
		for _, words := range line.commands {
			if isCheck(words) {
				check = line.text
				if len(check) > 2*labelBytes || strings.Contains(check, "\n") {
					check = strings.Join(words, " ")
				}
			}
			commits = commits || words[0] == "git" && slices.Contains(words[:min(6, len(words))], "commit") && !slices.Contains(words, "--dry-run")
		}
	}
	return check, commits
}

func isCheck(words []string) bool {
	for len(words) > 1 && (strings.Contains(words[0], "=") || strings.IndexByte("-0123456789", words[0][0]) >= 0 || text.InList(wrappers, path.Base(words[0]))) {
		words = words[1:]
	}
	program := path.Base(words[0])
	if slices.Contains(words, "--version") || slices.Contains(words, "--help") {
		return false
	}
	if text.InList(checkers, program) || program == "make" && len(words) == 1 {
		return true
	}
	if strings.HasSuffix(program, ".sh") {
		return strings.Contains(program, "test") || strings.Contains(program, "lint") || strings.Contains(program, "build")
	}
	return text.InList(runners, program) && slices.ContainsFunc(words[1:min(5, len(words))], func(word string) bool {
		target, _, _ := strings.Cut(strings.TrimLeft(word, "-"), ":")
		return text.InList(targets, target) && (word != "ci" || program != "npm")
	})
}

// commandLine is one line of a script and the unquoted words of each command on it.
type commandLine struct {
	text     string
	commands [][]string
}

// commandLines splits a script, leaving out quoted text and here-documents:
// a commit message that mentions "go test" runs nothing.
func commandLines(script string) (lines []commandLine) {
	for script != "" {
		var unquoted strings.Builder
		var heredoc string
		i := 0
		for ; i < len(script) && script[i] != '\n'; i++ {
			switch c := script[i]; {
			case c == '\\':
				i++
			case c == '\'' || c == '"':
				i = closingQuote(script, i)
			case strings.HasPrefix(script[i:], "<<") && heredoc == "":
				rest := strings.TrimLeft(script[i+2:], `- '"\`)
				heredoc = rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || r < 128 && text.IsAlnum(byte(r)) }))]
			default:
				unquoted.WriteByte(c)
			}
		}
		i = min(i, len(script))
		line := commandLine{text: script[:i]}
		for command := range strings.FieldsFuncSeq(unquoted.String(), func(r rune) bool { return r == ';' || r == '|' || r == '&' || r == '(' || r == ')' }) {
			if words := strings.Fields(command); len(words) > 0 {
				line.commands = append(line.commands, words)
			}
		}
		lines = append(lines, line)
		script = script[i:]
		if heredoc != "" {
			_, script, _ = strings.Cut(script, "\n"+heredoc)
		}
		script = strings.TrimPrefix(script, "\n")
	}
	return lines
}

func closingQuote(script string, open int) int {
	for i := open + 1; i < len(script); i++ {
		if script[i] == script[open] {
			return i
		}
		if script[i] == '\\' && script[open] == '"' {
			i++
		}
	}
	return len(script)
}

// commitsMade reads git's "[branch hash] subject" lines. A quiet or piped commit prints none,
// and then the message comes from the command.
func commitsMade(tool *transcript.Tool, output string) (commits []Commit) {
	for line := range strings.Lines(output) {
		where, subject, ok := strings.Cut(line, "] ")
		hash := where[strings.LastIndexByte(where, ' ')+1:]
		if ok && strings.HasPrefix(where, "[") && len(hash) >= 7 && text.IsHex(hash) && strings.TrimSpace(subject) != "" {
			commits = append(commits, Commit{hash, subject})
		}
	}
	if commits != nil || tool.Outcome != transcript.Succeeded || strings.Contains(output, "nothing to commit") {
		return commits
	}
	return []Commit{{tool.Commit, subjectOf(tool.Command)}}
}

func subjectOf(script string) string {
	_, script, _ = strings.Cut(script, "commit")
	first, rest, _ := strings.Cut(script, "\n")
	if strings.Contains(first, "<<") {
		first, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	} else if _, message, ok := strings.Cut(first, "m "); ok && message != "" {
		if message[0] == '"' || message[0] == '\'' {
			first = message[1:closingQuote(message, 0)]
		} else {
			first, _, _ = strings.Cut(message, " ")
		}
	} else {
		first = ""
	}
	if text.Line(first) == "" {
		return "(message not recorded)"
	}
	return first
}
