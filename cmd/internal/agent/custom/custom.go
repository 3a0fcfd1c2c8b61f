// Package custom stands for any agent that its user has wired. Its payloads and its transcript are
// in formats of ours, which the manual describes. Start at [Agent.ParseHook].
package custom

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Agent is any such agent.
type Agent struct{}

// Traits implements [agent.Agent].
func (Agent) Traits() agent.Traits {
	return agent.Traits{Name: agent.Custom, Title: "a custom agent", SkillPrefix: "/", NotesOnStdin: true}
}

// Env implements [agent.Agent]. We know none of its variables, nor its process.
func (Agent) Env() agent.Env { return agent.Env{} }

type payload struct {
	Event      string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Cwd        string `json:"cwd"`
	Agent      string `json:"agent"`
	Subagent   string `json:"agent_id"`
	Source     string `json:"source"`
	Reason     string `json:"reason"`
	Trigger    string `json:"trigger"`
	Prompt     string `json:"prompt"`
	Reply      string `json:"last_assistant_message"`
	Error      string `json:"error"`
}

const (
	events  = "SessionStart UserPromptSubmit PostToolBatch PostToolUse Stop StopFailure PreCompact PostCompact SubagentStart SessionEnd"
	sources = "startup clear compact resume fork"
	maxName = 40
)

var names = agent.Names{{"PostToolBatch", agent.ToolDone}}

// ParseHook implements [agent.Agent]. It is strict, since whoever wires an agent must learn of a slip.
func (Agent) ParseHook(raw []byte) (agent.Hook, error) {
	var p payload
	if err := json.Unmarshal(raw, &p); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s must be a string", wrong.Field)
		}
		return agent.Hook{}, err
	}
	if err := p.check(); err != nil {
		return agent.Hook{}, err
	}
	h := agent.Hook{
		Event:      names.Ours(p.Event),
		Session:    p.Session,
		Transcript: p.Transcript,
		Cwd:        p.Cwd,
		AgentName:  p.Agent,
		Subagent:   p.Subagent,
		Reason:     p.Reason,
		Trigger:    p.Trigger,
		Prompt:     p.Prompt,
		Reply:      p.Reply,
		Error:      p.Error,
	}
	if h.Event == agent.SessionStart {
		h.Source = cmp.Or(p.Source, agent.Startup)
	}
	return h, nil
}

func (p *payload) check() error {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(" ._-", r)
	}
	switch {
	case !text.InList(events, p.Event):
		return fmt.Errorf("hook_event_name is %.40q, and must be one of: %s", p.Event, events)
	case !agent.ValidID(p.Session):
		return fmt.Errorf("session_id: %w", agent.InvalidID(p.Session))
	case p.Source != "" && !text.InList(sources, p.Source):
		return fmt.Errorf("source is %.40q, and must be one of: %s", p.Source, sources)
	case utf8.RuneCountInString(p.Agent) > maxName || strings.ContainsFunc(p.Agent, isOdd):
		return fmt.Errorf("agent must be a name of at most %d letters, digits, spaces, dots, _ and -", maxName)
	}
	return nil
}

// Reply implements [agent.Agent]. Stdout is for the model, and stderr for the user.
func (Agent) Reply(w io.Writer, _ agent.Hook, context, message string) error {
	if message != "" {
		fmt.Fprintln(os.Stderr, text.Line(message))
	}
	_, err := io.WriteString(w, context)
	return err
}

// Transcripts implements [agent.Agent]. Only a payload says where one is.
func (Agent) Transcripts(agent.Query) []agent.Transcript { return nil }

// Window implements [agent.Agent]. A usage event states it.
func (Agent) Window(string) int64 { return 0 }

// Compaction implements [agent.Agent].
func (Agent) Compaction(string, string) agent.Compaction { return agent.Compaction{} }

// Wiring implements [agent.Agent]. That is the user's.
func (Agent) Wiring(agent.Commands) agent.Wiring { return agent.Wiring{} }

// Check implements [agent.Agent].
func (Agent) Check(agent.Doctor) {}
