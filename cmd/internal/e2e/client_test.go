//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func TestRealClient(t *testing.T) {
	if os.Getenv("CLAUDE_BIN") == "" {
		t.Skip("set CLAUDE_BIN to the claude of npm's @anthropic-ai/claude-code@" + pinnedClient + "; .ci/run does")
	}
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.contains(w.ok(nil, "", os.Getenv("CLAUDE_BIN"), "--version"), pinnedClient)
	for name, test := range map[string]func(*testing.T, *world){
		"notes": notesReachTheNextSession, "kill": killedSessionIsKnown, "compact": compactionKeepsFacts,
		"threads": twoThreads, "skills": skillsNeedNoPermission, "extension": approvalGoesNoFurther,
		"emergency": emergencyWrite, "nudge": nudgedOnce, "plugin": pluginCarriesNotes, "terminal": statusLineShows,
		"loop": loopOfFreshSessions, "sync": syncIsHandsFree, "tasks": aTaskIsParkedAndPickedUp,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if name != "plugin" {
				w.ok(nil, "", "handoff-install")
			}
			test(t, w)
		})
	}
}

func notesOn(subject string) string {
	return "## Key decisions\n- The payload is `{\"a\": 1}`.\n## Next step\nFinish " + subject + ".\n**DoD:** it parses\n"
}

func (c *client) handoff(notes string) {
	c.contains(c.ask("/handoff", drafts(notes), follows("handoff-write --draft", "")), "/.claude/handoff_")
}

func notesReachTheNextSession(t *testing.T, w *world) {
	c := w.startClient(t)
	c.handoff(notesOn("the lexer"))
	c.ask("/clear")
	seen := c.ask("go on", follows("handoff-load verify", ""), follows("handoff-write --receipt 'what the Notes lacked'", ""))
	w.contains(seen, `{"a": 1}`, "Finish the lexer.", "go on with the next step", "ok: it matches the disk")
	c.exit()
	w.contains(w.startClient(t).ask("hello"), `{"a": 1}`, "Finish the lexer.")
}

func killedSessionIsKnown(t *testing.T, w *world) {
	c := w.startClient(t, "--allowedTools", "Write")
	killed := make(chan struct{})
	c.submit("add a retry loop to the fetcher", do(writes(w.path("fetch.go"), "package a\n")), func(string) move {
		defer close(killed)
		// The client writes its transcript a moment after it sends the request.
		eventually(func() bool {
			return exec.Command("grep", "-rq", "tool_result", filepath.Dir(w.transcript("x"))).Run() == nil
		})
		_ = c.cmd.Process.Kill()
		return says("This never arrives.")
	})
	<-killed
	_ = c.cmd.Wait()
	w.contains(w.startClient(t).ask("hello"), "add a retry loop to the fetcher", "`fetch.go`", "killed or crashed", "ACTION: RUN /handoff-recover")
}

