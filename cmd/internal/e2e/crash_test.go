//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

const (
	currentPath = ".claude/handoff_current.md"
	dumpPath    = ".claude/handoff_backups/handoff_raw_a1.md"
)

func (w *world) checkSealed() {
	if err := seal.Verify(w.key(), w.read(currentPath)); err != nil {
		w.Fatalf("the document: %v:\n%s", err, w.read(currentPath))
	}
}

func (w *world) checkEachTurnOnce(turns int) {
	counts := map[string]int{}
	for line := range strings.Lines(w.read(dumpPath)) {
		counts[strings.TrimSpace(line)]++
	}
	for i := range turns {
		if asked, answered := counts[fmt.Sprint("prompt ", i)], counts[fmt.Sprint("reply ", i)]; asked != 1 || answered != 1 {
			w.Fatalf("turn %d: the dump has its prompt %d times and its reply %d times", i, asked, answered)
		}
	}
}

// checkArchivedOnce reads the archive as jq would: every line must parse, and none may repeat a turn.
func (w *world) checkArchivedOnce(session string, turns int) {
	counts := map[string]int{}
	for text := range strings.Lines(w.readAll(w.home + "/.claude/handoff/archive/*/sessions/" + session + ".jsonl")) {
		var line sessionlog.Line
		w.must(json.Unmarshal([]byte(text), &line))
		if line.Event != nil {
			counts[line.Event.Text]++
		}
	}
	for i := range turns {
		asked := counts[fmt.Sprint("prompt ", i)]
		answered := counts[fmt.Sprint("reply ", i)]
		if asked != 1 || answered != 1 {
			w.Fatalf("turn %d: the archive has its prompt %d times and its reply %d times", i, asked, answered)
		}
	}
}

func TestKilledAtAnyPoint(t *testing.T) {
	t.Parallel()
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 0))
	w.ok(w.in("a1"), "## Rules\n- Keep the schema.", "handoff-write", "--notes", "-")
	// Each kind of run is killed within a span that follows how long it takes on this machine.
	spans := []time.Duration{time.Millisecond, 5 * time.Millisecond, 5 * time.Millisecond, 5 * time.Millisecond}
	turns := 0
	for killed := 0; killed < size(100, 1000); turns++ {
		reply, late := fmt.Sprint("reply ", turns), random.IntN(2) == 0
		w.prompt("a1", fmt.Sprint("prompt ", turns))
		w.edit("a1", "a.go")
		if !late {
			w.reply("a1", reply, smallModel, 1000)
		}
		kind := random.IntN(len(spans))
		cmd := [...]*exec.Cmd{
			w.hookCommand(context.Background(), "Stop", "a1", "last_assistant_message="+reply),
			w.hookCommand(context.Background(), "PreCompact", "a1"),
			w.hookCommand(context.Background(), "SessionEnd", "a1"),
			w.command(context.Background(), w.in("a1"), fmt.Sprint("notes ", turns), "handoff-write", "--notes", "-"),
		}[kind]
		w.must(cmd.Start())
		time.Sleep(time.Duration(random.Int64N(int64(spans[kind]))))
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() == -1 {
			killed, spans[kind] = killed+1, spans[kind]*21/20
		} else if spans[kind] = spans[kind]*4/5 + 1; !cmd.ProcessState.Success() {
			t.Fatalf("%q: %v", cmd.Args, cmd.ProcessState)
		}
		if late {
			w.reply("a1", reply, smallModel, 1000)
		}
		w.checkSealed()
	}
	w.hook("SessionEnd", "a1")
	w.checkEachTurnOnce(turns)
	w.checkArchivedOnce("a1", turns)
	briefing, _ := w.hook("SessionStart", "b1")
	w.contains(briefing, fmt.Sprintf(`Latest: "prompt %d"`, turns-1), "provenance verified", "Keep the schema.")
	if status := w.sh("git status --porcelain"); status != " M a.go\n" {
		t.Errorf("git sees:\n%s", status)
	}
	t.Logf("%d turns; kills fell within %v", turns, spans)
}

func TestManyWritersAtOnce(t *testing.T) {
	t.Parallel()
	const writers = 32
	w := newWorld(t)
	w.env["HANDOFF_HISTORY_KEEP"] = "0"
	for round := range size(1, 10) {
		w.prompt("a1", fmt.Sprint("prompt ", round))
		w.reply("a1", fmt.Sprint("reply ", round), smallModel, 1000)
		var all []*exec.Cmd
		for i := range writers {
			notes := fmt.Sprintf("notes %d of round %d.\n## Rules\n- Rule %d.", i, round, i)
			event := [...]string{"Stop", "SessionEnd"}[i%2]
			all = append(all, w.hookCommand(context.Background(), event, "a1"),
				w.command(context.Background(), w.in("a1"), notes, "handoff-write", "--notes", "-"))
		}
		for _, cmd := range all {
			w.must(cmd.Start())
		}
		for _, cmd := range all {
			w.must(cmd.Wait())
		}
		w.checkSealed()
		w.checkEachTurnOnce(round + 1)
		w.checkArchivedOnce("a1", round+1)
		stored := w.read(currentPath) + w.readAll(".claude/handoff_history/*.md")
		archived := w.readAll(w.home + "/.claude/handoff/archive/*/sessions/a1.jsonl")
		for i := range writers {
			w.contains(archived, fmt.Sprintf("notes %d of round %d.", i, round))
			w.contains(stored, fmt.Sprintf("notes %d of round %d.", i, round))
			w.contains(w.read(currentPath), fmt.Sprintf("Rule %d.", i))
		}
	}
}

