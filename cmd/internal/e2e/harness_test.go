//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

const (
	pinnedClient = "2.1.358"
	madeUpKey    = "made-up-key-for-the-mock-api-0123456789"
)

// inNamespace reports whether the test is in a namespace with only a loopback.
// If not, it runs the test again in one, and the caller has nothing left to do.
func inNamespace(t *testing.T) bool {
	t.Helper()
	if os.Getenv(builtVariable) != "" {
		if err := loopbackOnly(); err != nil {
			t.Fatal(err)
		}
		return true
	}
	if err := build(); err != nil {
		t.Fatal(err)
	}
	pattern := "^" + t.Name() + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + subtests
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", pattern)
	cmd.Env = []string{builtVariable + "=" + built, "PATH=/usr/bin:/bin"}
	for _, name := range []string{"CLAUDE_BIN", "CODEX_BIN", "GEMINI_BIN", "NODE_BIN", "COPILOT_BIN", "OPENCODE_BIN", "CHROMIUM_BIN", "SCREENSHOTS"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	if !isolate(cmd) {
		t.Skip("this needs Linux namespaces")
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil && os.Getenv("CLAUDE_BIN") == "" {
		t.Skipf("this needs user namespaces: %v", err)
	}
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	return false
}

// move is one scripted reply of the model: text, or a tool call.
type move struct {
	text   string
	tool   string
	input  map[string]string
	tokens int
}

func says(text string) move { return move{text: text} }

func runs(command string) move {
	return move{tool: "Bash", input: map[string]string{"command": command}}
}

func writes(path, content string) move {
	return move{tool: "Write", input: map[string]string{"file_path": path, "content": content}}
}

// A step chooses a move, given the text of the conversation so far.
type step func(seen string) move

func do(m move) step { return func(string) move { return m } }

// mockAPI plays steps to the client's main loop, and says "Done." when it has none left.
type mockAPI struct {
	mu       sync.Mutex
	steps    []step
	seen     string
	requests int
	// header goes with each answer.
	header http.Header
}

func (m *mockAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Tools    []json.RawMessage
		Messages json.RawMessage
	}
	if r.URL.Path != "/v1/messages" || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	seen, next := allStrings(request.Messages), do(says("Done."))
	m.mu.Lock()
	m.requests++
	id := m.requests
	switch {
	case strings.Contains(seen, "create a detailed summary"):
		next = do(says("<summary>Some work was done.</summary>"))
	case len(request.Tools) > 0:
		if m.seen = seen; len(m.steps) > 0 {
			next, m.steps = m.steps[0], m.steps[1:]
		}
	}
	m.mu.Unlock()
	maps.Copy(w.Header(), m.header)
	stream(w, id, request.Model, next(seen))
}

func allStrings(data []byte) string {
	var b strings.Builder
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if s, ok := token.(string); ok {
			b.WriteString(s + "\n")
		}
	}
	return b.String()
}

func stream(w http.ResponseWriter, id int, model string, m move) {
	if m.tool == hitsLimit.tool {
		w.Header().Set("X-Should-Retry", "false")
		http.Error(w, `{"type":"error","error":{"type":"rate_limit_error","message":"You have reached your usage limit."}}`, http.StatusTooManyRequests)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, format string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", event, event, fmt.Sprintf(format, args...))
	}
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+installd.JSON(m.text)+"}", "end_turn"
	if m.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, id, m.tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+installd.JSON(installd.JSON(m.input))+"}", "tool_use"
	}
	send("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, id, model, max(m.tokens, 1000))
	send("content_block_start", `,"index":0,"content_block":%s`, block)
	send("content_block_delta", `,"index":0,"delta":%s`, delta)
	send("content_block_stop", `,"index":0`)
	send("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, stop)
	send("message_stop", "")
}

// client is one running Claude Code, in print mode, with a mock API of its own.
type client struct {
	*world
	api    *mockAPI
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func serveMock(t *testing.T) (api *mockAPI, vars []string) {
	t.Helper()
	api = &mockAPI{}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return api, []string{"ANTHROPIC_API_KEY=" + madeUpKey, "ANTHROPIC_BASE_URL=" + server.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

func (w *world) startClient(t *testing.T, args ...string) *client {
	t.Helper()
	api, vars := serveMock(t)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := w.command(ctx, vars, "", append([]string{
		os.Getenv("CLAUDE_BIN"), "-p", "--permission-mode", "default", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
	}, args...)...)
	cmd.Stdin, cmd.Stderr = nil, os.Stderr
	stdin, err := cmd.StdinPipe()
	w.must(err)
	stdout, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	t.Cleanup(func() { cancel(); _ = cmd.Wait() })
	return &client{w, api, cmd, stdin, bufio.NewReader(stdout)}
}

func (c *client) submit(prompt string, steps ...step) {
	c.api.play(steps)
	_, err := fmt.Fprintf(c.stdin, `{"type":"user","priority":"later","message":{"role":"user","content":%s}}`+"\n", installd.JSON(prompt))
	c.must(err)
}

// ask plays one turn, in which nothing may be denied. It returns all that the model was last given.
func (c *client) ask(prompt string, steps ...step) string {
	seen, denials := c.try(prompt, steps...)
	if len(denials) > 0 {
		c.Fatalf("%s: denied: %s", prompt, denials)
	}
	return seen
}

func (c *client) try(prompt string, steps ...step) (seen string, denials []json.RawMessage) {
	c.submit(prompt, steps...)
	for {
		line, err := c.stdout.ReadBytes('\n')
		c.must(err)
		var message struct {
			Type    string
			Denials []json.RawMessage `json:"permission_denials"`
		}
		if json.Unmarshal(line, &message) != nil || message.Type != "result" {
			continue
		}
		c.api.mu.Lock()
		defer c.api.mu.Unlock()
		if len(c.api.steps) > 0 {
			c.Fatalf("%s: the turn ended with %d steps left: %s", prompt, len(c.api.steps), line)
		}
		return c.api.seen, message.Denials
	}
}

func (c *client) exit() {
	c.must(c.stdin.Close())
	_, _ = io.Copy(io.Discard, c.stdout)
	c.must(c.cmd.Wait())
}

// lastSpan returns the last code span of the conversation that ends as given, so that the mock
// model types what a skill or a briefing told it to.
func lastSpan(seen, ending string) string {
	spans := regexp.MustCompile("`([^`\n]*"+ending+")`").FindAllStringSubmatch(seen, -1)
	if spans == nil {
		return "nothing told the model to use " + ending
	}
	return spans[len(spans)-1][1]
}

func follows(command, more string) step {
	return func(seen string) move { return runs(lastSpan(seen, regexp.QuoteMeta(command)) + more) }
}

func drafts(notes string) step {
	return func(seen string) move { return writes(lastSpan(seen, `/drafts/[\w-]+\.md`), notes) }
}