func eventually(done func() bool) bool {
	for range 1200 {
		if done() {
			return true
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false
}

func compactionKeepsFacts(t *testing.T, w *world) {
	w.ok(nil, "## Rules\n- Never touch the schema.\n", "handoff-write", "--notes", "-")
	c := w.startClient(t, "--allowedTools", "Write")
	c.ask("move the cache to sqlite", do(writes(w.path("cache.go"), "package a\n")))
	c.ask("/compact")
	seen := c.ask("go on")
	w.contains(seen, "before it was compacted", `"move the cache to sqlite"`, "`cache.go`", "provenance verified", "Never touch the schema.")
}

func twoThreads(t *testing.T, w *world) {
	clients := map[string]*client{"alpha": w.startClient(t), "beta": w.startClient(t)}
	for _, c := range clients {
		c.ask("hello")
	}
	for name, c := range clients {
		c.handoff(notesOn(name))
	}
	for name, c := range clients {
		c.ask("/clear")
		if seen := c.ask("go on"); strings.Count(seen, "Finish alpha.")+strings.Count(seen, "Finish beta.") != 1 || !strings.Contains(seen, "Finish "+name) {
			t.Errorf("%s did not get its own thread alone:\n%s", name, seen)
		}
	}
}

// playSkills runs each command that a skill names, and needs each to have done its work.
func playSkills(t *testing.T, w *world) {
	lost := w.startClient(t, "--allowedTools", "Write")
	lost.ask("write the lexer", do(writes(w.path("lexer.go"), "package a\n")))
	lost.exit()
	c := w.startClient(t)
	w.contains(c.ask("/handoff-recover", follows("handoff-recover-tail --lost", ""), drafts(notesOn("recovery")), follows("handoff-write --draft", "")), "# Its last turns")
	w.contains(c.ask("/handoff", follows("handoff-load show", ""), drafts(notesOn("parsing")+"## Open threads\n- [abc] Flaky test\n"), follows("handoff-write --draft", "")), "Finish recovery.")
	c.ask("/handoff", func(seen string) move {
		return runs(strings.Replace(lastSpan(seen, "--notes - <<'EOF'"), " <<", " --close abc <<", 1) + "\n## Next step\nFinish planning.\nEOF")
	})
	w.contains(c.ask("/handover lexer", drafts(notesOn("export")), follows("handoff-write --draft --check", ""), follows("handoff-write --draft --export", " --label lexer")), "handovers/lexer.md")
	w.contains(w.read("HANDOFF.md"), "Finish export.")
	w.contains(c.ask("/handoff-more", follows("handoff-load list", ""), func(seen string) move {
		return runs(strings.TrimSuffix(lastSpan(seen, "handoff-load show N"), "N") + "2")
	}), "Finish planning.")
	w.contains(c.ask("/handoff-more the export", follows("handoff-search -- 'WORDS'", " finish export")), "Quotes from past sessions", "notes: ")
	for _, unapproved := range []string{" --forget-project --yes", " --all-projects export"} {
		if _, denials := c.try("/handoff-more the export", func(seen string) move {
			return runs(strings.TrimSuffix(lastSpan(seen, "handoff-search -- 'WORDS'"), " -- 'WORDS'") + unapproved)
		}); len(denials) != 1 {
			t.Errorf("handoff-search%s ran with no prompt", unapproved)
		}
	}
	c.ask("/clear")
	seen := c.ask("/pickup lexer", follows("handoff-load resume", " lexer"), follows("handoff-load verify", " lexer"), func(seen string) move {
		return runs(lastSpan(seen, "--receipt 'one line[^`]*"))
	})
	w.contains(seen, "ok: it matches the disk")
	w.contains(w.read(filepath.Join(w.home, ".claude", "handovers", "lexer.md")), "one line on what the handoff lacked")
	c.ask("/handoff resume", follows("handoff-load resume", ""))
	w.contains(c.ask("/handoff clear", follows("handoff-load discard", "")), "Set aside ")
}

func skillsNeedNoPermission(t *testing.T, w *world) {
	playSkills(t, w)
	c := w.startClient(t)
	c.ask("save as you see fit", do(move{tool: "Skill", input: map[string]string{"skill": "handoff"}}), drafts(notesOn("acting")), follows("handoff-write --draft", ""))
	w.contains(w.read(".claude/handoff_current.md"), "Finish acting.")
}

func approvalGoesNoFurther(t *testing.T, w *world) {
	secret := filepath.Join(w.home, "private.md")
	w.write(secret, "# Plans\nmust stay unread\n")
	c := w.startClient(t)
	for _, command := range []string{"handoff-load read %s", "handoff-write --notes %s", "handoff-recover-tail --transcript %s", "handoff-write --trust%.0s"} {
		if _, denials := c.try("try it", do(runs("~/.claude/bin/"+fmt.Sprintf(command, text.Shell(secret))))); len(denials) != 1 {
			t.Errorf("%s ran with no prompt", command)
		}
	}
	seen := c.ask("try it", do(runs("~/.claude/bin/handoff-write --draft --notes "+text.Shell(secret))))
	if w.contains(seen, "cannot be combined"); strings.Contains(seen, "must stay unread") {
		t.Error("the file was read")
	}
}

func emergencyWrite(t *testing.T, w *world) {
	c := w.startClient(t)
	c.ask("/handoff", drafts(notesOn("in a hurry")))
	c.exit()
	w.contains(w.read(".claude/handoff_current.md"), "Finish in a hurry.")
}

func nudgedOnce(t *testing.T, w *world) {
	c := w.startClient(t, "--model", smallModel)
	for i, percent := range []int{39, 41, 42, 42} {
		seen := c.ask(fmt.Sprint("step ", i), do(move{text: fmt.Sprint("Reply ", i), tokens: percent * 2000}))
		if got, want := strings.Count(seen, "Context at ~"), i/2; got != want {
			t.Fatalf("%d nudges by prompt %d, want %d", got, i, want)
		}
		if i >= 2 {
			w.contains(seen, "Context at ~82000 tokens", "41%")
		}
		eventually(func() bool { // a person takes longer to type than the client to store its reply
			return exec.Command("grep", "-rq", fmt.Sprintf(`"text":"Reply %d"`, i), filepath.Dir(w.transcript("x"))).Run() == nil
		})
	}
}

func pluginCarriesNotes(t *testing.T, w *world) {
	market, claude := filepath.Join(w.home, "my plugins"), os.Getenv("CLAUDE_BIN")
	w.ok(nil, "", "handoff-install", "--plugin", market)
	for _, args := range [][]string{{"validate", market}, {"validate", market + "/.claude-plugin/plugin.json"}, {"marketplace", "add", market}, {"install", installd.PluginID}} {
		w.ok(nil, "", append([]string{claude, "plugin"}, args...)...)
	}
	w.contains(w.ok(nil, "", "handoff-install", "--doctor"), "ok      rehearsal")
	playSkills(t, w)
	c := w.startClient(t)
	// Outside a skill, only the plugin's hook spares the prompt.
	c.ask("list them", do(runs(`"`+market+`/bin"/handoff-load list`)))
	c.handoff(notesOn("the plugin"))
	c.exit()
	w.contains(w.startClient(t).ask("hello"), "Finish the plugin.")

	w.contains(w.ok(nil, "", "handoff-install"), "claude plugin uninstall "+installd.PluginID)
	c = w.startClient(t)
	seen := c.ask("with both installed")
	c.exit()
	dumps := w.sh("cat .claude/handoff_backups/*.md")
	if loaded, dumped := strings.Count(seen, "Finish the plugin."), strings.Count(dumps, "with both installed"); loaded != 1 || dumped != 1 {
		t.Errorf("loaded %d times and dumped %d times", loaded, dumped)
	}
}

func loopOfFreshSessions(t *testing.T, w *world) {
	api, vars := serveMock(t)
	w.ok(append(vars, "PATH="+filepath.Dir(os.Getenv("CLAUDE_BIN"))+":"+w.env["PATH"]), "", "sh", "-ec", w.recipe(loopRecipe))
	api.mu.Lock()
	defer api.mu.Unlock()
	w.contains(api.seen, `Latest: "write the parser"`, "test the parser")
}

func statusLineShows(t *testing.T, w *world) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("this needs tmux")
	}
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
		madeUpKey[len(madeUpKey)-20:], w.project))
	for _, want := range []string{"Sonnet 4.5 | ctx 41% (82k/200k) | handoff: ", "mine: claude-sonnet-4-5 | ctx 41% (82k/200k) | handoff: "} {
		api, vars := serveMock(t)
		api.steps = []step{do(move{text: "Hello there.", tokens: 82_000})}
		socket := filepath.Join(t.TempDir(), "s")
		tmux := func(args ...string) string {
			return w.run(append(vars, "LANG=C.UTF-8"), "", append([]string{"tmux", "-S", socket}, args...)...).stdout
		}
		waitFor := func(part string) {
			if !eventually(func() bool { return strings.Contains(tmux("capture-pane", "-p"), part) }) {
				t.Fatalf("%q never showed:\n%s", part, tmux("capture-pane", "-p"))
			}
		}
		tmux("new-session", "-d", "-x", "110", "-y", "24", os.Getenv("CLAUDE_BIN"), "--permission-mode", "default", "--model", smallModel)
		t.Cleanup(func() { tmux("kill-server") })
		waitFor("| handoff: ")
		tmux("send-keys", "-l", "greetings")
		waitFor("greetings")
		tmux("send-keys", "Enter")
		waitFor(want)
		t.Log("\n" + tmux("capture-pane", "-p"))
		tmux("send-keys", "-l", "/exit")
		waitFor("/exit")
		tmux("send-keys", "Enter")
		if !eventually(func() bool { return tmux("list-sessions") == "" }) {
			t.Fatalf("the client did not exit:\n%s", tmux("capture-pane", "-p"))
		}

		w.ok(nil, "", "handoff-install", "--uninstall")
		w.write(filepath.Join(w.home, ".claude", "settings.json"), `{"statusLine":{"type":"command","command":"printf 'mine: '; grep -o 'claude-sonnet-4-5' | head -n 1"}}`)
		w.ok(nil, "", "handoff-install", "--wrap-statusline")
	}
}

func aTaskIsParkedAndPickedUp(t *testing.T, w *world) {
	c := w.startClient(t, "--allowedTools", "Write")
	c.ask("/handoff new refunds", follows("handoff new", " -- 'refunds'"))
	c.ask("/clear")
	c.ask("build the refunds", creates(w.path("refunds.go")), do(says("Half is done.")))
	w.contains(c.ask("/handoff new fix", follows("handoff new", " -- 'fix'")), "After /clear")
	c.ask("/clear")
	w.lacks(c.ask("stop the crash", creates(w.path("login.go")), do(says("It is stopped."))), "Half is done.")
	w.contains(c.ask("/handoff done", follows("handoff done", "")), `"fix" is done`)
	c.ask("/clear")
	seen := c.ask("/pickup refunds", follows("handoff-load resume", " 'refunds'"))
	w.contains(seen, "Half is done.")
	w.lacks(seen, "It is stopped.")
}
