//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	pinnedCopilot  = "1.0.102"
	pinnedOpenCode = "1.19.5"
)

// chatDialect is the Chat Completions API, with one client's names for its tools.
type chatDialect struct {
	tool func(m move) (name string, input map[string]string)
}

func (chatDialect) read(_ *http.Request, body []byte) (string, *move) {
	var request struct{ Messages, Tools []json.RawMessage }
	_ = json.Unmarshal(body, &request)
	var seen strings.Builder
	last := ""
	for _, message := range request.Messages {
		if last = allStrings(message); agent.Field(message, "role") != "system" {
			seen.WriteString(last)
		}
	}
	if len(request.Tools) == 0 || strings.Contains(last, "<overview>") {
		return "", new(says("Some work was done."))
	}
	return seen.String(), nil
}

func (d chatDialect) write(w http.ResponseWriter, _ *http.Request, id int, m move) {
	if m.tool == hitsLimit.tool {
		w.Header().Set("Retry-After", "3600")
		http.Error(w, `{"error":{"message":"You have reached your usage limit.","type":"rate_limit_error"}}`, cmp.Or(m.tokens, http.StatusTooManyRequests))
		return
	}
	message := `"content":` + installd.JSON(m.text)
	end := "stop"
	if m.tool != "" {
		name, input := d.tool(m)
		end = "tool_calls"
		message = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d_%d","type":"function","function":{"name":%q,"arguments":%s}}]`,
			time.Now().UnixMilli(), id, name, installd.JSON(installd.JSON(input)))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(rest string) {
		fmt.Fprintf(w, `data: {"id":"chat_%d","object":"chat.completion.chunk","created":1,"model":"mock",%s}`+"\n\n", id, rest)
	}
	send(`"choices":[{"index":0,"delta":{"role":"assistant",` + message + "}}]")
	send(fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":0,"total_tokens":%[2]d}`,
		end, max(m.tokens, 1000)))
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// hasNoQuota is refused at once, where hitsLimit is tried again.
var hasNoQuota = move{tool: hitsLimit.tool, tokens: http.StatusPaymentRequired}

func (w *world) copilot(t *testing.T) *guest {
	tools := func(m move) (string, map[string]string) {
		switch m.tool {
		case "Bash":
			return "bash", map[string]string{"command": m.input["command"], "description": "Run it"}
		case "Write":
			return "create", map[string]string{"path": w.path(m.input["file_path"]), "file_text": m.input["content"]}
		}
		return m.tool, m.input
	}
	g := &guest{world: w, api: serveGuest(t, chatDialect{tools}), argv: []string{os.Getenv("COPILOT_BIN")}}
	g.vars = []string{
		"COPILOT_MODEL=claude-sonnet-4.5", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "SHELL=/bin/bash", "LANG=C.UTF-8",
		"COPILOT_PROVIDER_BASE_URL=" + g.api.url + "/v1", "COPILOT_PROVIDER_API_KEY=" + madeUpKey,
		"COPILOT_PKG_CACHE_HOME=" + filepath.Join(built, "copilot"), // it unpacks itself there, once for all homes
	}
	w.write(filepath.Join(w.home, ".copilot", "config.json"), `{"trustedFolders":[`+installd.JSON(w.project)+"]}")
	return g
}

func (w *world) opencode(t *testing.T) *guest {
	tools := func(m move) (string, map[string]string) {
		switch m.tool {
		case "Bash":
			return "bash", m.input
		case "Write":
			return "write", map[string]string{"filePath": w.path(m.input["file_path"]), "content": m.input["content"]}
		}
		return m.tool, m.input
	}
	g := &guest{world: w, api: serveGuest(t, chatDialect{tools}), argv: []string{os.Getenv("OPENCODE_BIN")}}
	config := fmt.Sprintf(`{"model":"mock/model","enabled_providers":["mock"],"autoupdate":false,"share":"disabled","provider":{"mock":{
		"npm":"@ai-sdk/openai-compatible","options":{"baseURL":%q,"apiKey":%q},"models":{"model":{"limit":{"context":200000,"output":8000}}}}}}`,
		g.api.url+"/v1", madeUpKey)
	g.vars = []string{
		"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true", "SHELL=/bin/bash", "LANG=C.UTF-8", "PWD=" + w.project, "TMPDIR=" + t.TempDir(),
	}
	return g
}

// openChat opens Copilot CLI or OpenCode in a terminal.
func (g *guest) openChat(t *testing.T, args ...string) *screen {
	s := g.openTerminal(t, args...)
	s.shows("commands")
	return s
}

// send types a line into one of those, and presses Enter until done.
func (s *screen) send(line string, done func() bool) {
	s.tmux("send-keys", "-l", line)
	s.shows(line)
	taken := eventually(func() bool {
		time.Sleep(300 * time.Millisecond)
		s.tmux("send-keys", "Enter")
		time.Sleep(700 * time.Millisecond)
		return done()
	})
	if !taken {
		s.Fatalf("%q was never taken:\n%s", line, s.tmux("capture-pane", "-p"))
	}
}

// clear runs /clear, which takes the last reply off the screen.
func (s *screen) clear() {
	s.send("/clear", func() bool { return !text.ContainsAny(s.tmux("capture-pane", "-p"), "Reply ", "/clear") })
}

// chat plays a turn until its Stop has been recorded.
func (s *screen) chat(prompt string, steps ...step) string {
	reply := fmt.Sprint("Reply ", s.records.Add(1), ".")
	s.api.play(append(steps, do(move{text: reply, tokens: s.tokens})))
	s.send(prompt, s.asked)
	s.shows(reply)
	s.awaitIdle()
	seen, _ := s.api.lastSeen()
	return seen
}

func (w *world) awaitIdle() {
	eventually(func() bool {
		paths, _ := filepath.Glob(sessionlog.PathIn(w.path(".claude/handoff_backups"), "*"))
		return !slices.ContainsFunc(paths, func(path string) bool {
			state, _ := sessionlog.StateAt(path)
			return state.Busy && state.Phase == sessionlog.Running
		})
	})
}
