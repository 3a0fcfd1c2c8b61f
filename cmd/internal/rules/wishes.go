package rules

import (
	"maps"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// A wish is no rule and never binds. Its end is kept with the closed rules, which outlast the checkout's files and travel by sync.

// ClosedWishes returns when each key was ended, in any checkout of the project.
func ClosedWishes(p *Site) map[string]time.Time {
	closed := map[string]time.Time{}
	all, err := p.Archive()
	if err != nil {
		return closed
	}
	for _, checkout := range all.Members {
		var b Book
		if checkout.Machine == "" && store.ReadJSON(bookPath(checkout), &b) == nil {
			maps.Copy(closed, b.Closed)
		}
	}
	for _, theirs := range all.OtherMachinesRules() {
		maps.Copy(closed, theirs.Closed)
	}
	return closed
}

// CloseWish ends each wording of one.
func CloseWish(p *Site, keys []string) error {
	_, err := Update(p, nil, func(b *Book) {
		if b.Closed == nil {
			b.Closed = map[string]time.Time{}
		}
		for _, key := range keys {
			b.Closed[key] = p.Now
		}
	})
	return err
}
