// Package claudecode holds what we know about the client: its payloads, the replies that it
// accepts, its variables and its directories.
package claudecode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Hook events.
const (
	SessionStart     = "SessionStart"
	SessionEnd       = "SessionEnd"
	UserPromptSubmit = "UserPromptSubmit"
	Stop             = "Stop"
	StopFailure      = "StopFailure"
	PreCompact       = "PreCompact"
	PostCompact      = "PostCompact"
)

// Sources of a SessionStart.
const (
	Startup = "startup"
	Clear   = "clear"
	Compact = "compact"
	Resume  = "resume"
	Fork    = "fork"
)

const maxPayload = 16 << 20

// Payload is the JSON that a hook or the status line gets on stdin. All of it is optional.
type Payload struct {
	Raw        []byte
	Event      string
	Session    string
	Transcript string
	Cwd        string
	Agent      string // set only when a subagent fired the hook
	Source     string
	Reason     string
	Trigger    string
	PromptID   string
	Reply      string // last_assistant_message
	Error      string
	Model      string

	// The status line's fields.
	ModelName  string
	ProjectDir string
	Window     int64
	Tokens     int64
	Percent    int64 // -1 if absent
}

// ValidID reports whether a session id is safe to use in a file name.
func ValidID(id string) bool { return len(id) <= 128 && text.Only(id, "_-") }

// InvalidID says what is wrong with an id that ValidID rejected.
func InvalidID(id string) error {
	return fmt.Errorf("the session id %.80q is invalid: only letters, digits, _ and - are allowed", id)
}

// ReadPayload reads stdin unless it is a terminal. It gives up after wait of silence, since the
// Bash tool's stdin never ends. On an error the Payload holds only Raw.
func ReadPayload(stdin *os.File, wait time.Duration) (Payload, error) {
	p := Payload{Percent: -1}
	if info, err := stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return p, nil //nolint:nilerr // A closed stdin is no payload.
	}
	var valid bool
	var err error
	if p.Raw, valid, err = readObject(stdin, wait); err != nil || len(object(p.Raw)) == 0 {
		return p, err
	}
	if !valid {
		return p, errors.New("stdin is not a JSON object; pass a hook's payload or nothing")
	}
	if err := jsonparser.ObjectEach(object(p.Raw), p.set); err != nil {
		return Payload{Raw: p.Raw, Percent: -1}, fmt.Errorf("reading the payload on stdin: %w", err)
	}
	return p, nil
}

func object(raw []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff"))) }

// readObject returns once it holds a whole object, without waiting for the end of the stream.
func readObject(stdin *os.File, wait time.Duration) (data []byte, valid bool, err error) {
	for checked := 0; ; {
		data = slices.Grow(data, max(4<<10, len(data)/2))
		n, err := sys.ReadWithin(stdin, data[len(data):cap(data)], wait)
		data = data[:len(data)+n]
		if len(data) > maxPayload {
			return nil, false, sys.TooLarge("the payload on stdin", maxPayload)
		}
		ended := errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)
		if err != nil && !ended {
			return nil, false, fmt.Errorf("reading stdin: %w", err)
		}
		// Checking only after the input has doubled keeps the work linear.
		if body := object(data); bytes.HasPrefix(body, []byte("{")) && bytes.HasSuffix(body, []byte("}")) && (ended || len(data) > 2*checked) {
			if checked = len(data); json.Valid(body) {
				return data, true, nil
			}
		}
		if ended {
			return data, false, nil
		}
	}
}

func (p *Payload) set(key, value []byte, kind jsonparser.ValueType, _ int) error {
	if kind == jsonparser.Object {
		p.setStatus(string(key), value)
	} else if field := p.field(string(key)); field != nil && kind == jsonparser.String {
		var err error
		*field, err = jsonparser.ParseString(value)
		return err
	}
	return nil
}

func (p *Payload) field(key string) *string {
	switch key {
	case "hook_event_name":
		return &p.Event
	case "session_id":
		return &p.Session
	case "transcript_path":
		return &p.Transcript
	case "cwd":
		return &p.Cwd
	case "agent_id":
		return &p.Agent
	case "source":
		return &p.Source
	case "reason":
		return &p.Reason
	case "trigger":
		return &p.Trigger
	case "prompt_id":
		return &p.PromptID
	case "last_assistant_message":
		return &p.Reply
	case "error":
		return &p.Error
	case "model":
		return &p.Model
	}
	return nil
}

// setStatus reads the status line's objects, in which any field may be missing or null.
func (p *Payload) setStatus(key string, value []byte) {
	switch key {
	case "model":
		p.Model, _ = jsonparser.GetString(value, "id")
		p.ModelName, _ = jsonparser.GetString(value, "display_name")
	case "workspace":
		p.ProjectDir, _ = jsonparser.GetString(value, "project_dir")
	case "context_window":
		p.Window = max(0, number(value, "context_window_size"))
		p.Percent = number(value, "used_percentage")
		for _, part := range [...]string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"} {
			p.Tokens += max(0, number(value, "current_usage", part))
		}
	}
}

func number(object []byte, keys ...string) int64 {
	n, err := jsonparser.GetFloat(object, keys...)
	if err != nil || n < 0 || n > 1e9 {
		return -1
	}
	return int64(n)
}

// WriteReply answers a hook: context goes to the model and message to the user.
// Context is dropped for events where it would start another turn or steer a summary.
func WriteReply(w io.Writer, event, context, message string) error {
	type forModel struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	reply := struct {
		Message string    `json:"systemMessage,omitempty"`
		Output  *forModel `json:"hookSpecificOutput,omitempty"`
	}{Message: text.Line(message)}
	if context != "" && (event == SessionStart || event == UserPromptSubmit) {
		reply.Output = &forModel{event, context}
	}
	if reply.Message == "" && reply.Output == nil {
		return nil
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(reply)
}
