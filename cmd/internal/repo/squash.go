package repo

import (
	"slices"
	"strconv"
	"strings"
)

// fileChanges holds, for each file of some patches, the lines that they add or remove.
type fileChanges map[string]map[string]bool

// Absorbed reports whether target has made every change of a line of work in commits of its own,
// as after a squash or a rebase. In doubt it has not.
func (a *Asker) Absorbed(tip, target string) bool {
	const mostFiles = 200
	wanted := a.changes("diff", target+"..."+tip, "--")
	if len(wanted) == 0 || len(wanted) > mostFiles {
		return false
	}
	log := []string{"--max-count=200", "--format=", tip + ".." + target, "--"}
	for file := range wanted {
		log = append(log, ":(top,literal)"+file)
	}
	return a.changes("log", log...).include(wanted)
}

func (a *Asker) changes(command string, args ...string) fileChanges {
	plainPatch := []string{
		command, "--patch", "--unified=0", "--full-index",
		"--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-prefix",
	}
	patch, _ := a.checkout.git(a.Context(), slices.Concat(plainPatch, args)...) // a failure shows no changes
	return readPatch(patch)
}

func readPatch(patch string) fileChanges {
	changes := fileChanges{}
	lines := map[string]bool{}
	var blob string
	inHunk := false
	for line := range strings.SplitSeq(patch, "\n") {
		if names, found := strings.CutPrefix(line, "diff --git "); found {
			file := names[:len(names)/2] // it is named twice
			if plain, err := strconv.Unquote(file); err == nil {
				file = plain
			}
			if changes[file] == nil {
				changes[file] = map[string]bool{}
			}
			lines = changes[file]
			inHunk = false
			continue
		}
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case inHunk && (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")):
			lines[line] = true
		case strings.HasPrefix(line, "index "):
			_, blob, _ = strings.Cut(line, "..")
		case strings.HasPrefix(line, "Binary files "):
			lines[blob] = true
		}
	}
	return changes
}

func (c fileChanges) include(other fileChanges) bool {
	for file, lines := range other {
		if c[file] == nil {
			return false
		}
		for line := range lines {
			if !c[file][line] {
				return false
			}
		}
	}
	return true
}
