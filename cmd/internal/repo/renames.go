package repo

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Rename is a name that a file or directory had until some time.
type Rename struct {
	From  string
	Until time.Time
}

// FormerNames follows a path back through git's renames, a staged one included.
func (a *Asker) FormerNames(path string) (former []Rename) {
	ask := func(args ...string) []string {
		args = slices.Insert(args, 1, "-z", "--name-status", "--find-renames", "--diff-filter=R")
		out, _ := a.checkout.git(a.Context(), args...) // with no git there are none
		return fields(out)
	}
	former = follow(ask("diff", "--cached"), path)
	if len(former) > 0 {
		path = former[0].From
	}
	log := []string{"log", "--no-show-signature", "--format=/%ct"}
	if sys.IsDir(filepath.Join(a.Root, path)) { // git follows only a file
		return append(former, follow(ask(append(log, "-n", "100")...), path)...)
	}
	return append(former, follow(ask(append(log, "--follow", "--", ":(literal)"+path)...), path)...)
}

// follow reads a list of renames, the newest first, in which each commit's time comes before its own.
func follow(records []string, path string) (former []Rename) {
	until := time.Now()
	names := []string{path}
	for len(records) > 0 {
		if seconds, isTime := strings.CutPrefix(records[0], "/"); isTime || len(records) < 3 {
			unix, _ := strconv.ParseInt(strings.TrimSpace(seconds), 10, 64) // git's own output
			until = time.Unix(unix+1, 0)
			records = records[1:]
			continue
		}
		from := records[1]
		to := records[2]
		records = records[3:]
		if slices.Contains(names, to) || strings.HasPrefix(to, path+"/") {
			names = append(names, from)
			former = append(former, Rename{from, until})
		}
	}
	return former
}

// Before returns when any of a commit's files was last committed before it. It is zero if none was.
func (a *Asker) Before(c Commit) time.Time {
	const most = 100
	args := []string{"-n", "1", c.Hash + "^", "--"}
	for _, file := range c.Files[:min(most, len(c.Files))] {
		args = append(args, ":(literal)"+file)
	}
	// The first commit has none before it.
	out, _ := a.checkout.git(a.Context(), append([]string{"log", "--no-show-signature", "--format=%ct"}, args...)...)
	if seconds, err := strconv.ParseInt(strings.TrimSpace(out), 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}
