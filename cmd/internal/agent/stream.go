package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Stream is what a transcript's reader writes to. It joins each result to its call, and keeps
// all that lasts from one record to the next in the position.
type Stream struct {
	*Position
	Visit func(transcript.Event) bool
	// Stopped means that the caller wants no more records.
	Stopped bool
	// Record and Time are those of the record that is being read.
	Record string
	Time   time.Time
}

// Bounds on what a position holds. Real turns run a few dozen calls at once.
const (
	maxWaiting = 256
	maxSeen    = 48
	maxInput   = 2 << 10
)

// Event returns an event of the current record.
func (s *Stream) Event(kind transcript.Kind, words string) transcript.Event {
	setting := &s.Setting
	return transcript.Event{
		Kind:     kind,
		Text:     words,
		Time:     s.Time,
		Record:   s.Record,
		Offset:   s.Offset,
		Session:  setting.Session,
		Dir:      setting.Dir,
		Branch:   setting.Branch,
		Driver:   setting.Driver,
		Subagent: setting.Subagent,
	}
}

// Emit passes an event on.
func (s *Stream) Emit(e transcript.Event) {
	if !s.Visit(e) {
		s.Stopped = true
	}
}

// Call announces a call, which then waits for its result. plan is the text of one that it proposes.
func (s *Stream) Call(tool transcript.Tool, plan string) {
	shown := tool
	if !s.Skim {
		shown.Input = text.Head(cmp.Or(tool.Input, tool.Command, tool.Path, tool.Subject), maxInput)
	}
	call := s.Event(transcript.Call, plan)
	call.Tool = &shown
	s.Emit(call)

	tool.Input = ""
	call.Tool = &tool
	call.Text = ""
	s.Waiting = append(s.Waiting[max(0, len(s.Waiting)+1-maxWaiting):], call)
}

// Take removes the waiting calls that match, and returns them.
func (s *Stream) Take(match func(*transcript.Tool) bool) (taken []transcript.Tool) {
	s.Waiting = slices.DeleteFunc(s.Waiting, func(call transcript.Event) bool {
		matches := call.Tool != nil && match(call.Tool)
		if matches {
			taken = append(taken, *call.Tool)
		}
		return matches
	})
	return taken
}

// TakeID is Take for the calls with an id.
func (s *Stream) TakeID(id string) []transcript.Tool {
	return s.Take(func(tool *transcript.Tool) bool { return tool.ID == id })
}

// Result says how a call ended.
func (s *Stream) Result(tool transcript.Tool, outcome transcript.Outcome, output string) {
	tool.Outcome = outcome
	tool.Input = ""
	result := s.Event(transcript.Result, output)
	result.Tool = &tool
	s.Emit(result)
}

// Edited says that a call changed some files, each of which gets a result of its own.
func (s *Stream) Edited(tool transcript.Tool, paths []string) {
	id := tool.ID
	for i, path := range paths {
		tool.Action = transcript.EditFile
		tool.Path = path
		s.Result(tool, transcript.Succeeded, "")
		tool.ID = id + "#" + strconv.Itoa(i+1)
	}
}

// Waits reports whether a call is waiting for its result.
func (s *Stream) Waits(id string) bool {
	return slices.ContainsFunc(s.Waiting, func(e transcript.Event) bool { return e.Tool != nil && e.Tool.ID == id })
}

// GiveUp ends the calls that a turn has left without a result.
func (s *Stream) GiveUp() {
	for _, tool := range s.Take(func(*transcript.Tool) bool { return true }) {
		s.Result(tool, transcript.Unknown, "")
	}
}

// Seen reports whether something is among the latest that were remembered.
func (s *Stream) Seen(id string) bool { return slices.Contains(s.Remembered, short(id)) }

// Remember notes something that the transcript may record again, and reports whether it is new.
func (s *Stream) Remember(id string) (isNew bool) {
	if s.Seen(id) {
		return false
	}
	s.Remembered = append(s.Remembered[max(0, len(s.Remembered)+1-maxSeen):], short(id))
	return true
}

func short(id string) string { return text.Hash(id)[:8] }

// Each visits the elements of the array at a path of keys. What is no array has none.
func Each(object []byte, visit func(element []byte), keys ...string) {
	_, _ = jsonparser.ArrayEach(object, func(element []byte, _ jsonparser.ValueType, _ int, _ error) {
		visit(element)
	}, keys...)
}

// Member returns the object or array at a path of keys, or nil.
func Member(object []byte, keys ...string) []byte {
	value, kind, _, _ := jsonparser.Get(object, keys...) // what cannot be read is neither
	if kind != jsonparser.Object && kind != jsonparser.Array {
		return nil
	}
	return value
}

// Texts returns the string at a key, or else the text of each part in the array there.
func Texts(object []byte, key string) (texts []string) {
	if whole := Field(object, key); whole != "" {
		return []string{whole}
	}
	Each(Member(object, key), func(part []byte) {
		if words := Field(part, "text"); words != "" {
			texts = append(texts, words)
		}
	})
	return texts
}

// Count returns the number at a path of keys, or 0 if that is no plausible count of tokens.
func Count(object []byte, keys ...string) int64 {
	n, err := jsonparser.GetInt(object, keys...)
	if err != nil || n < 0 || n > 1<<40 {
		return 0
	}
	return n
}

// Spent reads a limit whose share and reset stand at two keys of an object. Without a share there is none.
func Spent(name string, object []byte, shareKey, resetKey string) []transcript.Limit {
	share, err := jsonparser.GetFloat(object, shareKey)
	if err != nil || share < 0 || share > 1000 {
		return nil
	}
	return []transcript.Limit{{Name: text.Head(text.Line(name), 40), Percent: int64(share), Resets: Count(object, resetKey)}}
}

// FirstPatched returns the first file that a patch in the format of apply_patch names.
func FirstPatched(patch string) string {
	_, rest, _ := strings.Cut(patch, " File: ")
	path, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(path)
}

// OutcomeOf says how a command went, given its exit status if that is known.
func OutcomeOf(status string) transcript.Outcome {
	switch status {
	case "":
		return transcript.Ended
	case "0":
		return transcript.Succeeded
	}
	return transcript.Failed
}

// IsTrue reports whether the value at a path of keys is. What is missing is not.
func IsTrue(object []byte, keys ...string) bool {
	value, _ := jsonparser.GetBoolean(object, keys...)
	return value
}

// InputOf returns as much of a call's arguments as is shown.
func InputOf(arguments []byte) string {
	return strings.ToValidUTF8(string(arguments[:min(len(arguments), maxInput)]), "")
}
