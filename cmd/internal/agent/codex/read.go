package codex

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// field is short for what every line here does.
func field(object []byte, keys ...string) string { return agent.Field(object, keys...) }

// The stretches of a rollout whose messages are not this session's.
const (
	inReview = "review"   // the prompt of /review looks typed
	imported = "imported" // from another agent, whose own transcript we read
)

// maxBases bounds a chain of forks and rewinds.
const maxBases = 64

// Recognises implements [agent.Agent].
func (*Agent) Recognises(head []byte) bool {
	return isCompressed(head) || text.InList("session_meta turn_context response_item event_msg", field(head, "type"))
}

// Read implements [agent.Agent]. Most things are in a rollout twice. It goes by the events, which the
// user saw, and takes from the model's own items only the calls.
func (a *Agent) Read(r io.Reader, c *agent.Position, visit func(transcript.Event) bool) error {
	rd := &reader{Stream: &agent.Stream{Position: c, Visit: visit}, agent: a}
	defer c.Recall(&rd.memo)()
	buffered := bufio.NewReaderSize(r, 16)
	if head, _ := buffered.Peek(4); c.Offset == 0 && isCompressed(head) { // the read meets any error again
		return rd.compressed(buffered)
	}
	return agent.Records(buffered, c, rd.record)
}

// memo is what the reader keeps from one read to the next.
type memo struct {
	// Mode is the kind of stretch that is being read, and Depth how many requests stand.
	Mode  string `json:"mode,omitempty"`
	Depth int    `json:"depth,omitempty"`
	// Asked means that the turn has had its request, so that another is typed in mid-turn.
	Asked bool `json:"asked,omitempty"`
	// Goal identifies the last one, and SetsGoal means that the next is the model's own.
	Goal     string `json:"goal,omitempty"`
	SetsGoal bool   `json:"sets_goal,omitempty"`
}

type reader struct {
	memo
	*agent.Stream
	agent *Agent
	// bases are the earlier files that have been read.
	bases []string
}

func (r *reader) record(line []byte) (more bool) {
	kind := field(line, "type")
	if !text.InList("session_meta turn_context response_item event_msg compacted token_usage_record", kind) {
		return true
	}
	// The payload comes last, and finding its end would mean one more pass over it.
	_, payload, _ := bytes.Cut(line, []byte(`"payload"`))
	payload = bytes.TrimLeft(payload, ": \t")
	// In a subagent's file, Depth is where its copy of the parent ends.
	if r.Setting.Subagent && r.Depth > 0 && agent.Count(line, "ordinal") < int64(r.Depth) {
		return true
	}
	stamp := field(line, "timestamp")
	r.Time, _ = time.Parse(time.RFC3339, stamp) // zero if absent
	r.Record = text.Hash(stamp + string(line[max(0, len(line)-256):]))
	switch kind {
	case "session_meta":
		r.meta(payload)
	case "turn_context":
		r.Setting.Dir = cmp.Or(field(payload, "cwd"), r.Setting.Dir)
		r.Setting.Model = text.Head(field(payload, "model"), 200)
	case "compacted":
		r.Emit(r.Event(transcript.Compaction, ""))
		r.say(transcript.Summary, field(payload, "message"))
	case "token_usage_record": // unlike token_count, it is there before the hook that follows a call
		r.usage(transcript.Event{Tokens: agent.Count(payload, "usage", "total_tokens"), Model: r.Setting.Model})
	case "event_msg":
		r.event(payload)
	default:
		r.modelItem(payload)
	}
	return !r.Stopped
}

func isSubagent(meta []byte) bool {
	return bytes.Contains(agent.Member(meta, "source"), []byte(`"subagent"`))
}

func isScripted(meta []byte) bool {
	return field(meta, "source") == "exec" || field(meta, "thread_source") == "automation"
}

