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

// Names pairs an agent's names for events with ours, where they differ.
type Names [][2]Event

// Ours translates the agent's name.
func (n Names) Ours(name string) Event {
	for _, pair := range n {
		if string(pair[0]) == name {
			return pair[1]
		}
	}
	return Event(name)
}

// Theirs is the reverse.
func (n Names) Theirs(event Event) string {
	for _, pair := range n {
		if pair[1] == event {
			return string(pair[0])
		}
	}
	return string(event)
}

// TakesContext reports whether the model may be told something at an event.
// At any other, context would start another turn or steer a summary.
func (e Event) TakesContext() bool {
	return e == SessionStart || e == Prompt || e == ToolDone || e == SubagentStart
}
