package sys

import (
	"encoding/binary"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func lookUp(pid int) Process {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return Process{}
	}
	return Process{
		PID:    pid,
		Parent: int(info.Eproc.Ppid),
		Name:   unix.ByteSliceToString(info.Proc.P_comm[:]),
		Start:  strconv.FormatInt(info.Proc.P_starttime.Nano(), 10),
	}
}

// Arguments returns a process's command line, if it can be read.
func Arguments(pid int) []string {
	const countSize = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countSize {
		return nil
	}
	// The count is followed by the program's path, the arguments and the environment.
	count := int(binary.NativeEndian.Uint32(raw))
	words := strings.FieldsFunc(string(raw[countSize:]), func(r rune) bool { return r == 0 })
	return words[min(1, len(words)):min(1+count, len(words))]
}

// LacksTerminal reports whether a process is known to have no terminal.
func LacksTerminal(pid int) bool {
	const noDevice = -1
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && pid != 0 && info.Eproc.Tdev == noDevice
}
