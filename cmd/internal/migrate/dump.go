package migrate

import (
	"bytes"
	"cmp"
	"iter"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// The bash tool and version 1 kept a dump that said how much of the transcript it covered.

func dumpLines(path string) iter.Seq[string] {
	content, _, _ := sys.Read(path, 1<<30) // what cannot be read holds nothing
	return strings.Lines(content)
}

func bashCursorPath(dir, id string) string {
	return filepath.Join(dir, "."+store.DumpPrefix+id+".cursor")
}

func readNumber(path string) (int64, bool) {
	content, _, _ := sys.Read(path, 64) // unreadable fails to parse
	n, err := strconv.ParseInt(strings.TrimSpace(content), 10, 64)
	return n, err == nil && n >= 0
}

// isOldDump reports whether a directory has a dump of a session in an older format.
func isOldDump(dir, id string) bool {
	path := dump.PathIn(dir, id)
	return dump.Exists(path) && !bytes.Contains(sys.Head(path, 512), []byte(dump.Marker))
}

// Covered returns how many bytes of a transcript an old dump in dir holds: by its last cursor, or else by
// the bash tool's count of lines. length is that of the dump up to there.
func Covered(dir, id, transcriptPath string) (offset, length int64, known bool) {
	var read int64
	for line := range dumpLines(dump.PathIn(dir, id)) {
		read += int64(len(line))
		if n, err := strconv.ParseInt(text.Between(line, "<!-- HANDOFF_CURSOR: v=1 offset=", " -->\n"), 10, 64); err == nil && n >= 0 {
			offset = n
			length = read
			known = true
		}
	}
	if lines, counted := readNumber(bashCursorPath(dir, id)); counted && !known {
		return afterLines(transcriptPath, lines), read, true
	}
	return offset, cmp.Or(length, read), known
}

// afterLines returns the offset that follows n lines, or 0 if there are fewer: then the
// transcript is not the one that was counted.
func afterLines(path string, n int64) int64 {
	file, err := sys.OpenAny(path)
	if err != nil || n == 0 {
		return 0
	}
	defer file.Close()
	var at agent.Position
	_ = agent.Lines(file, &at, func([]byte) bool { // an error leaves too few
		n--
		return n > 0
	})
	if n > 0 {
		return 0
	}
	return at.Offset
}

// dumpReader takes the requests, replies and calls out of an old dump: the last resort when the transcript is gone.
type dumpReader struct {
	events  []transcript.Event
	current transcript.Event
	body    strings.Builder
	// calls have no result yet. Where there were several at once, nothing says which result is whose.
	calls     []*transcript.Tool
	ambiguous bool
	// output is the code block of a tool's result, in which any line may look like one of ours.
	output   text.Fence
	inResult bool
}

func readDump(path string) []transcript.Event {
	r := &dumpReader{}
	for line := range dumpLines(path) {
		r.line(strings.TrimRight(line, "\r\n"))
	}
	r.start("")
	return r.events
}

func (r *dumpReader) start(kind transcript.Kind) {
	if r.current.Text = strings.TrimSpace(r.body.String()); r.current.Text != "" {
		r.events = append(r.events, convertEvent(r.current)...)
	}
	r.current.Kind = kind
	r.inResult = false
	r.body.Reset()
}

func (r *dumpReader) line(line string) {
	switch stamp, isTurn := strings.CutPrefix(line, "## Turn at "); {
	case r.inResult && r.output.Feed(line):
	case isTurn:
		r.start("")
		r.current.Time, _ = time.Parse(dump.Clock, stamp) // zero if unreadable
	case line == "**User:**":
		r.start(transcript.Request)
		r.calls = nil
	case line == "**Assistant:**":
		r.start(transcript.Reply)
	case strings.HasPrefix(line, "**Tool result**"):
		r.start("")
		r.inResult = true
		r.result(line)
	case line == "**Tool calls:**", text.HasAnyPrefix(line, "_Stopped ", "<!-- HANDOFF_"):
		r.start("")
	case r.current.Kind != "":
		r.body.WriteString(line + "\n")
	case strings.HasPrefix(line, "- `"):
		name, input, _ := strings.Cut(line[len("- `"):], "` — ")
		// The input may have been cut before the end of either.
		tool := &transcript.Tool{
			Name:    name,
			Path:    agent.Field([]byte(input), "file_path"),
			Command: agent.Field([]byte(input), "command"),
		}
		r.ambiguous = len(r.calls) > 0
		r.calls = append(r.calls, tool)
	}
}

func (r *dumpReader) result(label string) {
	if len(r.calls) == 0 {
		return
	}
	tool := r.calls[0]
	r.calls = r.calls[1:]
	_, outcome, _ := strings.Cut(label, "): ")
	tool.Outcome = cmp.Or(transcript.Outcome(strings.TrimPrefix(outcome, "outcome ")), transcript.Succeeded)
	if r.ambiguous {
		tool.Outcome = transcript.Ended
	}
	r.events = append(r.events, convertEvent(transcript.Event{Kind: transcript.Result, Time: r.current.Time, Tool: tool})...)
}
