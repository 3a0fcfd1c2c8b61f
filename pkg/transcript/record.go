package transcript

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/buger/jsonparser"
)

var errDamaged = errors.New("damaged record")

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
		return nil, errDamaged
	}
	end, err := split(data, r)
	return data[end:], err
}

func (r *record) enter(key, data []byte) (n int) {
	if string(key) == "message" && bytes.HasPrefix(data, []byte("{")) {
		n, _ = split(data, &r.parsed)
		if n == 0 { // it is then passed over, and lacks its content
			r.parsed = message{}
		}
		r.message = data[:n]
	}
	return n
}

func (r *record) set(key, value []byte, kind jsonparser.ValueType) {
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

// trim also drops a byte order mark, and the zeros that a power cut leaves.
func trim(line []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n\x00")
}

// whole reports whether a line with no line feed holds only complete records.
func whole(line []byte) bool {
	for line = trim(line); len(line) > 0; line = trim(line) {
		var err error
		if line, err = new(record).scan(line); err != nil {
			return false
		}
	}
	return true
}

// field returns the string at a path of keys, or nothing.
func field(object []byte, keys ...string) string {
	value, kind, _, err := jsonparser.Get(object, keys...)
	if err != nil || (kind != jsonparser.String && kind != jsonparser.Number) {
		return ""
	}
	return decode(value)
}

// decode unescapes a JSON string. A huge one loses its middle, from one word break to another
// so that no token is cut in two, and a bad escape leaves the text as it was stored.
func decode(raw []byte) string {
	const half = 128 << 10
	if len(raw) > 2*half {
		head := raw[:half]
		tail := raw[len(raw)-half:]
		if i := bytes.LastIndexByte(head, ' '); i > half/2 {
			head = head[:i]
		} else if i := bytes.LastIndexByte(head, '\\'); i > half-12 {
			head = bytes.TrimRight(head[:i], `\`)
		}
		if i := bytes.IndexByte(tail, ' '); i >= 0 && i < half/2 {
			tail = tail[i+1:]
		}
		return decode(head) + " … " + decode(tail)
	}
	s, err := jsonparser.ParseString(raw)
	if err != nil {
		s = string(raw)
	}
	if utf8.ValidString(s) { // far quicker than the repair
		return s
	}
	return strings.ToValidUTF8(s, "\ufffd")
}
