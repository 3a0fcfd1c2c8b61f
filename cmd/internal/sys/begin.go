package sys

import (
	"fmt"
	"sync"
)

// Begin runs work beside the caller, and returns what waits for it. A panic there would exit 2, so it becomes an error.
func Begin(work func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- Guard(work) }()
	return sync.OnceValue(func() error { return <-done })
}

// Guard turns a panic into an error.
func Guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	return work()
}
