package replay

import (
	"fmt"
	"io"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// readAhead reads a whole transcript, with the parsing on another core than visit.
// On two cores that takes a third off a digest.
func readAhead(a agent.Agent, r io.Reader, cursor *transcript.Cursor, visit func(transcript.Event)) (err error) {
	// A batch is bounded in bytes too, since an event's text can reach 256 KiB.
	const batchEvents, batchBytes = 256, 256 << 10
	batches := make(chan []transcript.Event, 2)
	go func() {
		defer close(batches)
		defer func() { // a panic here would exit 2
			if p := recover(); p != nil {
				err = fmt.Errorf("internal error: %v", p)
			}
		}()
		batch := make([]transcript.Event, 0, batchEvents)
		size := 0
		err = a.Read(r, cursor, func(e transcript.Event) bool {
			batch = append(batch, e)
			size += len(e.Text)
			if len(batch) == batchEvents || size > batchBytes {
				batches <- batch
				batch = make([]transcript.Event, 0, batchEvents)
				size = 0
			}
			return true
		})
		batches <- batch
	}()
	for batch := range batches {
		for _, e := range batch {
			visit(e)
		}
	}
	return err
}
