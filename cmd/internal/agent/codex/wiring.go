package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// hooks must never change: Codex asks the user to approve a hook again after any edit.
var hooks = []installd.Hook{
	{Event: "SessionStart", Program: "handoff-load"},
	{Event: "UserPromptSubmit", Program: "handoff-stop"},
	{Event: "Stop", Program: "handoff-stop"},
	{Event: "PreCompact", Program: "handoff-write", Args: " --if-curated"},
	{Event: "PostCompact", Program: "handoff-stop"},
	{Event: "SessionEnd", Program: "handoff-write", Args: " --if-curated", Timeout: 3},
	{Event: "SubagentStart", Program: "handoff-stop"},
	{Event: "PostToolUse", Program: "handoff-stop"},
}

// Wiring implements [agent.Agent].
func (a *Agent) Wiring(c agent.Commands) agent.Wiring {
	w := agent.Wiring{Hooks: hooks, HooksFile: filepath.Join(a.dir, "hooks.json")}
	w.Next = `Codex runs no hook until you approve it: start codex, and at "Hooks need review" trust the ` +
		text.Count(len(hooks), "hook") + " that run handoff-load, handoff-stop and handoff-write"
	wording := installd.Wording{
		Agent:    Name,
		Prefix:   "$",
		Argument: "whatever the user wrote after the skill's name",
		Trouble:  "In the sandbox the command prints the path of a draft, which the next hook publishes. That is success: ask for no approval.\n",
	}
	w.Files = agent.Skills(a.dir, wording.ByCommand(a.Traits().NotesOnStdin), c.Bin)
	return w
}

// config is what the doctor reads of config.toml. We never write it.
type config struct {
	Features struct{ Hooks *bool }
	Hooks    struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool
		}
	}
}

// Check implements [agent.Agent].
func (a *Agent) Check(d agent.Doctor) {
	file, err := d.HooksFile()
	if err != nil {
		d.Failf("correct the file, then "+d.Reinstall(), "Codex ignores all of %s: %v", file.Path, err)
		return
	}
	for _, key := range file.Keys {
		if !text.InList("hooks description", key) {
			d.Failf("remove that key", "Codex ignores all of %s because of its key %q", file.Path, key)
		}
	}
	if file.ByteOrderMark {
		d.Failf("save it as UTF-8 without the mark", "Codex ignores %s, which starts with a byte order mark (BOM)", file.Path)
	}
	var c config
	path := filepath.Join(a.dir, "config.toml")
	content, _ := os.ReadFile(path) // without it, nothing is approved
	if err := d.ParseTOML(string(content), &c); err != nil {
		d.Failf("correct the file", "%s cannot be read: %v", path, err)
		return
	}
	if on := c.Features.Hooks; on != nil && !*on {
		d.Failf("remove hooks = false under [features]", "%s switches all hooks off", path)
	}
	checkApprovals(d, file, c)
}

func checkApprovals(d agent.Doctor, file agent.HooksFile, c config) {
	var unapproved []string
	for _, h := range hooks {
		at, wired := file.Ours[h.Event]
		if !wired {
			d.Failf(d.Reinstall(), "%s does not run %s", h.Event, h.Program)
			continue
		}
		place := fmt.Sprintf(":%s:%d:%d", snakeCase(h.Event), at[0], at[1])
		state := cmp.Or(c.Hooks.State[file.Path+place], c.Hooks.State[repo.Resolve(file.Path)+place])
		if state.TrustedHash == "" || (state.Enabled != nil && !*state.Enabled) {
			unapproved = append(unapproved, h.Event)
		}
	}
	if unapproved != nil {
		d.Warnf("start codex and approve them, at its start or with /hooks",
			"these hooks are not approved, and so do not run: %s", strings.Join(unapproved, ", "))
	} else {
		d.Passf("its hooks are approved; if one was edited since, Codex asks again")
	}
}

func snakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}
