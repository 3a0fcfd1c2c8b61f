package archive

import (
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

func TestWhatAnotherMachineMaySend(t *testing.T) {
	theirs := &policy.Identity{ID: "ab"}
	notes := []sessionlog.Line{{Notes: &sessionlog.Notes{}}}
	for name, c := range map[string]struct {
		news News
		ok   bool
	}{
		"lines":                   {News{Checkout: theirs, Session: "s", Lines: notes}, true},
		"a tombstone":             {News{Tombstone: &policy.Tombstone{Session: "s"}}, true},
		"a tombstone for a path":  {News{Tombstone: &policy.Tombstone{Session: "../s"}}, false},
		"lines of no session":     {News{Checkout: theirs, Lines: notes}, false},
		"lines of no checkout":    {News{Session: "s", Lines: notes}, false},
		"what only a hook may do": {News{Checkout: theirs, Session: "s", Lines: []sessionlog.Line{{Baseline: &sessionlog.Baseline{}}}}, false},
	} {
		if err := c.news.Check(); (err == nil) != c.ok {
			t.Errorf("%s: %v", name, err)
		}
	}
}
