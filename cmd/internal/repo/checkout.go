// Package repo finds a project's root and asks git about it. Start at [Find].
package repo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Checkout is the directory that a handoff belongs to.
type Checkout struct {
	Root string
	// Main is the main checkout of a linked worktree, and otherwise Root.
	Main string
	// CommonDir is git's own directory, shared by all worktrees. It is empty outside git.
	CommonDir string
	// GitDir holds what is this worktree's own, such as HEAD.
	GitDir string
}

// InGit reports whether the project is a git checkout.
func (c Checkout) InGit() bool { return c.CommonDir != "" }

// Linked reports whether the project is a worktree with a main checkout elsewhere.
func (c Checkout) Linked() bool { return c.Main != c.Root }

// HasRoot reports whether root is this project's, or its main checkout's, under any spelling.
func (c Checkout) HasRoot(root string) bool { return sys.Same(root, c.Root) || sys.Same(root, c.Main) }

// Holds reports whether a path lies in this checkout or its main one, under any spelling.
func (c Checkout) Holds(path string) bool {
	for dir := Resolve(path); ; dir = filepath.Dir(dir) {
		if c.HasRoot(dir) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// MainCheckout returns the project that a linked worktree belongs to.
func (c Checkout) MainCheckout() Checkout {
	if !c.Linked() {
		return c
	}
	return Checkout{Root: c.Main, Main: c.Main, CommonDir: c.CommonDir, GitDir: c.CommonDir}
}

// Find returns the checkout that holds dir, or else dir itself.
// It reads git's files rather than run it, since every hook needs this.
func Find(dir string) Checkout {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	dir = Resolve(dir)
	for root := dir; ; root = filepath.Dir(root) {
		if gitDir := gitDirOf(root); gitDir != "" {
			if root != dir && disowns(root, gitDir, dir) {
				return Checkout{Root: dir, Main: dir}
			}
			c := Checkout{Root: root, Main: root, CommonDir: gitDir, GitDir: gitDir}
			if common := pointer(gitDir, "commondir", ""); common != "" {
				c.CommonDir = common
				if filepath.Base(common) == ".git" && isWorktreeOf(root, gitDir, common) {
					c.Main = filepath.Dir(common)
				}
			}
			return c
		}
		if root == filepath.Dir(root) {
			return Checkout{Root: dir, Main: dir}
		}
	}
}

// disowns reports whether a repository merely lies above dir: one in the home directory, as for
// dotfiles, or one that ignores everything but what it lists.
func disowns(root, gitDir, dir string) bool {
	if home, err := os.UserHomeDir(); err == nil && sys.Same(root, home) {
		return true
	}
	relative, _ := Within(root, dir)
	top, _, _ := strings.Cut(relative, "/")
	ignoresAll := false
	for _, path := range []string{filepath.Join(gitDir, "info", "exclude"), filepath.Join(root, ".gitignore")} {
		patterns, _, _ := sys.Read(path, 1<<20) // often absent
		for line := range strings.Lines(patterns) {
			pattern := strings.TrimSpace(line)
			if strings.HasPrefix(pattern, "!") && text.ContainsAny(pattern, top, "*") {
				return false
			}
			ignoresAll = ignoresAll || pattern == "*" || pattern == "/*"
		}
	}
	return ignoresAll
}

// isWorktreeOf wants the main checkout's word for it: anyone can write a .git file that points there.
func isWorktreeOf(root, gitDir, common string) bool {
	return filepath.Dir(filepath.Dir(gitDir)) == common && pointer(gitDir, "gitdir", "") == filepath.Join(root, ".git")
}

func gitDirOf(root string) string {
	gitDir := filepath.Join(root, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return ""
	}
	if !info.IsDir() {
		gitDir = pointer(root, ".git", "gitdir: ")
	}
	if gitDir == "" || !sys.Exists(filepath.Join(gitDir, "HEAD")) {
		return ""
	}
	return gitDir
}

// pointer reads one of git's files that hold a path.
func pointer(dir, name, prefix string) string {
	content, _, err := sys.Read(filepath.Join(dir, name), 8<<10)
	target, ok := strings.CutPrefix(strings.TrimRight(content, "\r\n"), prefix)
	if err != nil || !ok {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return Resolve(target)
}

// Resolve follows the symlinks in as much of path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// Within returns path relative to dir, with forward slashes, if it lies in dir or is dir.
func Within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// Worktrees returns the roots of the linked worktrees that git knows of.
func (c Checkout) Worktrees() (roots []string) {
	if !c.InGit() {
		return nil
	}
	dir := filepath.Join(c.CommonDir, "worktrees")
	entries, _ := os.ReadDir(dir) // most have none
	for _, entry := range entries {
		if link := pointer(filepath.Join(dir, entry.Name()), "gitdir", ""); link != "" {
			roots = append(roots, filepath.Dir(link))
		}
	}
	return roots
}