// A restamp that waits for the lock must read the document only once it has it.
func TestSlowLockHolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ok(nil, "older", "handoff-write", "--notes", "-")
	lock := flock.New(w.path(".claude/handoff_history/.lock"))
	w.must(lock.Lock())
	defer lock.Close()
	restamp := w.command(context.Background(), nil, "", "handoff-write", "--restamp")
	w.must(restamp.Start())
	time.Sleep(100 * time.Millisecond)
	w.write(currentPath, strings.Replace(w.read(currentPath), "\nolder", "\nnewer", 1))
	w.must(lock.Unlock())
	w.must(restamp.Wait())
	w.checkSealed()
	w.contains(w.read(currentPath), "\nnewer")

	// A write that never gets the lock says so, and is not reported as done.
	w.must(os.Remove(w.path(currentPath)))
	w.must(lock.Lock())
	w.turn("a1", "work", "a.go")
	_, told := w.hook("SessionEnd", "a1")
	w.contains(told, "still holds the lock")
	briefing, _ := w.hook("SessionStart", "b1")
	w.contains(briefing, `"work"`)
}

func TestSessionEndGivesUpOnSlowGit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hook("SessionStart", "a1")
	w.turn("a1", "work", "a.go")
	slow := filepath.Join(w.home, "slow")
	w.write(slow+"/git", "#!/bin/sh\nexec sleep 3600\n")
	w.must(os.Chmod(slow+"/git", 0o755))
	w.hook("SessionEnd", "a1", "PATH="+slow+":"+w.env["PATH"])
	briefing, _ := w.hook("SessionStart", "b1")
	w.contains(briefing, `"work"`, "uncommitted: `a.go`")
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.sh("mkdir .claude; mount -t tmpfs -o size=256k none .claude")
	defer w.sh("umount .claude")
	w.prompt("a1", "prompt 0")
	w.reply("a1", "reply 0", smallModel, 1000)
	w.hook("Stop", "a1")
	w.ok(w.in("a1"), "precious", "handoff-write", "--notes", "-")
	before := w.read(currentPath) + w.read(dumpPath)

	w.sh("cat /dev/zero > .claude/filler || true")
	w.prompt("a1", "prompt 1")
	w.reply("a1", "reply 1\n"+strings.Repeat("more ", 5000), smallModel, 1000)
	_, told := w.hook("Stop", "a1")
	failed := w.run(w.in("a1"), "newer", "handoff-write", "--notes", "-")
	w.contains(told+"\n"+failed.stderr, "handoff-stop failed", "no space left", "The Notes are kept in")
	if failed.code != 1 || w.read(currentPath)+w.read(dumpPath) != before {
		t.Fatalf("status %d; the files are now:\n%s", failed.code, w.read(currentPath)+w.read(dumpPath))
	}

	w.sh("rm .claude/filler")
	w.hook("Stop", "a1")
	w.checkEachTurnOnce(2)
	w.checkSealed()
	w.contains(w.read(currentPath), "\nnewer")
}

func TestFullArchivePrunesNothing(t *testing.T) {
	t.Parallel()
	if !inNamespace(t) {
		return
	}
	const sessions = 20
	w := newWorld(t)
	w.sh(`cd ~; mkdir -p .claude/handoff/archive; mount -t tmpfs -o size=2m none .claude/handoff/archive`)
	defer w.sh("umount ~/.claude/handoff/archive")
	w.hook("SessionStart", "z1")
	w.sh("cat /dev/zero > ~/.claude/handoff/archive/filler || true")
	var told string
	for i := range sessions {
		session := fmt.Sprint("a", i)
		_, atStart := w.hook("SessionStart", session)
		w.prompt(session, "prompt 0")
		w.edit(session, "a.go")
		w.reply(session, "reply 0", smallModel, 1000)
		_, atEnd := w.hook("SessionEnd", session)
		told += atStart + "\n" + atEnd + "\n"
	}
	w.contains(told, "the archive cannot be written (no space left on device)")
	if dumps := strings.Count(w.readAll(".claude/handoff_backups/handoff_raw_*.md"), "\nprompt 0\n"); dumps != sessions {
		t.Fatalf("%d of %d dumps are left", dumps, sessions)
	}

	w.sh("rm ~/.claude/handoff/archive/filler")
	w.hook("SessionStart", "b1")
	for i := range sessions {
		w.checkArchivedOnce(fmt.Sprint("a", i), 1)
	}
	w.sh("test ! -e .claude/handoff_backups/handoff_raw_a0.md")
}

func TestManySessionsStayBounded(t *testing.T) {
	t.Parallel()
	w, sessions := newWorld(t), size(60, 1000)
	for i := range sessions {
		session := fmt.Sprint("a", i)
		w.hook("SessionStart", session)
		if i%3 > 0 {
			w.turn(session, fmt.Sprint("prompt ", i), "a.go")
		}
		if i%3 == 2 {
			w.ok(w.in(session), fmt.Sprint("## Log\n- entry ", i), "handoff-write", "--notes", "-")
		}
		if i%5 > 0 {
			w.hook("SessionEnd", session)
		}
	}
	var files, kilobytes int
	_, err := fmt.Sscan(w.sh(`set -- .claude "$HOME/.claude/handoff"; rm -r "$2/archive"; find "$@" -type f | wc -l; du -skc "$@" | tail -n 1`), &files, &kilobytes)
	if t.Logf("%d files, %d KB after %d sessions", files, kilobytes, sessions); err != nil || files > 90 || kilobytes > 1024 {
		t.Errorf("that is too much (%v)", err)
	}
}
