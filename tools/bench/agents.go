//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// codexTurn writes about 20 KB, with the items and their doubles that a rollout has.
func (s *session) codexTurn(w io.Writer) {
	line := func(kind, payload string, args ...any) {
		fmt.Fprintf(w, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n",
			time.Now().UTC().Format(time.RFC3339Nano), kind, fmt.Sprintf(payload, args...))
	}
	item := func(fields string, args ...any) {
		line("event_msg", `"type":"item_completed","item":{`+fields+"}", args...)
	}
	run := func(command, output string) {
		s.records++
		line("response_item", `"type":"function_call","name":"exec_command","call_id":"c%d","arguments":%q`,
			s.records, `{"cmd":"`+command+`"}`)
		item(`"type":"CommandExecution","id":"c%d","command":["bash","-lc",%q],"exit_code":0,"aggregated_output":"%s","stdout":"%[3]s"`,
			s.records, command, output)
		line("response_item", `"type":"function_call_output","call_id":"c%d","output":"%s"`, s.records, output)
	}
	if s.turns++; s.turns == 1 {
		line("session_meta", `"id":%q,"cwd":%q`, s.id, s.project)
	}
	line("event_msg", `"type":"task_started"`)
	item(`"type":"UserMessage","content":[{"text":"%s"}]`, s.text(s.prose, 150))
	line("response_item", `"type":"reasoning","encrypted_content":"%s"`, strings.Repeat("EqQB", 800))
	run("cat src/file.go", s.text(codeWords, 3500))
	item(`"type":"FileChange","id":"p","status":"completed","changes":{"%s/src/file%d.go":{"unified_diff":"%s"}}`,
		s.project, s.turns%60, s.text(codeWords, 400))
	run("go test ./...", s.text(s.prose, 500))
	s.lastReply = s.text(s.prose, 800)
	item(`"type":"AgentMessage","phase":"final_answer","content":[{"text":"%s"}]`, s.lastReply)
	line("response_item", `"type":"message","role":"assistant","content":[{"text":"%s"}]`, s.lastReply)
	line("event_msg", `"type":"token_count","info":{"last_token_usage":{"total_tokens":50000},"model_context_window":258400}`)
	line("event_msg", `"type":"task_complete","last_agent_message":"%s"`, s.lastReply)
}

// geminiTurn writes about 20 KB, in which each call is there as scheduled and again as done.
func (s *session) geminiTurn(w io.Writer) {
	message := func(kind, rest string) {
		fmt.Fprintf(w, `{"id":"%08d","timestamp":%q,"type":%q,%s}`+"\n",
			s.records, time.Now().UTC().Format(time.RFC3339Nano), kind, rest)
	}
	const model = `"model":"gemini-3.1-pro","tokens":{"input":50000}`
	call := func(name, args, output, display string) {
		s.records++
		opening := fmt.Sprintf(`"content":"",%s,"toolCalls":[{"id":"c","name":%q,"args":{%s},"status":`, model, name, args)
		result := `[{"functionResponse":{"response":{"output":"` + output + `"}}}]`
		message("gemini", opening+`"scheduled"}]`)
		message("gemini", opening+`"success","result":`+result+`,"resultDisplay":"`+display+`"}]`)
		s.records++
		message("user", `"content":`+result)
	}
	if s.turns++; s.turns == 1 {
		fmt.Fprintf(w, `{"sessionId":%q,"projectHash":"0"}`+"\n", s.id)
	}
	s.records++
	message("user", `"content":[{"text":"`+s.text(s.prose, 150)+`"}]`)
	file := fmt.Sprintf(`"file_path":"%s/src/file%d.go"`, s.project, s.turns%60)
	call("read_file", file, s.text(codeWords, 3500), "")
	call("replace", file+`,"new_string":"`+s.text(codeWords, 400)+`"`, "Successfully modified file.", s.text(codeWords, 7000))
	call("run_shell_command", `"command":"go test ./..."`, s.text(s.prose, 500), "")
	s.records++
	message("gemini", `"content":"`+s.text(s.prose, 800)+`",`+model)
}

// agents times the end of a turn in the other two, and in a session with many subagents.
func (b *bench) agents() {
	type format struct {
		name, title, stop string
		turn              func(*session, io.Writer)
	}
	for _, f := range []format{{"codex", "Codex", "Stop", (*session).codexTurn}, {"gemini", "Gemini CLI", "AfterAgent", (*session).geminiTurn}} {
		var subjects []subject
		for _, megabytes := range []int{100, 1} {
			s := newSession("main", b.path(fmt.Sprint(f.name, megabytes)))
			makeRepo(s.project, 100)
			stop := func() *exec.Cmd {
				s.write(func(w io.Writer) { f.turn(s, w) })
				return b.hook(s, "handoff-stop", f.stop, "", "--agent", f.name)
			}
			for range 50 * megabytes {
				stop()
			}
			run(stop())
			subjects = append(subjects, stop)
		}
		t := interleave(*rounds, append(subjects, plain(b.dir, b.path("empty")))...)
		compare("`handoff-stop` after a turn in "+f.title, t[0], t[2], "empty", 0)
		compare("the same", t[0], t[1], "on a 1 MB transcript", 1.1)
	}
	alone, delegating := b.started("alone", 100, 1), b.started("delegating", 100, 1)
	dir := filepath.Join(strings.TrimSuffix(delegating.path, ".jsonl"), "subagents")
	must(os.MkdirAll(dir, 0o700))
	for i := range 500 {
		child := newSession("main", delegating.project)
		child.path = filepath.Join(dir, fmt.Sprintf("agent-%d.jsonl", i))
		child.write(child.turn)
	}
	t := interleave(*rounds, b.stop(delegating), b.stop(alone))
	compare("`handoff-stop` with 500 subagents", t[0], t[1], "with none", 1.1)
}
