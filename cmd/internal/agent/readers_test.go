package agent_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/codex"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/copilot"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/custom"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/gemini"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/opencode"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

func noVariables(string) string { return "" }

// story returns a line for each event that a digest goes by.
func story(t testing.TB, a agent.Agent, log string, c *agent.Position) (lines []string) {
	err := a.Read(strings.NewReader(log[c.Offset:]), c, func(e transcript.Event) bool {
		line := string(e.Kind) + ": " + text.Head(text.Line(e.Text), 60)
		if e.Kind == transcript.Result {
			line = fmt.Sprint(e.Tool.Outcome, ": ", cmp.Or(e.Tool.Command, e.Tool.Path, e.Tool.Subject, e.Tool.Name), e.Tool.Todos, e.Tool.Answers)
		}
		if e.Kind != transcript.Usage && e.Kind != transcript.Call && e.Kind != transcript.Dropped {
			lines = append(lines, strings.TrimSpace(strings.ReplaceAll(line, "[]", "")))
		}
		new(digest.Digest).Add(e)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func readerFor(name string) agent.Agent {
	switch {
	case strings.HasPrefix(name, "codex"):
		return codex.New(noVariables, os.DevNull)
	case strings.HasPrefix(name, "copilot"):
		return copilot.New(noVariables, os.DevNull)
	case strings.HasPrefix(name, "opencode"):
		return opencode.New(noVariables, os.DevNull, os.DevNull)
	}
	return gemini.New(noVariables, os.DevNull)
}

// samples returns each log in the archive of stories with what must be read in it. A log that the archive lacks is a captured one.
func samples(t testing.TB) (logs, stories map[string]string) {
	archive, err := txtar.ParseFile("testdata/stories.txtar")
	if err != nil {
		t.Fatal(err)
	}
	logs, stories = map[string]string{}, map[string]string{}
	for _, file := range archive.Files {
		name, isStory := strings.CutSuffix(file.Name, " tells")
		if !isStory {
			logs[name] = string(file.Data)
			continue
		}
		stories[name] = string(file.Data)
		if captured, err := os.ReadFile("../../../pkg/testdata/" + name); err == nil {
			logs[name] = string(captured)
		}
	}
	return logs, stories
}

func TestReadersTellWhatHappened(t *testing.T) {
	logs, stories := samples(t)
	for name, want := range stories {
		a := readerFor(name)
		for how, log := range map[string]string{"plain": logs[name], "from Windows": "\ufeff" + strings.ReplaceAll(logs[name], "\n", "\r\n")} {
			if got := strings.Join(story(t, a, log, &agent.Position{}), "\n") + "\n"; got != want {
				t.Errorf("%s, %s:\n%s", name, how, got)
			}
			if (agent.All{readerFor("gemini"), readerFor("codex"), readerFor("copilot"), readerFor("opencode"), custom.Agent{}}).Recognise([]byte(log)).Traits().Name != a.Traits().Name {
				t.Errorf("%s, %s: it is taken for another agent's", name, how)
			}
		}
	}
}

func TestReadersGoOnFromAStoredCursor(t *testing.T) {
	logs, stories := samples(t)
	for name, log := range logs {
		if strings.HasSuffix(name, ".json") {
			continue // the old format is not appended to
		}
		var got []string
		stored := []byte("{}")
		for end := 0; end < len(log); {
			end = min(len(log), end+97)
			var c agent.Position
			if err := json.Unmarshal(stored, &c); err != nil {
				t.Fatal(err)
			}
			got = append(got, story(t, readerFor(name), log[:end], &c)...)
			stored, _ = json.Marshal(c)
		}
		if joined := strings.Join(got, "\n") + "\n"; joined != stories[name] {
			t.Errorf("%s:\n%s", name, joined)
		}
	}
}

func fuzzReader(f *testing.F, agentName string) {
	logs, _ := samples(f)
	for name, log := range logs {
		if strings.HasPrefix(name, agentName) {
			f.Add(text.Tail(log, 6000))
		}
	}
	f.Fuzz(func(t *testing.T, log string) {
		var c agent.Position
		story(t, readerFor(agentName), log, &c)
		if c.Offset > int64(len(log)) || len(c.Waiting) > 512 {
			t.Fatalf("the cursor is at %d of %d, with %d calls waiting", c.Offset, len(log), len(c.Waiting))
		}
	})
}

func FuzzCodex(f *testing.F)  { fuzzReader(f, "codex") }
func FuzzGemini(f *testing.F) { fuzzReader(f, "gemini") }

func FuzzCopilot(f *testing.F) { fuzzReader(f, "copilot") }

func FuzzOpenCode(f *testing.F) { fuzzReader(f, "opencode") }
