package sys

import (
	"path/filepath"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
)

func lookUp(pid int) Process {
	const stillActive = 259
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Process{}
	}
	defer windows.CloseHandle(process)
	var code uint32
	if windows.GetExitCodeProcess(process, &code) != nil || code != stillActive {
		return Process{}
	}
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return Process{}
	}
	var info windows.PROCESS_BASIC_INFORMATION
	_ = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation,
		unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil) // 0 is none
	path := make([]uint16, 1024)
	length := uint32(len(path))
	_ = windows.QueryFullProcessImageName(process, 0, &path[0], &length) // it then has no name
	return Process{
		PID:    pid,
		Parent: int(info.InheritedFromUniqueProcessId),
		Name:   filepath.Base(windows.UTF16ToString(path)),
		Start:  strconv.FormatInt(created.Nanoseconds(), 10),
	}
}

// Arguments returns nothing, since Windows keeps a command line in the process's own memory.
func Arguments(int) []string { return nil }

// LacksTerminal cannot tell here.
func LacksTerminal(int) bool { return false }
