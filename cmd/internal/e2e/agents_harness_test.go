//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	pinnedCodex  = "0.177.3"
	pinnedGemini = "0.72.0"
)

// dialect is how the mock speaks one agent's API.
type dialect interface {
	// read returns the text of a request. aside is the answer to one that is no part of the conversation.
	read(r *http.Request, body []byte) (seen string, aside *move)
	write(w http.ResponseWriter, r *http.Request, id int, m move)
}

// guestAPI is mockAPI for Codex and Gemini CLI.
type guestAPI struct {
	mockAPI
	dialect
	url string
}

func serveGuest(t *testing.T, d dialect) *guestAPI {
	api := &guestAPI{dialect: d}
	server := httptest.NewServer(http.HandlerFunc(api.answer))
	t.Cleanup(server.Close)
	api.url = server.URL
	return api
}

func (g *guestAPI) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusUpgradeRequired) // Codex then does without a WebSocket
		return
	}
	seen, aside := g.read(r, body)
	next := do(says("Done."))
	g.mu.Lock()
	g.requests++
	id := g.requests
	if aside != nil {
		next = do(*aside)
	} else if g.seen = seen; len(g.steps) > 0 {
		next, g.steps = g.steps[0], g.steps[1:]
	}
	g.mu.Unlock()
	maps.Copy(w.Header(), g.header)
	g.write(w, r, id, next(seen))
}

func (m *mockAPI) play(steps []step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps = steps
	m.seen = ""
}

// lastSeen returns what the model was last given, and how many steps are left.
func (m *mockAPI) lastSeen() (string, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen, len(m.steps)
}

// hitsLimit is the move of an account that has used up its quota.
var hitsLimit = move{tool: "limit"}

type codexDialect struct{}

func (codexDialect) read(_ *http.Request, body []byte) (string, *move) {
	var request struct{ Input []json.RawMessage }
	_ = json.Unmarshal(body, &request)
	var seen strings.Builder
	for _, item := range request.Input {
		switch agent.Field(item, "type") {
		case "compaction_trigger":
			return "", &move{tool: "compaction"}
		case "additional_tools":
		default:
			seen.WriteString(allStrings(item))
		}
	}
	return seen.String(), nil
}

func (codexDialect) write(w http.ResponseWriter, _ *http.Request, id int, m move) {
	item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","phase":"final_answer","content":[{"type":"output_text","text":%s}]}`,
		id, installd.JSON(m.text))
	script := func(tool, argument string) string {
		return fmt.Sprintf(`{"type":"custom_tool_call","status":"completed","call_id":"call_%d","name":"exec","input":%s}`,
			id, installd.JSON("text(await tools."+tool+"("+argument+"));"))
	}
	switch m.tool {
	case hitsLimit.tool:
		http.Error(w, `{"error":{"message":"limit","type":"usage_limit_reached","plan_type":"plus"}}`, http.StatusTooManyRequests)
		return
	case "compaction":
		item = `{"type":"compaction","encrypted_content":"made-up"}`
	case "Bash":
		item = script("exec_command", `{"cmd":`+installd.JSON(m.input["command"])+"}")
	case "Write":
		item = script("apply_patch", installd.JSON("*** Begin Patch\n*** Add File: "+m.input["file_path"]+"\n+"+m.input["content"]+"*** End Patch\n"))
	case "Agent":
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","namespace":"collaboration","name":%q,"arguments":%s}`,
			id, m.text, installd.JSON(m.input["arguments"]))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, rest string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q,%s}\n\n", event, rest) }
	tokens := max(m.tokens, 1000)
	send("response.created", fmt.Sprintf(`"response":{"id":"resp_%d"}`, id))
	send("response.output_item.done", `"output_index":0,"item":`+item)
	send("response.completed", fmt.Sprintf(`"response":{"id":"resp_%d","usage":{"input_tokens":%d,"output_tokens":0,"total_tokens":%[2]d}}`, id, tokens))
}

type geminiDialect struct{}

func (geminiDialect) read(_ *http.Request, body []byte) (string, *move) {
	var request struct{ Contents, SystemInstruction json.RawMessage }
	_ = json.Unmarshal(body, &request)
	switch {
	case bytes.Contains(body, []byte(`"functionDeclarations"`)):
		return html.UnescapeString(allStrings(request.Contents)), nil
	case bytes.Contains(body, []byte(`"responseMimeType":"application/json"`)): // the router, and other checks
		return "", new(says(`{"reasoning":"mock","model_choice":"pro","next_speaker":"user","complexity_reasoning":"mock","complexity_score":100}`))
	case bytes.Contains(request.SystemInstruction, []byte("state_snapshot")):
		return "", new(says("<state_snapshot>Some work was done.</state_snapshot>"))
	}
	return "", new(says("ok"))
}

