package claudecode

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// parser turns lines into events.
type parser struct {
	memo     memo
	at       *agent.Position
	visit    func(transcript.Event) bool
	stopped  bool
	dequeued bool               // the next request comes from the queue
	base     transcript.Event   // the fields that the current record's events share
	current  record             // reused, to spare an allocation for each
	early    []transcript.Event // results whose call has not been read yet
}

// memo is what the parser keeps from one read to the next.
type memo struct {
	// Delivered identifies the queued requests that the client may be about to record again.
	Delivered []string `json:"delivered,omitempty"`
	// Parent is the record that the last request followed.
	Parent string `json:"parent,omitempty"`
	// Aside is the last of a run of the client's own records, and Anchor the record that the run hangs from.
	Aside  string `json:"aside,omitempty"`
	Anchor string `json:"anchor,omitempty"`
	// Title identifies the session's name.
	Title string `json:"title,omitempty"`
	// Linked means that some record has named its parent, so that one which names none starts afresh.
	Linked bool `json:"linked,omitempty"`
}

func (p *parser) emit(e transcript.Event) {
	if !p.visit(e) {
		p.stopped = true
	}
}

func (p *parser) event(kind transcript.Kind, body string) transcript.Event {
	e := p.base
	e.Kind = kind
	e.Text = body
	return e
}

// line reads the records on one line; a crash or two writers can leave several there.
func (p *parser) line(line []byte) {
	for line = agent.Trim(line); len(line) > 0; {
		r := &p.current
		*r = record{}
		rest, err := r.scan(line)
		if err != nil {
			p.at.Damaged++
			line = recordAfterDamage(line)
			if line == nil {
				return
			}
			continue
		}
		if p.record(r, line[:len(line)-len(rest)]) != nil {
			p.at.Damaged++
		}
		line = agent.Trim(rest)
	}
}

// recordAfterDamage finds a whole record that was appended to a cut one.
func recordAfterDamage(line []byte) []byte {
	for _, start := range [...]string{`{"parentUuid":`, `{"type":"user"`, `{"type":"assistant"`} {
		if i := bytes.LastIndex(line, []byte(start)); i > 0 && agent.Whole(line[i:]) {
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
		p.memo.Linked = p.memo.Linked || len(r.parent) > 0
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
		p.emit(p.event(transcript.PullRequest, agent.Decode(r.url)))
	case "custom-title": // the client repeats it
		title := field(raw, "customTitle")
		if id := text.Hash(title)[:8]; id != p.memo.Title {
			p.memo.Title = id
			p.begin(r, raw)
			p.emit(p.event(transcript.Title, title))
		}
	case "progress":
		return p.progress(r)
	}
	return nil
}

func (p *parser) system(r *record, raw []byte) {
	switch string(r.subtype) {
	case "compact_boundary":
		p.begin(r, raw)
		p.emit(p.event(transcript.Compaction, ""))
	case "local_command":
		if command := agent.Decode(r.content); strings.HasPrefix(command, "<command-name>") {
			p.begin(r, raw)
			p.request(r, typed(command), true)
		}
	}
}

func (p *parser) begin(r *record, raw []byte) {
	b := &p.base
	b.Offset = p.at.Offset
	b.Subagent = r.sidechain
	b.Record = string(r.uuid)
	if b.Record == "" {
		b.Record = text.Hash(string(raw[max(0, len(raw)-4096):]))
	}
	b.Time, _ = time.Parse(time.RFC3339, string(r.timestamp)) // zero if absent
	switch {
	case r.inTeam && r.named:
		b.Driver = transcript.Teammate
	case r.scripted:
		b.Driver = transcript.Script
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
		*field = agent.Decode(raw)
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
		e := p.event(transcript.Model, "")
		e.Model = field(r.attachment, "identity", "modelId")
		p.emit(e)
	case "plan_mode_exit", "plan_file_reference":
		p.begin(r, raw)
		if exists, err := jsonparser.GetBoolean(r.attachment, "planExists"); exists || err != nil {
			p.emit(p.event(transcript.Plan, field(r.attachment, "planFilePath")))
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
