package sessionlog

import (
	"slices"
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
	Compacted int64  `json:"compacted,omitempty"`
	Read      int64  `json:"read,omitempty"`
	Limits    Limits `json:"limits,omitempty"`
}

// Observe takes an event of the session's main thread.
func (u *Usage) Observe(e transcript.Event) {
	switch {
	case e.Kind == transcript.Model:
		u.ModelID = e.Model
	case e.Kind == transcript.Compaction:
		u.Compact(e.Offset)
	case e.Kind == transcript.Usage && e.Offset >= u.At:
		u.Limits = u.Limits.With(e.Limits...)
		u.Learn(e.Model, e.Window)
		if e.Tokens > 0 && e.Offset >= u.Compacted-1 {
			u.Tokens = e.Tokens
			u.At = e.Offset
			u.Model = e.Model
		}
	}
}

// Limits holds the latest word on each of an account's.
type Limits []transcript.Limit

// With returns them with newer figures. A limit that those lack stands, since silence is no reset.
func (l Limits) With(newer ...transcript.Limit) Limits {
	const most = 8
	for _, limit := range newer {
		l = slices.DeleteFunc(slices.Clone(l), func(old transcript.Limit) bool { return old.Name == limit.Name })
		l = append(l[max(0, len(l)+1-most):], limit)
	}
	return l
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
	// Asked is one past the compaction since which the model was asked for Notes, and AskedAt the limits for which it was.
	Asked   int64  `json:"asked,omitempty"`
	AskedAt Limits `json:"asked_at,omitempty"`
	// Calls have ended since the last Notes, which were written with NotesTokens in the context.
	Calls       int64 `json:"calls,omitempty"`
	NotesTokens int64 `json:"notes_tokens,omitempty"`
}
