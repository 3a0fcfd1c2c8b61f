package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// mirror is our own bare repository, through which all packs go to and from the user's.
type mirror struct {
	dir, url   string
	unattended bool
	// hash is the kind for a new repository.
	hash string
}

// branchPrefix is followed by a machine's random id.
const branchPrefix = "refs/heads/handoff/"

// transferLimit ends a transfer that nobody is watching.
const transferLimit = 10 * time.Minute

// command keeps the user's credentials and transports. It drops what would point git at another
// repository, since a project's settings can set variables.
func (m mirror) command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{
		"--git-dir", m.dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "push.gpgSign=false", "-c", "maintenance.auto=false",
		"-c", "gc.auto=0", "-c", "pack.window=0", "-c", "core.compression=0",
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = filepath.Dir(m.dir)
	cmd.WaitDelay = 100 * time.Millisecond
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		kept := text.HasAnyPrefix(v, "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS=", "GIT_EXEC_PATH=",
			"GIT_TERMINAL_PROMPT=", "GIT_ALLOW_PROTOCOL=", "GIT_CONFIG_NOSYSTEM=")
		return strings.HasPrefix(v, "GIT_") && !kept
	})
	// The user's settings may ask for reftable, whose locks are not the ones that we clear.
	cmd.Env = append(cmd.Env, "GIT_DEFAULT_HASH="+cmp.Or(m.hash, usualHash), "GIT_DEFAULT_REF_FORMAT=files", "LC_ALL=C")
	if m.unattended {
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=",
			"SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
		sys.KillWithChildren(cmd)
	}
	return cmd
}

func (m mirror) run(limit time.Duration, stdin []byte, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := m.command(ctx, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ssh may keep a connection open for the next time
		return string(out), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("sync needs git, which is not on PATH")
	case ctx.Err() != nil:
		return "", fmt.Errorf("no answer within %v", limit)
	case exited:
		return "", errors.New(text.Clip(text.Line(redact.Text(string(exit.Stderr))), 300))
	}
	return "", err
}

// prepare makes the repository, and clears what a killed git left locked. Our own lock keeps any other away.
func (m mirror) prepare() error {
	if !sys.Exists(filepath.Join(m.dir, "ready")) {
		return m.create(usualHash)
	}
	for _, dir := range []string{"", "refs/ours", "refs/theirs"} {
		sys.Sweep(filepath.Join(m.dir, dir), time.Now().Add(time.Hour), func(name string) bool {
			return strings.HasSuffix(name, ".lock")
		})
	}
	return nil
}

// The kinds of hash that a repository can have.
const (
	usualHash  = "sha1"
	longerHash = "sha256"
)

// create makes the repository anew.
func (m mirror) create(hash string) error {
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	m.hash = hash
	if _, err := m.run(transferLimit, nil, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.dir, "ready"), []byte(hash), 0o600)
}

// otherHash returns the kind that the repository does not have.
func (m mirror) otherHash() string {
	if string(sys.Head(filepath.Join(m.dir, "ready"), 16)) == longerHash {
		return usualHash
	}
	return longerHash
}

// matchHash follows the remote, as far as its branches show. An empty one tells only by refusing a push.
func (m mirror) matchHash(tips map[string]string) error {
	for _, tip := range tips {
		if isLonger := len(tip) == 64; isLonger == (m.otherHash() == longerHash) {
			return m.create(m.otherHash())
		}
	}
	return nil
}

// shown is the URL without any password.
func (m mirror) shown() string { return redact.Text(m.url) }

