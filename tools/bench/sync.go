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
	tool := func(project, stdin string, args ...string) *exec.Cmd {
		return asHook(project, stdin, append([]string{b.path("handoff-sync")}, args...)...)
	}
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
		remote = s.project + ".git"
		run(asHook(s.project, "", b.path("handoff-search"), "--import"))
		run(asHook(s.project, "", "git", "init", "-q", "--bare", remote))
		run(tool(s.project, "", "init", "--manual", remote))
		run(tool(s.project, "", "push"))
		s := s
		pushes = append(pushes, func() *exec.Cmd {
			run(b.stop(s)())
			return tool(s.project, "", "push", "--json")
		})
	}
	t := interleave(*rounds/4+1, pushes...)
	compare("a push after one turn, with 1,000 sessions", t[1], t[0], "with 20", 1.1)
	before := sizeOf(remote)
	run(pushes[1]())
	row("what it adds to the remote", "", (sizeOf(remote)-before)/1000, "KB", 20)

	key, err := tool(s.project, "", "key").Output()
	must(err)
	t = interleave(3, func() *exec.Cmd {
		b.serial++
		fresh := b.path(fmt.Sprint("machine", b.serial))
		must(os.Mkdir(fresh, 0o700))
		return tool(fresh, string(key), "init", "--manual", "--key", "-", remote)
	})
	row("1,000 sessions of 20 turns reach a new machine", milliseconds(t[0].median()), t[0].median().Seconds(), "s", 10)
}
