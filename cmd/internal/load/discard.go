package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// Discard sets aside what a new session would be given, unread. It returns what that was.
func (v *View) Discard() (discarded []string, err error) {
	if v.me.Log != "" { // its own work must not come back after /clear
		if err := v.NewTask(""); err != nil {
			return nil, err
		}
	}
	c := inHand(v)
	var ids []string
	var times []time.Time
	target := c.Notes
	if c.Notes != nil {
		ids = append(ids, c.Notes.Meta.ID)
		times = append(times, c.Notes.Time)
		discarded = append(discarded, describe(v.p, c.Notes))
	}
	if past := cmp.Or(c.Later, c.Slight); past != nil {
		ids = append(ids, past.ID)
		times = append(times, past.Time)
		discarded = append(discarded, "the record of session "+past.ID)
	}
	if current := v.handoffs.Current; isSnapshot(current) {
		target = current
		times = append(times, current.Time)
		if discarded == nil {
			discarded = []string{describe(v.p, current)}
		}
	}
	if discarded == nil {
		return nil, nil
	}
	newest := slices.MaxFunc(times, time.Time.Compare)
	for _, slight := range v.threads.Slight() { // or the next start would take over from it instead
		if slight.Time.After(newest) {
			ids = append(ids, slight.ID)
		}
	}
	return discarded, publish.Withdraw(v.p, target, target == v.handoffs.Current, func(l *store.Ledger) {
		l.Discarded = append(l.Discarded, carry.Difference(ids, []string{""})...)
		if l.Cutoffs == nil {
			l.Cutoffs = map[string]time.Time{}
		}
		branch := v.p.Git.Branch()
		l.Cutoffs[branch] = slices.MaxFunc(append(times, l.Cutoffs[branch]), time.Time.Compare)
	})
}
