//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

func TestRealAgents(t *testing.T) {
	if os.Getenv("CODEX_BIN") == "" || os.Getenv("GEMINI_BIN") == "" {
		t.Skipf("set CODEX_BIN and GEMINI_BIN to npm's @openai/codex@%s and @google/gemini-cli@%s; .ci/run does", pinnedCodex, pinnedGemini)
	}
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.contains(w.ok(nil, "", os.Getenv("CODEX_BIN"), "--version"), pinnedCodex)
	w.contains(w.read(filepath.Join(os.Getenv("GEMINI_BIN"), "..", "..", "package.json")), pinnedGemini)
	for name, test := range map[string]func(*testing.T, *world){
		"relay": relayThroughAll, "missing": missingProgramsBlockNothing, "dayone": unhookedSessionsAreFound,
		"codex-server": codexInItsServer, "codex-notes": codexSavesNotes, "codex-meter": codexIsNudged,
		"gemini-notes": geminiSavesNotes, "gemini-terminal": geminiInATerminal, "subagents": subagentsGetRules,
		"codex-subagents": codexSubagentsGetRules, "codex-bom": codexIgnoresHooksAfterAMark, "japanese": aFullBriefingArrivesWhole,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if name != "dayone" {
				w.ok(nil, "", "handoff-install", "--agent", "all")
			}
			test(t, w)
			if status := w.sh("git status --porcelain"); strings.Contains(status, ".claude") {
				t.Errorf("git sees our files:\n%s", status)
			}
		})
	}
}

func (w *world) lacks(text string, unwanted ...string) {
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			w.Fatalf("%q must not be in:\n%s", part, text)
		}
	}
}

func creates(name string) step { return do(writes(name, "package a\n")) }

func relayThroughAll(t *testing.T, w *world) {
	claude := w.startClient(t, "--allowedTools", "Write")
	claude.try("add a retry loop to the fetcher", creates(w.path("fetch.go")), do(hitsLimit))

	codex := w.codex(t)
	seen := codex.once([]string{"exec", "add jitter to the backoff"}, creates("jitter.go"), codex.isKilled)
	w.contains(seen, "add a retry loop to the fetcher", "`fetch.go`", "in Claude Code", "usage limit", "$handoff-recover")

	seen = w.gemini(t).once([]string{"--yolo", "-p", "log each attempt"}, creates("log.go"), do(hitsLimit))
	report, earlier, _ := strings.Cut(seen, "### Earlier sessions")
	w.contains(report, "add jitter to the backoff", "`jitter.go`", "in Codex", "killed or crashed")
	w.contains(earlier, "claude", "add a retry loop to the fetcher")

	seen = w.startClient(t).ask("go on")
	w.contains(seen, "in Gemini CLI", "log each attempt", "`log.go`", "add jitter to the backoff", "add a retry loop to the fetcher")
	w.lacks(seen, "hook_context", "session_context", "environment_context")
	w.contains(w.ok(nil, "", "handoff-search", "--agent", "codex", "jitter"), "add jitter to the backoff")
}

func missingProgramsBlockNothing(t *testing.T, w *world) {
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", "bin")))
	w.contains(w.codex(t).once([]string{"exec", "first words"}), "first words")
	w.contains(w.gemini(t).once([]string{"-p", "first words"}), "first words")
}

func unhookedSessionsAreFound(t *testing.T, w *world) {
	w.must(os.Mkdir(filepath.Join(w.home, ".codex"), 0o700))
	w.codex(t).once([]string{"exec", "add jitter to the backoff"}, creates("jitter.go"))
	w.gemini(t).once([]string{"--yolo", "-p", "log each attempt"}, creates("log.go"))
	w.ok(nil, "", "handoff-install")
	w.contains(w.startClient(t).ask("go on"), "in Gemini CLI", "`log.go`", "add jitter to the backoff")
	w.contains(w.ok(nil, "", "handoff-search", "--file", "log.go"), "gemini", "log each attempt")
}

