package retention

import (
	"slices"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

func TestSurplus(t *testing.T) {
	person := sessionlog.Status{Real: true, Phase: sessionlog.Ended}
	script := sessionlog.Status{Real: true, Phase: sessionlog.Ended, Unattended: true}
	slight := sessionlog.Status{Phase: sessionlog.Ended}
	elsewhere := sessionlog.Status{Real: true, Phase: sessionlog.Ended, Branch: "old"}
	many := func(n int, s sessionlog.Status) sessionlog.States {
		return slices.Repeat(sessionlog.States{{Status: s}}, n)
	}
	for name, c := range map[string]struct {
		states sessionlog.States
		want   int
	}{
		"twelve stay":                 {many(14, person), 2},
		"scripts push out no person":  {slices.Concat(many(20, script), many(12, person)), 14},
		"nor do slight sessions":      {slices.Concat(many(20, slight), many(12, person)), 16},
		"a branch keeps its newest":   {slices.Concat(many(12, person), many(2, elsewhere)), 1},
		"one not caught up may count": {many(12, sessionlog.Status{Phase: sessionlog.Running}), 0},
	} {
		if got := len(surplus(c.states)); got != c.want {
			t.Errorf("%s: %d go", name, got)
		}
	}
}
