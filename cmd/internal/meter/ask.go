package meter

import (
	"fmt"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// The shares, in percent, from which Notes are asked for. That of the context leaves room for a large result and the Notes.
const (
	nearCompaction = 75
	nearLimit      = 90
)

// Causes are the reasons to ask the model for Notes in mid-turn.
type Causes struct {
	Compaction bool
	Limits     sessionlog.Limits
	// Why names the first of them, for the model and the user. It is empty if there are none.
	Why string
}

// NewCauses returns those for which the session has not been asked yet. now is a Unix time.
func NewCauses(state *sessionlog.State, f Figure, limits sessionlog.Limits, now int64) (c Causes) {
	// At the point itself it is too late: the question would come after the summary, or not at all.
	near := f.Tokens*100 >= f.Point*nearCompaction && f.Tokens < f.Point
	if near && state.Reminders.Asked != state.Usage.Compacted+1 {
		c.Compaction = true
		c.Why = fmt.Sprintf("the context is at %dk tokens, and is compacted at about %dk", f.Tokens/1000, f.Point/1000)
	}
	for _, limit := range limits {
		wasAsked := slices.ContainsFunc(state.Reminders.AskedAt, func(asked transcript.Limit) bool {
			return samePeriod(asked, limit, now)
		})
		if limit.Percent >= nearLimit && !hasReset(limit, now) && !wasAsked {
			c.Limits = append(c.Limits, limit)
			c.Why = fmt.Sprintf("the %s usage limit is %d%% spent", limit.Name, limit.Percent)
		}
	}
	return c
}

func hasReset(limit transcript.Limit, now int64) bool {
	return limit.Resets != 0 && limit.Resets <= now
}

// samePeriod allows for a reset time that wobbles from one report to the next.
func samePeriod(asked, limit transcript.Limit, now int64) bool {
	const wobble = 10 * 60
	movedOn := asked.Resets != 0 && limit.Resets-asked.Resets > wobble
	return asked.Name == limit.Name && !hasReset(asked, now) && !movedOn
}

// UseUp notes that the session has been asked.
func (c Causes) UseUp(state *sessionlog.State) {
	if c.Compaction {
		state.Reminders.Asked = state.Usage.Compacted + 1
	}
	state.Reminders.AskedAt = state.Reminders.AskedAt.With(c.Limits...)
}

// NotesAreFresh reports whether so little was done since the session's Notes that new ones would say the same.
func NotesAreFresh(state *sessionlog.State, f Figure) bool {
	const fewCalls, fewTokens = 5, 20_000
	since := state.Reminders
	grew := since.NotesTokens > 0 && f.Tokens-since.NotesTokens >= fewTokens
	return state.WroteNotes() && since.Calls < fewCalls && !grew
}
