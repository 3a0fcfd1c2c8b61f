package claudecode_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

var reader = claudecode.New(func(string) string { return "" }, os.DevNull)

func sample(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile("../../../../pkg/testdata/claude-code/transcripts/" + name + ".jsonl")
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

// read describes each event from the cursor on, in a line.
func read(tb testing.TB, content string, c *agent.Position) (lines []string) {
	tb.Helper()
	err := reader.Read(iotest.HalfReader(strings.NewReader(content[c.Offset:])), c, func(e transcript.Event) bool {
		line := string(e.Kind)
		if e.Tool != nil {
			line += " " + e.Tool.Name + " " + string(e.Tool.Outcome)
		}
		lines = append(lines, strings.Join(strings.Fields(line+" "+e.Text), " "))
		return true
	})
	if err != nil {
		tb.Fatal(err)
	}
	return lines
}

func user(content string) string { return `{"type":"user","message":{"content":` + content + "}}\n" }

const call = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Edit","input":{"file_path":"a.go"}}]}}` + "\n"

func result(content string, isError bool) string {
	return user(fmt.Sprintf(`[{"type":"tool_result","tool_use_id":"1","is_error":%t,"content":%q}]`, isError, content))
}

func TestRecords(t *testing.T) {
	for _, c := range []struct {
		name, content, want string
		damaged             int
	}{
		{"a mark, CRLF and blank lines", "\ufeff" + strings.TrimSpace(user(`"a"`)) + "\r\n\r\n" + user(`"b"`), "request a|request b", 0},
		{"two records on a line", strings.TrimSpace(user(`"a"`)) + user(`"b"`), "request a|request b", 0},
		{"no last line feed", strings.TrimSpace(user(`"a"`)), "request a", 0},
		{"a line being written", user(`"a"`) + `{"type":"user","mess`, "request a", 0},
		{"a cut line", `{"type":"user","message":{"content":"x"` + "\n" + user(`"a"`), "request a", 1},
		{"a line past the limit", user(`"`+strings.Repeat("x", 33<<20)+`"`) + user(`"a"`), "request a", 1},
		{"a repeat of the conversation", `{"type":"api-request-blob","message":{"content":"a"}}` + "\n", "", 0},
		{"a reminder", user(`"<system-reminder>x</system-reminder>\na"`), "request a", 0},
		{"a skill", user(`"<command-message>x</command-message><command-name>/review</command-name><command-args>12</command-args>"`), "request /review 12", 0},
		{"a built-in", user(`"<command-name>/model</command-name>"`) + user(`"<local-command-stdout>x</local-command-stdout>"`), "", 0},
		{"a task notice", user(`"<task-notification>x</task-notification> Read it."`), "", 0},
		{"Esc", user(`[{"type":"text","text":"[Request interrupted by user]"}]`), "interrupt", 0},
		{"a queued prompt", `{"type":"attachment","attachment":{"type":"queued_command","prompt":"a"}}` + "\n", "request a", 0},
		{"a result stored first", result("done", false) + call, "call Edit|result Edit ok done", 0},
		{"a failure", call + result("no match", true), "call Edit|result Edit failed no match", 0},
		{"a refusal", call + result("The user doesn't want to proceed. the user said: wait", true), "call Edit|result Edit denied wait", 0},
		{"a call with no result", call + user(`"a"`), "call Edit|result Edit unknown|request a", 0},
	} {
		var cursor agent.Position
		if got := strings.Join(read(t, c.content, &cursor), "|"); got != c.want || cursor.Damaged != c.damaged {
			t.Errorf("%s: got %q and %d damaged, want %q and %d", c.name, got, cursor.Damaged, c.want, c.damaged)
		}
	}
}

func TestReadingInPiecesChangesNothing(t *testing.T) {
	for _, name := range []string{"tools", "killed", "compacted"} {
		content := sample(t, name)
		var got []string
		stored := []byte("{}")
		for end := 0; end < len(content); {
			end = min(end+997, len(content))
			var c agent.Position
			if err := json.Unmarshal(stored, &c); err != nil {
				t.Fatal(err)
			}
			got = append(got, read(t, content[:end], &c)...)
			stored, _ = json.Marshal(c)
		}
		if want := read(t, content, &agent.Position{}); len(want) < 5 || !slices.Equal(got, want) {
			t.Errorf("%s: got\n%q\nwant\n%q", name, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for line := range strings.Lines(sample(f, "compacted") + sample(f, "tools")) {
		if len(line) < 2000 {
			f.Add(line)
		}
	}
	f.Add(result("x", true) + call)
	f.Fuzz(func(t *testing.T, damage string) {
		content := damage + "\n" + user(`"the last word"`)
		var c agent.Position
		if lines := read(t, content, &c); !slices.Contains(lines, "request the last word") || c.Offset != int64(len(content)) {
			t.Errorf("the record after it was lost: %q, offset %d", lines, c.Offset)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	content := strings.Repeat(sample(b, "tools"), 20)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		_ = reader.Read(strings.NewReader(content), &agent.Position{}, func(transcript.Event) bool { return true })
	}
}

func ExampleAgent_Read() {
	const lines = `{"type":"user","message":{"content":"Fix the parser"}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}
`
	var cursor agent.Position // keep it to read only what is new next time
	err := reader.Read(strings.NewReader(lines), &cursor, func(e transcript.Event) bool {
		fmt.Println(e.Kind, e.Text)
		return true
	})
	fmt.Println(cursor.Offset, err)
	// Output:
	// request Fix the parser
	// reply Done.
	// 131 <nil>
}

func TestUsageIsThatOfTheLastRequest(t *testing.T) {
	const each = `{"type":%q,"input_tokens":1000,"cache_read_input_tokens":%d}`
	iterations := fmt.Sprintf(each+","+each+","+each, "message", 48_000, "advisor_message", 70_000, "message", 49_000)
	for usage, want := range map[string]int64{
		`"input_tokens":1000,"cache_read_input_tokens":49000`:                                   50_000,
		`"input_tokens":1000,"cache_read_input_tokens":49000,"iterations":[]`:                   50_000,
		`"input_tokens":2000,"cache_read_input_tokens":97000,"iterations":[` + iterations + `]`: 50_000,
	} {
		record := `{"type":"assistant","uuid":"1","message":{"role":"assistant","model":"m","content":[{"type":"text","text":"Done."}],"usage":{` + usage + "}}}\n"
		var got int64
		err := reader.Read(strings.NewReader(record), &agent.Position{}, func(e transcript.Event) bool {
			got = max(got, e.Tokens)
			return true
		})
		if err != nil || got != want {
			t.Errorf("%s gives %d tokens (%v), want %d", usage, got, err, want)
		}
	}
}
