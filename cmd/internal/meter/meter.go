// Package meter works out how full the context is, and when to say so.
// It touches no disk, clock or environment. Start at [Measure], and then [Nudge].
package meter

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

// Config holds the HANDOFF_CTX_* settings and their kin.
type Config struct {
	Threshold, Step, MaxNudges                  int64
	ThresholdTokens, CooldownKB, CooldownTokens int64
	Window, MaxAgeSeconds                       int64
	Is1M                                        func(model string) bool
	Mode                                        string
	NoStatusline, NoDesktopMode                 bool
	ReinjectKB, HealthPrompts                   int64
	NoHealthWarning                             bool
	AutoNotes                                   bool
}

// Inputs is everything that a figure can come from.
type Inputs struct {
	Usage          sessionlog.Usage
	Status         sessionlog.Figures
	TranscriptSize int64
	Compaction     agent.Compaction
	// KnownWindow looks up a model, and returns 0 for one that it does not know.
	KnownWindow func(model string) int64
}

// Figure is how full the context is. With no Window there is no Percent.
type Figure struct {
	Tokens, Window, Percent int64
	// Point is how many tokens make the agent compact. It is 0 unless both that and Tokens are known.
	Point                     int64
	TokenSource, WindowSource string
	Disproved                 bool // usage exceeded the window that we had assumed
	Overdue                   bool // it is past the point at which the agent should compact
}

const (
	fromStatusline = "the status line"
	fromEstimate   = "a rough estimate from the transcript's size"
)

// Measure picks the best figure. Its Tokens are 0 if there is none, as just after a compaction.
func Measure(in Inputs, config Config) (f Figure) {
	status := in.Status
	stale := config.MaxAgeSeconds > 0 && status.Age > time.Duration(config.MaxAgeSeconds)*time.Second
	if config.NoStatusline || stale {
		status = sessionlog.Figures{}
	}
	model := modelOf(in.Usage, status.Model)
	if status.Window <= 0 || status.Tokens > status.Window || status.Percent > 100 {
		status = sessionlog.Figures{}
	}
	f.Tokens, f.TokenSource = tokens(in, status)
	f.Window, f.WindowSource = window(in, config, status, model)
	if f.Window > 0 && f.Tokens > f.Window {
		f.Window = 0
		f.Disproved = true
	}
	limit := compactsAt(f.Window, status, in.Compaction)
	if f.TokenSource != fromEstimate {
		f.Point = max(0, limit-in.Compaction.Reserve*cmp.Or(in.Compaction.Percent, 100)/100)
	}
	if limit < f.Window && config.Window == 0 {
		f.Overdue = f.Tokens > limit
		if !f.Overdue {
			f.Window = limit
			f.WindowSource = "the auto-compaction window"
		}
	}
	if f.Window > 0 {
		f.Percent = f.Tokens * 100 / f.Window
	}
	if f.TokenSource == fromStatusline && f.WindowSource == fromStatusline && status.Percent >= 0 {
		f.Percent = status.Percent
	}
	return f
}

// compactsAt returns how much of a window the agent lets fill. What its status line shows beats what we assume.
func compactsAt(window int64, status sessionlog.Figures, c agent.Compaction) int64 {
	limit := cmp.Or(c.Window, c.Usual, window)
	if implied := impliedWindow(status); implied > 0 {
		limit = implied
	} else if status.Window > 0 && status.Percent > telling {
		limit = cmp.Or(c.Window, window)
	}
	return min(limit, window) * cmp.Or(c.Percent, 100) / 100
}

// telling is the percentage above which rounding cannot hide what it is a share of.
const telling = 2

// impliedWindow returns the roundest window of which the agent's percentage can be a share,
// or 0 if that may be the window that it states.
func impliedWindow(status sessionlog.Figures) int64 {
	fits := func(window int64) bool {
		share := float64(status.Tokens) * 100 / float64(window)
		return window > 0 && math.Abs(share-float64(status.Percent)) <= 0.5
	}
	isComplete := status.Percent > 0 && status.Tokens != 0 && status.Window != 0
	if !isComplete || status.Tokens*100/status.Window+1 >= status.Percent {
		return 0
	}
	exact := status.Tokens * 100 / min(status.Percent, 100)
	for unit := int64(100_000); unit >= 1000; unit /= 10 {
		if rounded := (exact + unit/2) / unit * unit; fits(rounded) && rounded >= status.Tokens {
			return rounded
		}
	}
	return exact
}

// Model returns the id of the model in use.
func (in Inputs) Model() string { return modelOf(in.Usage, in.Status.Model) }

func tokens(in Inputs, status sessionlog.Figures) (n int64, source string) {
	switch {
	case status.Tokens > 0 && !outdated(status, in.Usage):
		return status.Tokens, fromStatusline
	case in.Usage.Tokens > 0:
		return in.Usage.Tokens, "the transcript's last usage record"
	case in.Usage.Compacted == 0:
		return in.TranscriptSize / 4, fromEstimate
	}
	return 0, ""
}

// outdated reports whether the transcript shows something newer than the status line's figures.
func outdated(status sessionlog.Figures, usage sessionlog.Usage) bool {
	compactedAt := usage.Compacted - 1
	beforeCompaction := status.At < compactedAt || (status.At == compactedAt && usage.Read > status.At)
	newerUsage := usage.Tokens > 0 && usage.At >= status.At
	return beforeCompaction || newerUsage
}

// modelOf prefers a spelling that keeps the [1m] suffix, if it names the model in use.
func modelOf(usage sessionlog.Usage, fromStatus string) string {
	for _, id := range [...]string{fromStatus, usage.ModelID} {
		if id != "" && strings.HasPrefix(usage.Model, strings.TrimSuffix(id, "[1m]")) {
			return id
		}
	}
	return cmp.Or(usage.Model, fromStatus, usage.ModelID)
}

func window(in Inputs, config Config, status sessionlog.Figures, model string) (tokens int64, source string) {
	switch {
	case config.Window > 0:
		return config.Window, "HANDOFF_CTX_WINDOW_TOKENS"
	case status.Window > 0:
		return status.Window, fromStatusline
	case in.Usage.Window > 0 && strings.HasPrefix(model, in.Usage.WindowOf) && !strings.Contains(model, "[1m]"):
		return in.Usage.Window, "the agent's own report"
	case strings.Contains(model, "[1m]"):
		return 1_000_000, "[1m] in the model's id"
	case model != "" && config.Is1M != nil && config.Is1M(model):
		return 1_000_000, "HANDOFF_CTX_1M_MODEL_REGEX"
	}
	return in.KnownWindow(model), "the table of known models"
}
