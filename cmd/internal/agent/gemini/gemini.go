// Package gemini holds all that we know about Gemini CLI: its payloads, its variables and its
// logs, as it calls transcripts. Start at [New], and then [Agent.Read].
package gemini

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/buger/jsonparser"
	"github.com/tailscale/hujson"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Agent is Gemini CLI.
type Agent struct {
	getenv func(string) string
	dir    string
}

// Name is what --agent takes.
const Name = "gemini"

// New describes a user's Gemini CLI. It touches nothing on disk.
func New(getenv func(string) string, userHome string) *Agent {
	return &Agent{getenv: getenv, dir: filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), userHome, os.DevNull), ".gemini")}
}

// Traits implements [agent.Agent].
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{
		Name: Name, Title: "Gemini CLI", Dir: a.dir, TranscriptsDir: a.projectsDir(), SkillPrefix: "/",
		StopsSilently: true, BriefsAtPrompt: true, HidesSession: true,
	}
}

func (a *Agent) projectsDir() string { return filepath.Join(a.dir, "tmp") }

// Env implements [agent.Agent]. Commands are told no session, and find theirs by the process.
func (a *Agent) Env() agent.Env {
	pid := sys.Ancestor("node", "MainThread", "gemini", "bun")
	printsOnce := slices.ContainsFunc(sys.Arguments(pid), func(arg string) bool { return arg == "-p" || arg == "--prompt" })
	return agent.Env{ProjectDir: a.getenv("GEMINI_PROJECT_DIR"), PID: pid, Unattended: printsOnce || sys.LacksTerminal(pid)}
}

// events pairs the client's names with ours, where they differ.
var events = [...][2]agent.Event{{"BeforeAgent", agent.Prompt}, {"AfterAgent", agent.Stop}, {"AfterTool", agent.ToolDone}}

func translate(event agent.Event, from int) agent.Event {
	for _, pair := range events {
		if pair[from] == event {
			return pair[1-from]
		}
	}
	return event
}

// ParseHook implements [agent.Agent]. It leaves the reply out, which is in the log by then.
func (*Agent) ParseHook(payload []byte) (agent.Hook, error) {
	h := agent.Hook{
		Event:   translate(agent.Event(field(payload, "hook_event_name")), 0),
		Session: field(payload, "session_id"), Cwd: field(payload, "cwd"),
		Source: field(payload, "source"), Reason: field(payload, "reason"), Trigger: field(payload, "trigger"),
	}
	if h.Event == agent.Prompt {
		h.Prompt = typed(field(payload, "prompt"))
	}
	// On a resume the path names a stub, which is deleted later.
	if path := field(payload, "transcript_path"); path != "" && h.Source != agent.Resume {
		h.Transcript = path
		// The client's tool for writing accepts the project's own temporary directory.
		h.DraftsDir = filepath.Join(filepath.Dir(filepath.Dir(path)), "handoff_drafts")
	}
	return h, nil
}

// Reply implements [agent.Agent]. Context at a start is dropped after /clear and in print mode harms the log.
func (*Agent) Reply(w io.Writer, h agent.Hook, context, message string) error {
	if !h.Event.TakesContext() || h.Event == agent.SessionStart {
		context = ""
	}
	return agent.WriteReply(w, string(translate(h.Event, 1)), context, message)
}

// Window implements [agent.Agent].
func (*Agent) Window(model string) int64 {
	if strings.HasPrefix(model, "gemma") {
		return 256_000
	}
	return 1 << 20
}

// Compaction implements [agent.Agent].
func (a *Agent) Compaction(root, _ string) agent.Compaction {
	for _, dir := range []string{filepath.Join(root, ".gemini"), a.dir} {
		settings := sys.Head(filepath.Join(dir, "settings.json"), 256<<10)
		settings, _ = hujson.Standardize([]byte(sys.Decode(string(settings)))) // comments are allowed
		if share, err := jsonparser.GetFloat(settings, "model", "compressionThreshold"); err == nil && share >= 0.01 && share <= 1 {
			return agent.Compaction{Percent: int64(100 * share)}
		}
	}
	return agent.Compaction{Percent: 50}
}