// The server outlives its sessions, and ends each a minute late.
func codexInItsServer(t *testing.T, w *world) {
	server := w.codex(t).startAppServer()
	defer server.stop()
	w.contains(w.ok(nil, "", "handoff-install", "--doctor"), "its hooks are approved")
	server.turn(server.thread("startup"), "move the cache to sqlite", creates("cache.go"))

	thread := server.thread("clear")
	seen, _ := server.turn(thread, "now index it", creates("index.go"))
	w.contains(seen, "move the cache to sqlite", "`cache.go`")

	server.call("thread/compact/start", fmt.Sprintf(`{"threadId":%q}`, thread))
	server.await("method", "turn/completed")
	seen, turn := server.turn(thread, "drop the old table", creates("drop.go"))
	w.contains(seen, "before it was compacted", "`index.go`")

	server.call("thread/revert", fmt.Sprintf(`{"threadId":%q,"beforeTurnId":%q}`, thread, turn))
	server.turn(thread, "vacuum it instead", creates("vacuum.go"), do(hitsLimit))
	seen, _ = w.hook("SessionStart", "a1")
	w.contains(seen, "in Codex", "usage limit", "vacuum it instead", "`vacuum.go`", "`index.go`", `The user: "now index it"`, `undone: "drop the old table"`)
	w.lacks(seen, `undone: "now index it"`)
}

const notesAndRule = "## Next step\nFinish the lexer.\n**DoD:** it parses\n## Rules\n- Never touch the schema.\n"

func codexSavesNotes(t *testing.T, w *world) {
	w.write("sub/b.go", "package b\n")
	codex := w.codex(t)
	// Below the root, the sandbox cannot write even the project's own handoff.
	seen := codex.once([]string{"exec", "-C", "sub", "$handoff"}, follows("--notes -", " --label lexer <<'EOF'\n"+notesAndRule+"EOF"))
	w.contains(seen, "a hook will publish them")
	w.contains(w.read(filepath.Join(w.home, ".claude", "handovers", "lexer.md")), "Finish the lexer.")

	seen = codex.once([]string{"exec", "go on"}, follows(" -- WORDS", " lexer"), do(runs("~/.claude/bin/handoff-load --agent codex verify")))
	w.contains(seen, "Finish the lexer.", "provenance verified", "Never touch the schema.", "$pickup", "notes", "ok: it matches the disk")
	seen = codex.once([]string{"exec", "resume", "--last", "and again"})
	if n := strings.Count(seen, "Finish the lexer.\n**DoD"); n != 1 {
		t.Errorf("after a resume the briefing is there %d times:\n%s", n, seen)
	}
}

func codexIsNudged(t *testing.T, w *world) {
	codex := w.codex(t)
	codex.once([]string{"exec", "one"}, do(move{text: "Done.", tokens: 50_000}))
	w.lacks(codex.once([]string{"exec", "resume", "--last", "two"}, do(move{text: "Done.", tokens: 130_000})), "Context at")
	w.contains(codex.once([]string{"exec", "resume", "--last", "three"}), "~130000 tokens", "50% of a 258400-token window", "$handoff")
}

// draftsWhereTold writes Notes to the path that the last command printed.
func draftsWhereTold(notes string) step {
	return func(seen string) move {
		return writes(regexp.MustCompile(`/[^\n]*/handoff_drafts/[\w-]+\.md`).FindString(seen), notes)
	}
}

func geminiSavesNotes(t *testing.T, w *world) {
	gemini := w.gemini(t)
	seen := gemini.once([]string{"-p", "/handoff"}, follows("--draft-path", ""), draftsWhereTold(notesAndRule), follows("gemini --draft", ""))
	w.contains(seen, "/.claude/handoff_current.md")

	seen = gemini.once([]string{"-p", "go on"}, follows(" -- WORDS", " lexer"), do(writes("stray.go", "package a\n")),
		do(runs("~/.claude/bin/handoff-search --forget-project --yes")), do(move{text: "Done.", tokens: 300_000}))
	w.contains(seen, "Finish the lexer.", "provenance verified", "Never touch the schema.", "notes")
	w.lacks(w.sh("ls"), "stray.go")
	w.contains(w.ok(nil, "", "handoff-search", "lexer"), "Finish the lexer.")
	w.contains(gemini.once([]string{"--resume", "latest", "-p", "and again"}), "~300000 tokens", "57% of a 524288-token window")
}

