package drift

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// loadable is how much of the Notes a briefing has room for, beside its frame and Observed.
const loadable = 7000

// Lint says what would stop a reader with no context from starting on the Notes.
func Lint(root string, notes *document.Notes) (problems []string) {
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if notes.Text(document.NextStep) == "" {
		add("no next step: add a Next step section with one literal action")
	}
	markdown := notes.Markdown()
	if !hasDoD(markdown, notes.Text(document.NextStep)) {
		add("no DoD: say what counts as done, in a **DoD:** line under Next step")
	}
	for _, file := range listed(notes) {
		name := text.Code(text.Path(file.Path))
		content, err := read(root, file.Path)
		if errors.Is(err, fs.ErrNotExist) {
			add("%s does not exist: give paths from the project's root", name)
		} else if err != nil && len(file.Anchors) > 0 {
			add("%s: %v", name, err)
		}
		for _, anchor := range file.Anchors {
			if problem := anchorProblem(content, anchor); problem != "" && err == nil {
				add("%s %s: an anchor must match exactly once", name, problem)
			}
		}
	}
	if n := len(notes.Items(document.ExpectedState)) - len(notes.Predicates()); n > 0 {
		add("%s under Expected state not of the form `command` → `output`", text.Count(n, "line"))
	}
	if items, prose := document.ParseItems(notes.Text(document.Rules)); prose != "" && items != nil {
		add("text under Rules that is not a list item does not become a rule")
	}
	prose := withoutCode(notes)
	if reference := lineReference(prose); reference != "" {
		add("%q is a line number, which the next edit moves: quote an anchor instead", reference)
	}
	prose = strings.ToLower(prose)
	pointsBack := []string{
		"as discussed", "as mentioned above", "as mentioned earlier", "as we said", "as noted earlier", "see the conversation",
	}
	for _, phrase := range pointsBack {
		if _, rest, found := strings.Cut(prose, phrase); found {
			if strings.HasPrefix(rest, " above") {
				phrase += " above"
			}
			add("%q points at a conversation that the reader has not seen: state the fact", phrase)
		}
	}
	if len(markdown) > loadable {
		add("too long to load whole: %d bytes, where a briefing has room for about %d", len(markdown), loadable)
	}
	return problems
}

func hasDoD(markdown, nextStep string) bool {
	markdown = strings.ToLower(markdown)
	nextStep = strings.ToLower(nextStep)
	for _, sign := range []string{"dod:", "dod**", "[dod]", "# dod", "definition of done"} {
		if strings.Contains(markdown, sign) {
			return true
		}
	}
	return strings.Contains(nextStep, "done when") || strings.Contains(nextStep, "done if") || strings.Contains(nextStep, "done:")
}

// withoutCode leaves out code blocks and Expected state, where output is quoted as it came.
func withoutCode(notes *document.Notes) string {
	var b strings.Builder
	for _, section := range notes.Sections {
		var fence text.Fence
		for line := range strings.SplitSeq(section.Body, "\n") {
			if !fence.Feed(line) && section.Topic != document.ExpectedState {
				b.WriteString(line + "\n")
			}
		}
	}
	return b.String()
}

// lineReference finds "file.go:12" or "line 12".
func lineReference(prose string) string {
	previous := ""
	for word := range strings.FieldsSeq(prose) {
		word = strings.Trim(word, "`(),.;*")
		path, numbered := withoutLineNumber(word)
		extension := path[strings.LastIndexByte(path, '.')+1:]
		isAddress := strings.Trim(extension, "0123456789") == "" || text.InList("com org net io dev local internal", extension)
		isFile := extension != path && !isAddress
		if numbered && isFile {
			return word
		}
		if text.InList("line lines", previous) && strings.IndexAny(word, "0123456789") == 0 {
			return previous + " " + word
		}
		previous = strings.ToLower(word)
	}
	return ""
}
