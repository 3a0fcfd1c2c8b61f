package importer

import (
	"os"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// copiedWithin is how close in time two files must have changed to be taken for parts of one copy.
const copiedWithin = 2 * time.Second

// Pending returns the transcripts that are not done, from a list with the newest first, in the order of their sessions.
// A copied file's time is the copy's, so its last record dates it.
func Pending(all []agent.Transcript, done func(agent.Transcript) bool) (pending []agent.Transcript) {
	closeToNext := func(i int) bool {
		return i >= 0 && i+1 < len(all) && all[i].Modified.Sub(all[i+1].Modified) < copiedWithin
	}
	for i, t := range all {
		if done(t) {
			continue
		}
		if closeToNext(i-1) || closeToNext(i) {
			t.Modified = lastRecorded(t)
		}
		pending = append(pending, t)
	}
	return agent.NewestFirst(pending)
}

// lastRecorded falls back on the file's time, if the records near its end have none or a later one.
func lastRecorded(t agent.Transcript) time.Time {
	file, err := os.Open(t.Path)
	if err != nil {
		return t.Modified
	}
	defer file.Close()
	var last time.Time
	for _, window := range []int64{8 << 10, 256 << 10, 8 << 20} {
		cursor := agent.Position{Offset: max(0, t.Size-window)}
		// A start in mid-line costs one damaged record.
		_ = t.Agent.Read(sys.From(file, cursor.Offset), &cursor, func(e transcript.Event) bool {
			if e.Time.After(last) {
				last = e.Time
			}
			return true
		})
		if !last.IsZero() || window >= t.Size {
			break
		}
	}
	if last.IsZero() || last.After(t.Modified) {
		return t.Modified
	}
	return last
}
