package install

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent/gemini"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

func geminiGuest(in *Installer) guest {
	g := newGuest(in, gemini.Name, installd.GeminiHooks)
	hook := g.hook
	if runtime.GOOS == "windows" { // its hooks run in PowerShell there
		hook = func(h installd.Hook) string {
			return "& " + g.program(h.Program) + installd.AgentFlag(h.Program, g.Name) + h.Args + "; exit 0"
		}
	}
	g.add(installd.GeminiFiles(g.Dir, in.typed(), hook))
	g.next = "Gemini CLI loads the extension \"handoff\" at its next start; its settings.json is not changed"
	g.check = (*doctor).checkGemini
	return g
}

func (d *doctor) checkGemini(g guest) {
	path := filepath.Join(g.Dir, "settings.json")
	content, err := os.ReadFile(path)
	if err != nil {
		return // it needs none
	}
	t, err := parseJSON(withoutComments(sys.Decode(string(content))))
	if err != nil {
		d.add(warn, g.Name, "correct the file; comments may stay", "Gemini CLI will not start with %s: %v", path, err)
	} else if t.get("hooksConfig", "enabled").is('f') {
		d.add(broken, g.Name, "remove that key", "hooksConfig.enabled is false in %s, so no hook runs", path)
	}
}

// withoutComments blanks them out, so that lines and columns stay.
func withoutComments(content string) string {
	stringOrComment := regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/`)
	visible := regexp.MustCompile(`[^\n]`)
	return stringOrComment.ReplaceAllStringFunc(content, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return visible.ReplaceAllString(found, " ")
	})
}
