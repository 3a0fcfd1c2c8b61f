package dump

import (
	"bufio"
	"cmp"
	"iter"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Index is what a dump says about itself, for when its session's state cannot be relied on.
type Index struct {
	HasCursor bool
	Offset    int64 // in the transcript, at the last cursor
	Length    int64 // of the dump, through that cursor
	Open      bool  // whether a turn was open there
	turns     map[string]bool
}

// ReadIndex scans a dump for its markers. A missing dump has none.
func ReadIndex(path string) Index {
	index := Index{turns: map[string]bool{}}
	var length int64
	open := false
	for line := range lines(path) {
		length += int64(len(line))
		value, whole := strings.CutSuffix(line, " -->\n")
		if offset, ok := strings.CutPrefix(value, cursorMarker); ok && whole {
			if n, err := strconv.ParseInt(offset, 10, 64); err == nil && n >= 0 {
				index.HasCursor = true
				index.Offset = n
				index.Length = length
				index.Open = open
			}
		} else if id, ok := strings.CutPrefix(value, turnMarker); ok && whole {
			index.turns[id] = true
			open = true
		} else if strings.HasPrefix(line, stopOpening) {
			open = false
		}
	}
	return index
}

// HasTurn reports whether the dump holds the turn that a record began.
func (i Index) HasTurn(record string) bool { return i.turns[text.Hash(record)] }

// lines yields what can be read of a dump, since even a damaged one is worth having.
func lines(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		file, _, err := sys.Open(path, os.O_RDONLY)
		if err != nil {
			return
		}
		defer file.Close()
		reader := bufio.NewReaderSize(file, 64<<10)
		for err == nil {
			var line string
			line, err = reader.ReadString('\n')
			if line != "" && !yield(line) {
				return
			}
		}
	}
}

// Replay reads back the requests, replies and calls in a dump: the last resort when the
// transcript is gone.
func Replay(path string, visit func(transcript.Event)) {
	var current transcript.Event
	var body strings.Builder
	var calls []*transcript.Tool // that have no result yet
	start := func(kind transcript.Kind) {
		current.Text = strings.TrimSpace(body.String())
		if current.Text != "" {
			visit(current)
		}
		current.Kind = kind
		body.Reset()
	}
	for line := range lines(path) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, turnHeading):
			start("")
			current.Time, _ = time.Parse(clock, line[len(turnHeading):]) // zero if unreadable
		case line == userLabel:
			start(transcript.Request)
			calls = nil
		case line == modelLabel:
			start(transcript.Reply)
		case strings.HasPrefix(line, resultLabel):
			start("")
			if len(calls) > 0 {
				tool := calls[0]
				_, outcome, _ := strings.Cut(line, "): ")
				tool.Outcome = cmp.Or(transcript.Outcome(strings.TrimPrefix(outcome, "outcome ")), transcript.Succeeded)
				visit(transcript.Event{Kind: transcript.Result, Time: current.Time, Tool: tool})
				calls = calls[1:]
			}
		case line == callsLabel, text.HasAnyPrefix(line, stopOpening, "<!-- HANDOFF_"):
			start("")
		case current.Kind != "":
			body.WriteString(line + "\n")
		case strings.HasPrefix(line, "- `"):
			name, input, _ := strings.Cut(line[len("- `"):], "` — ")
			tool := &transcript.Tool{Name: name}
			// The input may have been cut before the end of either.
			tool.Path, _ = jsonparser.GetString([]byte(input), "file_path")
			tool.Command, _ = jsonparser.GetString([]byte(input), "command")
			calls = append(calls, tool)
		}
	}
	start("")
}

// ForReading drops a dump's markers. It neutralises the text again, since the bash tool did not.
func ForReading(markdown string) string {
	var b strings.Builder
	for line := range strings.Lines(markdown) {
		if stamp, ok := strings.CutPrefix(line, turnHeading); ok {
			b.WriteString(turnHeading + clean(stamp))
		} else if !text.HasAnyPrefix(line, turnMarker, cursorMarker) {
			b.WriteString(clean(line))
		}
	}
	return b.String()
}
