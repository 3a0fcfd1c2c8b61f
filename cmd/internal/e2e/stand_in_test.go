//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// standIn plays one session of an agent other than Claude Code, without its client.
type standIn struct {
	*world
	agent, id, log string
}

// fire runs a hook, and returns its reply. more holds further members of the payload.
func (s standIn) fire(program, event, more string) string {
	return s.ok(nil, s.payload(event, more), append(strings.Fields(program), "--agent", s.agent)...)
}

func (s standIn) payload(event, more string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"cwd":%s,"transcript_path":%s%s}`,
		event, s.id, installd.JSON(s.dir), installd.JSON(s.log), more)
}

func now() string { return time.Now().UTC().Format(time.RFC3339Nano) }

// codexSession begins a rollout. meta holds further members of its first record.
func (w *world) codexSession(id, meta string) standIn {
	s := standIn{w, "codex", id, filepath.Join(w.home, ".codex", "sessions", "2026", "rollout-2026-"+id+".jsonl")}
	s.rollout("session_meta", fmt.Sprintf(`"id":%q,"cwd":%s%s`, id, installd.JSON(w.dir), meta))
	return s
}

func (s standIn) rollout(kind, payload string) {
	s.append(s.log, fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", now(), kind, payload))
}

// codexWorks records a request, and an edit of a file.
func (s standIn) codexWorks(request, file string) {
	s.rollout("event_msg", `"type":"task_started","model_context_window":258400`)
	s.rollout("event_msg", `"type":"user_message","message":`+installd.JSON(request))
	s.write(file, "package a\n")
	s.rollout("event_msg", fmt.Sprintf(`"type":"patch_apply_end","call_id":%q,"success":true,"changes":{%s:{}}`, file, installd.JSON(s.path(file))))
	s.rollout("event_msg", `"type":"agent_message","message":"Done."`)
	s.rollout("event_msg", `"type":"task_complete"`)
}

func (w *world) geminiSession() standIn {
	const id = "g"
	s := standIn{w, "gemini", id, filepath.Join(w.home, ".gemini", "tmp", "project", "chats", "session-"+id+".jsonl")}
	s.append(s.log, fmt.Sprintf(`{"sessionId":%q,"projectHash":"0"}`+"\n", id))
	return s
}

// message adds one to Gemini CLI's log.
func (s standIn) message(id, kind, rest string) {
	s.append(s.log, fmt.Sprintf(`{"id":%q,"timestamp":%q,"type":%q,%s}`+"\n", id, now(), kind, rest))
}

func (s standIn) geminiCalls(tool, args, status, output string) {
	s.message("g1", "gemini", fmt.Sprintf(`"model":"gemini-3","content":"","toolCalls":[{"id":"c","name":%q,"args":%s,"status":%q,`+
		`"result":[{"functionResponse":{"response":{"output":%s}}}]}]`, tool, args, status, installd.JSON(output)))
}
