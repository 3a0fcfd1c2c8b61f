//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
)

// sync times a push after one turn, and a new machine's first pull, through a repository on the same disk.
func (b *bench) sync() {
	var pushes []subject
	var s *session
	var remote string

	for _, count := range []int{20, 1000} {
		s = b.started(fmt.Sprint("synced", count), 100, 1)
		for i := range count {
			old := newSession(fmt.Sprint("old", i), s.project)
			old.path = filepath.Join(transcriptsOf(s.project), old.id+".jsonl")
			old.random = rand.New(rand.NewPCG(uint64(i), 0))
			for range 20 {
				old.write(old.turn)
			}
		}

		run(asHook(s.project, "", b.path("handoff-search"), "--import"))
		remote = b.pushed(s.project)
		s := s
		pushes = append(pushes, func() *exec.Cmd {
			run(b.stop(s)())
			return b.syncTool(s.project, "", "push", "--json")
		})
	}
	t := interleave(*rounds/4+1, pushes...)
	compare("a push after one turn, with 1,000 sessions", t[1], t[0], "with 20", 1.1)
	before := sizeOf(remote)
	run(pushes[1]())
	row("what it adds to the remote", "", (sizeOf(remote)-before)/1000, "KB", 20)

	pull := b.firstPull(s.project, remote, 3).median()
	row("1,000 sessions of 20 turns reach a new machine", milliseconds(pull), pull.Seconds(), "s", 10)
}

func (b *bench) syncTool(project, stdin string, args ...string) *exec.Cmd {
	return asHook(project, stdin, append([]string{b.path("handoff-sync")}, args...)...)
}

// pushed sends all that a project's home has to a new remote, and returns that.
func (b *bench) pushed(project string) (remote string) {
	remote = project + ".git"
	run(asHook(project, "", "git", "init", "-q", "--bare", remote))
	run(b.syncTool(project, "", "init", "--manual", remote))
	run(b.syncTool(project, "", "push"))
	return remote
}

func (b *bench) firstPull(project, remote string, times int) sample {
	key, err := b.syncTool(project, "", "key").Output()
	must(err)
	return interleave(times, func() *exec.Cmd {
		b.serial++
		fresh := b.path(fmt.Sprint("machine", b.serial))
		must(os.Mkdir(fresh, 0o700))
		return b.syncTool(fresh, string(key), "init", "--manual", "--key", "-", remote)
	})[0]
}
