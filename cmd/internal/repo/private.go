package repo

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Tracking is git's answer about some paths, each relative to the root.
type Tracking struct {
	root string
	// Files are those that git tracks, in lower case.
	Files []string
	// Err is set if git did not answer; then nothing is known either way.
	Err error
}

// Track asks which files at or under the paths git tracks.
func (c Checkout) Track(ctx context.Context, paths ...string) Tracking {
	args := []string{"ls-files", "-z", "--cached", "--"}
	for _, name := range paths {
		args = append(args, ":(literal,icase)"+name)
	}
	out, err := c.git(ctx, args...)
	return Tracking{root: c.Root, Files: fields(strings.ToLower(out)), Err: err}
}

// IndexStamp changes whenever git's index does, and so whenever Track's answer may. It is empty if there is none.
func (c Checkout) IndexStamp() string {
	if !c.InGit() {
		return ""
	}
	return sys.Stamp(filepath.Join(c.GitDir, "index"))
}

// NoneTracked is what Track answers if git tracks none of the paths.
func (c Checkout) NoneTracked() Tracking { return Tracking{root: c.Root} }

// Tracked reports whether git tracks name or anything under it, in any letter case.
// What lies in a submodule counts as tracked.
func (t Tracking) Tracked(name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if sys.Exists(filepath.Join(t.root, dir, ".git")) {
			return true
		}
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(t.Files, func(file string) bool {
		return strings.HasPrefix(file+"/", name+"/") || strings.HasPrefix(name, file+"/")
	})
}

// Untracked reports whether name is there, and git has answered that it does not track it.
func (t Tracking) Untracked(name string) bool {
	return t.Err == nil && sys.Exists(filepath.Join(t.root, name)) && !t.Tracked(name)
}

// Ignores reports whether git ignores name, which it never does for a tracked file.
func (c Checkout) Ignores(ctx context.Context, name string) bool {
	_, err := c.git(ctx, "check-ignore", "-q", "--", name)
	return err == nil
}

// Exclude lists names in git's info/exclude, which unlike a .gitignore changes nothing that
// could be committed.
func (c Checkout) Exclude(names ...string) error {
	dir := filepath.Join(c.CommonDir, "info")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	unlock, err := sys.Lock(filepath.Join(dir, "handoff.lock"), sys.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	f, _, err := sys.Open(filepath.Join(dir, "exclude"), os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	content, err := io.ReadAll(f)
	existing := string(content)
	added := ""
	for _, name := range names {
		pattern := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(name)
		if !slices.Contains(strings.Split(existing, "\n"), pattern) {
			added += pattern + "\n"
		}
	}
	if added != "" && err == nil {
		if existing != "" && !strings.HasSuffix(existing, "\n") {
			added = "\n" + added
		}
		_, err = f.WriteString(added)
	}
	return errors.Join(err, f.Close())
}

// StashHolds reports whether a stash holds untracked files that match any of the patterns.
func (c Checkout) StashHolds(ctx context.Context, patterns ...string) bool {
	mayHaveStash := sys.Size(filepath.Join(c.CommonDir, "logs", "refs", "stash")) > 0 || sys.IsDir(filepath.Join(c.CommonDir, "reftable"))
	if !c.InGit() || !mayHaveStash {
		return false
	}
	parents, _ := c.git(ctx, "log", "--walk-reflogs", "--format=%P", "refs/stash", "--") // it fails if there is none
	var untracked []string
	for line := range strings.Lines(parents) {
		if commits := strings.Fields(line); len(commits) == 3 {
			untracked = append(untracked, commits[2])
		}
	}
	if untracked == nil {
		return false
	}
	found, _ := c.git(ctx, slices.Concat([]string{"rev-list", "--max-count=1"}, untracked, []string{"--"}, patterns)...)
	return strings.TrimSpace(found) != ""
}

// Unexclude takes the lines that Exclude wrote for some names out again.
func (c Checkout) Unexclude(names ...string) error {
	path := filepath.Join(c.CommonDir, "info", "exclude")
	content, _, err := sys.Read(path, 1<<20)
	lines := slices.DeleteFunc(strings.SplitAfter(content, "\n"), func(line string) bool {
		return slices.Contains(names, text.Between(line, "/", "\n"))
	})
	if kept := strings.Join(lines, ""); err == nil && kept != content {
		return os.WriteFile(path, []byte(kept), 0o644)
	}
	return nil
}

// Ignored returns those of some files that git ignores.
func (c Checkout) Ignored(ctx context.Context, names []string) []string {
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
	for _, name := range names {
		args = append(args, ":(literal)"+name)
	}
	out, _ := c.git(ctx, args...) // without an answer, nothing is said of them
	return fields(out)
}
