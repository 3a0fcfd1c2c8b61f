package load

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/wish"
)

// CloseWishes ends the wishes among some ids, and returns the other ids.
func CloseWishes(p *project.Project, ids []string) (others []string, err error) {
	var wishes []wish.Wish
	if slices.ContainsFunc(ids, func(id string) bool { return len(bareID(id)) == wish.IDLength }) {
		wishes = Inspect(p).wishes()
	}
	for _, id := range ids {
		i := slices.IndexFunc(wishes, func(w wish.Wish) bool { return w.ID == bareID(id) })
		if i < 0 {
			others = append(others, id)
			continue
		}
		if err := rules.CloseWish(p.Rules(), wishes[i].Keys); err != nil {
			return nil, err
		}
		p.Report.Tellf("no longer quoted: %s", wishes[i].Text)
	}
	return others, nil
}

func bareID(id string) string { return strings.ToLower(strings.Trim(id, "[] ")) }

// wishes returns all that a briefing may have shown: with the session's own words, or without.
func (v *View) wishes() []wish.Wish {
	past := v.past()
	closed := rules.ClosedWishes(v.p.Rules())
	all := wishesIn(past, closed)
	if own := v.summaryOf(v.me.ID); own != nil {
		all = append(wishesIn(slices.Insert(past, 0, own), closed), all...)
	}
	return all
}

func wishesIn(past []*archive.Summary, closed map[string]time.Time) []wish.Wish {
	var quotes []wish.Quote
	for _, s := range slices.Backward(past) {
		for _, typed := range s.Typed {
			if !s.Unattended {
				quotes = append(quotes, wish.Quote{Instruction: typed, Session: s.ID, Time: s.Active})
			}
		}
	}
	return wish.Find(quotes, closed)
}
