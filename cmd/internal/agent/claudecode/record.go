package claudecode

import (
	"bytes"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
)

// record holds the raw values of the top-level fields that we read.
type record struct {
	kind, subtype, uuid, timestamp, session, cwd, branch []byte
	message, toolResult, attachment, data, origin        []byte
	operation, content, url, parent                      []byte
	meta, summary, sidechain, apiError                   bool
	denial, decision                                     []byte
	deniedByPerson                                       bool
	scripted, inTeam, named                              bool
	orphan                                               bool // its parent is null
	parsed                                               message
}

// scan reads the JSON object at the start of data, and returns what follows it.
func (r *record) scan(data []byte) (rest []byte, err error) {
	if len(data) == 0 || data[0] != '{' {
		return nil, agent.ErrDamaged
	}
	end, err := agent.Split(data, r)
	return data[end:], err
}

func (r *record) Enter(key, data []byte) (n int) {
	if string(key) == "message" && bytes.HasPrefix(data, []byte("{")) {
		n, _ = agent.Split(data, &r.parsed)
		if n == 0 { // it is then passed over, and lacks its content
			r.parsed = message{}
		}
		r.message = data[:n]
	}
	return n
}

func (r *record) Set(key, value []byte, kind jsonparser.ValueType) {
	if kind == jsonparser.Null {
		r.orphan = r.orphan || string(key) == "parentUuid"
		return
	}
	switch string(key) {
	case "type":
		r.kind = value
	case "subtype":
		r.subtype = value
	case "uuid":
		r.uuid = value
	case "parentUuid":
		r.parent = value
	case "timestamp":
		r.timestamp = value
	case "sessionId":
		r.session = value
	case "cwd":
		r.cwd = value
	case "gitBranch":
		r.branch = value
	case "message":
		r.message = value
	case "toolUseResult":
		if kind == jsonparser.Object {
			r.toolResult = value
		}
	case "attachment":
		r.attachment = value
	case "data":
		r.data = value
	case "origin":
		r.origin = value
	case "operation":
		r.operation = value
	case "content":
		if kind == jsonparser.String || kind == jsonparser.Array {
			r.content = value
		}
	case "prUrl":
		r.url = value
	case "entrypoint":
		r.scripted = bytes.HasPrefix(value, []byte("sdk-cli"))
	case "teamName":
		r.inTeam = len(value) > 0
	case "agentName":
		r.named = len(value) > 0 && string(value) != "team-lead"
	case "toolDenialKind":
		r.denial = value
	case "permissionDecision":
		r.decision = value
	case "toolDenialByPerson", "toolDenialBeforeRun":
		r.deniedByPerson = r.deniedByPerson || isTrue(value)
	case "isMeta":
		r.meta = isTrue(value)
	case "isCompactSummary":
		r.summary = isTrue(value)
	case "isSidechain":
		r.sidechain = isTrue(value)
	case "isApiErrorMessage":
		r.apiError = isTrue(value)
	}
}

func isTrue(value []byte) bool { return string(value) == "true" }

// field is short for what every file here does.
func field(object []byte, keys ...string) string { return agent.Field(object, keys...) }
