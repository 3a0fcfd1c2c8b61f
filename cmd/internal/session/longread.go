package session

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// expectLongRead lets garbage wait longer while the heap is small, and not at all once a huge
// line has made it large.
func expectLongRead() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(44 << 20)
}

// readAhead is transcript.Read to the end, with the parsing on another core than visit.
func readAhead(r io.Reader, cursor *transcript.Cursor, visit func(transcript.Event)) (err error) {
	// Bounded in bytes too, since an event's text can reach 256 KiB.
	const batchEvents, batchBytes = 256, 256 << 10
	expectLongRead()
	full, empty := make(chan []transcript.Event, 3), make(chan []transcript.Event, 3)
	empty <- nil
	empty <- nil
	go func() {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("internal error: %v", p)
			}
			close(full)
		}()
		var batch []transcript.Event
		size := 0
		err = transcript.Read(r, cursor, func(e transcript.Event) bool {
			if batch, size = append(batch, e), size+len(e.Text); len(batch) == batchEvents || size > batchBytes {
				full <- batch
				batch, size = <-empty, 0
			}
			return true
		})
		full <- batch
	}()
	for batch := range full {
		for _, e := range batch {
			visit(e)
		}
		empty <- batch[:0]
	}
	return err
}
