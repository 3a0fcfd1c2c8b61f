package digest

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	ourTools = "handoff handoff-write handoff-load handoff-recover-tail handoff-search handoff-sync"

	// checkers are checks whatever their arguments.
	checkers = `pytest unittest tox nox ruff mypy pyright flake8 pylint tsc eslint biome jest vitest mocha playwright
		golangci-lint staticcheck gotestsum rspec rubocop phpunit phpstan pest ctest ninja shellcheck bats xcodebuild`
	// runners are checks when given one of the targets.
	runners = `go cargo npm pnpm yarn bun deno make just mise task rake mix dotnet mvn mvnw gradle gradlew swift
		zig bazel cmake flutter dart composer sbt stack cabal turbo nx next vite rails node manage.py`
	targets = "test tests build lint check vet clippy typecheck type-check compile verify nextest analyze ci e2e"

	// readers change no file.
	readers = `cat head tail less grep egrep rg ag ls ll tree pwd echo printf wc sort uniq cut tr diff cmp file stat du df
		which type whereis man true false test [ sleep date whoami uname ps pgrep lsof jq basename dirname realpath
		printenv export set exit wait nl column`
	// handlers take a program's name as data, and do not run it.
	handlers = "git gh rm cp mv mkdir touch ln chmod sed awk find kill pkill killall brew apt apt-get pip pip3 curl tee"
	// managing words come before a package's name.
	managing = "install i add remove uninstall get view info show ls list why update upgrade init create -v"
)

// isCheck looks past leading words that it does not know, since any of them may be a wrapper.
func isCheck(words []string) bool {
	first := path.Base(words[0])
	if text.InList(readers, first) || text.InList(handlers, first) {
		return false
	}
	if slices.Contains(words, "--version") || slices.Contains(words, "--help") {
		return false
	}
	for i, word := range words {
		if text.InList(managing, word) && word != "-v" {
			return false
		}
		if runsCheck(path.Base(word), words[i+1:], i == 0) {
			return true
		}
	}
	return false
}

func runsCheck(program string, args []string, first bool) bool {
	switch {
	case len(args) > 0 && text.InList(managing, args[0]) && args[0] != "-v":
		return false
	case text.InList(checkers, program):
		return true
	case strings.HasSuffix(program, ".sh"):
		return text.ContainsAny(program, "test", "lint", "build", "check")
	case program == "make" && len(args) == 0:
		return first
	}
	return text.InList(runners, program) && slices.ContainsFunc(args[:min(8, len(args))], func(arg string) bool {
		target, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), ":")
		installs := program == "npm" && arg == "ci"
		return text.InList(targets, target) && !installs
	})
}

// innerScript returns the script that a command hands to another shell, as in sh -c '…'.
func innerScript(words []string) string {
	last := len(words) - 1
	if last < 2 || !strings.Contains(words[last], " ") {
		return ""
	}
	shell := text.InList("sh bash zsh dash", path.Base(words[last-2])) && text.InList("-c -lc -ec -ic", words[last-1])
	if shell || words[last-1] == "--run" || words[0] == "ssh" {
		return words[last]
	}
	return ""
}

func onlyReads(program string, args []string) bool {
	switch program {
	case "sed":
		return !slices.ContainsFunc(args, func(arg string) bool {
			shortFlags := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
			return strings.HasPrefix(arg, "--in-place") || (shortFlags && strings.Contains(arg, "i"))
		})
	case "find":
		return !slices.ContainsFunc(args, func(arg string) bool {
			return text.HasAnyPrefix(arg, "-delete", "-exec", "-ok")
		})
	case "sort":
		return !slices.Contains(args, "-o")
	case "gh":
		return len(args) > 1 && text.InList("view list diff status checks create comment", args[1])
	}
	return text.InList(readers, program)
}
