// Package meter works out how full the context is, and when to say so.
// It is a function of its arguments: no disk, clock or environment.
package meter

import (
	"cmp"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/transcript"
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

// Usage is what the transcript has shown of the context so far. Positions are byte offsets in it.
type Usage struct {
	Tokens  int64  `json:"tokens,omitempty"`
	At      int64  `json:"at,omitempty"`
	Model   string `json:"model,omitempty"`
	ModelID string `json:"model_id,omitempty"` // keeps a [1m] suffix, which Model lacks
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
	case e.Kind == transcript.Usage && e.Offset+1 >= u.Compacted && e.Offset >= u.At:
		u.Tokens, u.At, u.Model = e.Tokens, e.Offset, e.Model
	}
}

// Compact forgets every figure from before offset.
func (u *Usage) Compact(offset int64) {
	u.Compacted = max(u.Compacted, offset+1)
	if u.At <= offset {
		u.Tokens = 0
	}
}

// Cache is what the status line last heard from the client.
type Cache struct {
	Window, Tokens int64
	Percent        int64 // -1 if the client gave none
	Model          string
	At             int64 // the transcript's size when these figures first appeared
	Age            time.Duration
}

// Inputs is everything that a figure can come from.
type Inputs struct {
	Usage          Usage
	Cache          Cache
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
	usage, cache := in.Usage, in.Cache
	stale := config.MaxAgeSeconds > 0 && cache.Age > time.Duration(config.MaxAgeSeconds)*time.Second
	if config.NoStatusline || stale {
		cache = Cache{}
	}
	model := modelOf(usage, cache.Model)
	if cache.Window <= 0 || cache.Tokens > cache.Window || cache.Percent > 100 {
		cache = Cache{}
	}
	switch outdated := cache.At+1 < usage.Compacted || cache.At+1 == usage.Compacted && usage.Read > cache.At || usage.Tokens > 0 && usage.At >= cache.At; {
	case cache.Tokens > 0 && !outdated:
		f.Tokens, f.TokenSource = cache.Tokens, fromStatusline
	case usage.Tokens > 0:
		f.Tokens, f.TokenSource = usage.Tokens, "the transcript's last usage record"
	case usage.Compacted == 0:
		f.Tokens, f.TokenSource = in.TranscriptSize/4, fromEstimate
	}
	f.Window, f.WindowSource = window(in, config, cache, model)
	if f.Window > 0 && f.Tokens > f.Window {
		f.Window, f.Disproved = 0, true
	}
	if in.AutoCompact >= f.Tokens && in.AutoCompact < f.Window && config.Window == 0 {
		f.Window, f.WindowSource = in.AutoCompact, "the auto-compaction window"
	}
	if f.Window > 0 {
		f.Percent = f.Tokens * 100 / f.Window
	}
	if f.TokenSource == fromStatusline && f.WindowSource == fromStatusline && cache.Percent >= 0 {
		f.Percent = cache.Percent
	}
	return f
}

// modelOf prefers a spelling that keeps the [1m] suffix, if it names the model in use.
func modelOf(usage Usage, cached string) string {
	for _, id := range [...]string{cached, usage.ModelID} {
		if id != "" && strings.HasPrefix(usage.Model, strings.TrimSuffix(id, "[1m]")) {
			return id
		}
	}
	return cmp.Or(usage.Model, cached, usage.ModelID)
}

func window(in Inputs, config Config, cache Cache, model string) (tokens int64, source string) {
	switch {
	case config.Window > 0:
		return config.Window, "HANDOFF_CTX_WINDOW_TOKENS"
	case cache.Window > 0:
		return cache.Window, fromStatusline
	case strings.Contains(model, "[1m]"):
		return 1_000_000, "[1m] in the model's id"
	case model != "" && config.Is1M != nil && config.Is1M(model):
		return 1_000_000, "HANDOFF_CTX_1M_MODEL_REGEX"
	}
	return in.KnownWindow(model), "the table of known models"
}
