package codex

import (
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// usage passes on whichever figures a record has.
func (r *reader) usage(figures transcript.Event) {
	hasAny := figures.Tokens+figures.Window > 0 || figures.Limits != nil
	if r.Skim || !hasAny {
		return
	}
	e := r.Event(transcript.Usage, "")
	e.Tokens = figures.Tokens
	e.Window = figures.Window
	e.Model = figures.Model
	e.Limits = figures.Limits
	r.Emit(e)
}

// counted reads a token_count, any part of which may be null.
func (r *reader) counted(payload []byte) {
	info := agent.Member(payload, "info")
	limits := agent.Member(payload, "rate_limits")
	r.usage(transcript.Event{
		Tokens: agent.Count(info, "last_token_usage", "total_tokens"),
		Window: agent.Count(info, "model_context_window"),
		Model:  r.Setting.Model,
		Limits: append(limit(limits, "primary"), limit(limits, "secondary")...),
	})
}

// limit names one by its period, and by its pool if that is not the usual one.
func limit(limits []byte, key string) []transcript.Limit {
	const hour, day = 60, 24 * 60
	object := agent.Member(limits, key)
	name := key
	switch minutes := agent.Count(object, "window_minutes"); {
	case minutes >= day:
		name = fmt.Sprintf("%d-day", (minutes+day/2)/day)
	case minutes >= hour:
		name = fmt.Sprintf("%d-hour", (minutes+hour/2)/hour)
	}
	if pool := field(limits, "limit_id"); pool != "" && pool != Name {
		name += " " + pool
	}
	return agent.Spent(name, object, "used_percent", "resets_at")
}
