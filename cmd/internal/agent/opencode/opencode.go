// Package opencode holds all that we know about OpenCode. It has no hooks and no transcripts: a plugin of
// ours runs the programs, and hands over the rows of its database in a file. Start at [New] and plugin.js.
package opencode

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
)

// Agent is OpenCode.
type Agent struct {
	getenv             func(string) string
	userHome, cacheDir string
}

// Name is what --agent takes.
const Name = "opencode"

// New describes a user's OpenCode. cacheDir is ours. It touches nothing on disk.
func New(getenv func(string) string, userHome, cacheDir string) *Agent {
	return &Agent{getenv: getenv, userHome: cmp.Or(userHome, os.DevNull), cacheDir: cacheDir}
}

func (a *Agent) configDir() string {
	return filepath.Join(cmp.Or(a.getenv("XDG_CONFIG_HOME"), filepath.Join(a.userHome, ".config")), Name)
}

func (a *Agent) spoolDir() string { return filepath.Join(a.cacheDir, Name) }

// Traits implements [agent.Agent].
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{
		Name:           Name,
		Title:          "OpenCode",
		Dir:            a.configDir(),
		TranscriptsDir: a.spoolDir(),
		SkillPrefix:    "/",
		Resume:         "opencode --session",
		SharesProcess:  true,
		HidesClear:     true,
		LosesBriefing:  true,
		Spools:         true,
		NotesTool:      notesTool,
	}
}

// Env implements [agent.Agent]. The plugin adds the session.
func (a *Agent) Env() agent.Env {
	pid, _ := strconv.Atoi(a.getenv("OPENCODE_PID")) // 0 is unknown
	return agent.Env{
		Session:    a.getenv("OPENCODE_SESSION_ID"),
		PID:        max(0, pid),
		Unattended: a.getenv("OPENCODE_UNATTENDED") == "1",
	}
}

// ParseHook implements [agent.Agent]. The plugin uses our own names.
func (a *Agent) ParseHook(payload []byte) (agent.Hook, error) {
	h := agent.Hook{
		Event:   agent.Event(field(payload, "event")),
		Session: field(payload, "session"),
		Cwd:     field(payload, "cwd"),
		Source:  field(payload, "source"),
		Reason:  field(payload, "reason"),
		Prompt:  field(payload, "prompt"),
		Error:   field(payload, "error"),
	}
	if agent.ValidID(h.Session) {
		h.Transcript = filepath.Join(a.spoolDir(), h.Session+".jsonl")
	}
	return h, nil
}

// Reply implements [agent.Agent].
func (*Agent) Reply(w io.Writer, h agent.Hook, context, message string) error {
	return agent.WriteReply(w, string(h.Event), context, message)
}

// Window implements [agent.Agent]. The plugin states how much the client lets fill.
func (*Agent) Window(string) int64 { return 0 }

// Compaction implements [agent.Agent].
func (*Agent) Compaction(string, string) agent.Compaction { return agent.Compaction{} }