// branches returns the tip of each machine's, and fails if the repository holds anything else.
func (m mirror) branches(patience time.Duration) (map[string]string, error) {
	listing, err := m.run(patience, nil, "ls-remote", "--refs", "--", m.url)
	refusals := []string{"could not read Username", "could not read Password", "Authentication failed", "Permission denied ("}
	if err != nil && text.ContainsAny(err.Error(), refusals...) {
		return nil, fmt.Errorf("%s wants a password, and hooks never ask for one; set up a credential helper or an ssh key (%w)",
			m.shown(), err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached: %w", m.shown(), err)
	}
	tips := map[string]string{}
	for line := range strings.Lines(listing) {
		tip, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		machine, ours := strings.CutPrefix(ref, branchPrefix)
		if !text.HasAnyPrefix(ref, "refs/heads/", "refs/tags/") {
			continue // the host's own
		}
		isMachineID := text.IsHex(machine) && len(machine) <= 64
		if !ours || !isMachineID || !text.IsHex(tip) {
			return nil, fmt.Errorf("%s holds something else (%.80q); sync needs an empty repository of its own", m.shown(), ref)
		}
		tips[machine] = tip
	}
	return tips, nil
}

func theirs(machine string) string { return "refs/theirs/" + machine }

func (m mirror) fetch(machines []string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", m.url}
	for _, machine := range machines {
		args = append(args, "+"+branchPrefix+machine+":"+theirs(machine))
	}
	if _, err := m.run(transferLimit, nil, args...); err != nil {
		return fmt.Errorf("fetching from %s: %w", m.shown(), err)
	}
	return nil
}

// fetchOwn brings our own branch back into a mirror that has lost it.
func (m mirror) fetchOwn(machine string) error {
	_, err := m.run(transferLimit, nil, "fetch", "--quiet", "--no-tags", "--", m.url, "+"+branchPrefix+machine+":refs/ours/tip")
	return err
}

// after returns a machine's commits since known, oldest first. If its branch was rewritten, that is all of them.
func (m mirror) after(machine, known string) (commits []string, err error) {
	args := []string{"rev-list", "--reverse", "--first-parent", "--ignore-missing", theirs(machine)}
	if text.IsHex(known) {
		args = append(args, "^"+known)
	}
	listing, err := m.run(transferLimit, nil, append(args, "--")...)
	return strings.Fields(listing), err
}

// has reports whether a commit is still in the mirror.
func (m mirror) has(commit string) bool {
	_, err := m.run(transferLimit, nil, "cat-file", "-e", commit)
	return err == nil
}

// commit adds a pack after parent, which may be empty. The commit names nobody, and no time.
func (m mirror) commit(parent string, pack []byte) (string, error) {
	var script bytes.Buffer
	script.WriteString("reset refs/ours/tip\ncommit refs/ours/tip\nmark :1\ncommitter - <-> 946684800 +0000\ndata 2\n-\n")
	if parent != "" {
		script.WriteString("from " + parent + "\n")
	}
	fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", formatFile, len(format), format)
	fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n\nget-mark :1\ndone\n", packFile, len(pack), pack)
	hash, err := m.run(transferLimit, script.Bytes(), "fast-import", "--quiet", "--force", "--done", "--depth=0")
	return strings.TrimSpace(hash), err
}

// Failures of a push that can be told apart.
var (
	errRefused   = errors.New("the remote refused it")
	errLocked    = errors.New("the branch is locked there")
	errOtherHash = errors.New("the remote has another kind of hash")
)

// push moves a machine's branch on to tip. If replaces is set, that is the one commit that it may drop for it.
func (m mirror) push(tip, machine, replaces string) error {
	ref := branchPrefix + machine
	args := []string{"push", "--quiet", "--no-verify", "--no-thin"}
	if replaces != "" {
		args = append(args, "--force-with-lease="+ref+":"+replaces)
	}
	args = append(args, "--", m.url, tip+":"+ref)
	isLocked := func(err error) bool {
		return err != nil && strings.Contains(err.Error(), "cannot lock ref") && strings.Contains(err.Error(), "Unable to create")
	}
	_, err := m.run(transferLimit, nil, args...)
	if isLocked(err) {
		time.Sleep(500 * time.Millisecond) // the git of a killed sync may just be finishing
		m.clearStaleLock(ref)
		_, err = m.run(transferLimit, nil, args...)
	}
	switch {
	case err == nil:
		return nil
	case isLocked(err):
		err = fmt.Errorf("%w: %w", errLocked, err)
	case strings.Contains(err.Error(), "hash algorithm"):
		err = fmt.Errorf("%w: %w", errOtherHash, err)
	case text.ContainsAny(err.Error(), "rejected]", "denying non-fast-forward", "remote: "):
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return fmt.Errorf("pushing to %s: %w", m.shown(), err)
}

// clearStaleLock removes what a killed git of ours left beside our branch, if the remote is on a disk.
func (m mirror) clearStaleLock(ref string) {
	dir := strings.TrimPrefix(m.url, "file://")
	for _, gitDir := range []string{dir, filepath.Join(dir, ".git")} {
		if lock := filepath.Join(gitDir, ref+".lock"); filepath.IsAbs(dir) {
			sys.Sweep(filepath.Dir(lock), time.Now().Add(-time.Minute), func(name string) bool {
				return name == filepath.Base(lock)
			})
		}
	}
}

// collect packs the mirror, and deletes what no branch leads to any more.
func (m mirror) collect() error {
	_, err := m.run(transferLimit, nil, "gc", "--quiet", "--prune=now")
	return err
}

// files reads from commits, through one process.
type files struct {
	requests io.Writer
	answers  *bufio.Reader
	close    func()
}

func (m mirror) openFiles() (*files, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cmd := m.command(ctx, "cat-file", "--batch")
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		cancel()
		return nil, err
	}
	return &files{requests, bufio.NewReader(answers), func() {
		cancel()
		_ = cmd.Wait() // we ended it
	}}, nil
}

func (f *files) read(commit, name string, limit int64) ([]byte, error) {
	fmt.Fprintf(f.requests, "%s:%s\n", commit, name)
	header, err := f.answers.ReadString('\n')
	var hash string
	var size int64
	if _, missing := fmt.Sscanf(header, "%s blob %d", &hash, &size); cmp.Or(err, missing) != nil {
		return nil, fmt.Errorf("it has no file %q", name)
	}
	if size > limit {
		return nil, sys.TooLarge("its file "+name, limit)
	}
	content := make([]byte, size+1) // a line feed follows
	_, err = io.ReadFull(f.answers, content)
	return content[:size], err
}
