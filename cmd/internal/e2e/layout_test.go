//go:build unix

package e2e

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// layers lists the packages from the top down. One may import only those above it, or beside it.
var layers = []string{
	"text envelope", "transcript", "redact", "digest document seal",
	"install.d",
	"sys codec", "repo", "shipping",
	"agent", "claudecode codex gemini copilot opencode custom", "compressed",
	"store", "home dump", "sessionlog", "policy", "archive",
	"record", "changes", "sessions",
	"carry thread drift meter wish task", "briefing", "rules portable",
	"purge", "lifecycle", "retention", "importer", "migrate",
	"project",
	"publish", "forget", "load", "intake", "worklog",
	"query", "index", "search", "remote", "terminal",
	"hook",
	"agents", "cli", "install",
}

// importers names the only packages that may import some others. main stands for any program.
var importers = map[string]string{
	"claudecode": "agents",
	"codex":      "agents compressed",
	"compressed": "main",
	"gemini":     "agents",
	"copilot":    "agents",
	"opencode":   "agents",
	"custom":     "agents",
	"cli":        "install main",
	"terminal":   "install main",
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return text.InList(layer, name) })
}

func (w *world) goList(args ...string) string {
	vars, _ := w.goVariables()
	return w.ok(vars, "", append([]string{"sh", "-ec", `cd "$1"; shift; go list "$@"`, "sh", source()}, args...)...)
}

func TestImportsPointUpwards(t *testing.T) {
	t.Parallel()
	listing := newWorld(t).goList("-f", `{{.Name}} {{.ImportPath}} {{join .Imports " "}}`, "./pkg/...", "./install.d", "./cmd/...")
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		name := path.Base(words[1])
		layer := layerOf(name)
		if words[0] == "main" || name == "e2e" {
			name = "main"
			layer = len(layers)
		}
		if layer < 0 {
			t.Errorf("%s has no place among the layers", words[1])
		}
		for _, imported := range words[2:] {
			checkImport(t, words[1], name, layer, imported)
		}
	}
}

func checkImport(t *testing.T, importer, name string, layer int, imported string) {
	pure := strings.Contains(importer, "/pkg/") || text.InList("agent carry thread meter briefing query", name)
	if pure && text.InList("os os/exec net", imported) {
		t.Errorf("%s must be a function of its arguments, and imports %s", name, imported)
	}
	if !strings.HasPrefix(imported, module) {
		return
	}
	if layerOf(path.Base(imported)) > layer {
		t.Errorf("%s imports %s, which lies below it", name, imported)
	}
	if allowed, limited := importers[path.Base(imported)]; limited && !text.InList(allowed, name) {
		t.Errorf("%s imports %s, which only %s may", name, imported, allowed)
	}
}

// SQLite alone would add a millisecond to every hook.
func TestNoHookLinksALargeLibrary(t *testing.T) {
	t.Parallel()
	users := map[string]string{
		"modernc.org/":   "handoff-search",
		"filippo.io/age": "handoff-sync",
		"progressbar":    "handoff-search handoff-log handoff-sync handoff-install",
	}
	for line := range strings.Lines(newWorld(t).goList("-f", `{{.ImportPath}} {{join .Deps " "}}`, "./cmd/handoff-...")) {
		program, imports, _ := strings.Cut(line, " ")
		for library, allowed := range users {
			if links := strings.Contains(imports, library); links != text.InList(allowed, path.Base(program)) {
				t.Errorf("%s links %s: %t", program, library, links)
			}
		}
	}
}
