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

// Version 1 joined two checkouts that had only a root commit in common, and kept its switches and tombstones in their archive.
func TestAJoinedHistoryIsParted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const shared = "/.claude/handoff/archive/00000000000000aa/"
	w.write(w.home+shared+"project.json", `{"v":1,"name":"template","origin":{}}`)
	w.write(w.home+shared+"excluded", "")
	for i, word := range []string{"quince", "medlar"} {
		w.clones(word, "")
		id := fmt.Sprint("00000000000000b", i)
		w.write(".git/info/handoff.id", id+"\n")
		w.write(w.home+"/.claude/handoff/clones/"+id+"/clone.json",
			fmt.Sprintf(`{"v":1,"id":%q,"project":"00000000000000aa","root":%q,"mark":%q,"in_git":true}`, id, w.dir, w.path(".git/info/handoff.id")))
		w.write(w.home+shared+"sessions/"+word+".jsonl", fmt.Sprintf(`{"v":1,"session":{"id":%q,"agent":"claude","root":%q}}
{"event":{"kind":"request","time":"2026-12-01T10:00:00Z","text":"the %[1]s deal","record":"u1"}}
{"v":1,"mark":{"requests":1,"events":1}}
`, word, w.dir))
	}
	w.skew = -time.Minute // the tombstone is dated by its file, whose clock is coarse
	w.prompt("a1", "the sloe deal")
	w.write(w.home+shared+"sessions/a1.jsonl", `{"v":1,"session":{"id":"a1"}}`+"\n"+`{"v":1,"mark":{"tombstone":"forgotten"}}`+"\n")
	w.forks("a1", "a2")
	w.importAll()
	w.has("medlar", "-quince", "-sloe")
	w.goTo("quince")
	w.has("quince", "-medlar")
	w.newRemote(t, "--manual")
	w.contains(w.sync("push", "--json"), `"sent":0`)
}
