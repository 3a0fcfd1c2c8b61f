// Package claudecode holds all that we know about Claude Code: its payloads, the replies that it
// accepts, its variables, its directories and its models. Start at [New].
package claudecode

import (
	"cmp"
	"io"
	"path/filepath"
	"strconv"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Agent is Claude Code.
type Agent struct {
	getenv    func(string) string
	configDir string
}

// New describes the Claude Code whose own directory is configDir. It touches nothing on disk.
func New(getenv func(string) string, configDir string) *Agent {
	return &Agent{getenv: getenv, configDir: configDir}
}

// Traits implements [agent.Agent].
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{Name: agent.Default, Title: "Claude Code", Dir: a.configDir, TranscriptsDir: a.projectsDir(), SkillPrefix: "/"}
}

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool {
	return text.ContainsAny(string(head), `"parentUuid"`, `"sessionId"`, `"leafUuid"`, `"messageId"`, `"uuid"`, `"message"`)
}

// Env implements [agent.Agent].
func (a *Agent) Env() agent.Env {
	pid, _ := strconv.Atoi(a.getenv("CLAUDE_PID")) // 0 is unknown
	return agent.Env{
		ProjectDir:   a.getenv("CLAUDE_PROJECT_DIR"),
		Session:      a.getenv("CLAUDE_CODE_SESSION_ID"),
		PID:          max(0, pid),
		Unattended:   a.unattended(),
		SavesNothing: text.InList("1 true", a.getenv("CLAUDE_CODE_SKIP_PROMPT_HISTORY")),
		Desktop:      a.getenv("CLAUDE_CODE_ENTRYPOINT") == "claude-desktop",
	}
}

func (a *Agent) unattended() bool {
	if attended := a.getenv("CLAUDE_CODE_SESSION_ATTENDED"); attended != "" {
		return attended == "0"
	}
	// Older clients say only how they were started.
	return a.getenv("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
}

func (a *Agent) projectsDir() string {
	return cmp.Or(a.getenv("HANDOFF_PROJECTS_DIR"), filepath.Join(a.configDir, "projects"))
}

// Read implements [agent.Agent].
func (*Agent) Read(r io.Reader, c *transcript.Cursor, visit func(transcript.Event) bool) error {
	return transcript.Read(r, c, visit)
}
