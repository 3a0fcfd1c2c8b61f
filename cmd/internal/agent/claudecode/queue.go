package claudecode

import (
	"bytes"
	"slices"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// request emits what the user typed, unless the queue has just done so.
func (p *parser) request(r *record, body string, midTurn bool) {
	if body == "" {
		return
	}
	e := p.event(transcript.Request, body)
	e.MidTurn = midTurn
	e.Typed = field(r.origin, "kind") == "human"
	if e.Subagent {
		p.emit(e)
		return
	}
	key := text.Hash(body)
	if i := slices.Index(p.memo.Delivered, key); i >= 0 && midTurn {
		p.memo.Delivered = slices.Delete(p.memo.Delivered, i, i+1)
		return
	}
	p.take(func(e *transcript.Event) bool { return e.Kind == transcript.Request && e.Tool.ID == key })
	if !midTurn {
		p.endTurn()
		parent := text.Head(string(r.parent), 64)
		e.Replaces = parent != "" && parent == p.memo.Parent
		e.Follows = p.follows(r)
		p.memo.Parent = parent
	}
	p.emit(e)
}

// queue follows the prompts typed while the model works. Some clients record them nowhere else.
// The client's own notices keep their place in it, with no text, so that removals line up.
func (p *parser) queue(operation string, content []byte) {
	kind := jsonparser.String
	if bytes.HasPrefix(content, []byte(`[{"`)) {
		kind = jsonparser.Array
	}
	whole := contentText(content, kind)
	body := typed(whole)
	key := text.Hash(body)
	queued := func(e *transcript.Event) bool {
		isQueued := e.Kind == transcript.Request && e.MidTurn
		return isQueued && (content == nil || e.Tool.ID == key)
	}
	c := p.at
	switch operation {
	case "enqueue":
		p.notice(whole)
		e := p.event(transcript.Request, body)
		e.MidTurn = true
		e.Tool = &transcript.Tool{ID: key}
		p.wait(e)
	case "dequeue": // a user record follows, unless the client dies first
		if i := slices.IndexFunc(c.Waiting, func(e transcript.Event) bool { return queued(&e) }); i >= 0 {
			c.Waiting[i].MidTurn = false
		}
		p.dequeued = true
	case "popAll": // taken back into the editor
		c.Waiting = slices.DeleteFunc(c.Waiting, func(e transcript.Event) bool { return e.Kind == transcript.Request })
	case "remove":
		if e, ok := p.take(queued); ok && e.Text != "" {
			p.memo.Delivered = append(p.memo.Delivered[max(0, len(p.memo.Delivered)-maxWaiting):], e.Tool.ID)
			e = p.event(transcript.Request, e.Text)
			e.MidTurn = true
			p.emit(e)
		}
	}
}

// dropDequeued forgets the prompts that had left the queue, now that their record has come.
func (p *parser) dropDequeued() {
	p.at.Waiting = slices.DeleteFunc(p.at.Waiting, func(e transcript.Event) bool {
		return e.Kind == transcript.Request && !e.MidTurn
	})
}
