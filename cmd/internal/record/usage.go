package record

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ReadUsage looks for the latest figure in what no hook has read yet, from the end, and returns
// how many finished turns it passed.
func (r *Recorder) ReadUsage() (turns int64) {
	r.openTranscript()
	if r.file == nil {
		return 0
	}
	usage := &r.State.Usage
	if r.size < max(usage.Read, usage.At) {
		*usage = journal.Usage{ModelID: usage.ModelID} // the transcript shrank
	}
	unread := usage.Read
	if recorded := r.State.Reading.Cursor.Offset; recorded <= r.size {
		unread = max(unread, recorded)
	}
	r.own.searched = true // a prompt cannot wait for a search of the whole file
	for window := int64(256 << 10); unread < r.size; window *= 8 {
		start := max(unread, r.size-window)
		var done bool
		turns, done = readUsageFrom(r, start)
		if done || start == unread {
			break
		}
	}
	return turns
}

// readUsageFrom is done if it found a figure or cannot read. A start in mid-line costs one
// damaged record, which nothing here counts.
func readUsageFrom(r *Recorder, start int64) (turns int64, done bool) {
	cursor := transcript.Cursor{Offset: start}
	var last transcript.Kind
	err := r.p.Agent.Read(r.from(start), &cursor, func(e transcript.Event) bool {
		if e.Subagent || r.ofOtherSession(e) {
			return true
		}
		r.State.Usage.Observe(e)
		switch e.Kind {
		case transcript.Usage, transcript.Compaction:
			done = true
		case transcript.Request, transcript.Call, transcript.Reply, transcript.Interrupt:
			if e.Kind == transcript.Request && last == transcript.Reply {
				turns++
			}
			last = e.Kind
		default:
		}
		return true
	})
	if last == transcript.Reply {
		turns++
	}
	r.State.Usage.Read = cursor.Offset
	return turns, done || err != nil
}

// SaveFigures keeps the status line's figures for the nudge. Figures that have not changed
// keep their place in the transcript, so a refresh cannot make one from before a compaction look new.
func SaveFigures(p *project.Project, figures journal.Figures) error {
	if !p.FromAgent() || figures.Window == 0 {
		return nil
	}
	old := journal.ReadFigures(p.Store, p.Session, p.Now)
	figures.At = old.At
	figures.Age = old.Age
	if figures != old {
		figures.At = sys.Size(p.Hook.Transcript)
	} else if old.Age < time.Minute {
		return nil
	}
	return journal.SaveFigures(p.Store, p.Session, figures)
}
