//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func TestRealCopilotAndOpenCode(t *testing.T) {
	if os.Getenv("COPILOT_BIN") == "" || os.Getenv("OPENCODE_BIN") == "" {
		t.Skipf("set COPILOT_BIN and OPENCODE_BIN to npm's @github/copilot@%s and opencode-ai@%s; .ci/run does", pinnedCopilot, pinnedOpenCode)
	}
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.contains(w.ok(w.copilot(t).vars, "", os.Getenv("COPILOT_BIN"), "--version"), pinnedCopilot)
	w.contains(w.ok(nil, "", os.Getenv("OPENCODE_BIN"), "--version"), pinnedOpenCode)
	for name, test := range map[string]func(*testing.T, *world){
		"relay": relayThroughFive, "missing": missingProgramsBlockNeither,
		"copilot-terminal": copilotInATerminal, "copilot-notes": copilotSavesNotes, "copilot-project": copilotRunsProjectHooks,
		"opencode-terminal": opencodeInATerminal, "opencode-notes": opencodeSavesNotes, "opencode-import": opencodeIsImported,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if !text.InList("copilot-project opencode-import", name) {
				w.ok(nil, "", "handoff-install", "--agent", "all")
			}
			test(t, w)
		})
	}
}

func (w *world) spooled() string {
	return w.readAll(filepath.Join(w.home, ".cache/handoff/opencode/*"))
}

func relayThroughFive(t *testing.T, w *world) {
	requests := []string{"add a retry loop to the fetcher", "add jitter to the backoff", "count the failures", "cap the delay", "log each attempt"}
	claude := w.startClient(t, "--allowedTools", "Write")
	claude.ask(requests[0], creates(w.path("fetch.go")))
	claude.exit()

	seen := w.copilot(t).once([]string{"--allow-all-tools", "-p", requests[1]}, creates("jitter.go"), do(runs("sh -c 'exit 3'")), do(hasNoQuota))
	w.contains(seen, "in Claude Code", requests[0], "`fetch.go`")

	opencode := w.opencode(t)
	seen = opencode.once([]string{"run", requests[2]}, creates("count.go"), do(runs("sleep 1; kill -9 $OPENCODE_PID")))
	w.contains(seen, "in Copilot CLI", "`jitter.go`", "usage limit", requests[0], requests[1])

	seen = w.codex(t).once([]string{"exec", requests[3]}, creates("cap.go"))
	w.contains(seen, append(requests[:3:3], "in OpenCode", "`count.go`", "killed or crashed", "kill -9")...)
	if left := w.spooled(); left != "" {
		t.Errorf("the killed session's rows are still there:\n%s", left)
	}

	seen = w.gemini(t).once([]string{"--yolo", "-p", requests[4]}, creates("log.go"))
	w.contains(seen, append(requests[:4:4], "in Codex", "`cap.go`")...)

	w.contains(w.startClient(t).ask("go on"), requests...)
	w.contains(w.ok(nil, "", "handoff-search", "--agent", "copilot", "jitter"), requests[1], "copilot --resume ")
	w.contains(w.ok(nil, "", "handoff-search", "--file", "count.go"), "opencode", requests[2], "opencode --session ses_")
}

func missingProgramsBlockNeither(t *testing.T, w *world) {
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", "bin")))
	w.copilot(t).once([]string{"--allow-all-tools", "-p", "first words"}, creates("b.go"))
	w.opencode(t).once([]string{"run", "first words"}, creates("c.go"))
	w.contains(w.sh("ls"), "b.go", "c.go")
	w.lacks(w.spooled(), "first words")
}

// inATerminal plays a clear, a nudge, and a long turn that is asked for Notes and then compacted.
func (s *screen) inATerminal(near, past int, save []step) {
	s.ok(nil, "## Rules\n- Never touch the schema.\n", "handoff-write", "--notes", "-")
	s.chat("move the cache to sqlite", creates("cache.go"))
	s.clear()
	s.tokens = near * 3 / 4
	s.contains(s.chat("now index it", creates("index.go")), "move the cache to sqlite", "`cache.go`", "Never touch the schema.")

	s.tokens = 0
	steps, times := longTurn(near, save, near+1000, past, 0, 0, 0)
	nudged := false
	first := steps[0]
	steps[0] = func(seen string) move {
		nudged = strings.Contains(seen, "Context at")
		return first(seen)
	}
	seen := s.chat("port the lexer", steps...)
	s.wasAskedOnce(times)
	s.contains(seen, "Some work was done.", "Never touch the schema.")
	s.briefedAfterCompaction(seen)
	if !nudged {
		s.Fatalf("no nudge came")
	}
}

func copilotInATerminal(t *testing.T, w *world) {
	s := w.copilot(t).openChat(t, "--allow-tool", "write", "--allow-tool", "shell(sleep)")
	s.inATerminal(110_000, 150_000, savesOnStdin())
	w.contains(s.chat("/handoff briefly", follows("--notes -", " <<'EOF'\n"+notesAndRule+"EOF")), "handoff_current.md")
	w.contains(w.read(currentPath), "Finish the lexer.")
}

func callsTheTool(notes, flags string) step {
	return do(move{tool: "handoff_save", input: map[string]string{"notes": notes, "flags": flags}})
}

