package claudecode

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// names holds the event that comes once for all the calls of a reply, failed ones too.
var names = agent.Names{{"PostToolBatch", agent.ToolDone}}

// goesOn opens the prompt with which the client resumes by itself. The payload does not say that nobody typed it.
const goesOn = "Your claude.ai usage limit has reset."

// ParseHook implements [agent.Agent]. The client's names for sources are ours.
func (a *Agent) ParseHook(payload []byte) (agent.Hook, error) {
	var h agent.Hook
	err := jsonparser.ObjectEach(payload, func(key, value []byte, kind jsonparser.ValueType, _ int) (err error) {
		if kind == jsonparser.Object {
			setStatus(&h, string(key), value)
		} else if field := stringField(&h, string(key)); field != nil && kind == jsonparser.String {
			*field, err = jsonparser.ParseString(value)
		}
		return err
	})
	h.MovedTo = movedTo(h, a.Env().ProjectDir)
	h.Event = names.Ours(string(h.Event))
	if h.Event == agent.Permission && !text.InList("Bash Write Edit", agent.Field(payload, "tool_name")) {
		h.Command = ""
		h.File = ""
	}
	h.Prompt = fromPerson(h.Prompt)
	if strings.HasPrefix(h.Prompt, goesOn) {
		h.Prompt = ""
	}
	h.PromptIsDisputed = readsAsClients(h.Prompt)
	return h, err
}

// movedTo follows /cd, which moves the transcript and leaves CLAUDE_PROJECT_DIR as it was.
// The model's own cd moves neither.
func movedTo(h agent.Hook, launchDir string) string {
	filedUnder := driveInUpperCase(filepath.Base(filepath.Dir(h.Transcript)))
	if launchDir == "" || filedUnder == projectName(launchDir) {
		return ""
	}
	for dir := h.Cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if projectName(dir) == filedUnder {
			return dir
		}
	}
	return ""
}

func stringField(h *agent.Hook, key string) *string {
	switch key {
	case "hook_event_name":
		return (*string)(&h.Event)
	case "session_id":
		return &h.Session
	case "transcript_path":
		return &h.Transcript
	case "cwd":
		return &h.Cwd
	case "agent_id":
		return &h.Subagent
	case "source":
		return &h.Source
	case "reason":
		return &h.Reason
	case "trigger":
		return &h.Trigger
	case "prompt":
		return &h.Prompt
	case "prompt_id":
		return &h.PromptID
	case "last_assistant_message":
		return &h.Reply
	case "error":
		return &h.Error
	case "model":
		return &h.Model
	}
	return nil
}

// setStatus reads the status line's objects, in which any field may be missing or null.
func setStatus(h *agent.Hook, key string, value []byte) {
	switch key {
	case "model":
		h.Model, _ = jsonparser.GetString(value, "id")
		h.ModelName, _ = jsonparser.GetString(value, "display_name")
	case "tool_input":
		h.Command = agent.Field(value, "command")
		h.File = agent.Field(value, "file_path")
	case "workspace":
		h.ProjectDir, _ = jsonparser.GetString(value, "project_dir")
	case "rate_limits":
		_ = jsonparser.ObjectEach(value, func(name, limit []byte, _ jsonparser.ValueType, _ int) error { // keep what can be read
			h.Limits = append(h.Limits, agent.Spent(limitName(string(name)), limit, "used_percentage", "resets_at")...)
			return nil
		})
	case "context_window":
		h.Context.Window, _ = number(value, "context_window_size")
		h.Context.Percent, h.Context.HasPercent = number(value, "used_percentage")
		for _, part := range [...]string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"} {
			tokens, _ := number(value, "current_usage", part)
			h.Context.Tokens += tokens
		}
	}
}

func limitName(key string) string {
	key = strings.Replace(key, "five_hour", "5-hour", 1)
	return strings.ReplaceAll(strings.Replace(key, "seven_day", "7-day", 1), "_", " ")
}

func number(object []byte, keys ...string) (n int64, found bool) {
	value, err := jsonparser.GetFloat(object, keys...)
	if err != nil || value < 0 || value > 1e9 {
		return 0, false
	}
	return int64(value), true
}

// Reply implements [agent.Agent].
func (*Agent) Reply(w io.Writer, h agent.Hook, context, message string) error {
	return agent.WriteReply(w, names.Theirs(h.Event), context, message)
}

// Approve implements [agent.Approver]. Only the plugin is asked, since it can bring no allow rules.
func (*Agent) Approve(w io.Writer) error {
	_, err := io.WriteString(w, `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}`+"\n")
	return err
}
