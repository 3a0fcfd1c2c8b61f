package sys

import (
	"fmt"
	"sync"
)

// Begin runs work beside the caller, and returns what waits for it. A panic there would exit 2, so it becomes an error.
func Begin(work func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- Recover(work) }()
	return sync.OnceValue(func() error { return <-done })
}

// Recover turns a panic into an error.
func Recover(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	return work()
}
