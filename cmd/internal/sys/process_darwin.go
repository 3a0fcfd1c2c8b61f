package sys

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// ProcessStart identifies the run of a live process, so that a reused pid is not mistaken for it.
// It is empty if the process is gone.
func ProcessStart(pid int) string {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
