package transcript

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/pkg/text"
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

// parser turns lines into events.
type parser struct {
	cursor   *Cursor
	visit    func(Event) bool
	stopped  bool
	dequeued bool    // the next request comes from the queue
	base     Event   // the fields that the current record's events share
	current  record  // reused, to spare an allocation for each
	early    []Event // results whose call has not been read yet
}

func (p *parser) emit(e Event) {
	if !p.visit(e) {
		p.stopped = true
	}
}

func (p *parser) event(kind Kind, body string) Event {
	e := p.base
	e.Kind = kind
	e.Text = body
	return e
}

// line reads the records on one line; a crash or two writers can leave several there.
func (p *parser) line(line []byte) {
	for line = trim(line); len(line) > 0; {
		r := &p.current
		*r = record{}
		rest, err := r.scan(line)
		if err != nil {
			p.cursor.Damaged++
			line = recordAfterDamage(line)
			if line == nil {
				return
			}
			continue
		}
		if p.record(r, line[:len(line)-len(rest)]) != nil {
			p.cursor.Damaged++
		}
		line = trim(rest)
	}
}

// recordAfterDamage finds a whole record that was appended to a cut one.
func recordAfterDamage(line []byte) []byte {
	for _, start := range [...]string{`{"parentUuid":`, `{"type":"user"`, `{"type":"assistant"`} {
		if i := bytes.LastIndex(line, []byte(start)); i > 0 && whole(line[i:]) {
			return line[i:]
		}
	}
	return nil
}

func (p *parser) record(r *record, raw []byte) error {
	switch string(r.kind) {
	case "user":
		p.begin(r, raw)
		return p.user(r)
	case "assistant":
		p.begin(r, raw)
		p.cursor.Linked = p.cursor.Linked || len(r.parent) > 0
		return p.assistant(r)
	case "attachment":
		p.attachment(r, raw)
		p.aside(r)
	case "queue-operation":
		p.begin(r, raw)
		p.queue(string(r.operation), r.content)
	case "system":
		p.system(r, raw)
		p.aside(r)
	case "pr-link":
		p.begin(r, raw)
		p.emit(p.event(PullRequest, decode(r.url)))
	case "progress":
		return p.progress(r)
	}
	return nil
}

func (p *parser) system(r *record, raw []byte) {
	switch string(r.subtype) {
	case "compact_boundary":
		p.begin(r, raw)
		p.emit(p.event(Compaction, ""))
	case "local_command":
		if command := decode(r.content); strings.HasPrefix(command, "<command-name>") {
			p.begin(r, raw)
			p.request(r, typed(command), true)
		}
	}
}

func (p *parser) begin(r *record, raw []byte) {
	b := &p.base
	b.Offset = p.cursor.Offset
	b.Subagent = r.sidechain
	b.Record = string(r.uuid)
	if b.Record == "" {
		b.Record = text.Hash(string(raw[max(0, len(raw)-4096):]))
	}
	b.Time, _ = time.Parse(time.RFC3339, string(r.timestamp)) // zero if absent
	switch {
	case r.inTeam && r.named:
		b.Driver = Teammate
	case r.scripted:
		b.Driver = Script
	default:
		b.Driver = ""
	}
	reuse(&b.Session, r.session)
	reuse(&b.Dir, r.cwd)
	reuse(&b.Branch, r.branch)
}

// reuse spares an allocation for fields that rarely change from one record to the next.
func reuse(field *string, raw []byte) {
	if *field != string(raw) {
		*field = decode(raw)
	}
}

func (p *parser) attachment(r *record, raw []byte) {
	switch field(r.attachment, "type") {
	case "queued_command":
		p.begin(r, raw)
		prompt, kind, _, _ := jsonparser.Get(r.attachment, "prompt") // none has no text
		body := contentText(prompt, kind)
		p.notice(body)
		mode := field(r.attachment, "commandMode")
		origin := field(r.attachment, "origin", "kind")
		if cmp.Or(mode, "prompt") == "prompt" && byHuman(origin) && !r.meta {
			p.request(r, typed(body), true)
		}
	case "model":
		p.begin(r, raw)
		e := p.event(Model, "")
		e.Model = field(r.attachment, "identity", "modelId")
		p.emit(e)
	case "plan_mode_exit", "plan_file_reference":
		p.begin(r, raw)
		if exists, err := jsonparser.GetBoolean(r.attachment, "planExists"); exists || err != nil {
			p.emit(p.event(Plan, field(r.attachment, "planFilePath")))
		}
	}
}

// progress reads the subagent records that some clients nest in the main transcript.
func (p *parser) progress(r *record) error {
	var data, inner record
	if _, err := data.scan(r.data); err != nil || !bytes.HasPrefix(data.message, []byte("{")) {
		return nil //nolint:nilerr // Other kinds of progress have no message.
	}
	nested := data.message
	if _, err := inner.scan(nested); err != nil {
		return err
	}
	if kind := string(inner.kind); kind != "user" && kind != "assistant" {
		return nil
	}
	inner.sidechain = true
	inner.session = r.session
	inner.cwd = r.cwd
	return p.record(&inner, nested)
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
