package digest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// script is what a shell command did, as far as its text shows.
type script struct {
	source string
	// dir is where its last command ran, and scratch means that this is some throwaway repository.
	dir     string
	scratch bool

	check string // the line that ran its last check
	// masked means that the script's exit status need not be that check's, and detached that it did not wait.
	masked, detached bool
	// changesBefore and changesAfter say that a command on that side of the check may have changed a file.
	changesBefore, changesAfter bool

	commits      []transcript.Commit
	showsFile    bool
	ours, others int // commands of the handoff tools, and those that are work
}

// readScript gives its directories as seen from where it starts.
func readScript(source string) *script {
	s := &script{source: source, dir: "."}
	s.read(source, position{})
	return s
}

// facts returns what is kept of a script. shown is its text without any file's contents.
func (s *script) facts(shown string) *transcript.Shell {
	facts := &transcript.Shell{
		Dir: s.dir, ChangesBefore: s.changesBefore, ChangesAfter: s.changesAfter, Commits: s.commits,
		ShowsFile: s.showsFile, OnlyHandoff: s.ours > 0 && s.others == 0,
	}
	if s.check == "" {
		return facts
	}
	if len(shown) > 2*labelBytes {
		shown = withoutFileContents(s.check)
	}
	facts.Check = short(withLineMarks(strings.ReplaceAll(shown, "\\\n", " ")), 2*labelBytes)
	facts.Masked = s.masked
	facts.Detached = s.detached
	return facts
}

// position is where a command stands in its script.
type position struct {
	line             string
	masked, detached bool
	depth            int // of shells within shells
}

func (s *script) read(source string, outer position) {
	commands := commandsOf(source)
	// Only && passes a failure on to the end of the script.
	lastBreak := -1
	for i := range len(commands) - 1 {
		if c := commands[i]; !c.inner && text.InList("; || &", c.next) {
			lastBreak = i
		}
	}
	for i, c := range commands {
		at := outer
		at.line = cmp.Or(outer.line, c.line)
		statusIsLost := i <= lastBreak || c.next == "|" || c.inner
		at.masked = outer.masked || statusIsLost || slices.Index(c.words, "!") == 0
		at.detached = outer.detached || c.next == "&"
		words := withoutKeywords(c.words)
		s.command(words, c.stdin, at)
		if len(words) > 0 && !c.writes && !isCheck(words) {
			s.showsFile = s.showsFile || c.reads || showsFile(path.Base(words[0]), words[1:])
		}
		if c.writes && !s.isLastCheck(c) {
			s.others++
			s.changes()
		}
	}
}

// isLastCheck spares a check that only writes its own log.
func (s *script) isLastCheck(c *command) bool {
	return s.check != "" && len(c.words) > 0 && isCheck(c.words)
}

// withoutKeywords drops what stands before a command's name. rtk is a proxy that only shortens output.
func withoutKeywords(words []string) []string {
	for len(words) > 0 {
		name, _, assigns := strings.Cut(words[0], "=")
		keyword := text.InList("if then else elif fi do done while until { } ! time rtk", words[0])
		if !keyword && (!assigns || !text.Only(name, "_")) {
			break
		}
		words = words[1:]
	}
	return words
}

func (s *script) changes() {
	if s.check == "" {
		s.changesBefore = true
	} else {
		s.changesAfter = true
	}
}

func (s *script) command(words []string, stdin string, at position) {
	if len(words) == 0 || words[0] == "for" {
		return
	}
	program := strings.TrimSuffix(path.Base(words[0]), ".exe")
	inner := innerScript(words)
	switch {
	case text.InList(ourTools, program):
		s.ours++
		return
	case program == "cd" || program == "pushd":
		s.enter(words[len(words)-1])
		return
	case inner != "" && at.depth < 3:
		at.depth++
		s.read(inner, at)
	case isCheck(words):
		s.check = at.line
		s.masked = at.masked
		s.detached = at.detached
		s.changesBefore = s.changesBefore || s.changesAfter
		s.changesAfter = false
	case program == "git":
		s.git(words[1:], stdin)
	case !onlyReads(program, words[1:]):
		s.changes()
	}
	if !text.InList("cat echo printf", program) { // these also feed Notes to our tools
		s.others++
	}
}

func (s *script) enter(dir string) {
	if strings.Contains(dir, unknownPart) || text.HasAnyPrefix(dir, "~", "-") {
		s.scratch = s.scratch || strings.Contains(s.source, "mktemp")
		s.dir = ""
		return
	}
	if s.dir != "" || path.IsAbs(dir) {
		s.dir = absolute(s.dir, dir)
	}
}
