package install

import (
	"strconv"
	"strings"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Each edit parses the text again. So that a huge file is parsed once, whatever no edit can touch is
// first folded into short strings, which String unfolds.

const foldFrom = 4 << 10

type span struct{ from, to int }

// fold returns a copy of t that is cheap to edit.
func (t *jsonText) fold() *jsonText {
	mark := "folded-" + text.Hash(t.body) + "-"
	folded := &jsonText{bom: t.bom}
	var body strings.Builder
	done := 0
	for i, s := range t.untouched(t.get()) {
		if s.to-s.from < foldFrom {
			continue
		}
		placeholder := installd.JSON(mark + strconv.Itoa(i))
		folded.unfoldings = append(folded.unfoldings, placeholder, t.body[s.from:s.to])
		body.WriteString(t.body[done:s.from] + placeholder)
		done = s.to
	}
	folded.splice(0, 0, body.String()+t.body[done:])
	return folded
}

// untouched returns, in order, the values below n and the runs of its elements that no edit looks at.
func (t *jsonText) untouched(n node) (spans []span) {
	children := n.children()
	joins := false
	for i, child := range children {
		whole := span{child.StartOffset, child.EndOffset}
		edited := text.InList("hooks permissions allow statusLine model", child.key()) || (n.key() == "hooks" && n.is('{'))
		// The first and last elements show the layout.
		matters := i == 0 || i == len(children)-1 || strings.Contains(t.raw(child), "handoff")
		switch {
		case n.is('{') && edited:
			spans = append(spans, t.untouched(child)...)
		case n.is('{'):
			spans = append(spans, whole)
		case matters:
			joins = false
		case joins:
			spans[len(spans)-1].to = whole.to
		default:
			spans = append(spans, whole)
			joins = true
		}
	}
	return spans
}
