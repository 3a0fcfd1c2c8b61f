//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

type failer interface {
	Fatalf(format string, args ...any)
}

// world is a throwaway home with one git project, and a stand-in for the client.
// A session's terminal is the first letter of its id: a1 and a2 share one process.
type world struct {
	failer
	home, project string
	// launch is where the client was started, and dir where commands run.
	launch, dir string
	env         map[string]string

	mu        sync.Mutex
	terminals map[byte]*exec.Cmd
	records   atomic.Int64
	// skew is how far the client's clock is off.
	skew time.Duration
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := makeWorld(t, t.TempDir())
	t.Cleanup(w.close)
	return w
}

func makeWorld(f failer, dir string) *world {
	w := &world{failer: f, terminals: map[byte]*exec.Cmd{}}
	w.must(build())
	dir, err := filepath.EvalSymlinks(dir)
	w.must(err)
	w.home, w.project = filepath.Join(dir, "home dir"), filepath.Join(dir, "project")
	w.launch, w.dir = w.project, w.project
	// Nothing is inherited: the variables of a real session must not reach the tools, nor they a real client.
	w.env = map[string]string{"HOME": w.home, "PATH": built + ":/usr/bin:/bin"}
	w.write(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	w.write("a.go", "package a\n\nfunc Parse() {}\n")
	w.sh("git init -q && git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm first")
	return w
}

func (w *world) close() {
	for letter := range w.terminals {
		w.crash(letter)
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.Fatalf("%v", err)
	}
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

func (w *world) write(name, content string) {
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.must(os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) append(name, content string) {
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	f, err := os.OpenFile(w.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	w.must(err)
	_, err = f.WriteString(content)
	w.must(errors.Join(err, f.Close()))
}

func (w *world) read(name string) string {
	content, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(content)
}

// command prepares a program, with more variables given as NAME=value.
func (w *world) command(ctx context.Context, vars []string, stdin string, args ...string) *exec.Cmd {
	if slices.Contains(installd.Programs, args[0]) {
		args = append([]string{filepath.Join(built, args[0])}, args[1:]...)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	for _, name := range slices.Sorted(maps.Keys(w.env)) {
		cmd.Env = append(cmd.Env, name+"="+w.env[name])
	}
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = w.dir, append(cmd.Env, vars...), strings.NewReader(stdin), time.Second
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

func (w *world) run(vars []string, stdin string, args ...string) result {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	return w.wait(w.command(ctx, vars, stdin, args...))
}

func (w *world) wait(cmd *exec.Cmd) result {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.must(err)
	}
	if strings.Contains(stderr.String(), "internal error") {
		w.Fatalf("%q panicked: %s", cmd.Args, &stderr)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ok runs a program that must succeed, and returns its stdout.
func (w *world) ok(vars []string, stdin string, args ...string) string {
	r := w.run(vars, stdin, args...)
	if r.code != 0 {
		w.Fatalf("%q exited %d:\n%s%s", args, r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

func (w *world) sh(script string) string { return w.ok(nil, "", "sh", "-ec", script) }

// in returns the variables of a session's Bash tool.
func (w *world) in(session string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.terminals[session[0]] == nil {
		terminal := exec.Command("sleep", "3600")
		w.must(terminal.Start())
		w.terminals[session[0]] = terminal
	}
	return []string{"CLAUDE_CODE_SESSION_ID=" + session, "CLAUDE_PID=" + strconv.Itoa(w.terminals[session[0]].Process.Pid)}
}

func (w *world) crash(letter byte) {
	if terminal := w.terminals[letter]; terminal != nil {
		_ = terminal.Process.Kill()
		_ = terminal.Wait()
		delete(w.terminals, letter)
	}
}

func (w *world) transcript(session string) string {
	return filepath.Join(w.home, ".claude", "projects", regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(w.launch, "-"), session+".jsonl")
}

// hookCommand prepares the program that the hook table names for an event.
// Each extra is a payload's field=value, or a VARIABLE=value.
func (w *world) hookCommand(ctx context.Context, event, session string, extras ...string) *exec.Cmd {
	fields := map[string]string{"hook_event_name": event, "session_id": session, "transcript_path": w.transcript(session), "cwd": w.dir}
	switch event {
	case "SessionStart":
		fields["source"] = "startup"
	case "SessionEnd":
		fields["reason"] = "prompt_input_exit"
	}
	vars := append(w.in(session), "CLAUDE_PROJECT_DIR="+w.launch)
	for _, extra := range extras {
		if name, value, _ := strings.Cut(extra, "="); name == strings.ToUpper(name) {
			vars = append(vars, extra)
		} else {
			fields[name] = value
		}
	}
	h := installd.Hooks[slices.IndexFunc(installd.Hooks, func(h installd.Hook) bool { return h.Event == event })]
	return w.command(ctx, vars, installd.JSON(fields), strings.Fields(h.Program+h.Args)...)
}

// hook fires an event, and returns what the model and the user are told.
func (w *world) hook(event, session string, extras ...string) (model, user string) {
	r := w.wait(w.hookCommand(context.Background(), event, session, extras...))
	var reply struct {
		SystemMessage      string
		HookSpecificOutput struct{ HookEventName, AdditionalContext string }
	}
	if r.code != 0 || r.stdout != "" && json.Unmarshal([]byte(r.stdout), &reply) != nil {
		w.Fatalf("%s exited %d:\n%s%s", event, r.code, r.stdout, r.stderr)
	}
	if out := reply.HookSpecificOutput; len(utf16.Encode([]rune(out.AdditionalContext))) > 10000 || out.AdditionalContext != "" && out.HookEventName != event {
		w.Fatalf("the client would drop this reply to %s: %s", event, r.stdout)
	}
	return reply.HookSpecificOutput.AdditionalContext, reply.SystemMessage
}

// record appends one line to a session's transcript. rest is more of its JSON.
func (w *world) record(session, kind, rest string) {
	w.append(w.transcript(session), fmt.Sprintf(`{"type":%q,"uuid":"u%d","sessionId":%q,"cwd":%s,"timestamp":%q,%s}`+"\n",
		kind, w.records.Add(1), session, installd.JSON(w.dir), time.Now().Add(w.skew).UTC().Format(time.RFC3339Nano), rest))
}

func (w *world) prompt(session, text string) {
	w.record(session, "user", `"message":{"role":"user","content":`+installd.JSON(text)+"}")
}

func (w *world) reply(session, text, model string, tokens int) {
	w.record(session, "assistant", fmt.Sprintf(`"message":{"role":"assistant","model":%q,"content":[{"type":"text","text":%s}],"usage":{"input_tokens":%d}}`,
		model, installd.JSON(text), tokens))
}

// call records a tool call, and returns a function that records its result.
func (w *world) call(session, tool string, input map[string]string) (finish func(output string)) {
	id := fmt.Sprint("toolu_", w.records.Add(1))
	w.record(session, "assistant", fmt.Sprintf(`"message":{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`, id, tool, installd.JSON(input)))
	return func(output string) {
		w.record(session, "user", fmt.Sprintf(`"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]}`, id, installd.JSON(output)))
	}
}

func (w *world) edit(session, name string) {
	w.append(name, "// "+session+"\n")
	w.call(session, "Edit", map[string]string{"file_path": w.path(name)})("updated")
}

const smallModel = "claude-sonnet-4-5"

// turn plays a prompt, edits to files and a reply, with their hooks.
func (w *world) turn(session, prompt string, files ...string) {
	w.hook("UserPromptSubmit", session, "prompt="+prompt)
	w.prompt(session, prompt)
	for _, name := range files {
		w.edit(session, name)
	}
	reply := fmt.Sprint("Reply ", w.records.Load(), ".")
	w.reply(session, reply, smallModel, 1000)
	w.hook("Stop", session, "last_assistant_message="+reply)
}

func (w *world) compaction(session string) {
	w.record(session, "system", `"subtype":"compact_boundary"`)
}

func (w *world) contains(text string, wanted ...string) {
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			w.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (w *world) readAll(pattern string) string {
	var all strings.Builder
	paths, err := filepath.Glob(w.path(pattern))
	w.must(err)
	for _, path := range paths {
		all.WriteString(w.read(path))
	}
	return all.String()
}