func (geminiDialect) write(w http.ResponseWriter, r *http.Request, _ int, m move) {
	part := `{"text":` + installd.JSON(m.text) + "}"
	switch m.tool {
	case hitsLimit.tool:
		http.Error(w, `{"error":{"code":429,"message":"quota","status":"RESOURCE_EXHAUSTED","details":[`+
			`{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}]}}`, http.StatusTooManyRequests)
		return
	case "Bash":
		part = `{"functionCall":{"name":"run_shell_command","args":` + installd.JSON(m.input) + "}}"
	case "Write":
		part = `{"functionCall":{"name":"write_file","args":` + installd.JSON(m.input) + "}}"
	}
	response := fmt.Sprintf(`{"totalTokens":100,"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"totalTokenCount":%[2]d}}`, part, max(m.tokens, 1000))
	if strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		w.Header().Set("Content-Type", "text/event-stream")
		response = "data: " + response + "\n\n"
	}
	fmt.Fprint(w, response)
}

// guest is Codex or Gemini CLI, set up in a world with a mock API of its own.
type guest struct {
	*world
	api  *guestAPI
	vars []string
	argv []string
	// running is the process of the turn in hand.
	running *exec.Cmd
}

func (w *world) codex(t *testing.T) *guest {
	g := &guest{world: w, api: serveGuest(t, codexDialect{}), vars: []string{"CODEX_API_KEY=" + madeUpKey, "SHELL=/bin/bash"}}
	g.argv = []string{
		os.Getenv("CODEX_BIN"), "-c", fmt.Sprintf("openai_base_url=%q", g.api.url+"/v1"), "-c", "analytics.enabled=false",
		"-c", "sandbox_workspace_write.exclude_slash_tmp=true", // or the test's home could be written to
	}
	g.approve()
	return g
}

// approve stands in for the user, who trusts the project and the hooks in Codex's own dialog.
func (g *guest) approve() {
	server := g.startAppServer()
	defer server.stop()
	config := fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", g.project)
	agent.Each(server.call("hooks/list", `{"cwds":[`+installd.JSON(g.project)+"]}"), func(hook []byte) {
		config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", agent.Field(hook, "key"), agent.Field(hook, "currentHash"))
	}, "data", "[0]", "hooks")
	g.write(filepath.Join(g.home, ".codex", "config.toml"), config)
}

// appServer is the server in which Codex's terminal runs its sessions.
type appServer struct {
	*guest
	in   io.WriteCloser
	out  *bufio.Reader
	stop func()
}

func (g *guest) startAppServer() *appServer {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := g.command(ctx, g.vars, "", append(slices.Clone(g.argv), "app-server")...)
	cmd.Stdin = nil
	in, err := cmd.StdinPipe()
	g.must(err)
	out, err := cmd.StdoutPipe()
	g.must(errors.Join(err, cmd.Start()))
	s := &appServer{g, in, bufio.NewReader(out), func() { in.Close(); _ = cmd.Wait(); cancel() }}
	s.call("initialize", `{"clientInfo":{"name":"test","version":"1"},"capabilities":{"experimentalApi":true}}`)
	return s
}

func (s *appServer) call(method, params string) []byte {
	fmt.Fprintf(s.in, `{"id":%q,"method":%[1]q,"params":%s}`+"\n", method, params)
	answer := s.await("id", method)
	if failure := agent.Member(answer, "error"); failure != nil {
		s.Fatalf("%s: %s", method, failure)
	}
	return agent.Member(answer, "result")
}

func (s *appServer) await(key, value string) []byte {
	for {
		line, err := s.out.ReadBytes('\n')
		s.must(err)
		if agent.Field(line, key) == value {
			return line
		}
	}
}

// thread starts a session, as the terminal does at its start ("startup") and at /clear ("clear").
func (s *appServer) thread(source string) string {
	return agent.Field(s.call("thread/start", fmt.Sprintf(`{"cwd":%q,"sessionStartSource":%q}`, s.project, source)), "thread", "id")
}

