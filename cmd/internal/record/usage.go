package record

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ReadUsage looks for the latest figure in what no hook has read yet, from the end, and returns
// how many finished turns it passed.
func (r *Recorder) ReadUsage() (turns int64) { return r.readUsage(256 << 10) }

// GlanceAtUsage reads no further back than the latest figure, and so may pass over anything else. Do not store its state.
func (r *Recorder) GlanceAtUsage() { r.readUsage(4 << 10) }

func (r *Recorder) readUsage(window int64) (turns int64) {
	if r.file == nil {
		return 0
	}
	usage := &r.State.Usage
	if r.size < max(usage.Read, usage.At-r.State.Drained) {
		*usage = sessionlog.Usage{ModelID: usage.ModelID} // the transcript shrank
	}
	unread := usage.Read
	if recorded := r.State.Reading.Position.Offset; recorded <= r.size {
		unread = max(unread, recorded)
	}
	r.own.searched = true // a prompt cannot wait for a search of the whole file
	for ; unread < r.size; window *= 8 {
		start := max(unread, r.size-window)
		var done bool
		turns, done = r.readUsageFrom(start)
		if done || start == unread {
			break
		}
	}
	return turns
}

// readUsageFrom is done if it found a figure or cannot read. A start in mid-line costs one
// damaged record, which nothing here counts.
func (r *Recorder) readUsageFrom(start int64) (turns int64, done bool) {
	at := agent.Position{Offset: start}
	var last transcript.Kind
	err := r.Agent.Read(r.from(start), &at, func(e transcript.Event) bool {
		if e.Subagent || r.ofOtherSession(e) {
			return true
		}
		r.State.Observe(e)
		noteDriver(r.State, e)
		switch e.Kind {
		case transcript.Usage, transcript.Compaction:
			done = done || e.Tokens > 0 || e.Kind == transcript.Compaction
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
	r.State.Usage.Read = at.Offset
	return turns, done || err != nil
}
