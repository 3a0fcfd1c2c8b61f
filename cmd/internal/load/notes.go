package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func (d *draft) addNotes(h *store.Handoff) {
	in := &d.in
	in.Notes = document.ParseNotes(redact.Text(h.Notes)) // a hand edit or another tool's file has not been redacted yet
	in.NotesTime = h.Time
	in.NotesFrom = text.Code(d.p.ShortPath(h.Path))
	in.Snapshot = h.Snapshot
	in.Drift = driftOf(d.p, h, in.Notes)
	if h.Meta.Machine != "" {
		in.NotesFrom += " on the machine " + text.Code(h.Meta.Machine)
	}
	if name := nameOf(d.p, h); name != "" {
		in.Whole = slices.Insert(in.Whole, 0, "show "+name)
	}
	if inherited := !h.External && !h.IsCopy() && d.handoffs.ByID(h.Meta.ID) == nil; inherited {
		in.NotesFrom += ", the main checkout's, since this worktree has none"
	}
	if h.External && h.Root != "" && !d.p.Store.HasRoot(h.Root) {
		in.Warnings = append(in.Warnings, "these Notes were written in another project, "+text.Path(h.Root))
	}
	d.loaded = slices.Insert(d.loaded, 0, aboutNotes(d.p, h, in.Notes))
}

// areDone reports whether Notes say that their work is over, and their writer has done nothing since. h may be nil.
func (d *draft) areDone(h *store.Handoff) bool {
	if h == nil {
		return false
	}
	writer := d.states.Of(h.Session)
	status := strings.ToLower(document.ParseNotes(text.Head(h.Notes, 2<<10)).Field("status"))
	return text.InList("done complete completed", status) && (writer == nil || !writer.Worked)
}

func (d *draft) addDone(h *store.Handoff) {
	d.in.Done = fmt.Sprintf("The last Notes (%s) say that their work is done: %s. %s shows them.", briefing.Age(h.Time, d.p.Now),
		cmp.Or(firstWords(summary(h)), "no summary"), text.Code(d.p.Command("handoff-load")+" show "+nameOf(d.p, h)))
	d.loaded = append(d.loaded, "one line on finished work")
	d.reported = append(d.reported, h.Session)
}

// addNewerExport names a HANDOFF.md that someone else has written since the Notes, which may be nil.
func (d *draft) addNewerExport(notes *store.Handoff) {
	if h := newerExport(d.View, notes); h != nil {
		d.in.Warnings = append(d.in.Warnings, fmt.Sprintf("%s is newer than these Notes (%q): %s resume %[1]s loads it",
			store.ExportPath, firstWords(summary(h)), d.p.Command("handoff-load")))
	}
}

// addWriter reports on the session that wrote some Notes: from its state if that is fresher, else from the handoff.
func (d *draft) addWriter(h *store.Handoff, source string) {
	own := h.Session == d.me.ID
	writer := stateOf(d.View, h.Session)
	about := "the session that wrote the Notes" + d.where(writer)
	recorded := writer != nil && (writer.Log == "" || writer.SawTranscript())
	switch {
	case recorded && !own && d.handoffs.NotesBy(h.Session) == h:
		report, _ := d.recall(thread.FromState(writer))
		if !d.addReport(about, report, writer.ID) {
			d.addReport(about, stored(h), "")
		}
	case !own || source != agent.Compact:
		d.addReport(about, stored(h), "")
	}
}

func (d *draft) advise(c thread.Choice, source string) {
	in := &d.in
	if in.Notes != nil {
		in.Advice = briefing.AskFirst
		if source == pickUp || (freshContext(source) && d.areFresh(c)) {
			in.Advice = briefing.GoOn
			return
		}
	}
	if source == agent.Compact && (d.me.Trigger == agent.AutoTrigger || d.me.Worked) {
		in.Advice = briefing.KeepWorking
	}
	if source == agent.Compact && in.Room.Bytes < briefing.Unlimited {
		in.Room.Characters = afterCompaction
	}
}

// areFresh reports whether the chosen Notes were just written, and nothing has happened since.
func (d *draft) areFresh(c thread.Choice) bool {
	h := c.Notes
	if writer := d.states.Of(h.Session); writer != nil && writer.Worked && writer.WroteNotes() {
		return false
	}
	if c.Later != nil && c.Later.ID != h.Session {
		if c.Later.ID != d.me.ID || d.me.Requests > 0 {
			return false
		}
	}
	unclaimed := !h.External && d.threads.Pending(h) && mayClaim(d.p, h)
	return unclaimed && d.p.Now.Sub(h.Time) <= freshFor
}
