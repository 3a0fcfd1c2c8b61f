// Package installd holds what the installer lays down: the hook table, the skills, the
// pre-approved commands and the plugin's manifests. Settings and the plugin share all of it.
package installd

import (
	"bytes"
	"embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

//go:embed skills manifests
var files embed.FS

// Version is shown by --version and written into the plugin's manifest. A release's tag is "v" + Version.
const Version = "1.1.0"

// BuildArgs returns the arguments of the go command that builds packages into dir, as for a release.
func BuildArgs(dir, packages string) []string {
	return []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", dir + string(filepath.Separator), packages}
}

// Programs are the tools.
var Programs = []string{
	"handoff-write", "handoff-load", "handoff-stop", "handoff-recover-tail",
	"handoff-statusline", "handoff-install", "handoff-search", "handoff-log", "handoff-sync", "handoff",
}

// Skills are the slash commands.
var Skills = []string{"handoff", "handoff-recover", "handoff-more", "handover", "pickup"}

// SkillMark is in each of our skills, and tells them from another tool's of the same name.
const SkillMark = "<!-- Written by handoff-install, which replaces this file at each upgrade. -->"

// Hook is one row of the hook table.
type Hook struct {
	Event, Program, Args string
	Timeout              int    // in seconds; 0 leaves the client's
	Since                string // the first client that accepts the event
}

// Hooks never lists WorktreeRemove: a hook there replaces the client's own removal.
var Hooks = []Hook{
	{Event: "SessionStart", Program: "handoff-load"},
	{Event: "UserPromptSubmit", Program: "handoff-stop"},
	{Event: "Stop", Program: "handoff-stop"},
	{Event: "StopFailure", Program: "handoff-stop", Since: "2.1.78"},
	{Event: "PreCompact", Program: "handoff-write", Args: " --if-curated"},
	{Event: "PostCompact", Program: "handoff-stop", Since: "2.1.76"},
	{Event: "SessionEnd", Program: "handoff-write", Args: " --if-curated", Timeout: 10},
	{Event: "SubagentStart", Program: "handoff-stop", Since: "2.0.43"},
	{Event: "PostToolBatch", Program: "handoff-stop", Since: "2.1.101"},
}

// Group returns the JSON that runs command at the hook's event.
func (h Hook) Group(command string) string {
	type entry struct {
		Type    string `json:"type"`
		Command string `json:"command"`
		Timeout int    `json:"timeout,omitempty"`
	}
	return JSON(map[string][]entry{"hooks": {{"command", command, h.Timeout}}})
}

// JSON encodes strings, and structures of them, on one line and with <, > and & left readable.
func JSON(v any) string {
	var b strings.Builder
	_ = text.WriteJSON(&b, v) // strings cannot fail
	return strings.TrimSpace(b.String())
}

// PreApproved are the commands that run with no prompt. The client matches them by prefix, so
// each tool refuses whatever could follow one of these and name a path, reach another project or delete.
var PreApproved = []string{
	"handoff-write --draft", "handoff-write --notes -", "handoff-write --receipt",
	"handoff-load list", "handoff-load show", "handoff-load verify",
	"handoff-load resume", "handoff-load discard", "handoff-load rules",
	"handoff new", "handoff done",
	"handoff-recover-tail --lost",
	"handoff-search --", "handoff-search --file", "handoff-search --commit", "handoff-search --show",
	"handoff-log --learn",
}

// Permissions returns the allow rules, for programs in the directory that a shell spells as bin.
func Permissions(bin string) []string {
	rules := []string{"Edit(~/.cache/handoff/drafts/**)"}
	for _, command := range PreApproved {
		rules = append(rules, "Bash("+bin+"/"+command+":*)")
	}
	return rules
}

// SkillPermission lets the model start /handoff when the nudge tells it to.
const SkillPermission = "Skill(handoff)"

// Skill returns a skill's SKILL.md for Claude Code. Its commands use the first spelling of the programs'
// directory, and any of the spellings is pre-approved.
func Skill(name string, bin ...string) string {
	var allowed []string
	for i, spelling := range bin {
		for _, rule := range Permissions(spelling)[min(i, 1):] {
			allowed = append(allowed, "  - "+JSON(rule))
		}
	}
	return strings.Replace(claudeWording().skill(name, bin[0]), "{{allowed}}", strings.Join(allowed, "\n"), 1) + "\n" + SkillMark + "\n"
}

// PluginID is what "claude plugin install" takes.
const PluginID = "handoff@handoff"

// PluginCommand is the hook's command in the plugin.
func (h Hook) PluginCommand() string { return `"${CLAUDE_PLUGIN_ROOT}/bin/` + h.Program + `"` + h.Args }

// Plugin returns the files of a marketplace that holds the plugin, all but those in bin/.
func Plugin() map[string]string {
	var events []string
	// A plugin can bring no allow rules, and those of a skill hold only while that runs.
	for _, h := range append(slices.Clone(Hooks), Hook{Event: "PermissionRequest", Program: "handoff-stop"}) {
		events = append(events, JSON(h.Event)+":["+h.Group(h.PluginCommand())+"]")
	}
	tree := map[string]string{"hooks/hooks.json": Indented(`{"hooks":{` + strings.Join(events, ",") + "}}")}
	for _, name := range []string{"plugin.json", "marketplace.json"} {
		tree[".claude-plugin/"+name] = strings.ReplaceAll(read("manifests/"+name), "{{version}}", Version)
	}
	for _, name := range Skills {
		tree["skills/"+name+"/SKILL.md"] = Skill(name, `"${CLAUDE_PLUGIN_ROOT}/bin"`, "${CLAUDE_PLUGIN_ROOT}/bin")
	}
	return tree
}

// Indented lays valid JSON out for a reader.
func Indented(compact string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(compact+"\n"), "", "  ") // it is valid
	return b.String()
}

func read(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the name is one of ours
	}
	return string(content)
}
