package opencode

import (
	_ "embed" // for the plugin
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

//go:embed plugin.js
var plugin string

const notesTool = "handoff_save"

// Wiring implements [agent.Agent]. Skills of its own hide those for Claude Code, which it reads too.
func (a *Agent) Wiring(c agent.Commands) agent.Wiring {
	filled := strings.NewReplacer(
		"{{mark}}", installd.SkillMark,
		`"{{bin}}"`, installd.JSON(c.BinDir),
		`"{{spool}}"`, installd.JSON(a.spoolDir()),
	).Replace(plugin)
	w := agent.Wiring{
		Files: []agent.File{{Path: filepath.Join(c.Dir, "plugins", "handoff.js"), Content: filled}},
		Next:  "OpenCode loads the plugin at its next start; its settings are not changed",
	}
	wording := installd.Wording{
		Agent:    Name,
		Prefix:   "/",
		Argument: `"$ARGUMENTS"`,
		Draft:    "--notes -",
		Write:    "for the tool `" + notesTool + "`: call that in place of each `handoff-write` command below, with the flags that follow `--notes -`",
	}
	for _, name := range installd.Skills {
		description, body := wording.Parts(name, c.Bin)
		content := "---\ndescription: " + installd.JSON(description) + "\n---\n\n" + body + "\n" + installd.SkillMark + "\n"
		w.Files = append(w.Files, agent.File{Path: filepath.Join(c.Dir, "commands", name+".md"), Content: content})
	}
	w.Files = append(w.Files, agent.Skills(c.Dir, wording, c.Bin)...)
	return w
}

// Check implements [agent.Agent].
func (a *Agent) Check(d agent.Doctor) {
	if version := d.ClientVersion(Name); version != "" && !strings.HasPrefix(version, "1.") {
		d.Failf("install version 1: npm install -g opencode-ai", "OpenCode %s does not run our plugin, which is for version 1", version)
	}
	if !sys.IsDir(filepath.Join(a.configDir(), "node_modules", "@opencode-ai", "plugin")) {
		d.Passf("with any plugin, OpenCode's next start waits for npm; with no network, npm_config_offline=true spares that minute")
	}
}
