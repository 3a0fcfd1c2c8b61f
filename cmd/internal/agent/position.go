package agent

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Position is a place in a transcript, and what is unfinished there. The zero Position is the start.
// It survives a round trip through JSON.
type Position struct {
	Offset  int64 `json:"offset"`
	Damaged int   `json:"damaged,omitempty"` // records skipped so far
	// Waiting holds calls with no result yet, results with no call yet, and queued requests.
	// Running holds the commands that went on in the background.
	// A caller that stores them may redact and shorten the texts, but must keep each Tool.ID.
	Waiting []transcript.Event `json:"waiting,omitempty"`
	Running []transcript.Event `json:"running,omitempty"`
	// Ended holds the last such commands of earlier sessions whose end this one was told of.
	Ended []string `json:"ended,omitempty"`
	// Setting holds what the following events share, in a format that states it only once.
	Setting transcript.Event `json:"setting,omitzero"`
	// Remembered identifies the latest things that the transcript may record again.
	Remembered []string `json:"remembered,omitempty"`
	// Memo is whatever else the agent's reader needs in order to go on.
	Memo string `json:"memo,omitempty"`
	// Skim is the caller's to set. It spares decoding what only the dump and the meter
	// use: the contents of files that were read, the Input of calls, and usage.
	Skim bool `json:"-"`
	// Owner is the caller's too. It is the session's id, for a format whose records need not be unique.
	Owner string `json:"-"`
}

// Recall fills a reader's own struct from the Memo. Call save when the read is over.
func (p *Position) Recall(memo any) (save func()) {
	_ = codec.Parse([]byte(p.Memo), memo) // at the start there is none
	return func() {
		p.Memo = strings.TrimSpace(string(codec.Append(nil, memo)))
	}
}

// Unfinished returns the events that close the session if it ends here: a result of unknown
// outcome for each call still running, and each request that never left the queue.
func (p Position) Unfinished() (events []transcript.Event) {
	for _, e := range p.Waiting {
		switch {
		case e.Kind == transcript.Call && e.Tool != nil:
			e.Kind = transcript.Result
			e.Tool = new(*e.Tool)
			e.Tool.Outcome = transcript.Unknown
		case e.Kind == transcript.Request && e.Text != "":
			e.Tool = nil
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

// MaxRunning bounds the commands that are remembered after their turn.
const MaxRunning = 16

// AddRunning remembers a command that goes on in the background.
func (p *Position) AddRunning(e transcript.Event) {
	p.Running = append(p.Running[max(0, len(p.Running)+1-MaxRunning):], e)
}

// TakeRunning removes the first such command that matches, and returns it.
func (p *Position) TakeRunning(match func(*transcript.Tool) bool) (started transcript.Event, found bool) {
	i := slices.IndexFunc(p.Running, func(e transcript.Event) bool { return e.Tool != nil && match(e.Tool) })
	if i < 0 {
		return started, false
	}
	started = p.Running[i]
	p.Running = slices.Delete(p.Running, i, i+1)
	return started, true
}
