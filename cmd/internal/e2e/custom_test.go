//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

func (w *world) custom(program, event, rest string, args ...string) result {
	payload := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"c1","transcript_path":%s,"cwd":%s%s}`,
		event, installd.JSON(filepath.Join(w.home, "c1.jsonl")), installd.JSON(w.project), rest)
	return w.run(nil, payload, append([]string{program, "--agent", "custom"}, args...)...)
}

func TestTheManualsCustomAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if w.run(nil, "", "sh", "-c", "command -v jq").code != 0 {
		t.Skip("this needs jq")
	}
	w.personWorked()
	w.write("../my-agent", codeBlock.FindStringSubmatch(w.section("docs/agents.md", "## Any other agent"))[1])
	w.contains(w.ok(nil, "", "sh", "../my-agent", `note the "quince"`), "## Auto-loaded handoff", "mend the lexer")
	w.contains(w.takenUp(), "in my-agent", `note the "quince"`, "`NOTES.txt`")
	w.contains(w.search("--agent", "my-agent", "--file", "NOTES.txt"), "quince")
	w.contains(w.ok(nil, "", "handoff-log", "--agent", "my-agent"), "quince")
}

func TestCustomAgents(t *testing.T) {
	writes := func(w *world, lines ...string) {
		w.append(filepath.Join(w.home, "c1.jsonl"), strings.Join(lines, "\r\n")+"\n")
	}
	inWorlds(t, map[string]func(*world){
		"a malformed line is skipped and counted": func(w *world) {
			writes(w, `{"kind":"request","text":"mend the lexer"}`, `not JSON`, `{"kind":"result"}`, `{"kind":7}`, `{"kind":"hologram"}`, "",
				`{"kind":"call","tool":{"id":"0","action":"Edit","path":"b.go"}}`,
				`{"kind":"call","tool":{"id":"1","action":"edit","path":"a.go"}}`, `{"kind":"result","tool":{"id":"1"}}`,
				`{"kind":"call","tool":{"id":"2","command":"make deploy"}}`)
			w.custom("handoff-stop", "Stop", `,"agent":"codex"`)
			report := w.takenUp()
			w.contains(report, "in codex", "mend the lexer", "`a.go`", "make deploy", "Skipped 4 damaged records", "it may be over, or still open")
			w.lacks(report, "killed")
			w.lacks(w.search("lexer"), "codex resume")
		},
		"a bad payload is an error": func(w *world) {
			for rest, want := range map[string]string{
				`,"hook_event_name":"Start"`: "must be one of: SessionStart", `,"session_id":7`: "session_id must be a string",
				`,"session_id":""`: "session_id: the session id", `,"agent":"<b>"`: "agent must be a name", `,`: "not a JSON object",
			} {
				for _, program := range []string{"handoff-load", "handoff-stop"} {
					if r := w.custom(program, "Stop", rest); r.code != 1 || !strings.Contains(r.stderr, want) {
						w.Fatalf("%s with %s: %+v", program, rest, r)
					}
				}
			}
		},
		"what recover-tail prints is a transcript": func(w *world) {
			w.playKilledSession()
			var printed struct{ Events []json.RawMessage }
			w.must(json.Unmarshal([]byte(w.ok(nil, "", "handoff-recover-tail", "--all", "--json", "a1")), &printed))
			for _, event := range printed.Events {
				writes(w, string(event))
			}
			w.custom("handoff-write", "SessionEnd", "", "--if-curated")
			w.contains(w.observed("c1"), "Make Fetch retry on 503", "backoff.go", "FAIL: TestRetry", "Retry with jitter")
		},
		"it is asked for Notes": func(w *world) {
			writes(w, `{"kind":"request","text":"port it"}`, `{"kind":"usage","tokens":90000,"window":100000,"model":"m"}`)
			r := w.custom("handoff-stop", "PostToolUse", "")
			w.contains(r.stderr, "the model was asked")
			w.sh(lastSpan(r.stdout, "<<'EOF'") + "\n" + midTurnNotes + "EOF")
			w.contains(w.custom("handoff-load", "SessionStart", `,"source":"compact"`).stdout, "Finish the quince lexer.")
		},
	})
}
