package sys

import (
	"os"
	"strconv"
	"strings"
)

// ProcessStart identifies the run of a live process, so that a reused pid is not mistaken for it.
// It is empty if the process is gone.
func ProcessStart(pid int) string {
	const state, startTime = 0, 19 // counted from after the name, which may hold spaces
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if err != nil || len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	return fields[startTime]
}
