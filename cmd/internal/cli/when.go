package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseWhen reads a date or an age. A day begins at local midnight.
func ParseWhen(when string, now time.Time) (time.Time, error) {
	const day = 24 * time.Hour
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch strings.ToLower(when) {
	case "today":
		return today, nil
	case "yesterday":
		return today.AddDate(0, 0, -1), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, when, now.Location()); err == nil {
			return at, nil
		}
	}
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day} {
		count, found := strings.CutSuffix(strings.ToLower(when), suffix)
		if n, err := strconv.ParseUint(count, 10, 13); found && err == nil {
			return now.Add(-time.Duration(n) * unit), nil
		}
	}
	return time.Time{}, errors.New("give a date such as 2026-01-31, today, yesterday, or an age such as 12h, 3d or 2w")
}
