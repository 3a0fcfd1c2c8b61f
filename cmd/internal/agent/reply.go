package agent

import (
	"io"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

type reply struct {
	Message string    `json:"systemMessage,omitempty"`
	Output  *forModel `json:"hookSpecificOutput,omitempty"`
}

type forModel struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// WriteReply answers a hook in the shape that the agents have taken from one another.
// event is the agent's own name for it. With nothing to say, it writes nothing.
func WriteReply(w io.Writer, event, context, message string) error {
	r := reply{Message: text.Line(message)}
	if context != "" {
		r.Output = &forModel{event, context}
	}
	if r == (reply{}) {
		return nil
	}
	return text.WriteJSON(w, r)
}

// TakesContext reports whether the model may be told something at an event.
// At any other, context would start another turn or steer a summary.
func (e Event) TakesContext() bool {
	return e == SessionStart || e == Prompt || e == ToolDone || e == SubagentStart
}
