package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNoGit reports a project outside git, or a machine without it.
var ErrNoGit = errors.New("git is not available here")

// gitPath searches PATH once. If that fails, exec reports why.
var gitPath = sync.OnceValue(func() string {
	if path, err := exec.LookPath("git"); err == nil {
		return path
	}
	return "git"
})

// git runs a command that changes nothing. GIT_* variables are dropped, since a project's
// settings could use them to point git at another repository.
func (c Checkout) git(ctx context.Context, args ...string) (string, error) {
	if !c.InGit() {
		return "", ErrNoGit
	}
	cmd := exec.CommandContext(ctx, gitPath(), append([]string{"--no-optional-locks", "-C", c.Root}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	// A partial clone would otherwise use the network. Older versions know only the second.
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	cmd.WaitDelay = 50 * time.Millisecond
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a child of git's, such as fsmonitor, may hold the pipe
		return string(out), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", ErrNoGit
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s took too long: %w", args[0], ctx.Err())
	case errors.As(err, &exit):
		return "", c.explain(args[0], exit)
	}
	return "", err
}

// OldestGit is the first version with all the options that we use.
const OldestGit = "2.24"

// explain gives the cause and the fix, where git's own words would mislead.
func (c Checkout) explain(command string, exit *exec.ExitError) error {
	said := string(exit.Stderr)
	switch {
	case strings.Contains(said, "safe.directory"):
		return errors.New("git refuses this repository, since another user owns it and we pass on no GIT_CONFIG_* variable; " +
			"run git config --global --add safe.directory " + text.Shell(text.Path(c.Root)))
	case text.ContainsAny(said, "xcode-select", "xcrun"):
		return errors.New("this git is only a stub; run xcode-select --install")
	case strings.Contains(strings.ToLower(said), "unknown option"):
		return errors.New("this git is too old; install " + OldestGit + " or later")
	}
	reason, _, _ := strings.Cut(said, "\n")
	return fmt.Errorf("git %s: %w: %s", command, exit, text.Line(reason))
}

func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// Status is the state of the working tree.
type Status struct {
	Head          string // empty before the first commit
	Branch        string // empty when detached
	Upstream      string
	Ahead, Behind int
	Changes       []Change
	// Hidden are the untracked files that were taken out of Changes, in lower case.
	Hidden []string
	// Unfinished describes a rebase, merge or the like that git is in the middle of.
	Unfinished string

	conflicts []string
}

// Change is one line of git status.
type Change struct {
	Code string // as in git status --short
	Path string
	From string // the old name of a renamed file
}

// Status runs git status.
func (c Checkout) Status(ctx context.Context) (*Status, error) {
	out, err := c.git(ctx, "status", "--porcelain=v2", "--branch", "--untracked-files=all", "-z")
	if err != nil {
		return nil, err
	}
	s := &Status{}
	records := fields(out)
	for i := 0; i < len(records); i++ {
		switch kind, rest, _ := strings.Cut(records[i], " "); kind {
		case "#":
			s.readHeader(rest)
		case "?":
			s.Changes = append(s.Changes, Change{Code: "??", Path: rest})
		case "1":
			s.Changes = append(s.Changes, change(rest, 8))
		case "u":
			conflict := change(rest, 10)
			s.Changes = append(s.Changes, conflict)
			s.conflicts = append(s.conflicts, conflict.Path)
		case "2":
			renamed := change(rest, 9)
			i++
			renamed.From = records[min(i, len(records)-1)]
			s.Changes = append(s.Changes, renamed)
		}
	}
	s.setUnfinished(c.unfinished(ctx))
	return s, nil
}

func change(record string, columns int) Change {
	parts := strings.SplitN(record, " ", columns)
	return Change{Code: strings.ReplaceAll(parts[0], ".", " "), Path: parts[len(parts)-1]}
}

func (s *Status) readHeader(header string) {
	switch key, value, _ := strings.Cut(header, " "); {
	case key == "branch.oid" && value != "(initial)":
		s.Head = value
	case key == "branch.head" && value != "(detached)":
		s.Branch = value
	case key == "branch.upstream":
		s.Upstream = value
	case key == "branch.ab":
		_, _ = fmt.Sscanf(value, "+%d -%d", &s.Ahead, &s.Behind) // both stay 0 if git did not count
	}
}

// Commit is one entry of git log.
type Commit struct {
	Hash, Subject string
	Time          time.Time
	Files         []string
}

// Recent returns the newest commits, without their files.
func (c Checkout) Recent(ctx context.Context, n int) ([]Commit, error) {
	commits, _, err := c.log(ctx, "-n", strconv.Itoa(n))
	return commits, err
}

// MaxCommits bounds what Since returns.
const MaxCommits = 200

// Since returns the commits that HEAD has gained since base, newest first, and whether base has
// left its history. An empty base stands for the time before the first commit.
func (c Checkout) Since(ctx context.Context, base string) (commits []Commit, rewritten bool, err error) {
	if base != "" && (!text.IsHex(base) || len(base) < 4) {
		return nil, false, fmt.Errorf("%q is not a commit hash", text.Head(base, 64))
	}
	span := "HEAD"
	if base != "" {
		span = base + "...HEAD"
	}
	commits, rewritten, err = c.log(ctx, "-n", strconv.Itoa(MaxCommits), "--left-right", "--name-only", "--no-renames", span)
	// Either base is gone, or the limit may have hidden it.
	baseUnseen := err != nil || len(commits) == MaxCommits
	gitWorks := ctx.Err() == nil && !errors.Is(err, ErrNoGit)
	if base != "" && baseUnseen && gitWorks {
		return commits, !c.Contains(ctx, base), ctx.Err()
	}
	return commits, rewritten, err
}

// Contains reports whether a commit is HEAD or one of its ancestors.
func (c Checkout) Contains(ctx context.Context, hash string) bool {
	if !text.IsHex(hash) {
		return false
	}
	_, err := c.git(ctx, "merge-base", "--is-ancestor", hash, "HEAD")
	return err == nil
}

func (c Checkout) log(ctx context.Context, args ...string) (commits []Commit, onlyInBase bool, err error) {
	// No file name starts with a slash, so that marks where a commit begins.
	out, err := c.git(ctx, slices.Concat([]string{"log", "-z", "--no-show-signature", "--format=/%m %h %ct %s"}, args, []string{"--"})...)
	skip := true
	for _, record := range fields(out) {
		if parts := strings.SplitN(record, " ", 4); record[0] == '/' && len(parts) == 4 {
			seconds, _ := strconv.ParseInt(parts[2], 10, 64) // git's own output
			skip = parts[0] == "/<"
			if skip {
				onlyInBase = true
			} else {
				commits = append(commits, Commit{Hash: parts[1], Subject: parts[3], Time: time.Unix(seconds, 0)})
			}
		} else if !skip {
			last := &commits[len(commits)-1]
			if last.Files == nil {
				record = strings.TrimPrefix(record, "\n")
			}
			last.Files = append(last.Files, record)
		}
	}
	return commits, onlyInBase, err
}

// Commit returns the commit that a revision names. rev is never read as an option.
func (c Checkout) Commit(ctx context.Context, rev string) (Commit, error) {
	commits, _, err := c.log(ctx, "-n", "1", "--no-abbrev", "--name-only", "--no-renames", "--end-of-options", rev+"^{commit}")
	if len(commits) == 0 {
		return Commit{}, cmp.Or(err, errors.New("no such commit"))
	}
	return commits[0], nil
}
