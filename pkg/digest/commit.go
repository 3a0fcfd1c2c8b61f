package digest

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// NoSubject stands for a subject that the command does not show.
const NoSubject = "(message not recorded)"

// git reads the arguments of one git command.
func (s *script) git(args []string, stdin string) {
	here := *s
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		switch args[0] {
		case "-C":
			here.enter(args[1])
			args = args[1:]
		case "-c":
			args = args[1:]
		}
		args = args[1:]
	}
	const leaveFiles = "status log diff show blame branch rev-parse ls-files remote add push fetch tag config grep describe"
	switch {
	case len(args) == 0 || text.InList(leaveFiles, args[0]):
	case args[0] == "init" || args[0] == "clone":
		// A repository that is made elsewhere, and used at once, is a test's.
		s.scratch = s.scratch || text.ContainsAny(s.source, "cd ", " -C ")
	case args[0] != "commit":
		s.changes()
	case !here.scratch && !slices.Contains(args, "--dry-run"):
		subject := short(subjectOf(args, stdin), labelBytes)
		s.commits = append(s.commits, transcript.Commit{
			Subject: subject,
			Dir:     here.dir,
			Amends:  slices.Contains(args, "--amend"),
		})
	}
}

func subjectOf(args []string, stdin string) string {
	message := stdin
	for i, arg := range args {
		shortFlags := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		endsInM := shortFlags && strings.HasSuffix(arg, "m") && len(arg) <= len("-aqsm")
		takesNext := arg == "--message" || endsInM
		if takesNext && i+1 < len(args) {
			message = args[i+1]
			break
		}
		if text.HasAnyPrefix(arg, "--message=", "-m") {
			message = strings.TrimPrefix(strings.TrimPrefix(arg, "--message="), "-m")
			break
		}
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	if subject == "" || strings.Contains(subject, unknownPart) {
		return NoSubject
	}
	return subject
}

// madeCommits reads git's "[branch hash] subject" lines. A quiet or piped commit prints none,
// and then the message comes from the command.
func madeCommits(tool *transcript.Tool, output string) (made []transcript.Commit) {
	meant := tool.Shell.Commits
	if len(meant) == 0 {
		return nil
	}
	for line := range strings.Lines(output) {
		where, subject, _ := strings.Cut(line, "] ")
		hash := where[strings.LastIndexByte(where, ' ')+1:]
		isHash := len(hash) >= 7 && text.IsHex(hash)
		if isHash && strings.HasPrefix(where, "[") && strings.TrimSpace(subject) != "" {
			c := meant[min(len(made), len(meant)-1)]
			c.Hash = text.Head(hash, 64)
			c.Subject = short(subject, labelBytes)
			made = append(made, c)
		}
	}
	if made != nil || tool.Outcome != transcript.Succeeded || text.ContainsAny(output, "nothing to commit", "no changes added") {
		return made
	}
	made = slices.Clone(meant)
	made[len(made)-1].Hash = short(tool.Commit, 64)
	return made
}
