package claudecode

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Compaction implements [agent.Agent].
func (a *Agent) Compaction(root, model string) (c agent.Compaction) {
	model = strings.TrimSuffix(model, "[1m]")

	c.Window, _ = strconv.ParseInt(a.getenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), 10, 64) // 0 if unset
	for _, name := range []string{"settings.local.json", "settings.json"} {
		if c.Window <= 0 {
			settings, _, _ := sys.Read(filepath.Join(root, ".claude", name), agent.MaxSettings) // often absent
			c.Window = autoCompactWindow(settings, model)
		}
	}
	if c.Window == 0 {
		settings := sys.Head(filepath.Join(a.configDir, "settings.json"), agent.MaxSettings) // often a symlink
		c.Window = autoCompactWindow(string(settings), model)
	}
	switch percent, _ := strconv.ParseFloat(a.getenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"), 64); { // 0 if unset
	case percent >= 1 && percent < 100: // this drops the default
		c.Percent = int64(percent)
		c.Reserve = 20_000
	case a.Window(model) == large:
		c.Usual = 400_000 // no payload holds it
		c.Reserve = 33_000
	case c.Window > 0:
		c.Reserve = 33_000
	}
	return c
}

func autoCompactWindow(content, model string) int64 {
	settings := []byte(sys.Decode(content))
	const key = "autoCompactWindow"
	if !bytes.Contains(settings, []byte(key)) {
		return 0
	}
	return cmp.Or(
		agent.Count(settings, "modelSettings", model, key),
		agent.Count(settings, "modelSettings", bareModel(model), key),
		agent.Count(settings, key))
}

// The sizes of the models' windows.
const (
	small = 200_000
	large = 1_000_000
)

// Window implements [agent.Agent].
func (a *Agent) Window(model string) int64 {

	name, ok := strings.CutPrefix(bareModel(model), "claude-")
	if !ok {
		return 0
	}
	switch name {
	case "opus-4-5", "sonnet-4-5", "haiku-4-5":
		return small
	case "fable-5", "fable-5-1", "fable-5-2", "mythos-5", "mythos-5-1", "mythos-5-2", "mythos-preview",
		"opus-4-7", "opus-4-8", "opus-5", "opus-5-5", "opus-5-6", "sonnet-5", "sonnet-5-5", "sonnet-5-6", "haiku-5-5":
		if a.getenv("CLAUDE_CODE_DISABLE_1M_CONTEXT") == "1" {
			return small
		}
		return large
	}
	return 0
}

// bareModel drops what a cloud provider adds to a model's id: a region, a version and a date.
func bareModel(model string) string {
	if i := strings.LastIndex(model, "anthropic."); i >= 0 {
		model = model[i+len("anthropic."):]
	}
	model, _, _ = strings.Cut(model, "@")
	if i := strings.LastIndex(model, "-v"); i >= 0 && strings.Trim(model[i+2:], "0123456789:") == "" {
		model = model[:i]
	}
	if i := len(model) - len("-20060102"); i > 0 && model[i] == '-' && strings.Trim(model[i+1:], "0123456789") == "" {
		model = model[:i]
	}
	return model
}
