package rules

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// TellChanges tells the user of each rule that was added or dropped.
func TellChanges(p *Site, added, dropped []string) {
	for _, rule := range added {
		p.Report.Tellf("rule added: %s", text.Clip(text.Line(rule), 160))
	}
	for _, rule := range dropped {
		p.Report.Tellf("rule dropped: %s", text.Clip(text.Line(rule), 160))
	}
}

// Announce tells the user how the binding rules differ from those that they last heard about.
func Announce(p *Site, told, binding []string) {
	const most = 12
	var now []string
	for _, line := range binding {
		if items, _ := document.ParseItems(line); len(items) == 1 {
			line = items[0].Text
		}
		now = append(now, line)
	}
	added := carry.Difference(now, told)
	dropped := carry.Difference(told, now)
	TellChanges(p, added[:min(most, len(added))], dropped[:min(most, len(dropped))])
	if more := max(0, len(added)-most) + max(0, len(dropped)-most); more > 0 {
		p.Report.Tellf("%s more to the rules: see handoff-load show", text.Count(more, "change"))
	}
	if len(added)+len(dropped) > 0 && !p.Unattended {
		// If this fails, the user is merely told again.
		_ = p.Store.UpdateLedger(func(l *store.Ledger) { l.Told = now })
	}
}