func (r *reader) meta(payload []byte) {
	id := field(payload, "id")
	if r.Setting.Subagent {
		return // the parent's, in a copy of its history
	}
	r.Setting.Session = cmp.Or(r.Setting.Session, id)
	if isSubagent(payload) {
		r.Setting.Subagent = true
		r.Depth = int(agent.Count(payload, "subagent_history_start_ordinal"))
	} else if base := agent.Member(payload, "history_base"); base != nil && r.Offset == 0 {
		r.readBase(base, id)
	}
	r.Setting.Dir = field(payload, "cwd")
	r.Setting.Branch = field(payload, "git", "branch")
	if isScripted(payload) {
		r.Setting.Driver = transcript.Script
	}
}

// readBase reads the earlier file that a fork or a rewind goes on from. Its events get this record's offset.
// A rewind's is read to the end, so that the next request shows which turns were undone.
func (r *reader) readBase(base []byte, session string) {
	path := ofThread(r.agent.rollouts(), field(base, "thread_id"))
	if len(r.bases) == maxBases || slices.Contains(r.bases, path) {
		return
	}
	r.bases = append(r.bases, path)
	file, err := openRollout(path)
	if err != nil {
		r.Damaged++
		return
	}
	defer file.Close()
	end := agent.Count(base, "end_byte_offset")
	var earlier agent.Position
	err = agent.Records(io.LimitReader(file, end), &earlier, r.record)
	depth := r.Depth
	if rewound := strings.Contains(filepath.Base(path), session); rewound && err == nil && !r.Stopped {
		err = agent.Records(file, &earlier, r.record)
	}
	r.Depth = depth
	r.Damaged += earlier.Damaged
	if err != nil {
		r.Damaged++
	}
}

func (r *reader) event(payload []byte) {
	switch field(payload, "type") {
	case "item_completed":
		r.item(agent.Member(payload, "item"))
	case "user_message":
		r.request(field(payload, "message"))
	case "agent_message":
		r.reply(field(payload, "message"), field(payload, "phase"))
	case "exec_command_end":
		r.commandEnded(field(payload, "call_id"), payload)
	case "patch_apply_end":
		r.patchEnded(field(payload, "call_id"), payload)
	case "collab_agent_spawn_end":
		r.spawned(field(payload, "new_thread_id"))
	case "token_count":
		r.counted(payload)
	case "thread_goal_updated":
		r.goal(agent.Member(payload, "goal"))
	case "task_started":
		r.usage(transcript.Event{Window: agent.Count(payload, "model_context_window")})
		r.turnStarted(field(payload, "turn_id"))
	case "task_complete":
		r.Asked = false
		r.leaveRunning()
		r.say(transcript.APIError, field(payload, "error", "message"))
	case "error":
		r.say(transcript.APIError, field(payload, "message"))
	case "turn_aborted":
		r.Asked = false
		r.GiveUp()
		r.Emit(r.Event(transcript.Interrupt, ""))
	case "thread_rolled_back":
		r.Depth = max(0, r.Depth-int(agent.Count(payload, "num_turns")))
	case "entered_review_mode":
		r.review(payload)
	case "exited_review_mode":
		r.Mode = ""
	}
}

func (r *reader) item(item []byte) {
	switch field(item, "type") {
	case "UserMessage":
		r.request(strings.Join(agent.Texts(item, "content"), "\n"))
	case "AgentMessage":
		r.reply(strings.Join(agent.Texts(item, "content"), ""), field(item, "phase"))
	case "CommandExecution":
		r.commandEnded(field(item, "id"), item)
	case "FileChange":
		r.patchEnded(field(item, "id"), item)
	case "Plan":
		r.propose(field(item, "text"))
	case "SubAgentActivity":
		r.spawned(field(item, "agent_thread_id"))
	case "EnteredReviewMode":
		r.review(item)
	case "ExitedReviewMode":
		r.Mode = ""
	}
}

func (r *reader) say(kind transcript.Kind, words string) {
	if words = strings.TrimSpace(words); words != "" {
		r.Emit(r.Event(kind, words))
	}
}
