package claudecode

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// MaxSettings is the size of the largest settings file that we read.
const MaxSettings = 4 << 20

// CompactsAt implements [agent.Agent].
func (a *Agent) CompactsAt(root string) int64 {
	if n, err := strconv.ParseInt(a.getenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), 10, 64); err == nil && n > 0 {
		return n
	}
	for _, name := range []string{"settings.local.json", "settings.json"} {
		settings, _, _ := sys.Read(filepath.Join(root, ".claude", name), MaxSettings) // often absent
		if n := autoCompactWindow([]byte(settings)); n > 0 {
			return n
		}
	}
	settings, _ := os.ReadFile(filepath.Join(a.configDir, "settings.json")) // often a symlink, and often absent
	return autoCompactWindow(settings)
}

func autoCompactWindow(settings []byte) int64 {
	n, _ := jsonparser.GetInt(bytes.TrimPrefix(settings, []byte("\ufeff")), "autoCompactWindow") // 0 if absent
	return max(0, n)
}

// Window implements [agent.Agent].
func (a *Agent) Window(model string) int64 {
	const small, large = 200_000, 1_000_000
	name, ok := strings.CutPrefix(bareModel(model), "claude-")
	if !ok {
		return 0
	}
	switch name {
	case "opus-4-5", "sonnet-4-5", "haiku-4-5":
		return small
	case "fable-5", "fable-5-1", "fable-5-2", "mythos-5", "mythos-5-1", "mythos-5-2", "mythos-preview",
		"opus-4-7", "opus-4-8", "opus-5", "opus-5-5", "sonnet-5", "sonnet-5-5", "haiku-5-5":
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
