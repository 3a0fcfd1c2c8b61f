// Package meter works out how full the context is, and when to say so.
// It touches no disk, clock or environment. Start at [Measure], and then [Nudge].
package meter

import (
	"cmp"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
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
}

// Inputs is everything that a figure can come from.
type Inputs struct {
	Usage          journal.Usage
	Status         journal.Figures
	TranscriptSize int64
	AutoCompact    int64
	// KnownWindow looks up a model, and returns 0 for one that it does not know.
	KnownWindow func(model string) int64
}

// Figure is how full the context is. With no Window there is no Percent.
type Figure struct {
	Tokens, Window, Percent   int64
	TokenSource, WindowSource string
	Disproved                 bool // usage exceeded the window that we had assumed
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
		status = journal.Figures{}
	}
	model := modelOf(in.Usage, status.Model)
	if status.Window <= 0 || status.Tokens > status.Window || status.Percent > 100 {
		status = journal.Figures{}
	}
	f.Tokens, f.TokenSource = tokens(in, status)
	f.Window, f.WindowSource = window(in, config, status, model)
	if f.Window > 0 && f.Tokens > f.Window {
		f.Window = 0
		f.Disproved = true
	}
	if in.AutoCompact >= max(1, f.Tokens) && in.AutoCompact < f.Window && config.Window == 0 {
		f.Window = in.AutoCompact
		f.WindowSource = "the auto-compaction window"
	}
	if f.Window > 0 {
		f.Percent = f.Tokens * 100 / f.Window
	}
	if f.TokenSource == fromStatusline && f.WindowSource == fromStatusline && status.Percent >= 0 {
		f.Percent = status.Percent
	}
	return f
}

func tokens(in Inputs, status journal.Figures) (n int64, source string) {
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
func outdated(status journal.Figures, usage journal.Usage) bool {
	compactedAt := usage.Compacted - 1
	beforeCompaction := status.At < compactedAt || (status.At == compactedAt && usage.Read > status.At)
	newerUsage := usage.Tokens > 0 && usage.At >= status.At
	return beforeCompaction || newerUsage
}

// modelOf prefers a spelling that keeps the [1m] suffix, if it names the model in use.
func modelOf(usage journal.Usage, fromStatus string) string {
	for _, id := range [...]string{fromStatus, usage.ModelID} {
		if id != "" && strings.HasPrefix(usage.Model, strings.TrimSuffix(id, "[1m]")) {
			return id
		}
	}
	return cmp.Or(usage.Model, fromStatus, usage.ModelID)
}

func window(in Inputs, config Config, status journal.Figures, model string) (tokens int64, source string) {
	switch {
	case config.Window > 0:
		return config.Window, "HANDOFF_CTX_WINDOW_TOKENS"
	case status.Window > 0:
		return status.Window, fromStatusline
	case strings.Contains(model, "[1m]"):
		return 1_000_000, "[1m] in the model's id"
	case model != "" && config.Is1M != nil && config.Is1M(model):
		return 1_000_000, "HANDOFF_CTX_1M_MODEL_REGEX"
	}
	return in.KnownWindow(model), "the table of known models"
}
