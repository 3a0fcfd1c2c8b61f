package installd

import (
	"fmt"
	"path/filepath"
	"strings"
)

// GeminiHooks run in this order at an event. The loader is there thrice, since only a prompt or a
// tool's result reaches the model, and no event follows a compression.
var GeminiHooks = []Hook{
	{Event: "SessionStart", Program: "handoff-load"},
	{Event: "BeforeAgent", Program: "handoff-load"},
	{Event: "BeforeAgent", Program: "handoff-stop"},
	{Event: "AfterTool", Program: "handoff-load"},
	{Event: "AfterAgent", Program: "handoff-stop"},
	{Event: "SessionEnd", Program: "handoff-write", Args: " --if-curated"},
}

// GeminiFiles returns an extension and a policy, by their paths in Gemini CLI's directory, which is dir.
// A shell spells the programs' directory as bin, and command spells a hook.
func GeminiFiles(dir, bin string, command func(Hook) string) map[string]string {
	const extension = "extensions/handoff/"
	w := wording{
		agent: "gemini", prefix: "/", argument: `"{{args}}"`, draft: "--draft",
		write:   "with write_file to the path that `{{bin}}/handoff-write --draft-path` prints",
		trouble: "**If tool calls are failing or the context is nearly full,** only write the draft, and say that the next hook will publish it.\n",
	}
	tree := map[string]string{
		extension + "gemini-extension.json": `{"name":"handoff","version":` + JSON(Version) + `,"description":` + JSON(SkillMark) + "}\n",
		extension + "hooks/hooks.json":      geminiHooks(command),
		"policies/handoff.toml":             geminiPolicy(dir, bin),
	}
	for _, name := range Skills {
		description, body := w.parts(name, bin)
		// A JSON string is a TOML string too.
		tree[extension+"commands/"+name+".toml"] = "# " + SkillMark + "\ndescription = " + JSON(description) + "\nprompt = " + JSON(body) + "\n"
	}
	return tree
}

func geminiHooks(command func(Hook) string) string {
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
	for _, h := range GeminiHooks {
		hooks := events[h.Event][0].Hooks
		hooks = append(hooks, entry{"command", h.Program, command(h), SkillMark})
		events[h.Event] = [1]group{{Sequential: true, Hooks: hooks}}
	}
	return indented(`{"hooks":` + JSON(events) + "}")
}

// geminiPolicy approves what Claude Code's rules do. The client puts a zero byte around each argument, which no text can fake.
func geminiPolicy(dir, bin string) string {
	const rule = "\n[[rule]]\ntoolName = %q\n%s = %s\ndecision = \"allow\"\npriority = 100\n"
	var prefixes []string
	for _, command := range append([]string{"handoff-write --draft-path"}, preApproved...) {
		program, arguments, _ := strings.Cut(command, " ")
		prefixes = append(prefixes, bin+"/"+program+AgentFlag(program, "gemini")+" "+arguments)
	}
	// The pattern meets the path as JSON, and must stay short.
	literal := func(path string) string {
		var escaped strings.Builder
		for _, char := range strings.Trim(JSON(filepath.FromSlash(path)), `"`) {
			if strings.ContainsRune(`\.+*?()|[]{}^$`, char) {
				escaped.WriteByte('\\')
			}
			escaped.WriteRune(char)
		}
		return escaped.String()
	}
	drafts := `\x00"file_path":"` + literal(dir+"/tmp/") + `[\w-]+` + literal("/handoff_drafts/") + `[\w-]+\.md"\x00`
	return "# " + SkillMark + "\n" +
		fmt.Sprintf(rule, "run_shell_command", "commandPrefix", JSON(prefixes)) +
		fmt.Sprintf(rule, "write_file", "argsPattern", JSON(drafts))
}
