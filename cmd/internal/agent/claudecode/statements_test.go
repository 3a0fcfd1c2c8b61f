package claudecode_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// session writes a transcript as Claude Code does, each record naming the one before.
type session struct {
	lines  []string
	parent string
	call   int
}

func quote(s string) string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

func (s *session) record(kind, rest string) *session {
	id := fmt.Sprint("u", len(s.lines))
	s.lines = append(s.lines, fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%s,"cwd":"/app","timestamp":"2026-01-01T00:%02d:00Z",%s}`,
		kind, id, cmp.Or(s.parent, "null"), len(s.lines), rest))
	s.parent = quote(id)
	return s
}

func asked(prompt string) *session { return new(session).user(prompt) }

func (s *session) user(prompt string) *session {
	return s.record("user", `"message":{"content":`+quote(prompt)+"}")
}

func (s *session) reply(said string) *session {
	return s.record("assistant", `"message":{"content":[{"type":"text","text":`+quote(said)+"}]}")
}

func (s *session) use(tool, input string) *session {
	s.call++
	return s.record("assistant", fmt.Sprintf(`"message":{"content":[{"type":"tool_use","id":"t%d","name":%q,"input":%s}]}`, s.call, tool, input))
}

// result ends the last call. more is further fields of the record, each with its comma.
func (s *session) result(output string, isError bool, more string) *session {
	return s.record("user", fmt.Sprintf(`%s"message":{"content":[{"type":"tool_result","tool_use_id":"t%d","is_error":%t,"content":%s}]}`, more, s.call, isError, quote(output)))
}

func (s *session) start(command string) *session {
	return s.use("Bash", `{"command":`+quote(command)+"}")
}

func (s *session) ran(command, output string) *session {
	return s.start(command).result(output, strings.HasPrefix(output, "Exit code"), "")
}

func (s *session) edit(path string) *session {
	return s.use("Edit", `{"file_path":`+quote(path)+"}").result("updated", false, "")
}

func (s *session) queued(content string) *session {
	for _, operation := range []string{"enqueue", "remove"} {
		s.lines = append(s.lines, fmt.Sprintf(`{"type":"queue-operation","operation":%q,"content":%s}`, operation, quote(content)))
	}
	return s
}

func (s *session) rewindTo(line int) *session {
	s.parent = ""
	if line >= 0 {
		s.parent = quote(fmt.Sprint("u", line))
	}
	return s
}

func (s *session) summary(body string) *session {
	return s.record("user", `"isCompactSummary":true,"message":{"content":`+quote("This session is being continued from a previous conversation.\n\n"+body)+"}")
}

func (s *session) report(t *testing.T) string {
	var d digest.Digest
	var cursor agent.Position
	err := reader.Read(strings.NewReader(strings.Join(s.lines, "\n")), &cursor, func(e transcript.Event) bool {
		d.Add(e)
		return true
	})
	if err != nil || cursor.Damaged > 0 {
		t.Fatalf("%d damaged: %v", cursor.Damaged, err)
	}
	for _, e := range cursor.Unfinished() {
		d.Add(e)
	}
	d.Resolve([]string{"/app"}, nil)
	return d.Markdown()
}

const (
	launched = "Command running in background with ID: b1. Output is being written to: /out/b1.output"
	refused  = "The user doesn't want to proceed with this tool use. The tool use was rejected."
	plan     = `{"plan":"# Cache\nKeep the cache in SQLite, because files were too slow."}`
	pending  = "<system-reminder>\n<tools-used-before-summary>Bash</tools-used-before-summary>\n</system-reminder>\nSummary:\n7. Pending Tasks:\n- Port the lexer\n8. Current Work: none"
)

func notice(status, summary string) string {
	return "<task-notification>\n<task-id>b1</task-id>\n<status>" + status + "</status>\n<summary>" + summary + "</summary>\n</task-notification>"
}

func TestStatementsAreTrue(t *testing.T) {
	do := func() *session { return asked("do it") }
	passed := func() *session { return do().ran("go vet ./...", "fine") }
	denied := func(command, message, more string) *session {
		return passed().start(command).result(message, true, more)
	}
	threeTurns := func() *session {
		return asked("first").reply("One.").user("second").edit("/app/b.go").reply("Two.")
	}
	for name, c := range map[string]struct {
		s          *session
		want, lack string // each split at |
	}{
		"a launch":                 {do().ran("go test ./...", launched), "started, outcome unknown|task b1, output in /out/b1.output", "exited 0"},
		"past its timeout":         {do().start("make test").result("", false, `"toolUseResult":{"backgroundTaskId":"b1"},`), "started, outcome unknown", "exited 0"},
		"and its failure":          {do().ran("go test ./...", launched).reply("Started.").user(notice("failed", "failed with exit code 1")), "`go test ./...` failed|the last turn finished", "unknown|task-notification"},
		"or its queued success":    {do().ran("go test ./...", launched).queued(notice("completed", "completed (exit code 0)")), "`go test ./...` exited 0", "unknown"},
		"or the result of asking":  {do().ran("make test", launched).use("TaskOutput", "{}").result("<task_id>b1</task_id><status>completed</status><exit_code>2</exit_code><output>FAIL x</output>", false, ""), "failed|FAIL x", "exited 0"},
		"a check sent off with &":  {do().ran("go test ./... &", "[1] 7"), "outcome unknown", "exited 0"},
		"a check that was cut off": {passed().start("go test ./..."), "`go test ./...` started, outcome unknown", "check\n- `go vet"},

		"a piped check":        {do().ran("git commit -m \"a\nb\" && make test 2>&1 | tail -1", "boom"), "&& make test 2>&1|tail -1` exited 0, but a pipe", ""},
		"|| true":              {do().ran("make test || true", "x"), "hides failure", ""},
		"a pipe in quotes":     {do().ran("go test -run 'A|B' ./...", "ok"), "exited 0; no edit followed", "hides"},
		"a wrapper":            {passed().ran("direnv exec . go test ./...", "Exit code 1"), "go test ./...` failed", "check\n- `go vet"},
		"another":              {passed().ran("nix develop -c bash -c 'cargo test --all'", "Exit code 1"), "failed", "check\n- `go vet"},
		"before saving":        {passed().ran("go test ./... && handoff-write --draft", "Exit code 1"), "failed", "check\n- `go vet"},
		"words are no check":   {passed().ran("grep -r 'go test' . && npm install jest && npm ci && git commit -F - <<'EOF'\nmake test\nEOF", "x"), "`go vet ./...` exited 0", ""},
		"a later sed":          {passed().ran("sed -i s/a/b/ a.go", ""), "may have changed files", "no edit followed"},
		"in the same command":  {do().ran("go test ./... && echo x > a.go", "ok"), "may have changed files", ""},
		"an unknown tool":      {passed().use("mcp__fs__write", "{}").result("ok", false, ""), "may have changed files", ""},
		"reading changes none": {passed().ran("git status && sed -n 1p a.go | head", ""), "no edit followed", ""},
		"the failure is kept":  {do().ran("go test ./...", "Exit code 1\n--- FAIL: TestX\n    x_test.go:3: wrong\n"+strings.Repeat("ok  \texample.com/some/long/package/name/that/goes/on/and/on\t(cached)\n", 9)), "FAIL: TestX ⏎ x_test.go:3: wrong", "cached"},

		"print mode":        {denied("go test ./...", "Contains $()", `"toolDenialKind":"user-rejected","permissionDecision":{"source":"config"},`), "did not run: the client, with nobody to ask|`go vet ./...` exited 0", "failed|The user denied"},
		"a hook":            {denied("go test ./...", "no", `"toolDenialKind":"permission-rule","permissionDecision":{"source":"hook"},`), "did not run: a hook", "failed"},
		"an older client's": {denied("go test ./...", "PreToolUse:Bash hook error: no", ""), "did not run: a hook", "failed"},
		"a rule":            {denied("gh pr merge 12", "Permission to use Bash with command gh pr merge 12 has been denied.", ""), "a permission rule refused it", "decisions|The user denied"},
		"auto mode":         {denied("gh pr merge 12", "no", `"toolDenialKind":"automode-blocked",`), "auto mode refused it", "The user denied"},
		"a failed sibling":  {denied("go test ./...", "<tool_use_error>Sibling tool call errored</tool_use_error>", ""), "`go vet ./...` exited 0", "failed"},
		"the user":          {denied("rm -r x", refused+" To tell you how to proceed, the user said:\nkeep it", ""), "The user denied Bash `rm -r x`|\"keep it\"", "Refused"},

		"a plan with no answer":    {do().use("ExitPlanMode", plan), `the plan "Cache" to the user|because files were too slow`, "denied|Cut off"},
		"or a refusal and no more": {do().use("ExitPlanMode", plan).result(refused, true, "").user("[Request interrupted by user for tool use]"), `the plan "Cache"`, "denied|interrupted"},
		"a plan that was denied":   {do().use("ExitPlanMode", plan).result(refused, true, "").user("use files"), `The user denied the plan "Cache"`, "no answer"},

		"the client's texts": {do().queued(`{"task_id":"b1","task_type":"local_bash"}`).queued("/autocompact").user("<command-name>/brand-new</command-name>").user("Unknown command: /x"), `Latest: "do it"`, ""},
		"a peer's message":   {do().user("A peer wrote:\n<teammate-message teammate_id=\"x\">hi</teammate-message>\nAnswer it."), `Latest: "do it"`, ""},
		"a plan's prompt":    {asked("Implement the following plan:\nPort it.\n\nIf you need specific details from before exiting plan mode, read x"), "Port it.", "specific details"},
		"/goal":              {do().user("<command-name>/goal</command-name><command-args>make it fast</command-args>").user("<command-name>/goal</command-name><command-args>clear</command-args>"), `Latest: "/goal make it fast"`, ""},
		"a look-alike":       {asked("Unknown command: deploy is what my CLI prints, please fix it"), "deploy is what my CLI prints", ""},

		"a rewind":               {threeTurns().rewindTo(1).user("third").reply("Three."), `Rewound, so undone: "second"|b.go` + "` (edited in a rewound turn", "Two."},
		"to the start":           {threeTurns().rewindTo(-1).user("third"), `undone: "first"|undone: "second"`, "One."},
		"past a client's record": {threeTurns().rewindTo(1).record("system", `"subtype":"informational"`).user("third"), `undone: "second"`, ""},
		"no rewind":              {threeTurns().user("third"), "Two.", "Rewound"},

		"a scratch repository": {do().ran("cd $(mktemp -d) && git init -q && git commit -m scratch", "[main abc1234] scratch"), "", "### Commits"},
		"by its path":          {do().ran("git -C /tmp/x commit -m scratch", "[main abc1234] scratch"), "", "### Commits"},
		"an amended commit":    {do().ran("git commit -m one", "[main abc1234] one").ran("git commit --amend -m two", "[main def5678] two"), "def5678 two", "abc1234"},
		"a quiet commit":       {do().ran("git commit -qm \"$(cat <<'EOF'\nSubject\n\nBody\nEOF\n)\"", ""), "### Commits\n- Subject\n", ""},

		"a fresh summary":   {do().summary(pending), "Port the lexer", "tools-used|reminder"},
		"an old one":        {do().summary(pending).reply("Done with that."), "", "Port the lexer"},
		"a correction":      {do().reply("Already fixed.").user("still there").reply("My mistake, it is in the backend."), "had said: Already fixed.|answered: My mistake", "took it back"},
		"a turn cut short":  {do().reply("I will read it.").use("Read", "{}").result("text", false, ""), "in the middle of a turn", "finished"},
		"the to-do in hand": {do().use("TodoWrite", `{"todos":[{"content":"a","status":"pending"},{"content":"b","status":"in_progress"}]}`).result("", false, ""), "to-dos\n- b (in progress)\n- a", ""},
	} {
		report := c.s.report(t)
		for part := range strings.SplitSeq(c.want, "|") {
			if !strings.Contains(report, part) {
				t.Errorf("%s: %q is missing from:\n%s", name, part, report)
			}
		}
		for part := range strings.SplitSeq(c.lack, "|") {
			if part != "" && strings.Contains(report, part) {
				t.Errorf("%s: %q is in:\n%s", name, part, report)
			}
		}
	}
}

func TestShortAnswersCountCharacters(t *testing.T) {
	var d digest.Digest
	d.Add(transcript.Event{Kind: transcript.Reply, Text: "調べました。キャッシュを削除しますか？"})
	d.Add(transcript.Event{Kind: transcript.Request, Text: "はい、削除してください。お願いします"})
	if got := d.Requests[0].Answers; !strings.HasSuffix(got, "キャッシュを削除しますか？") {
		t.Errorf("it answers %q", got)
	}
}

func TestPoolIsBounded(t *testing.T) {
	var d digest.Digest
	for i := range 2000 {
		d.Add(transcript.Event{Kind: transcript.Request, Text: fmt.Sprint("request ", i)})
		d.Add(transcript.Event{Kind: transcript.Reply, Text: strings.Repeat(fmt.Sprint("This is a sentence of the reply in turn number ", i, ". "), 9)})
	}
	size := 0
	for _, m := range d.Said {
		for _, s := range m.Sentences {
			size += len(s.Text)
		}
	}
	if report := d.Markdown(); size > digest.MaxPool || !strings.Contains(report, "number 1999.") || !strings.Contains(report, `"request 0"`) {
		t.Errorf("the pool holds %d bytes:\n%s", size, text.Clip(report, 2000))
	}
}

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

func TestCapturedTranscripts(t *testing.T) {
	for _, name := range []string{"tools", "killed", "compacted"} {
		content, err := os.ReadFile("../../../../pkg/testdata/claude-code/transcripts/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		var d digest.Digest
		var c agent.Position
		_ = reader.Read(strings.NewReader(string(content)), &c, func(e transcript.Event) bool {
			d.Add(e)
			stored, _ := json.Marshal(d) // a Digest must go on from its JSON
			d = digest.Digest{}
			return json.Unmarshal(stored, &d) == nil
		})
		for _, e := range c.Unfinished() {
			d.Add(e)
		}
		d.Resolve(nil, nil)
		golden := "testdata/" + name + ".md"
		if *update {
			_ = os.WriteFile(golden, []byte(d.Markdown()), 0o644)
		}
		if want, err := os.ReadFile(golden); string(want) != d.Markdown() {
			t.Errorf("%s (%v): got\n%s", name, err, d.Markdown())
		}
	}
}
