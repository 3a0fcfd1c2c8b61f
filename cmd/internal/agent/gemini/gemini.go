// Package gemini holds all that we know about Gemini CLI: its payloads, its variables and its
// logs, as it calls transcripts. Start at [New], and then [Agent.Read].
package gemini

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/buger/jsonparser"
	"github.com/tailscale/hujson"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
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
		StopsSilently: true, BriefsAtPrompt: true, HidesSession: true, Resume: "gemini --resume",
	}
}

func (a *Agent) projectsDir() string { return filepath.Join(a.dir, "tmp") }

// Env implements [agent.Agent]. Commands are told no session, and find theirs by the process.
func (a *Agent) Env() agent.Env {
	pid := sys.Ancestor("node", "MainThread", "gemini", "bun")
	args := sys.Arguments(pid)
	inEditor := agent.HasFlag(args, "--acp --experimental-acp") // its stdin is a pipe too
	scripted := agent.HasFlag(args, "-p --prompt") || sys.LacksTerminal(pid)
	return agent.Env{ProjectDir: a.getenv("GEMINI_PROJECT_DIR"), PID: pid, Unattended: scripted && !inEditor}
}

var names = agent.Names{{"BeforeAgent", agent.Prompt}, {"AfterAgent", agent.Stop}, {"AfterTool", agent.ToolDone}}

// ParseHook implements [agent.Agent]. It leaves the reply out, which is in the log by then.
func (*Agent) ParseHook(payload []byte) (agent.Hook, error) {
	h := agent.Hook{
		Event:   names.Ours(field(payload, "hook_event_name")),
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
	if h.Event == agent.ToolDone && field(payload, "tool_name") != delegate && awaitsSubagent(h.Transcript) {
		h.Subagent = delegate
	}
	return h, nil
}

// delegate is the tool that runs a subagent.
const delegate = "invoke_agent"

// awaitsSubagent reports whether a log ends with a call to one that has not returned. Nothing else tells
// a subagent's hook from its parent's.
func awaitsSubagent(path string) (awaits bool) {
	file, err := sys.OpenAny(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _ = sys.LastLine(file, sys.Size(path), "{", func(line []byte) (bool, error) { // what cannot be read awaits none
		agent.Each(line, func(call []byte) {
			awaits = awaits || (field(call, "name") == delegate && !isOver(field(call, "status")))
		}, "toolCalls")
		return text.InList("user gemini", field(line, "type")), nil
	})
	return awaits
}

// Reply implements [agent.Agent]. Context at a start is dropped after /clear and in print mode harms the log.
func (*Agent) Reply(w io.Writer, h agent.Hook, context, message string) error {
	if h.Event == agent.SessionStart {
		context = ""
	}
	return agent.WriteReply(w, names.Theirs(h.Event), context, message)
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
