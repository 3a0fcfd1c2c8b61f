//go:build unix && !linux

package e2e

import (
	"errors"
	"os"
	"os/exec"
)

func confine(*exec.Cmd) {}

func canConfine() bool { return os.Getuid() != 0 }

func isolate(*exec.Cmd) bool { return false }

func loopbackOnly() error { return errors.ErrUnsupported }
