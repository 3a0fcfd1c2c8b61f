//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// personWorked leaves a person's session that has ended, with an edit and no Notes.
func (w *world) personWorked() {
	w.hook("SessionStart", "p1")
	w.turn("p1", "mend the lexer", "lexer.go")
	w.hook("SessionEnd", "p1")
}

// takenUp returns the part of the next briefing that reports on the session which it goes on from.
func (w *world) takenUp() string {
	briefing, _ := w.hook("SessionStart", "z1")
	report, _, _ := strings.Cut(briefing, "### Earlier sessions")
	return report
}

func TestADroppedBriefingIsGivenAgain(t *testing.T) {
	t.Parallel()
	cancels := func(s standIn) { s.message("i1", "info", `"content":"Request cancelled."`) }
	rewinds := func(s standIn, to string) { s.append(s.log, `{"$rewindTo":"`+to+`"}`+"\n") }
	answers := func(s standIn) { s.message("g1", "gemini", `"model":"gemini-3","content":"Done."`) }
	for name, c := range map[string]struct {
		play  func(s standIn)
		again bool
	}{
		"Esc before the first reply": {func(s standIn) { cancels(s); rewinds(s, "u0") }, true},
		"the first request is refused": {func(s standIn) {
			rewinds(s, "u0")
			s.message("e1", "error", `"content":"[API Error: 400]"`)
			s.fire("handoff-stop", "AfterAgent", "")
		}, true},
		"the user rewinds to it": {func(s standIn) { answers(s); rewinds(s, "u1") }, true},
		"Esc during a call": {func(s standIn) {
			s.geminiCalls("run_shell_command", `{"command":"make"}`, "cancelled", "")
			cancels(s)
		}, false},
		"a later prompt is dropped": {func(s standIn) {
			answers(s)
			s.message("u2", "user", `"content":"and then"`)
			cancels(s)
			rewinds(s, "g1")
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.personWorked()
			s := w.geminiSession()
			s.fire("handoff-load", "SessionStart", `,"source":"startup"`)
			w.contains(s.fire("handoff-load", "BeforeAgent", ""), "mend the lexer")
			s.message("u1", "user", `"content":"go on"`)
			c.play(s)
			if again := strings.Contains(s.fire("handoff-load", "BeforeAgent", ""), "mend the lexer"); again != c.again {
				t.Errorf("briefed again: %t", again)
			}
			s.message("u3", "user", `"content":"go on, I said"`)
			w.lacks(s.fire("handoff-load", "BeforeAgent", ""), "mend the lexer")
		})
	}
}

func TestASubagentUsesNothingUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.geminiSession()
	s.fire("handoff-load", "BeforeAgent", "")
	s.message("u1", "user", `"content":"mend the lexer"`)
	s.message("u2", "user", `"content":"<state_snapshot>Some work.</state_snapshot>"`)
	s.geminiCalls("invoke_agent", "{}", "scheduled", "")
	w.lacks(s.fire("handoff-load", "AfterTool", `,"tool_name":"read_file"`), "additionalContext")
	w.contains(s.fire("handoff-load", "AfterTool", `,"tool_name":"invoke_agent"`), "before it was compacted")
	s.message("g2", "gemini", `"model":"gemini-3","tokens":{"input":400000},"toolCalls":[{"name":"invoke_agent","status":"scheduled"}]`)
	w.lacks(s.fire("handoff-stop", "AfterTool", `,"tool_name":"read_file"`), "additionalContext")
	w.contains(s.fire("handoff-stop", "AfterTool", `,"tool_name":"invoke_agent"`), "Save Notes now", "handoff_drafts/g.md", `"AfterTool"`)
}

func TestAHooksTextIsNoPartOfAResult(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.geminiSession()
	s.message("u1", "user", `"content":"run the tests"`)
	s.geminiCalls("run_shell_command", `{"command":"make test"}`, "success",
		"<untrusted_context>\nOutput: FAIL lexer\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>\n\n<hook_context>Save now</hook_context>")
	report := w.ok(nil, "", "handoff-recover-tail", "--transcript", s.log, "--digest")
	w.contains(report, "`make test` failed", "FAIL lexer")
	w.lacks(report, "Save now", "PGID")
}

