//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/handoff-toolkit/handoff/tools/internal/workshop"
)

// must ends the benchmark: no figure means anything after a failed step.
func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

type failure struct{ error }

// A subject does whatever must precede a run, and returns the process to time.
type subject func() *exec.Cmd

// sample is one subject's times, sorted.
type sample []time.Duration

func (s sample) median() time.Duration { return s[len(s)/2] }

func (s sample) over(base sample) float64 { return float64(s.median()) / float64(base.median()) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// interleave runs the subjects in turn, so that a slow spell of the machine hits them all alike.
func interleave(rounds int, subjects ...subject) []sample {
	samples := make([]sample, len(subjects))
	for range rounds {
		for i, prepare := range subjects {
			cmd := prepare()
			start := time.Now()
			run(cmd)
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	for _, s := range samples {
		slices.Sort(s)
	}
	return samples
}

// run returns the process's peak memory in megabytes.
func run(cmd *exec.Cmd) float64 {
	// The client reads a hook's output through pipes.
	if out, err := cmd.CombinedOutput(); err != nil {
		must(fmt.Errorf("%q: %w: %s", cmd.Args, err, out))
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / 1e6
	}
	return float64(usage.Maxrss) * 1024 / 1e6
}

// asHook runs a program with this process standing in for the client.
func asHook(project, stdin string, args ...string) *exec.Cmd {
	cmd := workshop.Command(project, stdin, args...)
	cmd.Env = append(cmd.Env, "CLAUDE_PID="+strconv.Itoa(os.Getpid()))
	return cmd
}

func plain(project string, args ...string) subject {
	return func() *exec.Cmd { return asHook(project, "{}", args...) }
}

func makeRepo(project string, files int) {
	for i := range files {
		dir := fmt.Sprintf("%s/src%d", project, i/100)
		must(os.MkdirAll(dir, 0o755))
		must(os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), fmt.Appendf(nil, "package p%d\n", i), 0o644))
	}
	time.Sleep(time.Second) // git reads a file again while it is as new as the index
	run(asHook(project, "", "sh", "-ec",
		"git init -q -b main; git add .; git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm first; echo >> src0/file0.go"))
}
