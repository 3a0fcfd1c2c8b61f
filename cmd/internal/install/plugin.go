package install

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// WritePlugin makes dir a marketplace that holds the plugin and its programs.
// It changes nothing outside dir.
func (in *Installer) WritePlugin(dir string) (*Plan, error) {
	p := newPlan()
	bin := filepath.Join(dir, "bin")
	entries, _ := os.ReadDir(dir)                                                   // a missing one is created
	manifest, _ := os.ReadFile(filepath.Join(dir, "skills", "handoff", "SKILL.md")) // likewise
	ourPlugin := strings.Contains(string(manifest), installd.SkillMark) && strings.Contains(string(manifest), "CLAUDE_PLUGIN_ROOT")
	if len(entries) > 0 && !ourPlugin {
		return nil, fmt.Errorf("%s holds other files, and was left as it is; name a new or empty directory", dir)
	}
	programs, err := in.programs(p, bin, false)
	if err != nil {
		return nil, err
	}
	files := map[string]file{}
	for name, program := range programs {
		files[filepath.Join(bin, name)] = program
	}
	for name, content := range installd.Plugin() {
		files[filepath.Join(dir, name)] = regular(content, 0o644)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		before, err := look(path, maxFile)
		if err != nil {
			return nil, err
		}
		p.set(path, before, files[path])
	}
	if temporary(dir) {
		p.notef("%s is a temporary directory, and the client runs the plugin from there; move it before you add it", dir)
	}
	if in.DryRun {
		return p, nil
	}
	return p, p.apply()
}

// PluginStatusLine returns the setting that a plugin cannot make for itself.
func (in *Installer) PluginStatusLine(dir string) string {
	s := newCommands(filepath.Join(dir, "bin"), in.home.UserHome)
	command := s.statusLine()
	theirs := in.settings.peek(in.settings.users).get("statusLine", "command").text()
	if theirs != "" && !strings.Contains(theirs, "handoff-statusline") {
		command = s.wrap(theirs)
	}
	return `"statusLine": {"type": "command", "command": ` + installd.JSON(command) + "}"
}
