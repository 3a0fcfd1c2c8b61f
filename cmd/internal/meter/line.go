package meter

import (
	"fmt"
	"strings"
)

// Line is the status line's content. A figure that is not known is null.
type Line struct {
	Model   string `json:"model"`
	Tokens  *int64 `json:"tokens"`
	Window  *int64 `json:"window"`
	Percent *int64 `json:"percent"`
	Handoff string `json:"handoff"` // none, auto or curated
}

// NewLine shows the client's own numbers, unless the usage disproves its window.
func NewLine(model, handoff string, client Cache, config Config) Line {
	line := Line{Model: model, Handoff: handoff}
	window, percent := client.Window, client.Percent
	if config.Window > 0 {
		window, percent = config.Window, -1
	}
	if client.Tokens > 0 || client.Percent == 0 {
		line.Tokens = &client.Tokens
	}
	if window == 0 || client.Tokens > window {
		return line
	}
	if line.Window = &window; line.Tokens != nil {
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
	return strings.Join(append(parts, "handoff: "+l.Handoff), " | ")
}
