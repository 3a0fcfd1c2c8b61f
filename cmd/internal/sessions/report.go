package sessions

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// What a lost log can be rebuilt from. A status stores these words.
const (
	FromTranscript = "its transcript"
	FromArchive    = "the archive"
)

// Report returns Observed for the session as it stands, or nil if there is nothing to tell.
// trigger says why the report is made, if the session has not ended.
func (s *Session) Report(trigger string) *digest.Digest {
	status := s.State.Standing()
	status.Damaged += s.Damaged
	d := s.Resolved(status)
	listed := len(d.Requests) + len(d.Files) + len(d.Commits) + len(d.CutOff) + len(d.Decisions)
	if listed+status.Damaged == 0 && d.Reply == "" && d.Check == nil {
		return nil
	}
	if d.Proposed != "" && status.Cleared() {
		d.Ending = "it proposed " + d.Proposed + ", and the context was cleared: that is how work on an accepted plan begins"
		d.Proposed = ""
	}
	d.Session = s.State.ID
	d.Remarks = remarks(status, trigger)
	return d
}

func remarks(status sessionlog.Status, trigger string) (lines []string) {
	if line := howItStands(status, trigger); line != "" {
		lines = append(lines, line)
	}
	if status.Rebuilt != "" && status.Phase != sessionlog.Killed {
		lines = append(lines, "Its saved state was missing or damaged, so this report was rebuilt from "+status.Rebuilt)
	}
	if status.NoTranscript && status.Rebuilt == "" {
		lines = append(lines, "It left no transcript, so little is known beyond what git shows")
	}
	if status.Worked && status.WroteNotes() {
		lines = append(lines, "It went on working after it wrote Notes")
	}
	if status.Damaged > 0 {
		lines = append(lines, "Skipped "+text.Count(status.Damaged, "damaged record"))
	}
	return lines
}

func howItStands(status sessionlog.Status, trigger string) string {
	if status.Custom && (status.Phase == sessionlog.Idle || status.Phase == sessionlog.Stalled) {
		return "No SessionEnd has come, and its process cannot be seen: it may be over, or still open"
	}
	switch status.Phase {
	case sessionlog.Killed:
		return "No SessionEnd came: it was killed or crashed, and this report was rebuilt from " + cmp.Or(status.Rebuilt, FromTranscript)
	case sessionlog.AtLimit:
		return "It stopped at a usage limit or an API error, and may still be open in its terminal"
	case sessionlog.Idle:
		return "No SessionEnd has come yet: it was cleared or closed a moment ago, or waits in its terminal"
	case sessionlog.Stalled:
		return "It stands in the middle of a turn: it hit a usage limit, or is still at work in its terminal"
	case sessionlog.Moved:
		return "The user then moved it to another project"
	case sessionlog.Ended:
		return "Trigger: SessionEnd (" + status.Reason + ")"
	case sessionlog.Running:
		if status.Machine != "" {
			return "It was still open when that machine last synced"
		}
		if trigger != "" {
			return "Trigger: " + trigger
		}
	case sessionlog.Unknown:
	}
	return ""
}
