package record

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

type memoryLog struct{ lines []sessionlog.Line }

func (l *memoryLog) Add(line sessionlog.Line) { l.lines = append(l.lines, line) }
func (*memoryLog) LoadSubagents()             {}
func (*memoryLog) Commit() error              { return nil }

func (l *memoryLog) Known() sessionlog.Known {
	known := sessionlog.Known{}
	for _, line := range l.lines {
		known[line.Identity()]++
	}
	return known
}

// lineAgent reads a transcript whose every line is a request, and its own id.
type lineAgent struct{ agent.Agent }

func (lineAgent) Transcripts(agent.Query) []agent.Transcript { return nil }

func (lineAgent) Read(r io.Reader, at *agent.Position, visit func(transcript.Event) bool) error {
	return agent.Lines(r, at, func(line []byte) bool {
		id := strings.TrimSpace(string(line))
		return id == "" || visit(transcript.Event{Kind: transcript.Request, Text: id, Record: id, Offset: at.Offset})
	})
}

func TestCatchUp(t *testing.T) {
	for name, c := range map[string]struct {
		versions []string
		want     string
	}{
		"it grows":           {[]string{"a\n", "a\nb\n"}, "a b"},
		"it is rewritten":    {[]string{"a\nb\nc\n", "b\nd\n"}, "a b c d"},
		"it keeps its size":  {[]string{"a\nb\n", "a\nc\nd\n"}, "a b c d"},
		"a record forgotten": {[]string{"a\nx\nb\n"}, "a b"},
	} {
		log := &memoryLog{}
		state := &sessionlog.State{Transcript: filepath.Join(t.TempDir(), "t")}
		for _, content := range c.versions {
			r := Recorder{State: state, Log: log, Agent: lineAgent{}, Forgets: func(e transcript.Event) bool { return e.Record == "x" }}
			if err := cmp.Or(os.WriteFile(state.Transcript, []byte(content), 0o600), r.Open(0), r.CatchUp("")); err != nil {
				t.Fatal(err)
			}
			r.Close()
			state.Events = len(log.lines)
		}
		var got []string
		for _, line := range log.lines {
			got = append(got, line.Event.Text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestALongReadStopsAtItsDeadline(t *testing.T) {
	state := &sessionlog.State{Transcript: filepath.Join(t.TempDir(), "t")}
	line := strings.Repeat("x", 1<<20) + "\n"
	r := Recorder{State: state, Log: &memoryLog{}, Agent: lineAgent{}, Deadline: time.Unix(1, 0)}
	defer r.Close()
	if err := cmp.Or(os.WriteFile(state.Transcript, []byte(strings.Repeat(line, 12)), 0o600), r.Open(0), r.CatchUp("")); err != nil {
		t.Fatal(err)
	}
	if read := state.Reading.Position.Offset; read == 0 || read == r.TranscriptSize() {
		t.Errorf("it read %d bytes of %d", read, r.TranscriptSize())
	}
}

func TestWhatMakesASessionReal(t *testing.T) {
	request := transcript.Event{Kind: transcript.Request, Text: "why?"}
	result := func(tool transcript.Tool) []transcript.Event {
		return []transcript.Event{{Kind: transcript.Result, Tool: &tool}}
	}
	for name, c := range map[string]struct {
		events []transcript.Event
		want   bool
	}{
		"two requests":       {[]transcript.Event{request, request}, false},
		"three":              {[]transcript.Event{request, request, request}, true},
		"an edit":            {result(transcript.Tool{Action: transcript.EditFile, Path: "a", Outcome: transcript.Succeeded}), true},
		"the user's denial":  {result(transcript.Tool{Outcome: transcript.Denied}), true},
		"the client's":       {result(transcript.Tool{Outcome: transcript.Denied, RefusedBy: transcript.ByClient}), false},
		"a command that ran": {result(transcript.Tool{Shell: &transcript.Shell{}, Outcome: transcript.Succeeded}), false},
	} {
		var state sessionlog.State
		for _, e := range c.events {
			NoteWork(&state, e, false)
		}
		if state.Real != c.want {
			t.Errorf("%s: %t", name, state.Real)
		}
	}
}
