package record

import (
	"cmp"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Report returns Observed for a session as it stands, or nil if there is nothing to tell.
// It uses up facts. trigger says why the report is made, if the session has not ended.
func Report(p *project.Project, state *journal.State, facts *journal.Facts, trigger string) *digest.Digest {
	addUnfinished(&facts.Digest, state)
	d := Resolve(p, &facts.Digest, state, facts.Changes)
	listed := len(d.Requests) + len(d.Files) + len(d.Commits) + len(d.CutOff) + len(d.Decisions)
	if listed+state.Reading.Damaged() == 0 && d.Reply == "" && d.Check == nil {
		return nil
	}
	if d.Proposed != "" && state.Ended == agent.Clear {
		d.Ending = "it proposed " + d.Proposed + ", and the context was cleared: that is how work on an accepted plan begins"
		d.Proposed = ""
	}
	d.Session = state.ID
	d.Remarks = remarks(state, trigger, state.Reading.Damaged()+facts.Damaged)
	return d
}

// addUnfinished adds what is known of the last turns, and has not reached the transcript.
func addUnfinished(d *digest.Digest, state *journal.State) {
	early := state.Dump.Progress.Early
	var queued []string
	for _, e := range state.Reading.Cursor.Unfinished() {
		if len(early) == 0 || e.Kind == transcript.Request { // after a Stop, results are merely late
			d.Add(e)
			queued = append(queued, e.Text)
		}
	}
	var late []transcript.Event
	for _, prompt := range state.Prompts {
		if !slices.Contains(queued, prompt.Text) {
			late = append(late, prompt.Event())
		}
	}
	for _, stop := range early {
		kind := transcript.APIError
		if stop.Why == dump.Finished {
			kind = transcript.Reply
		}
		late = append(late, transcript.Event{Kind: kind, Text: stop.Reply, Time: stop.Time})
	}
	slices.SortStableFunc(late, func(a, b transcript.Event) int { return a.Time.Compare(b.Time) })
	for _, e := range late {
		d.Add(e)
	}
}

func remarks(state *journal.State, trigger string, damaged int) (lines []string) {
	switch {
	case state.Ended == journal.Killed:
		lines = append(lines,
			"No SessionEnd came: it was killed or crashed, and this report was rebuilt from "+cmp.Or(state.Rebuilt, FromTranscript))
	case state.Ended == journal.Halted:
		lines = append(lines, "It stopped at a usage limit or an API error, and may still be open in its terminal")
	case state.Ended == journal.Idle:
		lines = append(lines, "No SessionEnd has come yet: it was cleared or closed a moment ago, or waits in its terminal")
	case state.Ended == journal.Stalled:
		lines = append(lines, "It stands in the middle of a turn: it hit a usage limit, or is still at work in its terminal")
	case state.Ended == journal.OpenAbroad:
		lines = append(lines, "It was still open when that machine last synced")
	case state.Ended == journal.Moved:
		lines = append(lines, "The user then moved it to another project")
	case state.Ended == journal.NotRecorded:
	case state.Ended != "":
		lines = append(lines, "Trigger: SessionEnd ("+state.Ended+")")
	case trigger != "":
		lines = append(lines, "Trigger: "+trigger)
	}
	if state.Rebuilt != "" && state.Ended != journal.Killed {
		lines = append(lines, "Its saved state was missing or damaged, so this report was rebuilt from "+state.Rebuilt)
	}
	if lacksTranscript(state) && state.Rebuilt == "" {
		lines = append(lines, "It left no transcript, so little is known beyond what git shows")
	}
	if state.Worked && state.WroteNotes() {
		lines = append(lines, "It went on working after it wrote Notes")
	}
	return append(lines, DamageRemarks(damaged)...)
}

// DamageRemarks says how many records could not be read, if any.
func DamageRemarks(n int) []string {
	if n == 0 {
		return nil
	}
	return []string{"Skipped " + text.Count(n, "damaged record")}
}

// Recall reports on a session from its stored state, and returns the working tree as it left it.
// Either may be nil.
func Recall(p *project.Project, state *journal.State, trigger string) (*digest.Digest, *journal.Changes) {
	facts, err := Facts(p, state)
	if err != nil {
		return nil, nil
	}
	return Report(p, state, facts, trigger), facts.Changes
}
