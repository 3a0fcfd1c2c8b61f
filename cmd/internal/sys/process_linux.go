package sys

import (
	"os"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func lookUp(pid int) Process {
	const state, parent, startTime = 0, 1, 19 // counted from after the name, which may hold spaces
	content, err := os.ReadFile(procPath(pid, "stat"))
	stat := string(content)
	nameEnd := strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[nameEnd+1:])
	if err != nil || len(fields) <= startTime || fields[state] == "Z" {
		return Process{}
	}
	_, name, _ := strings.Cut(stat[:nameEnd], "(")
	parentPID, _ := strconv.Atoi(fields[parent]) // 0 is none
	return Process{PID: pid, Parent: parentPID, Name: name, Start: fields[startTime]}
}

// Arguments returns a process's command line, if it can be read.
func Arguments(pid int) []string {
	line, _ := os.ReadFile(procPath(pid, "cmdline"))
	return strings.Split(string(line), "\x00")
}

// LacksTerminal reports whether a process's stdin is known to be something else.
func LacksTerminal(pid int) bool {
	stdin, err := os.Readlink(procPath(pid, "fd/0"))
	return err == nil && !text.HasAnyPrefix(stdin, "/dev/pts/", "/dev/tty")
}