func geminiInATerminal(t *testing.T, w *world) {
	w.ok(nil, "## Rules\n- Never touch the schema.\n", "handoff-write", "--notes", "-")
	s := w.gemini(t).openScreen(t, "--approval-mode", "auto_edit")
	s.ask("move the cache to sqlite", creates("cache.go"))
	s.api.play(nil)
	s.enter("/clear")
	s.shows("loaded")
	s.tokens = 600_000
	w.contains(s.ask("now index it", creates("index.go")), "move the cache to sqlite", "Never touch the schema.")
	s.tokens = 0
	seen := s.ask("go on", creates("b.go"))
	w.contains(seen, "Some work was done.", "before it was compacted", "`index.go`", "move the cache to sqlite", "Never touch the schema.")

	// The dialog that follows fires no hook, and leaves no record.
	s.api.play([]step{creates("vacuum.go"), do(hitsLimit)})
	s.enter("vacuum it")
	s.shows("limit")
	seen, _ = w.hook("SessionStart", "a1")
	w.contains(seen, "in Gemini CLI", "usage limit", "vacuum it", "`vacuum.go`")
}

func subagentsGetRules(t *testing.T, w *world) {
	w.ok(nil, "## Rules\n- Never touch the schema.\n", "handoff-write", "--notes", "-")
	var given string
	c := w.startClient(t)
	c.ask("delegate", do(move{tool: "Agent", input: map[string]string{"description": "look", "prompt": "look around"}}), func(seen string) move {
		given = seen
		return says("Looked.")
	})
	w.contains(given, "look around", "Never touch the schema.")
}

func codexSubagentsGetRules(t *testing.T, w *world) {
	collaborates := func(tool, arguments string) move {
		return move{tool: "Agent", text: tool, input: map[string]string{"arguments": arguments}}
	}
	// The subagent starts from a copy of its parent's context, so the rule must be newer than that.
	spawns := func(string) move {
		w.ok(nil, "", "handoff-write", "--rule", "Never touch the schema.")
		return collaborates("spawn_agent", `{"task_name":"scout","message":"look around"}`)
	}
	given := make(chan string, 2)
	parentOrChild := func(seen string) move {
		if strings.Contains(seen, `{"task_name":"/root/scout"}`) {
			return collaborates("wait_agent", `{"timeout_ms":60000}`)
		}
		given <- seen
		return says("Looked.")
	}
	parents := w.codex(t).once([]string{"exec", "delegate"}, spawns, parentOrChild, parentOrChild)
	w.lacks(parents, "Never touch the schema.")
	if len(given) != 1 {
		t.Fatalf("the subagent made %d requests", len(given))
	}
	w.contains(<-given, "look around", "Never touch the schema.")
}

// The doctor says that it does.
func codexIgnoresHooksAfterAMark(t *testing.T, w *world) {
	w.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
	codex := w.codex(t)
	w.contains(codex.once([]string{"exec", "go on"}), "Finish the lexer.")
	hooks := filepath.Join(w.home, ".codex", "hooks.json")
	w.write(hooks, "\ufeff"+w.read(hooks))
	w.lacks(codex.once([]string{"exec", "go on"}), "Finish the lexer.")
	w.contains(w.run(nil, "", "handoff-install", "--doctor").stdout, "byte order mark")
}

func aFullBriefingArrivesWhole(t *testing.T, w *world) {
	w.longJapaneseSession()
	for name, ask := range map[string]func() string{
		"claude": func() string { return w.startClient(t).ask("go on") },
		"codex":  func() string { return w.codex(t).once([]string{"exec", "go on"}) },
		"gemini": func() string { return w.gemini(t).once([]string{"-p", "go on"}) },
	} {
		_, seen, _ := strings.Cut(ask(), "## Auto-")
		briefing, _, ends := strings.Cut(seen, "handoff-search -- WORDS")
		if !ends || len(briefing) < 9500 || text.ContainsAny(briefing, "truncated", "persisted") {
			t.Errorf("%s was given %d bytes:\n%s", name, len(briefing), briefing)
		}
	}
}