func (s *appServer) turn(thread, prompt string, steps ...step) (seen, turn string) {
	s.api.play(steps)
	s.call("turn/start", fmt.Sprintf(`{"threadId":%q,"input":[{"type":"text","text":%s}]}`, thread, installd.JSON(prompt)))
	done := s.await("method", "turn/completed")
	seen, _ = s.api.lastSeen()
	return seen, agent.Field(done, "params", "turn", "id")
}

func (w *world) gemini(t *testing.T) *guest {
	g := &guest{world: w, api: serveGuest(t, geminiDialect{}), argv: []string{os.Getenv("NODE_BIN"), os.Getenv("GEMINI_BIN")}}
	g.vars = []string{
		"GEMINI_API_KEY=" + madeUpKey, "GOOGLE_GEMINI_BASE_URL=" + g.api.url, "GEMINI_CLI_NO_RELAUNCH=true", "SHELL=/bin/bash", "LANG=C.UTF-8",
	}
	w.write(filepath.Join(w.home, ".gemini", "trustedFolders.json"), installd.JSON(map[string]string{w.project: "TRUST_FOLDER"}))
	w.write(filepath.Join(w.home, ".gemini", "settings.json"), `{"security":{"auth":{"selectedType":"gemini-api-key"}},
		"privacy":{"usageStatisticsEnabled":false}, "general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false}}`)
	return g
}

// once runs the client for one turn, and returns all that the model was last given.
func (g *guest) once(args []string, steps ...step) string {
	g.api.play(steps)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	g.running = g.command(ctx, g.vars, "", append(slices.Clone(g.argv), args...)...)
	r := g.wait(g.running)
	seen, left := g.api.lastSeen()
	if seen == "" || left > 0 {
		g.Fatalf("%q ended with %d steps left:\n%s%s", args, left, r.stdout, r.stderr)
	}
	return seen
}

// isKilled is a step at which the client dies.
func (g *guest) isKilled(string) move {
	_ = g.running.Process.Kill()
	return says("This never arrives.")
}

// screen is a client in a terminal of tmux's.
type screen struct {
	*guest
	socket string
	// tokens is the size of the context that each last reply reports.
	tokens int
}

func (g *guest) openScreen(t *testing.T, args ...string) *screen {
	s := g.openTerminal(t, args...)
	s.shows("Type your message")
	return s
}

func (g *guest) openTerminal(t *testing.T, args ...string) *screen {
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	g.must(err)
	s := &screen{guest: g, socket: filepath.Join(dir, "s")}
	t.Cleanup(func() {
		// A hangup would run hooks while the home is being removed.
		if pid, err := strconv.Atoi(strings.TrimSpace(g.run(nil, "", "tmux", "-S", s.socket, "display", "-p", "#{pane_pid}").stdout)); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		g.run(nil, "", "tmux", "-S", s.socket, "kill-server")
		os.RemoveAll(dir)
	})
	s.tmux(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "60"}, g.argv, args)...)
	return s
}

func (s *screen) tmux(args ...string) string {
	return s.ok(s.vars, "", append([]string{"tmux", "-u", "-S", s.socket}, args...)...)
}

func (s *screen) shows(wanted string) {
	if !eventually(func() bool { return strings.Contains(s.tmux("capture-pane", "-p"), wanted) }) {
		s.Fatalf("%q never came:\n%s", wanted, s.tmux("capture-pane", "-p"))
	}
}

// enter types a line. Enter is pressed until it is taken, since the client ignores one that comes too soon.
func (s *screen) enter(line string) {
	s.tmux("send-keys", "-l", line+" ")
	s.shows("> " + line)
	eventually(func() bool {
		time.Sleep(500 * time.Millisecond)
		s.tmux("send-keys", "Enter")
		time.Sleep(500 * time.Millisecond)
		return strings.Contains(s.tmux("capture-pane", "-p"), "Type your message") || s.asked()
	})
}

func (s *screen) asked() bool {
	seen, _ := s.api.lastSeen()
	return seen != ""
}

// ask plays a turn to its end.
func (s *screen) ask(prompt string, steps ...step) string {
	reply := fmt.Sprint("Reply ", s.records.Add(1), ".")
	s.api.play(append(steps, do(move{text: reply, tokens: s.tokens})))
	s.enter(prompt)
	s.shows(reply)
	eventually(func() bool { return !text.ContainsAny(s.tmux("capture-pane", "-p"), "Executing Hook", "esc to cancel") })
	seen, _ := s.api.lastSeen()
	return seen
}
