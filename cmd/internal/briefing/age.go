package briefing

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Age says how long ago something was, roughly.
func Age(then, now time.Time) string {
	switch age := now.Sub(then); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return text.Count(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return text.Count(int(age.Hours()), "hour") + " ago"
	default:
		return text.Count(int(age.Hours()/24), "day") + " ago"
	}
}

// LastSync says when that was, and how it went.
func LastSync(last home.LastSync, now time.Time) string {
	succeeded := "none yet"
	if !last.Succeeded.IsZero() {
		succeeded = Age(last.Succeeded, now)
	}
	if last.Error == "" {
		return succeeded
	}
	return succeeded + "; the attempt " + Age(last.Time, now) + " failed: " + text.Line(last.Error)
}