func opencodeInATerminal(t *testing.T, w *world) {
	s := w.opencode(t).openChat(t)
	s.inATerminal(150_000, 195_000, []step{callsTheTool(midTurnNotes, "")})
	w.lacks(w.spooled(), "sleep")

	// The client waits for an hour, with no error and no record.
	s.api.play([]step{creates("vacuum.go"), do(hitsLimit)})
	s.send("vacuum it", s.asked)
	w.awaitIdle()
	seen, _ := w.hook("SessionStart", "a1")
	w.contains(seen, "in OpenCode", "usage limit", "vacuum it", "`vacuum.go`")
}

func copilotSavesNotes(t *testing.T, w *world) {
	copilot := w.copilot(t)
	write := "~/.claude/bin/handoff-write --agent copilot --notes -"
	seen := copilot.once([]string{"-p", "save"}, do(runs(write+" <<'EOF'\n"+notesAndRule+"EOF")), do(runs(write+" </dev/null; touch stray")))
	w.contains(seen, "/.claude/handoff_current.md")
	w.lacks(w.sh("ls"), "stray")

	var given string
	delegates := move{tool: "task", input: map[string]string{"description": "look", "prompt": "look around", "agent_type": "general-purpose", "name": "scout"}}
	seen = copilot.once([]string{"--allow-tool", "write", "-p", "go on"}, do(delegates), func(seen string) move {
		given = seen
		return writes("scouted.go", "package a\n")
	}, do(says("The sapodilla is ripe.")))
	w.contains(seen, "Finish the lexer.", "provenance verified", "Never touch the schema.")
	w.contains(given, "look around", "Never touch the schema.")
	w.contains(copilot.once([]string{"--continue", "-p", "and again"}), "Finish the lexer.", "Never touch the schema.")
	w.hasSessions(2)
	w.contains(w.ok(nil, "", "handoff-search", "--file", "scouted.go"), "copilot")
	w.contains(w.ok(nil, "", "handoff-search", "sapodilla"), "subagent: The sapodilla is ripe.")
}

func (w *world) hasSessions(want int) {
	logs, err := filepath.Glob(sessionlog.PathIn(w.path(".claude/handoff_backups"), "*"))
	if len(logs) != want || err != nil {
		w.Fatalf("want %d sessions, got %v", want, logs)
	}
}

func opencodeSavesNotes(t *testing.T, w *world) {
	opencode := w.opencode(t)
	loadsSkill := move{tool: "skill", input: map[string]string{"name": "handoff"}}
	seen := opencode.once([]string{"run", "--command", "handoff", "briefly"}, do(loadsSkill), callsTheTool(notesAndRule, "--label lexer"))
	w.contains(seen, "`handoff_save`", "/handovers/lexer.md")
	w.lacks(seen, "CLAUDE_SESSION_ID")

	var given string
	delegates := move{tool: "task", input: map[string]string{"description": "look", "prompt": "look around", "subagent_type": "general"}}
	seen = opencode.once([]string{"run", "proceed"}, follows(" -- WORDS", " lexer"), do(delegates), func(seen string) move {
		given = seen
		return writes("scouted.go", "package a\n")
	}, do(says("The sapodilla is ripe.")))
	w.contains(seen, "Finish the lexer.", "provenance verified", "Never touch the schema.", "/handoff briefly")
	w.contains(given, "look around", "Never touch the schema.")
	w.contains(opencode.once([]string{"run", "--continue", "again"}), "Finish the lexer.", "Never touch the schema.")
	opencode.once([]string{"run", "--continue", "--fork", "elsewhere"})
	w.hasSessions(3)

	w.contains(w.ok(nil, "", "handoff-search", "--file", "scouted.go"), "opencode")
	w.contains(w.ok(nil, "", "handoff-search", "sapodilla"), "subagent: The sapodilla is ripe.")
	if found := w.ok(nil, "", "handoff-search", "proceed"); strings.Count(found, "user: proceed") != 1 {
		t.Errorf("a resume or a fork has recorded a turn again:\n%s", found)
	}
	if left := w.spooled(); left != "" {
		t.Errorf("rows are left:\n%s", left)
	}
}

func copilotRunsProjectHooks(t *testing.T, w *world) {
	w.ok(nil, "", "handoff-install", "--scope", "project")
	w.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
	copilot := w.copilot(t)
	for i, name := range []string{"jitter.go", "cap.go"} {
		seen := copilot.once([]string{"--allow-all-tools", "-p", "add " + name}, creates(name))
		if n := strings.Count(seen, "## Auto-loaded handoff"); n != 1 {
			t.Errorf("it was briefed %d times:\n%s", n, seen)
		}
		w.hasSessions(i + 1)
		w.ok(nil, "", "handoff-install", "--agent", "copilot") // the second time, both sets of hooks run
	}
	seen := w.startClient(t).ask("go on")
	w.contains(seen, "in Copilot CLI", "`cap.go`", "add jitter.go")
	w.lacks(seen, "no reply", "ACTION:", "shell command")
}

func opencodeIsImported(t *testing.T, w *world) {
	w.opencode(t).once([]string{"run", "retry"}, creates("retry.go"), do(runs("echo quince; exit 3")), do(says("It retries now.")))
	w.contains(w.ok(nil, "", "handoff-search", "retries"), "opencode", "user: retry", "It retries now.")
	w.contains(w.ok(nil, "", "handoff-search", "quince"), "error: quince")
	seen, _ := w.hook("SessionStart", "a1", "CLAUDE_CODE_SESSION_ATTENDED=0")
	w.contains(seen, "in OpenCode", "`retry.go`")
}
