//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// log times one week of 30 sessions, with few and with many before it. The agent has deleted the old transcripts.
func (b *bench) log() {
	const inTheWeek, apart = 30, 5 * time.Hour
	var logs []subject
	for _, count := range []int{100, 5000} {
		project := b.path(fmt.Sprint("logged", count))
		makeRepo(project, 100)
		var old []string
		for i := range count {
			s := newSession(fmt.Sprintf("%08x", i), project)
			s.path = filepath.Join(transcriptsOf(project), s.id+".jsonl")
			s.age = time.Duration(i) * apart
			if i >= inTheWeek {
				s.age += 7 * 24 * time.Hour
				old = append(old, s.path)
			}
			for range 3 {
				s.write(s.turn)
			}
			must(os.Chtimes(s.path, time.Time{}, time.Now().Add(-s.age)))
		}
		run(asHook(project, "", b.path("handoff-search"), "--import"))
		for _, path := range old {
			must(os.Remove(path))
		}
		logs = append(logs, plain(project, b.path("handoff-log")))
	}
	t := interleave(*rounds/4+1, logs...)
	compare("`handoff-log`, a week among 5,000 sessions", t[1], t[0], "among 100", 1.1)
}
