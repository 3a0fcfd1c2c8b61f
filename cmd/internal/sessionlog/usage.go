package sessionlog

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Usage is what the transcript has shown of the context so far. Positions are byte offsets in it.
type Usage struct {
	Tokens  int64  `json:"tokens,omitempty"`
	At      int64  `json:"at,omitempty"`
	Model   string `json:"model,omitempty"`
	ModelID string `json:"model_id,omitempty"` // keeps a [1m] suffix, which Model lacks
	// Window is what the agent last said of WindowOf, a model.
	Window   int64  `json:"window,omitempty"`
	WindowOf string `json:"window_of,omitempty"`
	// Compacted is one past where the last compaction happened, or 0 if none has.
	Compacted int64 `json:"compacted,omitempty"`
	Read      int64 `json:"read,omitempty"`
}

// Observe takes an event of the session's main thread.
func (u *Usage) Observe(e transcript.Event) {
	switch {
	case e.Kind == transcript.Model:
		u.ModelID = e.Model
	case e.Kind == transcript.Compaction:
		u.Compact(e.Offset)
	case e.Kind == transcript.Usage && e.Offset >= max(u.Compacted-1, u.At):
		u.Tokens = e.Tokens
		u.At = e.Offset
		u.Model = e.Model
		u.Learn(e.Model, e.Window)
	}
}

// Learn notes a model's window, if the agent has stated it.
func (u *Usage) Learn(model string, window int64) {
	if window > 0 {
		u.Window = window
		u.WindowOf = strings.TrimSuffix(model, "[1m]")
	}
}

// Compact forgets every figure from before offset.
func (u *Usage) Compact(offset int64) {
	u.Compacted = max(u.Compacted, offset+1)
	if u.At <= offset {
		u.Tokens = 0
	}
}

// Reminders is what a session has been told so far.
type Reminders struct {
	Step   int64 `json:"step,omitempty"` // one past the last step that was announced
	Nudges int64 `json:"nudges,omitempty"`
	// Bytes and Tokens say where the last nudge without a window came.
	Bytes     int64 `json:"bytes,omitempty"`
	Tokens    int64 `json:"tokens,omitempty"`
	Compacted int64 `json:"compacted,omitempty"` // the compaction that we last reacted to

	Rules      int64 `json:"rules,omitempty"`       // one past the progress at which rules were last given
	RulesFresh bool  `json:"rules_fresh,omitempty"` // the briefing after a compaction held them

	// Prompts and Turns have passed since the Stop hook last ran.
	Prompts int64 `json:"prompts,omitempty"`
	Turns   int64 `json:"turns,omitempty"`
	Warned  bool  `json:"warned,omitempty"`
}
