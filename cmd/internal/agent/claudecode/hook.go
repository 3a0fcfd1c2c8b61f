package claudecode

import (
	"io"
	"path/filepath"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
)

// ParseHook implements [agent.Agent]. The client's names for events and sources are ours.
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
	h.Prompt = fromPerson(h.Prompt)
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
	case "workspace":
		h.ProjectDir, _ = jsonparser.GetString(value, "project_dir")
	case "context_window":
		h.Context.Window, _ = number(value, "context_window_size")
		h.Context.Percent, h.Context.HasPercent = number(value, "used_percentage")
		for _, part := range [...]string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"} {
			tokens, _ := number(value, "current_usage", part)
			h.Context.Tokens += tokens
		}
	}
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
	if !h.Event.TakesContext() {
		context = ""
	}
	return agent.WriteReply(w, string(h.Event), context, message)
}
