// Package codex holds all that we know about Codex CLI: its payloads, its variables and its
// rollouts, as it calls transcripts. Start at [New], and then [Agent.Read].
package codex

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Agent is Codex CLI.
type Agent struct {
	getenv func(string) string
	dir    string
}

// Name is what --agent takes.
const Name = "codex"

// New describes a user's Codex. It touches nothing on disk.
func New(getenv func(string) string, userHome string) *Agent {
	return &Agent{getenv: getenv, dir: cmp.Or(getenv("CODEX_HOME"), filepath.Join(cmp.Or(userHome, os.DevNull), ".codex"))}
}

// Traits implements [agent.Agent].
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{
		Name: Name, Title: "Codex", Dir: a.dir, TranscriptsDir: filepath.Join(a.dir, "sessions"), SkillPrefix: "$",
		SharesProcess: true, Sandboxes: true, ContextBytes: 9900, Resume: "codex resume",
		NotesOnStdin: runtime.GOOS != "windows", // PowerShell has no heredoc
	}
}

// Env implements [agent.Agent]. Only commands are told the session.
func (a *Agent) Env() agent.Env {
	pid := sys.Ancestor("codex")
	return agent.Env{Session: a.getenv("CODEX_SESSION_ID"), PID: pid, Unattended: runsOnce(sys.Arguments(pid))}
}

// runsOnce reports whether a command line's subcommand is one for scripts.
func runsOnce(args []string) bool {
	const withValue = "-c --config -m --model -p --profile -C --cd -s --sandbox -a --ask-for-approval -i --image --enable --disable --add-dir"
	for i := 1; i < len(args); i++ {
		if text.InList(withValue, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return text.InList("exec e review", args[i])
		}
	}
	return false
}

// ParseHook implements [agent.Agent]. The client's names for events and sources are ours.
func (*Agent) ParseHook(payload []byte) (agent.Hook, error) {
	get := func(key string) string { return agent.Field(payload, key) }
	h := agent.Hook{
		Event:      agent.Event(get("hook_event_name")),
		Session:    get("session_id"),
		Transcript: get("transcript_path"),
		Cwd:        get("cwd"),
		Subagent:   get("agent_id"),
		Source:     get("source"),
		Reason:     get("reason"),
		Trigger:    get("trigger"),
		Reply:      get("last_assistant_message"),
		Prompt:     typed(get("prompt")),
		Model:      get("model"),
		PromptID:   get("turn_id"),
	}
	h.Scripted = isScripted(metaOf(h.Transcript))
	_, transcriptKind, _, _ := jsonparser.Get(payload, "transcript_path") // a missing one says nothing
	h.SavesNothing = transcriptKind == jsonparser.Null
	if h.Cwd != "" {
		h.DraftsDir = filepath.Join(h.Cwd, ".claude", "handoff_drafts")
	}
	return h, nil
}

// Reply implements [agent.Agent].
func (*Agent) Reply(w io.Writer, h agent.Hook, context, message string) error {
	return agent.WriteReply(w, string(h.Event), context, message)
}

// Window implements [agent.Agent]. Each rollout states its own.
func (*Agent) Window(string) int64 { return 0 }

// Compaction implements [agent.Agent]. By itself the client waits until the window is nearly full.
func (a *Agent) Compaction(string, string) agent.Compaction {
	config, _ := os.ReadFile(filepath.Join(a.dir, "config.toml")) // often absent
	for line := range strings.Lines(sys.Decode(string(config))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if strings.HasPrefix(key, "[") {
			break // what follows belongs to a table
		}
		if strings.TrimSpace(key) == "model_auto_compact_token_limit" {
			value, _, _ = strings.Cut(value, "#")
			limit, _ := strconv.ParseInt(strings.TrimSpace(value), 0, 64) // 0 is unknown
			return agent.Compaction{Window: limit}
		}
	}
	return agent.Compaction{Reserve: 13_600}
}
