// Package shipping says whether our files would leave a project with its code: in a package, in
// a container's build context, or in a stash, from which they could not come back. Start at [Why].
package shipping

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// IgnoreFile is the content of our .claude/.gitignore. Packagers read that, and not git's info/exclude.
const IgnoreFile = "# Written by handoff, so that neither git nor a packager takes its files.\n/handoff_*\n/.gitignore\n"

// ours stands for all that we write under .claude.
var ours = []string{
	"handoff_current.md",
	"handoff_history/handoff_1.md",
	"handoff_backups/handoff_raw_1.md",
	"handoff_backups/.handoff_state_1.jsonl",
}

const maxFile = 1 << 20

// Why says what would take our files from a checkout's .claude, and how the user can end that. It is empty if nothing would.
func Why(ctx context.Context, c repo.Checkout) string {
	for _, name := range []string{".gitignore", ".npmignore"} {
		content := read(filepath.Join(c.Root, ".claude", name))
		takesEffect := content != "" || name == ".npmignore"
		isUsers := content != IgnoreFile && takesEffect && sys.Exists(filepath.Join(c.Root, ".claude", name))
		if isUsers && !ignores(content, "") {
			return ".claude/" + name + " is yours and would let a packager take them; add the line handoff_* to it to have them back"
		}
	}
	if file, ignoreFile := containerBuild(c.Root); file != "" {
		return text.Path(file) + " would copy them into an image; add the line .claude to " + text.Path(ignoreFile) + " to have them back"
	}
	if c.StashHolds(ctx, ".claude/handoff_*", ".claude/.gitignore") {
		return "a stash holds earlier ones, which git stash pop could not put back; they return once it is popped or dropped"
	}
	return ""
}

func read(path string) string {
	content, _, _ := sys.Read(path, maxFile) // most are absent
	return sys.Decode(content)
}

// ignores reports whether the patterns of an ignore file leave out all of our files, which lie in dir.
func ignores(content, dir string) bool {
	patterns, err := ignorefile.ReadAll(strings.NewReader(content))
	if err != nil {
		return false
	}
	matcher, err := patternmatcher.New(patterns)
	return err == nil && !slices.ContainsFunc(ours, func(name string) bool {
		ignored, _ := matcher.MatchesOrParentMatches(dir + name) // a bad pattern ignores nothing
		return !ignored
	})
}
