//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"
	"time"
)

// oldSessions writes transcripts that no hook has seen, of ten turns each.
func (w *world) oldSessions(count int) {
	for i := range count {
		for turn := range 10 {
			w.prompt(fmt.Sprint("s", i), fmt.Sprint("prompt ", turn))
			w.reply(fmt.Sprint("s", i), fmt.Sprint("reply ", turn), smallModel, 1000)
		}
		w.reply(fmt.Sprint("s", i), fmt.Sprintf("The mark is zebra%d.", i), smallModel, 1000)
	}
}

func (w *world) checkAllFound(count int) {
	for i := range count {
		w.checkArchivedOnce(fmt.Sprint("s", i), 10)
		w.contains(w.ok(nil, "", "handoff-search", fmt.Sprint("zebra", i)), fmt.Sprintf("The mark is zebra%d.", i))
	}
}

func TestImportKilledAtAnyPoint(t *testing.T) {
	t.Parallel()
	const sessions = 30
	w := newWorld(t)
	random := rand.New(rand.NewPCG(2, 0))
	w.oldSessions(sessions)
	// The span grows until a run gets through, so kills fall in every stage.
	for span := 2 * time.Millisecond; ; span += span / 10 {
		cmd := w.command(context.Background(), nil, "", "handoff-search", "--import")
		w.must(cmd.Start())
		time.Sleep(span/2 + time.Duration(random.Int64N(int64(span/2))))
		_ = cmd.Process.Kill()
		if cmd.Wait() == nil {
			break
		}
		if cmd.ProcessState.ExitCode() != -1 {
			t.Fatal(cmd.ProcessState)
		}
	}
	w.checkAllFound(sessions)
}

func TestSearchesBesideHooks(t *testing.T) {
	t.Parallel()
	const sessions, rounds = 10, 5
	w := newWorld(t)
	w.oldSessions(sessions)
	for round := range rounds {
		w.prompt("a1", fmt.Sprint("prompt ", round))
		w.reply("a1", fmt.Sprint("reply ", round), smallModel, 1000)
		var all []*exec.Cmd
		for _, event := range []string{"Stop", "SessionEnd", "Stop"} {
			all = append(all, w.hookCommand(context.Background(), event, "a1"), w.command(context.Background(), nil, "", "handoff-search", "zebra9"))
		}
		for _, cmd := range all {
			w.must(cmd.Start())
		}
		for _, cmd := range all {
			w.must(cmd.Wait())
		}
	}
	w.checkEachTurnOnce(rounds)
	w.checkArchivedOnce("a1", rounds)
	w.checkAllFound(sessions)
}

func TestSearchOnAFullDisk(t *testing.T) {
	t.Parallel()
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.sh("cd ~; for d in .cache .claude/handoff; do mkdir -p $d; mount -t tmpfs -o size=512k none $d; done")
	defer w.sh("cd ~; umount .cache .claude/handoff")
	w.oldSessions(2)
	w.ok(nil, "", "handoff-search", "--import")
	w.sh("rm -r ~/.cache/handoff; for d in .cache .claude/handoff; do cat /dev/zero > ~/$d/filler || true; done")
	w.prompt("late", "A late okapi.")
	r := w.run(nil, "", "handoff-search", "zebra1")
	w.contains(r.stdout+r.stderr, "The mark is zebra1.", "could not be archived", "index cannot be stored")

	w.sh("rm ~/.cache/filler ~/.claude/handoff/filler")
	w.checkAllFound(2)
	w.contains(w.ok(nil, "", "handoff-search", "okapi"), "A late okapi.")
}
