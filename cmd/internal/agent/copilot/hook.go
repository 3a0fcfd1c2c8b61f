package copilot

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Sent implements [agent.Borrower]. COPILOT_CLI would not do, since a Claude Code that its shell starts inherits that.
func (a *Agent) Sent(payload []byte) (sent, answered bool) {
	sent = a.getenv("COPILOT_PROJECT_DIR") != "" && field(payload, "timestamp") != ""
	return sent, sent && sys.Exists(a.hooksPath())
}

// ParseHook implements [agent.Agent]. A hook in Claude Code's settings gets the same fields in that one's spelling.
func (a *Agent) ParseHook(payload []byte) (agent.Hook, error) {
	either := func(own, borrowed string) string { return cmp.Or(field(payload, own), field(payload, borrowed)) }
	h := agent.Hook{
		Event: eventOf(payload), Session: either("sessionId", "session_id"), Cwd: field(payload, "cwd"),
		Reason: field(payload, "reason"), Trigger: field(payload, "trigger"),
	}
	if either("parentAgentId", "parent_agent_id") != "" {
		h.Subagent = cmp.Or(either("agentId", "agent_id"), h.Session)
	}
	if agent.ValidID(h.Session) {
		h.Transcript = cmp.Or(either("transcriptPath", "transcript_path"), a.logPath(h.Session))
	}
	switch h.Event {
	case agent.SessionStart:
		h.Source = agent.Startup
		if field(payload, "source") == agent.Resume {
			h.Source = agent.Resume
		}
	case agent.Prompt:
		h.Prompt = typed(field(payload, "prompt"))
	case agent.Permission:
		wanted(&h, payload)
	case agent.SessionEnd:
		awaitLog(h.Transcript)
	default:
	}
	return h, nil
}

// signs pairs each event with a field that only its payload has, since none names its event.
var signs = []struct {
	field string
	event agent.Event
}{
	{"toolResult", agent.ToolDone}, {"toolInput", agent.Permission}, {"stop_hook_active", agent.Stop}, {"agentName", agent.SubagentStart},
	{"source", agent.SessionStart}, {"prompt", agent.Prompt}, {"trigger", agent.PreCompact}, {"reason", agent.SessionEnd},
}

func eventOf(payload []byte) (event agent.Event) {
	if name := field(payload, "hook_event_name"); name != "" {
		return agent.Event(name)
	}
	first := len(signs)
	_ = jsonparser.ObjectEach(payload, func(key, _ []byte, _ jsonparser.ValueType, _ int) error { // it is a valid object
		for i, sign := range signs[:first] {
			if sign.field == string(key) {
				first = i
				event = sign.event
			}
		}
		return nil
	})
	return event
}

// typed drops a notice, and a skill's expanded text. The log has what called that.
func typed(prompt string) string {
	if text.HasAnyPrefix(strings.TrimSpace(prompt), "<system_notification", "The user explicitly invoked") {
		return ""
	}
	return prompt
}

func wanted(h *agent.Hook, payload []byte) {
	switch field(payload, "toolName") {
	case "bash":
		h.Command = field(payload, "toolInput", "command")
	case "edit", "create":
		h.File = field(payload, "toolInput", "file_path")
	}
}

// awaitLog gives the client a moment to write its last records, which end with that of this hook.
func awaitLog(path string) {
	const step, steps = 20 * time.Millisecond, 20
	for range steps {
		if endsWithHook(path) {
			return
		}
		time.Sleep(step)
	}
}

func endsWithHook(path string) (ends bool) {
	file, err := sys.OpenAny(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _ = sys.LastLine(file, sys.Size(path), "{", func(line []byte) (bool, error) { // what cannot be read is not there yet
		kind := field(line, "type")
		ends = kind == "session.shutdown" || field(line, "data", "hookType") == "sessionEnd"
		return ends || text.InList("hook.start user.message assistant.message", kind), nil
	})
	return ends
}

// Reply implements [agent.Agent].
func (*Agent) Reply(w io.Writer, _ agent.Hook, context, message string) (err error) {
	type progress struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	type forModel struct {
		Context string `json:"additionalContext"`
	}
	if message != "" {
		err = text.WriteJSON(w, progress{"progress", text.Line(message)})
	}
	if context != "" {
		err = cmp.Or(err, text.WriteJSON(w, forModel{context}))
	}
	return err
}

// Approve implements [agent.Approver].
func (*Agent) Approve(w io.Writer) error {
	_, err := io.WriteString(w, `{"behavior":"allow"}`+"\n")
	return err
}
