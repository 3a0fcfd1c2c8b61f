package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

func withLineMarks(s string) string { return strings.ReplaceAll(strings.TrimSpace(s), "\n", " ⏎ ") }

// checkOutput keeps the lines of a check's output that tell of a failure, or else its last ones.
func checkOutput(output string, onlyFailures bool) string {
	var all, failures []string
	afterFailure := false
	for line := range strings.Lines(text.Printable(output)) {
		indented := text.HasAnyPrefix(line, " ", "\t")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		all = append(all, line)
		failure := TellsOfFailure(line)
		// The line under a failure often says what was wrong.
		if failure || (afterFailure && indented) {
			failures = append(failures, text.Opening(line, labelBytes))
		}
		afterFailure = failure
	}
	if len(failures) > 0 || onlyFailures {
		return text.Opening(strings.Join(failures, "\n"), outputBytes)
	}
	size := 0
	for i, line := range slices.Backward(all) {
		size += len(line) + 1
		if size > outputBytes*2/3 && i < len(all)-1 {
			all = all[i+1:]
			break
		}
	}
	return text.Opening(strings.Join(all, "\n"), outputBytes)
}

// TellsOfFailure reports whether a line of a check's output does.
func TellsOfFailure(line string) bool {
	lower := " " + strings.ToLower(text.Head(line, 200))
	if !text.ContainsAny(lower, "fail", "error", ":", "not ok", "✗", "✘", "✕") {
		return false
	}
	if text.HasAnyPrefix(lower, " ok ", " ok\t", " ✓", " ✔", " pass", " --- pass", " (pass)", " === run", " ? ", " exit code") {
		return false
	}
	for _, none := range []string{" 0 fail", " 0 error", " no error", " failures: 0", " errors: 0", " failed: 0"} {
		lower = strings.ReplaceAll(lower, none, "")
	}
	return namesPlaceInCode(line) || strings.Contains(line, "FAIL") ||
		text.ContainsAny(lower, " error:", " error[", " error ts", " error ", " panic:",
			" failed", " failing", "(fail)", "error: ", "✗", "✘", "✕", "not ok")
}

// namesPlaceInCode recognises a compiler's or linter's "file.go:12:3: message".
func namesPlaceInCode(line string) bool {
	for word := range strings.FieldsSeq(text.Head(line, 200)) {
		file, position, _ := strings.Cut(word, ":")
		numbered := len(position) > 1 && strings.Trim(position, "0123456789:") == ""
		// With no column, it is as likely a test's own log.
		if numbered && strings.Count(position, ":") == 2 && strings.Contains(file, ".") {
			return true
		}
	}
	return false
}
