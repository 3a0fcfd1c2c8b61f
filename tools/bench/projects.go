//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// projects times what must not grow with the number of projects, and what may grow only in step with it.
func (b *bench) projects() {
	var loads []subject
	var imports, pulls []sample
	for _, count := range []int{1, 100, 1000} {
		s := b.started(fmt.Sprint("among", count), 100, 1)
		for i := range count - 1 {
			other := newSession(fmt.Sprint("other", i), fmt.Sprint(s.project, "-", i))
			must(os.Mkdir(other.project, 0o700))
			other.path = filepath.Join(filepath.Dir(transcriptsOf(s.project)), other.id, other.id+".jsonl")
			must(os.MkdirAll(filepath.Dir(other.path), 0o700))
			other.write(other.turn)
		}
		imports = append(imports, interleave(1, plain(s.project, b.path("handoff-search"), "--import"))...)
		pulls = append(pulls, b.firstPull(s.project, b.pushed(s.project), 1))
		loads = append(loads, b.load(s))
	}
	t := interleave(*rounds, loads[0], loads[2])
	compare("`handoff-load` among 1,000 projects", t[1], t[0], "with one", 1.1)
	compare("`--import`, 1,000 projects", imports[2], imports[1], "100 projects", 11)
	compare("1,000 projects reach a new machine", pulls[2], pulls[1], "100 projects", 11)
}

// archived times a start that has only the archive to go by.
func (b *bench) archived() {
	var loads []subject
	for _, megabytes := range []int{2, 20, 200} {
		s := b.started(fmt.Sprint("archived", megabytes), 100, megabytes)
		run(b.end(s)())
		must(errors.Join(os.Remove(s.path), os.RemoveAll(filepath.Join(s.project, ".claude"))))
		loads = append(loads, plain(s.project, b.path("handoff-load")))
	}
	t := interleave(*rounds, loads...)
	compare("`handoff-load` from the archive, 10,000 turns", t[2], t[1], "1,000 turns", 1.1)
	compare("the same", t[2], t[0], "100 turns", 0)
}

// against times the per-turn programs beside those of another build.
func (b *bench) against() {
	if *otherBuild == "" {
		return
	}
	other := &bench{dir: b.path("other")}
	must(os.CopyFS(other.dir, os.DirFS(*otherBuild)))
	// How a program lies in the page cache can change its time by a fifth, so both are fresh copies.
	own := &bench{dir: b.path("own")}
	must(os.CopyFS(own.dir, os.DirFS(b.path("linked"))))
	ours := own.perTurn(own.started("ours", 100, 100))
	t := interleave(*rounds, append(ours, other.perTurn(other.started("theirs", 100, 100))...)...)
	for i, name := range []string{"`handoff-statusline`", "`handoff-stop` at UserPromptSubmit", "`handoff-stop` after a 20 KB turn"} {
		compare(name, t[i], t[len(ours)+i], "the other build", 1)
	}
}
