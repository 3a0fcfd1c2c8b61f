package claudecode

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// message holds the raw fields of a user or assistant message.
type message struct {
	content                  blocks
	hasContent               bool
	model, usage, stopReason []byte
}

func (m *message) Enter(key, data []byte) (n int) {
	if string(key) == "content" && bytes.HasPrefix(data, []byte("[")) {
		n = m.content.read(data)
		m.hasContent = true
	}
	return n
}

func (m *message) Set(key, value []byte, kind jsonparser.ValueType) {
	switch string(key) {
	case "content":
		if kind == jsonparser.String {
			m.content = blocks{list: []block{{kind: []byte("text"), text: value}}}
			m.hasContent = true
		}
	case "model":
		m.model = value
	case "usage":
		m.usage = value
	case "stop_reason":
		m.stopReason = value
	}
}

// damage is set if the message, or any of its blocks, could not be read.
func (m *message) damage() error {
	empty := !m.hasContent && m.usage == nil
	if m.content.damaged || empty {
		return agent.ErrDamaged
	}
	return nil
}

// maxBlocks bounds memory. The client writes a record for each block, or a few dozen in one.
const maxBlocks = 4096

// blocks are the parts of some content that could be read.
type blocks struct {
	list    []block
	damaged bool
}

func (bs *blocks) read(array []byte) int {
	*bs = blocks{}
	n, err := agent.Split(array, bs)
	bs.damaged = bs.damaged || err != nil
	return n
}

func (bs *blocks) Enter(_, data []byte) (n int) {
	if last := len(bs.list); last < maxBlocks && bytes.HasPrefix(data, []byte("{")) {
		bs.list = append(bs.list, block{})
		n, _ = agent.Split(data, &bs.list[last])
		if n == 0 { // set then counts it
			bs.list = bs.list[:last]
		}
	}
	return n
}

func (bs *blocks) Set(_, _ []byte, _ jsonparser.ValueType) { bs.damaged = true }

// block holds the raw fields of one part of a message.
type block struct {
	kind, text, id, name, input, content []byte
	contentKind                          jsonparser.ValueType
	isError                              bool
}

func (*block) Enter(_, _ []byte) int { return 0 }

func (b *block) Set(key, value []byte, kind jsonparser.ValueType) {
	switch string(key) {
	case "type":
		b.kind = value
	case "text":
		if kind == jsonparser.String {
			b.text = value
		}
	case "id", "tool_use_id":
		b.id = value
	case "name":
		b.name = value
	case "input":
		b.input = value
	case "content":
		b.content = value
		b.contentKind = kind
	case "is_error":
		b.isError = isTrue(value)
	}
}

// contentText joins the text blocks of a result or a queued prompt.
func contentText(content []byte, kind jsonparser.ValueType) string {
	if kind == jsonparser.String {
		return agent.Decode(content)
	}
	var bs blocks
	if kind == jsonparser.Array {
		bs.read(content)
	}
	var parts []string
	for _, b := range bs.list {
		if string(b.kind) == "text" {
			parts = append(parts, agent.Decode(b.text))
		}
	}
	return strings.Join(parts, "\n")
}

func (p *parser) user(r *record) error {
	p.dropDequeued()
	var parts []string
	var interrupted, image, results bool
	origin := field(r.origin, "kind")
	for i := range r.parsed.content.list {
		switch b := &r.parsed.content.list[i]; string(b.kind) {
		case "tool_result":
			p.result(b, r)
			results = true
		case "image":
			image = true
		case "text":
			body := agent.Decode(b.text)
			p.notice(body)
			switch {
			case r.summary, !r.meta && strings.HasPrefix(body, summaryOpening):
				p.emit(p.event(transcript.Summary, summaryText(body)))
			case r.meta:
			case strings.HasPrefix(body, interruptNotice) && strings.HasSuffix(strings.TrimSpace(body), "]"):
				interrupted = true
			case origin == "human":
				parts = append(parts, fromPerson(body))
			default:
				parts = append(parts, typed(body))
			}
		}
	}
	if interrupted {
		p.emit(p.event(transcript.Interrupt, ""))
	}
	request := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	if image && request == "" && !r.meta {
		request = "[an image]"
	}
	if request != "" && byHuman(origin) {
		p.request(r, request, false)
	} else if !results && !interrupted {
		p.aside(r)
	}
	return r.parsed.damage()
}

func byHuman(origin string) bool { return origin == "" || origin == "human" }

func (p *parser) assistant(r *record) error {
	m := &r.parsed
	synthetic := string(m.model) == "<synthetic>"
	for i := range m.content.list {
		switch b := &m.content.list[i]; string(b.kind) {
		case "tool_use":
			p.call(b)
		case "text":
			body := strings.TrimSpace(agent.Decode(b.text))
			switch {
			case r.apiError, synthetic && strings.HasPrefix(body, "API Error"):
				p.emit(p.event(transcript.APIError, body))
			case !synthetic && body != "" && body != "(no content)":
				e := p.event(transcript.Reply, body)
				e.MidTurn = string(m.stopReason) == "tool_use"
				p.emit(e)
			}
		}
	}
	if p.at.Skim || synthetic {
		return m.damage()
	}
	if tokens := contextTokens(m.usage); tokens > 0 {
		e := p.event(transcript.Usage, "")
		e.Tokens = tokens
		e.Model = text.Head(string(m.model), 200)
		p.emit(e)
	}
	return m.damage()
}

func contextTokens(usage []byte) (tokens int64) {
	var last int64
	_ = jsonparser.ObjectEach(usage, func(key, value []byte, _ jsonparser.ValueType, _ int) error { // no usage, no tokens
		switch string(key) {
		case "iterations":
			last = lastIteration(value)
		case "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens":
			if n, err := jsonparser.ParseInt(value); err == nil && n > 0 && n < 1<<40 {
				tokens += n
			}
		}
		return nil
	})
	return cmp.Or(last, tokens)
}

// lastIteration returns the context of a reply that took several requests, whose usage is their sum.
func lastIteration(iterations []byte) (tokens int64) {
	_, _ = jsonparser.ArrayEach(iterations, func(usage []byte, _ jsonparser.ValueType, _ int, _ error) { // as above
		if field(usage, "type") == "message" {
			tokens = contextTokens(jsonparser.Delete(slices.Clone(usage), "iterations"))
		}
	})
	return tokens
}
