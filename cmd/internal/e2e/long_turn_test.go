//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// TestRealLongTurns gives each client one prompt that leads to many calls, in a session that counts as a person's.
func TestRealLongTurns(t *testing.T) {
	if os.Getenv("CLAUDE_BIN") == "" {
		t.Skip("set CLAUDE_BIN and the other clients' variables; .ci/run does")
	}
	if !inNamespace(t) {
		return
	}
	for name, test := range map[string]func(*testing.T, *world){
		"claude": claudeNearsACompaction, "claude-limit": claudeNearsALimit,
		"codex": codexNearsACompaction, "codex-limit": codexNearsALimit, "gemini": geminiNearsACompression,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.ok(nil, "", "handoff-install", "--agent", "all")
			test(t, w)
		})
	}
}

const (
	midTurnNotes = "## Next step\nFinish the quince lexer.\n**DoD:** it parses\n"
	asked        = "Save Notes now"
)

// longTurn makes calls at a size of context until the model is asked for Notes, saves them, and makes more calls at
// the sizes that follow. It sends on how often the last of those before any compaction had been asked.
func longTurn(near int, save []step, after ...int) (steps []step, timesAsked *atomic.Int64) {
	timesAsked = &atomic.Int64{}
	at := func(tokens int, s step) step {
		return func(seen string) move {
			timesAsked.Store(max(timesAsked.Load(), int64(strings.Count(seen, asked))))
			m := s(seen)
			m.tokens = tokens
			return m
		}
	}
	// A call takes a moment, as real ones do: the clients store a reply a little after they have it.
	works := func(n int) step { return do(runs(fmt.Sprintf("sleep 0.%d", 30+n))) }
	steps = []step{at(near/2, works(0)), at(near/2, works(1)), at(near, works(2)), at(near, works(3))}
	for _, s := range save {
		steps = append(steps, at(near, s))
	}
	for i, tokens := range after {
		steps = append(steps, at(tokens, works(4+i)))
	}
	return steps, timesAsked
}

func (w *world) wasAskedOnce(times *atomic.Int64) {
	if times.Load() != 1 {
		w.Fatalf("the model was asked %d times", times.Load())
	}
}

// briefedAfterCompaction wants the Notes in a briefing, and not merely among the turn's calls.
func (w *world) briefedAfterCompaction(seen string) {
	_, briefing, _ := strings.Cut(seen, "## Auto-loaded handoff")
	w.contains(briefing, "Finish the quince lexer.", "compacted")
}

func savesByDraft(flag string) []step {
	return []step{
		func(seen string) move { return writes(lastSpan(seen, `drafts/[\w-]+\.md`), midTurnNotes) },
		follows(flag, ""),
	}
}

func savesOnStdin() []step { return []step{follows("--notes - <<'EOF'", "\n"+midTurnNotes+"EOF")} }

// attendsClaude makes print mode count as a person's, who must then have approved the key.
func (w *world) attendsClaude() {
	w.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-vscode"
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"customApiKeyResponses":{"approved":[%q]}}`, madeUpKey[len(madeUpKey)-20:]))
}

func claudeNearsACompaction(t *testing.T, w *world) {
	w.attendsClaude()
	steps, times := longTurn(290_000, savesByDraft("handoff-write --draft"), 340_000, 370_000, 0)
	seen := w.startClient(t, "--model", "claude-opus-5-6", "--allowedTools", "Bash(sleep:*)").ask("port the lexer", steps...)
	w.wasAskedOnce(times)
	w.briefedAfterCompaction(seen)
}

func claudeNearsALimit(t *testing.T, w *world) {
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding":true,"projects":{%q:{"hasTrustDialogAccepted":true}}}`, w.project))
	api, vars := serveMock(t)
	api.header = http.Header{
		"Anthropic-Ratelimit-Unified-Status":         {"allowed"},
		"Anthropic-Ratelimit-Unified-5h-Utilization": {"0.915"},
		"Anthropic-Ratelimit-Unified-5h-Reset":       {fmt.Sprint(time.Now().Unix() + 3600)},
	}
	// The status line runs when the client sees fit, so the model works on until it is asked.
	var works step
	var times atomic.Int64
	works = func(seen string) move {
		if !strings.Contains(seen, asked) {
			api.play([]step{works})
			return runs("sleep 0.5")
		}
		save := savesByDraft("handoff-write --draft")
		api.play([]step{save[1], do(runs("sleep 0.6")), func(seen string) move {
			times.Store(int64(strings.Count(seen, asked)))
			return says("All done.")
		}})
		return save[0](seen)
	}
	api.play([]step{works})
	claude := &guest{
		world: w, vars: append(vars[1:], "CLAUDE_CODE_OAUTH_TOKEN=made-up", "LANG=C.UTF-8"),
		argv: []string{os.Getenv("CLAUDE_BIN"), "--permission-mode", "default", "--model", smallModel, "--allowedTools=Bash(sleep:*)", "port the lexer"},
	}
	s := claude.openTerminal(t)
	s.shows("All done.")
	s.shows("5-hour usage limit is 91% spent")
	w.wasAskedOnce(&times)
	w.contains(w.codex(t).once([]string{"exec", "go on"}), "Finish the quince lexer.")
}

func codexNearsACompaction(t *testing.T, w *world) {
	server := w.codex(t).startAppServer()
	defer server.stop()
	steps, times := longTurn(190_000, savesOnStdin(), 220_000, 250_000, 0)
	seen, _ := server.turn(server.thread("startup"), "port the lexer", steps...)
	w.wasAskedOnce(times)
	w.briefedAfterCompaction(seen)
	w.lacks(seen, asked)
}

func codexNearsALimit(t *testing.T, w *world) {
	codex := w.codex(t)
	codex.api.header = http.Header{
		"X-Codex-Primary-Used-Percent": {"91.5"}, "X-Codex-Primary-Window-Minutes": {"300"},
		"X-Codex-Primary-Reset-At": {fmt.Sprint(time.Now().Unix() + 3600)},
	}
	server := codex.startAppServer()
	defer server.stop()
	thread := server.thread("startup")
	steps, times := longTurn(2000, savesOnStdin(), 2000)
	seen, _ := server.turn(thread, "port the lexer", append(steps, do(hitsLimit))...)
	w.contains(seen, "5-hour usage limit is 91% spent")
	w.wasAskedOnce(times)

	w.attendsClaude()
	w.contains(w.startClient(t, "--allowedTools", "Write").ask("finish it", creates(w.path("lexer.go"))), "Finish the quince lexer.")
	seen, _ = server.turn(thread, "go on")
	w.contains(seen, "While this session was paused", "`lexer.go`")
}

func geminiNearsACompression(t *testing.T, w *world) {
	s := w.gemini(t).openScreen(t, "--allowed-tools", "run_shell_command(sleep)")
	s.ask("first, a short turn")
	steps, times := longTurn(400_000, savesByDraft("gemini --draft"), 450_000, 600_000, 0)
	seen := s.ask("port the lexer", steps...)
	w.wasAskedOnce(times)
	w.briefedAfterCompaction(seen)
}
