package transcript

import (
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/internal/text"
)

// message holds the raw fields of a user or assistant message.
type message struct {
	content, model, usage, stopReason []byte
	contentKind                       jsonparser.ValueType
}

func scanMessage(data []byte) (m message, err error) {
	_, err = split(data, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "content":
			m.content, m.contentKind = value, kind
		case "model":
			m.model = value
		case "usage":
			m.usage = value
		case "stop_reason":
			m.stopReason = value
		}
	})
	if err != nil || m.contentKind != jsonparser.String && m.contentKind != jsonparser.Array && m.usage == nil {
		return m, errDamaged
	}
	return m, nil
}

// block holds the raw fields of one part of a message.
type block struct {
	kind, text, id, name, input, content []byte
	contentKind                          jsonparser.ValueType
	isError                              bool
}

// eachBlock visits the parts of some content. A plain string counts as one text block.
func eachBlock(content []byte, kind jsonparser.ValueType, visit func(*block)) error {
	if kind == jsonparser.String {
		visit(&block{kind: []byte("text"), text: content})
	}
	if kind != jsonparser.Array {
		return nil
	}
	var damage error
	_, err := split(content, func(_, item []byte, kind jsonparser.ValueType) {
		var b block
		if _, err := split(item, b.set); kind != jsonparser.Object || err != nil {
			damage = errDamaged
			return
		}
		visit(&b)
	})
	if err != nil {
		return errDamaged
	}
	return damage
}

func (b *block) set(key, value []byte, kind jsonparser.ValueType) {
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
		b.content, b.contentKind = value, kind
	case "is_error":
		b.isError = isTrue(value)
	}
}

// contentText joins the text blocks of a result or a queued prompt.
func contentText(content []byte, kind jsonparser.ValueType) string {
	var parts []string
	_ = eachBlock(content, kind, func(b *block) { // keep the blocks that can be read
		if string(b.kind) == "text" {
			parts = append(parts, decode(b.text))
		}
	})
	return strings.Join(parts, "\n")
}

func (p *parser) user(r *record) error {
	m, err := scanMessage(r.message)
	if err != nil {
		return err
	}
	var parts []string
	interrupted, image := false, false
	err = eachBlock(m.content, m.contentKind, func(b *block) {
		switch string(b.kind) {
		case "tool_result":
			p.result(b, r.toolResult)
		case "image":
			image = true
		case "text":
			if r.meta && !r.summary {
				return
			}
			switch body := decode(b.text); {
			case r.summary || strings.HasPrefix(body, summaryOpening):
				p.emit(p.event(Summary, body))
			case strings.HasPrefix(body, interruptNotice):
				interrupted = true
			default:
				if body = typed(body); body != "" {
					parts = append(parts, body)
				}
			}
		}
	})
	if interrupted {
		p.emit(p.event(Interrupt, ""))
	}
	if image && len(parts) == 0 && !r.meta {
		parts = []string{"[an image]"}
	}
	if byHuman(field(r.origin, "kind")) {
		p.request(strings.Join(parts, "\n"), false)
	}
	return err
}

func byHuman(origin string) bool { return origin == "" || origin == "human" }

func (p *parser) assistant(r *record) error {
	m, err := scanMessage(r.message)
	if err != nil {
		return err
	}
	synthetic := string(m.model) == "<synthetic>"
	err = eachBlock(m.content, m.contentKind, func(b *block) {
		switch string(b.kind) {
		case "tool_use":
			p.call(b)
		case "text":
			body := strings.TrimSpace(decode(b.text))
			switch {
			case r.apiError || synthetic && strings.HasPrefix(body, "API Error"):
				p.emit(p.event(APIError, body))
			case !synthetic && body != "" && body != "(no content)":
				e := p.event(Reply, body)
				e.MidTurn = string(m.stopReason) == "tool_use"
				p.emit(e)
			}
		}
	})
	if tokens := contextTokens(m.usage); tokens > 0 && !synthetic {
		e := p.event(Usage, "")
		e.Tokens, e.Model = tokens, text.Head(string(m.model), 200)
		p.emit(e)
	}
	return err
}

func contextTokens(usage []byte) (tokens int64) {
	_ = jsonparser.ObjectEach(usage, func(key, value []byte, _ jsonparser.ValueType, _ int) error { // no usage, no tokens
		switch string(key) {
		case "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens":
			if n, err := jsonparser.ParseInt(value); err == nil && n > 0 && n < 1<<40 {
				tokens += n
			}
		}
		return nil
	})
	return tokens
}
