package meter_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

var defaults = meter.Config{Threshold: 40, Step: 10, ThresholdTokens: 100_000, CooldownKB: 100, MaxAgeSeconds: 900, ReinjectKB: 200, HealthPrompts: 3}

func TestMeasure(t *testing.T) {
	known := func(model string) int64 { return map[string]int64{"small": 200}[model] }
	usage := sessionlog.Usage{Tokens: 50, At: 10, Model: "small"}
	status := sessionlog.Figures{Window: 1000, Tokens: 100, Percent: -1, At: 20}
	stale := sessionlog.Figures{Window: 1000, Tokens: 100, At: 20, Age: time.Hour}
	for name, c := range map[string]struct {
		in   meter.Inputs
		want string
	}{
		"the transcript and the table":  {meter.Inputs{Usage: usage}, "50/200 25%"},
		"a newer status line":           {meter.Inputs{Usage: usage, Status: status}, "100/1000 10%"},
		"an older one lends its window": {meter.Inputs{Usage: sessionlog.Usage{Tokens: 50, At: 30}, Status: status}, "50/1000 5%"},
		"a stale one":                   {meter.Inputs{Usage: usage, Status: stale}, "50/200 25%"},
		"just compacted":                {meter.Inputs{Usage: sessionlog.Usage{Compacted: 30}, Status: status}, "0/1000 0%"},
		"an estimate":                   {meter.Inputs{TranscriptSize: 400}, "100/0 0%"},
		"usage disproves the window":    {meter.Inputs{Usage: sessionlog.Usage{Tokens: 300, Model: "small"}}, "300/0 0%"},
		"the suffix":                    {meter.Inputs{Usage: sessionlog.Usage{Tokens: 10_000, Model: "small", ModelID: "small[1m]"}}, "10000/1000000 1%"},
		"a window that was learnt":      {meter.Inputs{Usage: sessionlog.Usage{Tokens: 50, Model: "new", Window: 500, WindowOf: "new"}}, "50/500 10%"},
		"another model's window":        {meter.Inputs{Usage: sessionlog.Usage{Tokens: 50, Model: "small", Window: 500, WindowOf: "new"}}, "50/200 25%"},
		"the usual compaction":          {meter.Inputs{Usage: usage, Compaction: agent.Compaction{Usual: 80}}, "50/80 62%"},
		"a share of the window":         {meter.Inputs{Usage: usage, Compaction: agent.Compaction{Percent: 33}}, "50/66 75%"},
		"an earlier compaction":         {meter.Inputs{Usage: usage, Compaction: agent.Compaction{Window: 100}}, "50/100 50%"},
	} {
		c.in.KnownWindow = known
		f := meter.Measure(c.in, defaults)
		if got := fmt.Sprintf("%d/%d %d%%", f.Tokens, f.Window, f.Percent); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheLinesFiguresAgree(t *testing.T) {
	for _, c := range []struct {
		tokens, percent int64
		compaction      agent.Compaction
		want            string
	}{
		{250_000, 63, agent.Compaction{Usual: 400_000}, "ctx 63% (250k/400k)"},
		{200_000, 46, agent.Compaction{Usual: 400_000}, "ctx 46% (200k/435k)"},
		{450_000, 100, agent.Compaction{Usual: 400_000}, "ctx 100% (450k/450k)"},
		{150_000, 50, agent.Compaction{Window: 300_000}, "ctx 50% (150k/300k)"},
		{150_000, 15, agent.Compaction{Window: 300_000}, "ctx 50% (150k/300k)"},
		{340_000, 34, agent.Compaction{Usual: 400_000}, "ctx 34% (340k/1000k)"},
		{165_000, 17, agent.Compaction{Percent: 33}, "ctx 50% (165k/330k)"},
	} {
		client := sessionlog.Figures{Window: 1_000_000, Tokens: c.tokens, Percent: c.percent}
		if got := meter.NewLine("", "none", client, c.compaction, defaults).Segment(false, defaults); got != c.want+" | handoff: none" {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestNudgeComesWhenCompactionIsOverdue(t *testing.T) {
	in := meter.Inputs{Usage: sessionlog.Usage{Tokens: 350_000, ModelID: "m[1m]"}, Compaction: agent.Compaction{Window: 300_000}}
	if context, _ := meter.Nudge(&sessionlog.Reminders{}, meter.Measure(in, defaults), 0, false, "/handoff", defaults); context == "" {
		t.Error("no nudge came")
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
		var reminders sessionlog.Reminders
		var got []int64
		for _, percent := range c.percents {
			figure := meter.Figure{Tokens: percent * 1000, Window: 100_000, Percent: percent}
			if context, _ := meter.Nudge(&reminders, figure, 0, false, "/handoff", c.config); context != "" {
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
		reminders       sessionlog.Reminders
		progress        int64
		compacted, want bool
	}{
		"never given":            {sessionlog.Reminders{}, 1 << 20, false, false},
		"given lately":           {sessionlog.Reminders{Rules: 1}, 199 << 10, false, false},
		"given long ago":         {sessionlog.Reminders{Rules: 1}, 200 << 10, false, true},
		"lost in a compaction":   {sessionlog.Reminders{Rules: 1}, 0, true, true},
		"the briefing held them": {sessionlog.Reminders{Rules: 1, RulesFresh: true}, 0, true, false},
	} {
		if got := meter.RulesDue(&c.reminders, c.progress, c.compacted, defaults); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
