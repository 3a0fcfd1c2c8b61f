package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// hooks run in this order at an event. The loader is there thrice, since only a prompt or a
// tool's result reaches the model, and no event follows a compression.
var hooks = []installd.Hook{
	{Event: "SessionStart", Program: "handoff-load"},
	{Event: "BeforeAgent", Program: "handoff-load"},
	{Event: "BeforeAgent", Program: "handoff-stop"},
	{Event: "AfterTool", Program: "handoff-load"},
	{Event: "AfterTool", Program: "handoff-stop"},
	{Event: "AfterAgent", Program: "handoff-stop"},
	{Event: "SessionEnd", Program: "handoff-write", Args: " --if-curated"},
}

// Wiring implements [agent.Agent]: an extension and a policy.
func (a *Agent) Wiring(c agent.Commands) agent.Wiring {
	const extension = "extensions/handoff/"
	w := agent.Wiring{Hooks: hooks, Next: `Gemini CLI loads the extension "handoff" at its next start; its settings.json is not changed`}
	add := func(name, content string) {
		w.Files = append(w.Files, agent.File{Path: filepath.Join(a.dir, name), Content: content})
	}
	wording := installd.Wording{
		Agent:    Name,
		Prefix:   "/",
		Argument: `"{{args}}"`,
		Draft:    "--draft",
		Write:    "with write_file to the path that `{{bin}}/handoff-write --draft-path` prints",
		Trouble:  "**If tool calls are failing or the context is nearly full,** only write the draft, and say that the next hook will publish it.\n",
	}
	for _, name := range installd.Skills {
		description, body := wording.Parts(name, c.Bin)
		// A JSON string is a TOML string too.
		fields := "description = " + installd.JSON(description) + "\nprompt = " + installd.JSON(body) + "\n"
		add(extension+"commands/"+name+".toml", "# "+installd.SkillMark+"\n"+fields)
	}
	const manifest = `{"name":"handoff","version":%s,"description":%s}` + "\n"
	add(extension+"gemini-extension.json", fmt.Sprintf(manifest, installd.JSON(installd.Version), installd.JSON(installd.SkillMark)))

	add(extension+"hooks/hooks.json", hooksFile(c.Hook))
	add("policies/handoff.toml", policy(a.dir, c.Bin))
	return w
}

// Check implements [agent.Agent].
func (a *Agent) Check(d agent.Doctor) {
	path := filepath.Join(a.dir, "settings.json")
	content, err := os.ReadFile(path)
	if err != nil {
		return // it needs none
	}
	var settings struct{ HooksConfig struct{ Enabled *bool } }
	if err := d.ParseJSON(string(content), &settings); err != nil {
		d.Warnf("correct the file; comments may stay", "Gemini CLI will not start with %s: %v", path, err)
	} else if on := settings.HooksConfig.Enabled; on != nil && !*on {
		d.Failf("remove that key", "hooksConfig.enabled is false in %s, so no hook runs", path)
	}
}

func hooksFile(command func(installd.Hook) string) string {
	type entry struct {
		Type        string `json:"type"`
		Name        string `json:"name"`
		Command     string `json:"command"`
		Description string `json:"description"`
	}
	type group struct {
		Sequential bool    `json:"sequential"`
		Hooks      []entry `json:"hooks"`
	}
	events := map[string][1]group{}
	for _, h := range hooks {
		listed := events[h.Event][0].Hooks
		listed = append(listed, entry{"command", h.Program, command(h), installd.SkillMark})
		events[h.Event] = [1]group{{Sequential: true, Hooks: listed}}
	}
	return installd.Indented(`{"hooks":` + installd.JSON(events) + "}")
}

// policy approves what Claude Code's rules do. The client puts a zero byte around each argument, which no text can fake.
func policy(dir, bin string) string {
	const rule = "\n[[rule]]\ntoolName = %q\n%s = %s\ndecision = \"allow\"\npriority = 100\n"
	var prefixes []string
	for _, command := range append([]string{"handoff-write --draft-path"}, installd.PreApproved...) {
		program, arguments, _ := strings.Cut(command, " ")
		prefixes = append(prefixes, bin+"/"+program+installd.AgentFlag(program, "gemini")+" "+arguments)
	}
	// The pattern meets the path as JSON, and must stay short.
	literal := func(path string) string {
		var escaped strings.Builder
		for _, char := range strings.Trim(installd.JSON(filepath.FromSlash(path)), `"`) {
			if strings.ContainsRune(`\.+*?()|[]{}^$`, char) {
				escaped.WriteByte('\\')
			}
			escaped.WriteRune(char)
		}
		return escaped.String()
	}
	drafts := `\x00"file_path":"` + literal(dir+"/tmp/") + `[\w-]+` + literal("/handoff_drafts/") + `[\w-]+\.md"\x00`
	return "# " + installd.SkillMark + "\n" +
		fmt.Sprintf(rule, "run_shell_command", "commandPrefix", installd.JSON(prefixes)) +
		fmt.Sprintf(rule, "write_file", "argsPattern", installd.JSON(drafts))
}
