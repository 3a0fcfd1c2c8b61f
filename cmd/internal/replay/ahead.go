package replay

import (
	"fmt"
	"io"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// A batch is bounded in bytes too, since an event's text can reach 256 KiB.
const (
	batchEvents = 256
	batchBytes  = 256 << 10
)

type batch struct {
	events  []transcript.Event
	reduced [][]transcript.Event
}

// readAhead parses, reduces and visits side by side. Each is about a third of the work.
func readAhead(a agent.Agent, r io.Reader, cursor *transcript.Cursor, visit func(transcript.Event, []transcript.Event)) error {
	var readErr, reduceErr error
	parsed := stage(&readErr, func(out chan<- batch) error { return readBatches(a, r, cursor, out) })
	reduced := stage(&reduceErr, func(out chan<- batch) error {
		for b := range parsed {
			b.reduced = make([][]transcript.Event, len(b.events))
			for i, e := range b.events {
				b.reduced[i] = digest.Reduce(e)
			}
			out <- b
		}
		return nil
	})
	for b := range reduced {
		for i, e := range b.events {
			visit(e, b.reduced[i])
		}
	}
	if reduceErr != nil {
		return reduceErr // the reader may still be running
	}
	return readErr
}

// stage runs work on a goroutine. err is set by the time that the channel closes.
func stage(err *error, work func(out chan<- batch) error) <-chan batch {
	out := make(chan batch, 2)
	go func() {
		defer close(out)
		defer func() { // a panic here would exit 2
			if p := recover(); p != nil {
				*err = fmt.Errorf("internal error: %v", p)
			}
		}()
		*err = work(out)
	}()
	return out
}

func readBatches(a agent.Agent, r io.Reader, cursor *transcript.Cursor, out chan<- batch) error {
	events := make([]transcript.Event, 0, batchEvents)
	size := 0
	err := a.Read(r, cursor, func(e transcript.Event) bool {
		events = append(events, e)
		size += len(e.Text)
		if len(events) == batchEvents || size > batchBytes {
			out <- batch{events: events}
			events = make([]transcript.Event, 0, batchEvents)
			size = 0
		}
		return true
	})
	out <- batch{events: events}
	return err
}
