// Package claudecode holds all that we know about Claude Code: its payloads, the replies that it
// accepts, its variables, its directories and its models. Start at [New].
package claudecode

import (
	"cmp"
	"io"
	"path/filepath"
	"strconv"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	installd "github.com/handoff-toolkit/handoff/install.d"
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
	return agent.Traits{
		Name: agent.Default, Title: "Claude Code", Dir: a.configDir, TranscriptsDir: a.projectsDir(), SkillPrefix: "/",
		Resume: "claude --resume",
	}
}

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool {
	return text.ContainsAny(string(head), `"parentUuid"`, `"sessionId"`, `"leafUuid"`, `"messageId"`, `"uuid"`, `"message"`)
}

// Env implements [agent.Agent].
func (a *Agent) Env() agent.Env {
	pid, _ := strconv.Atoi(a.getenv("CLAUDE_PID")) // 0 is unknown
	skipsHistory := text.InList("1 true", a.getenv("CLAUDE_CODE_SKIP_PROMPT_HISTORY"))
	return agent.Env{
		ProjectDir:   a.getenv("CLAUDE_PROJECT_DIR"),
		Session:      a.getenv("CLAUDE_CODE_SESSION_ID"),
		PID:          max(0, pid),
		Unattended:   a.unattended(),
		SavesNothing: skipsHistory || a.getenv("CLAUDE_CODE_STARTER_SAVES_NOTHING") == "1",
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

// Read implements [agent.Agent]. It keeps the conversation and drops the client's bookkeeping: command
// echoes, reminders, skill bodies and task notices are not requests.
func (*Agent) Read(r io.Reader, at *agent.Position, visit func(transcript.Event) bool) error {
	p := parser{at: at, visit: visit}
	defer at.Recall(&p.memo)()
	defer p.releaseEarlyResults()
	return agent.Lines(r, at, func(line []byte) bool {
		p.line(line)
		return !p.stopped
	})
}

// Wiring implements [agent.Agent].
func (*Agent) Wiring(c agent.Commands) agent.Wiring {
	w := agent.Wiring{Hooks: installd.Hooks, HooksFile: filepath.Join(c.Dir, "settings.json"), Settings: true}
	for _, name := range installd.Skills {
		path := filepath.Join(c.Dir, "skills", name, "SKILL.md")
		w.Files = append(w.Files, agent.File{Path: path, Content: installd.Skill(name, c.Bin), Skill: name})
	}
	return w
}

// Check implements [agent.Agent]. The doctor's checks of a settings file cover it.
func (*Agent) Check(agent.Doctor) {}
