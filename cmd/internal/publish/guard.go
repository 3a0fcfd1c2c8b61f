package publish

import (
	"errors"
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// ErrGuard is a write without Notes that would have displaced another session's handoff.
var ErrGuard = errors.New("CROSS-SESSION OVERWRITE GUARD")

// conflict reports whether the current handoff is another session's, which this write must not displace.
func (w *write) conflict() (goesBeside bool, err error) {
	p := w.p
	if w.automatic || w.Takeover || p.Settings.OverwriteGuard == "off" {
		return false, nil
	}
	reason := w.whyNotDisplace(w.handoffs.Current)
	switch {
	case reason == "":
		return false, nil
	case p.Settings.OverwriteGuard == "warn":
		p.Report.Tellf("%v: %s; it moves to the history, as HANDOFF_OVERWRITE_GUARD=warn asks", ErrGuard, reason)
		return false, nil
	case w.notes == nil:
		return false, fmt.Errorf("%w: %s, so nothing was written. Save Notes beside it with --notes or --draft, "+
			"or replace it with --takeover", ErrGuard, reason)
	}
	p.Report.Tellf("%s, so these Notes are saved beside it, in the history. /clear in this terminal loads them; "+
		"--takeover would make them current", reason)
	return true, nil
}

func (w *write) whyNotDisplace(current *store.Handoff) string {
	me := w.p.Session
	if current == nil || w.p.Git.Tracked(current) {
		return ""
	}
	if me != "" && current.Session == me {
		return ""
	}
	if publishedMeanwhile(current, &w.state) {
		return fmt.Sprintf("session %s published a handoff after this session (%s) began", current.Session, me)
	}
	scriptOverPerson := w.state.Unattended && !current.Meta.Unattended
	if scriptOverPerson && (current.Curated() || current.HasWork()) {
		return fmt.Sprintf("this session (%s) is unattended, and the current handoff is an attended one's (%s)", me, current.Session)
	}
	return ""
}

// publishedMeanwhile reports whether another session saved Notes that this one has not seen.
func publishedMeanwhile(h *store.Handoff, me *sessionlog.State) bool {
	bySession := h.Curated() && h.Session != ""
	later := !me.Started.IsZero() && !h.Undated && h.Time.After(me.Started)
	return bySession && later && h.Meta.ID != me.Parent
}
