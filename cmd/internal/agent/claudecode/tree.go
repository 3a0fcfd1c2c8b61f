package claudecode

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// A transcript is a tree: /rewind leaves the undone records where they are, and the next request
// names an older parent.

// start stands for the parent of a conversation's first record.
const start = "start"

func (p *parser) parentID(r *record) string {
	if len(r.parent) > 0 {
		p.memo.Linked = true
		return text.Hash(string(r.parent))[:8]
	}
	// Some files have a null parent throughout, which says nothing.
	if r.orphan && (p.memo.Linked || p.at.Offset == 0) {
		return start
	}
	return ""
}

// anchor returns the record of the conversation that r goes on from, past the client's own.
func (p *parser) anchor(r *record) string {
	if len(r.parent) > 0 && string(r.parent) == p.memo.Aside {
		return p.memo.Anchor
	}
	return p.parentID(r)
}

// aside notes one of the client's own records, which may or may not stand between two turns.
func (p *parser) aside(r *record) {
	if r.sidechain || len(r.uuid) == 0 || len(r.uuid) > 64 {
		return
	}
	p.memo.Anchor = p.anchor(r)
	p.memo.Aside = string(r.uuid)
	if string(r.subtype) == "compact_boundary" {
		p.memo.Anchor = "" // it has no parent, and yet undoes nothing
	}
}

// follows returns [transcript.Event.Follows] for a request's record.
func (p *parser) follows(r *record) string {
	ids := slices.Compact([]string{p.parentID(r), p.anchor(r)})
	return strings.TrimSpace(strings.Join(ids, " "))
}
