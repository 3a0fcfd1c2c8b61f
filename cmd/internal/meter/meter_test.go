package meter_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

var defaults = meter.Config{Threshold: 40, Step: 10, ThresholdTokens: 100_000, CooldownKB: 100, MaxAgeSeconds: 900, ReinjectKB: 200, HealthPrompts: 3}

func TestMeasure(t *testing.T) {
	known := func(model string) int64 { return map[string]int64{"small": 200}[model] }
	usage := journal.Usage{Tokens: 50, At: 10, Model: "small"}
	status := journal.Figures{Window: 1000, Tokens: 100, Percent: -1, At: 20}
	stale := journal.Figures{Window: 1000, Tokens: 100, At: 20, Age: time.Hour}
	for name, c := range map[string]struct {
		in   meter.Inputs
		want string
	}{
		"the transcript and the table":  {meter.Inputs{Usage: usage}, "50/200 25%"},
		"a newer status line":           {meter.Inputs{Usage: usage, Status: status}, "100/1000 10%"},
		"an older one lends its window": {meter.Inputs{Usage: journal.Usage{Tokens: 50, At: 30}, Status: status}, "50/1000 5%"},
		"a stale one":                   {meter.Inputs{Usage: usage, Status: stale}, "50/200 25%"},
		"just compacted":                {meter.Inputs{Usage: journal.Usage{Compacted: 30}, Status: status}, "0/1000 0%"},
		"an estimate":                   {meter.Inputs{TranscriptSize: 400}, "100/0 0%"},
		"usage disproves the window":    {meter.Inputs{Usage: journal.Usage{Tokens: 300, Model: "small"}}, "300/0 0%"},
		"the suffix":                    {meter.Inputs{Usage: journal.Usage{Tokens: 10_000, Model: "small", ModelID: "small[1m]"}}, "10000/1000000 1%"},
		"an earlier compaction":         {meter.Inputs{Usage: usage, AutoCompact: 100}, "50/100 50%"},
	} {
		c.in.KnownWindow = known
		f := meter.Measure(c.in, defaults)
		if got := fmt.Sprintf("%d/%d %d%%", f.Tokens, f.Window, f.Percent); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestNudge(t *testing.T) {
	once := defaults
	once.MaxNudges = 1
	for name, c := range map[string]struct {
		config         meter.Config
		percents, want []int64
	}{
		"once for each step": {defaults, []int64{39, 41, 39, 42, 55, 59, 60}, []int64{41, 55, 60}},
		"after a rewind":     {defaults, []int64{45, 10, 45}, []int64{45, 45}},
		"capped":             {once, []int64{41, 55}, []int64{41}},
	} {
		var reminders journal.Reminders
		var got []int64
		for _, percent := range c.percents {
			figure := meter.Figure{Tokens: percent * 1000, Window: 100_000, Percent: percent}
			if context, _ := meter.Nudge(&reminders, figure, 0, false, c.config); context != "" {
				got = append(got, percent)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: nudged at %v, want %v", name, got, c.want)
		}
	}
}

func TestRulesDue(t *testing.T) {
	for name, c := range map[string]struct {
		reminders       journal.Reminders
		progress        int64
		compacted, want bool
	}{
		"never given":            {journal.Reminders{}, 1 << 20, false, false},
		"given lately":           {journal.Reminders{Rules: 1}, 199 << 10, false, false},
		"given long ago":         {journal.Reminders{Rules: 1}, 200 << 10, false, true},
		"lost in a compaction":   {journal.Reminders{Rules: 1}, 0, true, true},
		"the briefing held them": {journal.Reminders{Rules: 1, RulesFresh: true}, 0, true, false},
	} {
		if got := meter.RulesDue(&c.reminders, c.progress, c.compacted, defaults); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
