package sys

import (
	"os"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Process is a live process.
type Process struct {
	PID, Parent int
	// Name is that of its program, which the system may have cut short.
	Name string
	// Start tells this run from another with the same pid.
	Start string
}

// ProcessStart identifies the run of a live process, so that a reused pid is not mistaken for it.
// It is empty if the process is gone.
func ProcessStart(pid int) string { return lookUp(pid).Start }

// Ancestor returns the pid of the nearest process above this one whose name has one of the prefixes, or 0.
func Ancestor(prefixes ...string) int {
	const farthest = 16
	pid := os.Getppid()
	for range farthest {
		process := lookUp(pid)
		if text.HasAnyPrefix(process.Name, prefixes...) {
			return pid
		}
		pid = process.Parent
	}
	return 0
}
