//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/tools/internal/workshop"
)

const (
	searchSessions = 450
	// searchTurns of about 45 KB make 500 MB in all.
	searchTurns = 25
)

// vocabulary returns made-up words, each repeated as Zipf's law has it in real prose.
func vocabulary() (words []string) {
	const distinct = 8000
	syllables := strings.Fields("ba co di fu ge ha ki lo mu ne pa qui ro su ti ve wa xo yu zen")
	for rank := 1; rank <= distinct; rank++ {
		word := ""
		for n := rank; n > 0; n /= len(syllables) {
			word += syllables[n%len(syllables)]
		}
		words = append(words, slices.Repeat([]string{word}, distinct/rank)...)
	}
	return words
}

// transcriptsOf makes the directory where the client would keep a project's transcripts.
func transcriptsOf(project string) string {
	dir := filepath.Join(workshop.Home(project), ".claude", "projects",
		regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(project, "-"))
	must(os.MkdirAll(dir, 0o700))
	return dir
}

func sizeOf(dirs ...string) (total float64) {
	for _, dir := range dirs {
		must(filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() {
				total += float64(info.Size())
			}
			return err
		}))
	}
	return total
}

func (b *bench) search() {
	project := b.path("search")
	makeRepo(project, 100)
	transcripts := transcriptsOf(project)
	words := vocabulary()
	var files []string
	for i := range searchSessions {
		s := newSession(fmt.Sprintf("%08x", i), project)
		s.path = filepath.Join(transcripts, s.id+".jsonl")
		s.random = rand.New(rand.NewPCG(uint64(i), 3))
		s.prose = words
		s.reads = 4
		s.write(func(w io.Writer) {
			for range searchTurns {
				s.turn(w)
			}
		})
		files = append(files, s.path)
	}
	ours := []string{filepath.Join(workshop.Home(project), ".claude", "handoff"), filepath.Join(workshop.Home(project), ".cache")}
	importAll := func() *exec.Cmd {
		must(errors.Join(os.RemoveAll(ours[0]), os.RemoveAll(ours[1])))
		return asHook(project, "", b.path("handoff-search"), "--import")
	}
	jq := plain(project, append([]string{"sh", "-c", `jq -c .type "$@" >/dev/null`, "sh"}, files...)...)
	imports := interleave(*rounds/200+1, jq, importAll)
	compare(fmt.Sprintf("`handoff-search --import`, %.0f MB in 450 sessions", sizeOf(transcripts)/1e6),
		imports[1], imports[0], "`jq -c .type`", 0.6)
	row("its peak memory", "", run(importAll()), "MB", 100)
	row("archive and index", "", 100*sizeOf(ours...)/sizeOf(transcripts), "% of the transcripts", 8)

	// The words of a question range from one in three passages to a handful of them.
	question := []string{"why"}
	for tenth := 4; tenth <= 8; tenth++ {
		question = append(question, words[len(words)*tenth/10])
	}
	question = append(question, words[len(words)-1])
	ask := func(name string) {
		rg := plain(project, "rg", "-c", "-i", "-e", question[4], "-e", question[5], "-e", question[6], transcripts)
		search := plain(project, append([]string{b.path("handoff-search"), "--"}, question...)...)
		t := interleave(*rounds/40+3, rg, search)
		compare(name, t[1], t[0], "`rg`", 0.2)
		row("the same, in CPU time", "", float64(cpuTime(search))/float64(cpuTime(rg)), "× `rg`", 0.2)
	}
	ask("a question")
	for i, file := range files {
		for n := 1; n < 10; n++ {
			must(os.Link(file, filepath.Join(transcripts, fmt.Sprintf("%08x.jsonl", n*searchSessions+i))))
		}
	}
	compare("`--import`, 4,500 sessions", interleave(1, importAll)[0], imports[1], "450 sessions", 11)
	ask("a question, 4,500 sessions")
}

// cpuTime returns the median of a few runs. rg uses every core, which its time on the clock hides.
func cpuTime(prepare subject) time.Duration {
	times := make(sample, 5)
	for i := range times {
		cmd := prepare()
		run(cmd)
		times[i] = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	slices.Sort(times)
	return times.median()
}
