//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// unpack lays out a sample of what a release stored. Its project has moved since, and its clients are gone.
func (w *world) unpack(name string) {
	sample, err := txtar.ParseFile(source("cmd", "internal", "e2e", "testdata", "stored", name))
	w.must(err)
	places := strings.NewReplacer(
		"home/.claude/projects/-sample-project", filepath.Dir(w.transcript("c1")), "home/", w.home+"/", "project/", w.project+"/")
	for _, file := range sample.Files {
		w.write(places.Replace(file.Name), string(file.Data))
	}
	w.write(filepath.Join(w.home, ".claude", "handoff_secret"), w.read(source("pkg", "testdata", "bash", "test_key")))
	w.sh(`chmod 600 "$HOME/.claude/handoff_secret"`)
	w.records.Store(1000)
}

// goesOn ends the turn that c1 stood in, plays another, and checks that nothing was lost or doubled.
func (w *world) goesOn() {
	w.hook("Stop", "c1", "last_assistant_message=reply 2")
	w.prompt("c1", "prompt 3")
	w.reply("c1", "reply 3", smallModel, 1000)
	w.hook("SessionEnd", "c1")
	w.checkArchivedOnce("c1", 4)
	for turn := range 4 {
		w.counts(w.read(".claude/handoff_backups/handoff_raw_c1.md"), 1, fmt.Sprint("\nprompt ", turn, "\n"))
	}
	briefing, _ := w.hook("SessionStart", "d1")
	w.contains(briefing, "Write the printer.", `"prompt 3"`, "Keep the schema.", "Always keep the tokens small", "Never use cgo")
	w.leaveOnlyTheArchive()
	w.counts(w.shown("a1"), 1, "Never use cgo")
	w.contains(w.shown("b1"), "Write the lexer.", "b.go", "Write the parser.")
}

var storedSamples = []string{"v1.txtar", "v1-with-archive.txtar", "v2.txtar"}

func TestASessionRunsThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	for _, name := range storedSamples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.unpack(name)
			w.goesOn()
		})
	}
}

func TestAKilledMigrationFinishes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(size(8, 200)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			random := rand.New(rand.NewPCG(seed, 0))
			w.unpack(storedSamples[seed%2])
			// Each run gets a little further, until one is through.
			for span := time.Millisecond; ; span = span * 5 / 4 {
				cmd := w.command(context.Background(), nil, "", "handoff-load", "list")
				w.must(cmd.Start())
				time.Sleep(time.Duration(random.Int64N(int64(span))))
				_ = cmd.Process.Kill()
				if cmd.Wait() == nil || cmd.ProcessState.ExitCode() != -1 {
					break
				}
			}
			w.goesOn()
		})
	}
}
