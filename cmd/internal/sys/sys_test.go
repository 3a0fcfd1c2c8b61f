package sys

import (
	"errors"
	"syscall"
	"testing"
)

func TestLockErrorsNameTheirCause(t *testing.T) {
	for cause, lacksLocks := range map[error]bool{syscall.ENOLCK: true, errors.ErrUnsupported: true, syscall.EIO: false} {
		if err := explainLock("lock", cause); errors.Is(err, ErrNoLocks) != lacksLocks || Forbidden(err) != lacksLocks {
			t.Errorf("%v: got %v", cause, err)
		}
	}
}
