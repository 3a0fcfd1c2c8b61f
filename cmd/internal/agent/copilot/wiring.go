package copilot

import (
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// hooks has none before a tool call, since one that failed there would deny the call.
var hooks = []installd.Hook{
	{Event: "sessionStart", Program: "handoff-load"},
	{Event: "userPromptSubmitted", Program: "handoff-stop"},
	{Event: "postToolUse", Program: "handoff-stop"},
	{Event: "permissionRequest", Program: "handoff-stop"},
	{Event: "subagentStart", Program: "handoff-stop"},
	{Event: "agentStop", Program: "handoff-stop"},
	{Event: "preCompact", Program: "handoff-write", Args: " --if-curated"},
	{Event: "sessionEnd", Program: "handoff-write", Args: " --if-curated"},
}

func (a *Agent) hooksPath() string { return filepath.Join(a.dir, "hooks", "handoff.json") }

// Wiring implements [agent.Agent].
func (a *Agent) Wiring(c agent.Commands) agent.Wiring {
	w := agent.Wiring{Hooks: hooks, Files: []agent.File{{Path: a.hooksPath(), Content: hooksFile(c.Hook)}}}
	wording := installd.Wording{Agent: Name, Prefix: "/", Argument: `"$ARGUMENTS"`}.ByCommand(a.Traits().NotesOnStdin)
	w.Files = append(w.Files, agent.Skills(a.dir, wording, c.Bin)...)
	return w
}

func hooksFile(command func(installd.Hook) string) string {
	type entry struct {
		Type    string `json:"type"`
		Command string `json:"command"`
	}
	file := struct {
		Version     int                `json:"version"`
		Description string             `json:"description"`
		Hooks       map[string][]entry `json:"hooks"`
	}{1, installd.SkillMark, map[string][]entry{}}
	for _, h := range hooks {
		file.Hooks[h.Event] = []entry{{"command", command(h)}}
	}
	return installd.Indented(installd.JSON(file))
}

// Check implements [agent.Agent]. Its hooks need no consent, and no setting stops them.
func (*Agent) Check(agent.Doctor) {}