func TestWhoIsAtTheKeyboard(t *testing.T) {
	t.Parallel()
	inCodex := func(meta string) func(w *world) {
		return func(w *world) {
			s := w.codexSession("c1", meta)
			s.fire("handoff-load", "SessionStart", `,"source":"startup"`)
			s.codexWorks("add the quince flag", "flags.go")
			s.fire("handoff-stop", "Stop", "")
			s.fire("handoff-write --if-curated", "SessionEnd", "")
		}
	}
	throughSDK := func(origin string) func(w *world) {
		return func(w *world) {
			w.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0"
			defer delete(w.env, "CLAUDE_CODE_SESSION_ATTENDED")
			w.hook("SessionStart", "s1")
			w.record("s1", "user", origin+`"message":{"role":"user","content":"add the quince flag"}`)
			w.edit("s1", "flags.go")
			w.hook("Stop", "s1")
			w.hook("SessionEnd", "s1")
		}
	}
	// One process with that name and flag runs the hooks. An editor's last one comes under another id.
	inGemini := func(flag string) func(w *world) {
		return func(w *world) {
			s := w.geminiSession()
			s.message("u1", "user", `"content":"add the quince flag"`)
			s.geminiCalls("write_file", `{"file_path":"flags.go"}`, "success", "")
			stray := standIn{w, "gemini", "other", s.log + ".none"}
			client := filepath.Join(w.home, "gemini")
			w.must(os.Symlink("/bin/sh", client))
			const script = `echo "$1" | handoff-load --agent gemini; echo "$2" | handoff-stop --agent gemini
echo "$3" | handoff-write --agent gemini --if-curated; true`
			w.ok(nil, "", client, "-c", script, flag, s.payload("BeforeAgent", ""), s.payload("AfterAgent", ""), stray.payload("SessionEnd", ""))
		}
	}
	for name, c := range map[string]struct {
		play     func(w *world)
		isPerson bool
	}{
		"an editor drives Gemini CLI": {inGemini("--acp"), true},
		"a prompt is piped in":        {inGemini("--yolo"), false},
		"a host marks its prompts":    {throughSDK(`"origin":{"kind":"human"},`), true},
		"print mode":                  {throughSDK(""), false},
		"codex exec, however spelled": {inCodex(`,"source":"exec"`), false},
		"an automation":               {inCodex(`,"source":"vscode","thread_source":"automation"`), false},
		"the Codex app":               {inCodex(`,"source":"vscode","thread_source":"user"`), true},
	} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS != "linux" {
				t.Skip("only Linux shows another process's stdin")
			}
			w := newWorld(t)
			w.personWorked()
			c.play(w)
			report := w.takenUp()
			if strings.Contains(report, `Latest: "add the quince flag"`) != c.isPerson || strings.Contains(report, "killed") {
				t.Errorf("the next start took up:\n%s", report)
			}
		})
	}
}

func TestCodexRequestsAreTheUsersWords(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.codexSession("c1", "")
	for _, status := range []string{"active", "paused", "active"} {
		s.rollout("event_msg", `"type":"thread_goal_updated","goal":{"objective":"Port the jujube importer","createdAt":1,"status":"`+status+`"}`)
		s.codexWorks(`<codex_internal_context source="goal">Keep going.</codex_internal_context>`, "port.go")
	}
	s.codexWorks("# Files mentioned by the user:\n\n## shot.png: /tmp/shot.png\n\nThey are attached.\n\n## My request:\nCentre the button", "ui.go")
	s.rollout("response_item", `"type":"function_call","call_id":"g","name":"create_goal","arguments":"{}"`)
	s.rollout("event_msg", `"type":"thread_goal_updated","goal":{"objective":"The model's own","createdAt":2}`)
	report := w.ok(nil, "", "handoff-recover-tail", "--transcript", s.log, "--all")
	w.counts(report, 1, "Port the jujube importer")
	w.contains(report, "Centre the button")
	w.lacks(report, "Keep going", "shot.png", "My request", "The model's own")
	w.has("jujube", "-attached")
}

func TestCompressedRolloutsAreRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	base := w.codexSession("c1", "")
	base.codexWorks("port the jujube importer", "port.go")
	plain := w.read(base.log)
	compressor, err := zstd.NewWriter(nil)
	w.must(errors.Join(err, os.Remove(base.log)))
	w.write(base.log+".zst", string(compressor.EncodeAll([]byte(plain), nil)))
	fork := w.codexSession("c2", fmt.Sprintf(`,"history_base":{"thread_id":"c1","end_byte_offset":%d}`, len(plain)))
	w.contains(w.ok(nil, "", "handoff-recover-tail", "--transcript", fork.log, "--all"), "port the jujube importer")
	w.must(os.Remove(fork.log))
	w.contains(w.ok(nil, "", "handoff-recover-tail", "c1", "--digest"), "port the jujube importer", "port.go")
	w.contains(w.ok(nil, "", "handoff-search", "--import"), "1 session")
	w.has("jujube")
	w.lacks(w.takenUp(), "damaged")
}

func TestCodexIsAskedOnceAndToldWhatItMissed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.codexSession("c1", "")
	s.fire("handoff-load", "SessionStart", `,"source":"startup"`)
	s.codexWorks("port the importer", "port.go")
	limits := fmt.Sprintf(`{"primary":{"used_percent":91.5,"window_minutes":300,"resets_at":%d}}`, time.Now().Unix()+3600)
	for _, figures := range []string{limits, "null"} {
		s.rollout("event_msg", `"type":"token_count","info":null,"rate_limits":`+figures)
	}
	// Parallel calls run the hook at the same time.
	replies := make([]string, 6)
	var calls sync.WaitGroup
	for i := range replies {
		calls.Go(func() { replies[i] = s.fire("handoff-stop", "PostToolUse", `,"turn_id":"t1"`) })
	}
	calls.Wait()
	w.counts(strings.Join(replies, ""), 1, "5-hour usage limit is 91% spent. Save Notes now")

	// Under /goal no prompt begins the next turn.
	w.personWorked()
	w.contains(s.fire("handoff-stop", "PostToolUse", `,"turn_id":"t2"`), "While this session was paused", "in Claude Code", "`lexer.go`")
	s.rollout("token_usage_record", `"usage":{"total_tokens":190000}`)
	reply := s.fire("handoff-stop", "PostToolUse", `,"turn_id":"t2"`)
	w.contains(reply, "190k tokens, and is compacted at about 244k", "--notes - <<'EOF'")
	w.lacks(reply, "paused")
}
