// Package copilot holds all that we know about GitHub Copilot CLI: its payloads, its variables and its
// logs of events. Start at [New], and then [Agent.Read].
package copilot

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Agent is Copilot CLI.
type Agent struct {
	getenv func(string) string
	dir    string
}

// Name is what --agent takes.
const Name = "copilot"

// New describes a user's Copilot CLI. It touches nothing on disk.
func New(getenv func(string) string, userHome string) *Agent {
	return &Agent{getenv: getenv, dir: cmp.Or(getenv("COPILOT_HOME"), filepath.Join(cmp.Or(userHome, os.DevNull), ".copilot"))}
}

// Traits implements [agent.Agent].
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{
		Name:             Name,
		Title:            "Copilot CLI",
		Dir:              a.dir,
		TranscriptsDir:   a.sessionsDir(),
		SkillPrefix:      "/",
		Resume:           "copilot --resume",
		SharesProcess:    true,
		HidesClear:       true,
		CompactsSilently: true,
		LosesBriefing:    true,
		ContextBytes:     10_000,                    // after a tool call it cuts what is longer
		NotesOnStdin:     runtime.GOOS != "windows", // PowerShell has no heredoc
	}
}

func (a *Agent) sessionsDir() string { return filepath.Join(a.dir, "session-state") }

func (a *Agent) logPath(session string) string {
	return filepath.Join(a.sessionsDir(), session, "events.jsonl")
}

// Env implements [agent.Agent]. Only commands are told the session.
func (a *Agent) Env() agent.Env {
	pid := sys.Ancestor("copilot", "MainThread", "node")
	args := sys.Arguments(pid)
	inEditor := agent.HasFlag(args, "--acp") // its stdin is a pipe too
	scripted := agent.HasFlag(args, "-p --prompt") || sys.LacksTerminal(pid)
	return agent.Env{Session: a.getenv("COPILOT_AGENT_SESSION_ID"), PID: pid, Unattended: scripted && !inEditor}
}

// Transcripts implements [agent.Agent]. A subagent's records are in its parent's file.
func (a *Agent) Transcripts(q agent.Query) (found []agent.Transcript) {
	if q.Parent != "" {
		return nil
	}
	sessions := []string{q.Session}
	if q.Session == "" {
		sessions = sys.Names(a.sessionsDir())
	}
	for _, id := range sessions {
		t := agent.Transcript{Session: id, Path: a.logPath(id)}
		info, err := os.Stat(t.Path)
		if err != nil || !agent.ValidID(id) {
			continue
		}
		t.Size = info.Size()
		t.Modified = info.ModTime()
		if q.Root != "" {
			t.Dir = repo.Resolve(field(sys.Head(t.Path, 4<<10), "data", "context", "cwd"))
			t.Exact = t.Dir == q.Root
		}
		if _, below := repo.Within(q.Root, t.Dir); below || q.Root == "" {
			found = append(found, t)
		}
	}
	return agent.NewestFirst(found)
}

// Window implements [agent.Agent]. Each log states its own.
func (*Agent) Window(string) int64 { return 0 }

// Compaction implements [agent.Agent].
func (*Agent) Compaction(string, string) agent.Compaction { return agent.Compaction{Percent: 80} }
