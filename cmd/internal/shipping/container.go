package shipping

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Build files are looked for this far below the root, and in at most so many directories.
const (
	maxDepth = 2
	maxDirs  = 200
)

// containerBuild returns a build file that would take our files in, and the ignore file that could stop it. Both are relative to root.
func containerBuild(root string) (file, ignoreFile string) {
	dirs := []string{"."}
	for i := 0; i < len(dirs); i++ {
		entries, _ := os.ReadDir(filepath.Join(root, dirs[i])) // none, if it cannot be read
		for _, entry := range entries {
			name := path.Join(dirs[i], entry.Name())
			isSearched := strings.Count(name, "/") < maxDepth && !text.InList("node_modules vendor .git .claude .venv", entry.Name())
			if entry.IsDir() && isSearched && len(dirs) < maxDirs {
				dirs = append(dirs, name)
			} else if isBuildFile(entry.Name()) && takesOurs(root, name) {
				return name, ignoreFileOf(root, name)
			}
		}
	}
	return "", ""
}

func isBuildFile(name string) bool {
	name = strings.ToLower(name)
	return text.ContainsAny(name, "dockerfile", "containerfile") && !strings.HasSuffix(name, "ignore")
}

// takesOurs takes the root for the context, unless the file's own directory has an ignore file.
func takesOurs(root, file string) bool {
	dir := path.Dir(file)
	hasOwnContext := dir != "." && sys.Exists(filepath.Join(root, dir, ".dockerignore"))
	if hasOwnContext || !copiesClaude(read(filepath.Join(root, file))) {
		return false
	}
	return !ignores(read(filepath.Join(root, ignoreFileOf(root, file))), ".claude/")
}

func ignoreFileOf(root, file string) string {
	switch {
	case sys.Exists(filepath.Join(root, file+".dockerignore")):
		return file + ".dockerignore"
	case strings.Contains(strings.ToLower(file), "containerfile") && sys.Exists(filepath.Join(root, ".containerignore")):
		return ".containerignore"
	}
	return ".dockerignore"
}

// copiesClaude reports whether an instruction reads the .claude directory from the context.
func copiesClaude(buildFile string) bool {
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(buildFile)) {
		words := strings.FieldsFunc(line, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(`[]",`, r)
		})
		if len(words) > 0 && strings.EqualFold(words[0], "ONBUILD") {
			words = words[1:]
		}
		if len(words) < 3 || text.ContainsAny(line, "--from=", ",from=") {
			continue
		}
		switch strings.ToUpper(words[0]) {
		case "COPY", "ADD":
			if slices.ContainsFunc(words[1:len(words)-1], namesClaude) {
				return true
			}
		case "RUN":
			if text.ContainsAny(line, "type=bind", "--mount=target=") && !text.ContainsAny(line, "source=", "src=") {
				return true
			}
		}
	}
	return false
}

func namesClaude(source string) bool {
	first, _, _ := strings.Cut(path.Clean("/" + source)[1:], "/")
	matches, _ := path.Match(first, ".claude") // a bad pattern copies nothing
	return first == "" || matches || strings.HasPrefix(source, "$")
}
