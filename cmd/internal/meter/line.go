package meter

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Line is the status line's content. A figure that is not known is null.
type Line struct {
	Model   string `json:"model"`
	Tokens  *int64 `json:"tokens"`
	Window  *int64 `json:"window"`
	Percent *int64 `json:"percent"`
	Handoff string `json:"handoff"` // none, auto or curated
	Task    string `json:"task,omitempty"`
}

// FiguresOf takes the figures out of the status line's payload.
func FiguresOf(h agent.Hook) sessionlog.Figures {
	f := sessionlog.Figures{
		Window:  h.Context.Window,
		Tokens:  h.Context.Tokens,
		Percent: -1,
		Model:   text.Head(text.Line(h.Model), 200),
	}
	f.Limits = h.Limits
	if h.Context.HasPercent {
		f.Percent = h.Context.Percent
		f.Tokens = cmp.Or(f.Tokens, f.Window*f.Percent/100)
	}
	return f
}

// NewLine shows the client's own numbers against the window at which it compacts, unless the usage disproves that.
func NewLine(model, handoff string, client sessionlog.Figures, compaction agent.Compaction, config Config) Line {
	line := Line{Model: model, Handoff: handoff}
	window := client.Window
	percent := client.Percent
	if client.Tokens == 0 { // nothing bears out what we assume
		compaction.Usual = 0
	}
	if config.Window > 0 {
		window = config.Window
		percent = -1
	} else if limit := compactsAt(window, client, compaction); limit < window && client.Tokens <= window {
		if limit != impliedWindow(client) {
			percent = -1
		}
		window = max(limit, client.Tokens)
	}
	if client.Tokens > 0 || client.Percent == 0 {
		line.Tokens = &client.Tokens
	}
	if window == 0 || client.Tokens > window {
		return line
	}
	line.Window = &window
	if line.Tokens != nil {
		if percent < 0 || percent > 100 {
			percent = client.Tokens * 100 / window
		}
		line.Percent = &percent
	}
	return line
}

// Segment is the line without the model, to follow another status line.
func (l Line) Segment(colour bool, config Config) string {
	const yellow, red, reset, near = "\x1b[33m", "\x1b[31m", "\x1b[0m", 5
	var parts []string
	switch {
	case l.Percent != nil:
		context := fmt.Sprintf("ctx %d%% (%dk/%dk)", *l.Percent, *l.Tokens/1000, *l.Window/1000)
		if colour && *l.Percent >= config.Threshold {
			context = red + context + reset
		} else if colour && *l.Percent >= config.Threshold-near {
			context = yellow + context + reset
		}
		parts = append(parts, context)
	case l.Tokens != nil:
		parts = append(parts, fmt.Sprintf("ctx %dk", *l.Tokens/1000))
	}
	if l.Task != "" {
		parts = append(parts, "task: "+text.Characters(text.Line(l.Task), 30))
	}
	return strings.Join(append(parts, "handoff: "+l.Handoff), " | ")
}
