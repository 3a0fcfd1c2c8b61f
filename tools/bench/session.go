//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// session writes a transcript shaped like a real one: each record has the client's bookkeeping,
// a reply takes a line per block, and a result repeats its text in toolUseResult.
type session struct {
	id, project, path string
	random            *rand.Rand
	records, turns    int
	lastReply         string
	// prose is what people and the model write in, and reads how many files each turn reads.
	prose []string
	reads int
	// age is how long ago it ran.
	age time.Duration
}

func newSession(id, project string) *session {
	return &session{
		id:      id,
		project: project,
		path:    project + "-" + id + ".jsonl",
		random:  rand.New(rand.NewPCG(1, 2)),
		prose:   proseWords,
		reads:   1,
	}
}

var (
	proseWords = strings.Fields(`the parser now keeps empty rows and a test covers it so next we should look at how retries behave when token limits apply`)
	codeWords  = strings.Fields(`func (p *parser) err := p.next(row) if != nil {\n\t return fmt.Errorf(\"row: %w\", err)\n }\n\n // for range key, value = len(items) x<y`)
)

// text returns about size bytes of words, escaped for JSON.
func (s *session) text(words []string, size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(words[s.random.IntN(len(words))] + " ")
	}
	return b.String() + "."
}

func (s *session) record(w io.Writer, kind, rest string) {
	s.records++
	fmt.Fprintf(w, `{"parentUuid":"%08d-0000-4000-8000-000000000000","isSidechain":false,"type":%q,%s,"uuid":"%08d-0000-4000-8000-000000000000",`+
		`"timestamp":%q,"userType":"external","entrypoint":"cli","cwd":%q,"sessionId":%q,"version":"2.1.328","gitBranch":"main"}`+"\n",
		s.records-1, kind, rest, s.records, time.Now().Add(-s.age).UTC().Format("2006-01-02T15:04:05.000Z"), s.project, s.id)
}

func (s *session) block(w io.Writer, block, stop string) {
	s.record(w, "assistant",
		fmt.Sprintf(`"message":{"model":"claude-opus-5-5","id":"msg_%d","type":"message","role":"assistant","content":[%s],"stop_reason":%q,"stop_sequence":null,`+
			`"usage":{"input_tokens":12,"cache_creation_input_tokens":800,"cache_read_input_tokens":%d,"output_tokens":90,"service_tier":"standard",`+
			`"cache_creation":{"ephemeral_1h_input_tokens":800,"ephemeral_5m_input_tokens":0}}},"requestId":"req_%d"`, s.records, block, stop, 100_000+s.records%1000, s.records))
}

func (s *session) tool(w io.Writer, name, input, output, details string) {
	id := fmt.Sprint("toolu_", s.records)
	s.block(w, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, id, name, input), "tool_use")
	s.record(w, "user",
		fmt.Sprintf(`"message":{"role":"user","content":[{"tool_use_id":%q,"type":"tool_result","content":"%s"}]},"toolUseResult":%s`, id, output, details))
}

// turn writes about 20 KB: a prompt, thinking, a read, an edit, a test run and a reply.
func (s *session) turn(w io.Writer) {
	s.turns++
	file := fmt.Sprintf("%s/src/file%d.go", s.project, s.turns%60)
	source := s.text(codeWords, 3500)
	output := s.text(s.prose, 500)
	s.record(w, "user", `"message":{"role":"user","content":"`+s.text(s.prose, 150)+`"}`)
	s.block(w, `{"type":"thinking","thinking":"`+s.text(s.prose, 600)+`","signature":"`+strings.Repeat("EqQB", 150)+`"}`, "tool_use")
	for range s.reads {
		s.tool(w, "Read", `{"file_path":"`+file+`"}`, source, `{"type":"text","file":{"filePath":"`+file+`","content":"`+source+`"}}`)
	}
	change := `"old_string":"` + s.text(codeWords, 150) + `","new_string":"` + s.text(codeWords, 250) + `"`
	s.tool(w, "Edit", `{"file_path":"`+file+`",`+change+"}", "The file has been updated.",
		`{"filePath":"`+file+`",`+change+`,"originalFile":"`+source+`"}`)
	s.tool(w, "Bash", `{"command":"go test ./... 2>&1 | tail -20","description":"Run the tests"}`,
		output, `{"stdout":"`+output+`","stderr":"","interrupted":false}`)
	s.lastReply = s.text(s.prose, 800)
	s.block(w, `{"type":"text","text":"`+s.lastReply+`"}`, "end_turn")
}

func (s *session) write(records func(io.Writer)) {
	file, err := os.OpenFile(s.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(err)
	w := bufio.NewWriterSize(file, 64<<10)
	records(w)
	must(w.Flush())
	must(file.Close())
}

func (s *session) grow(megabytes int) {
	s.write(func(w io.Writer) {
		for range megabytes * 50 {
			s.turn(w)
		}
	})
}

// hugeResult writes one line of that size without holding it, since a child's peak memory
// starts from ours.
func (s *session) hugeResult(megabytes int) {
	s.write(func(w io.Writer) {
		fmt.Fprint(w, `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"huge","content":"`)
		for range megabytes * 100 {
			fmt.Fprint(w, s.text(codeWords, 10_000))
		}
		fmt.Fprintln(w, `"}]}}`)
	})
}

func (s *session) payload(event, rest string) string {
	return fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"cwd":%q,"hook_event_name":%q%s}`, s.id, s.path, s.project, event, rest)
}
