package search

import (
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// passageBytes is long enough to answer by itself, and short enough for several to be shown.
const passageBytes = 600

// passage is a stretch of one long part, or several short neighbours.
type passage []Part

// passages cuts a session.
func (s *session) passages() (all []passage) {
	seen := map[string]bool{}
	size := 0
	for _, part := range s.parts {
		if part.copied || isSearch(part) {
			continue
		}
		for _, piece := range pieces(strings.ReplaceAll(part.Text, "**", "")) {
			if seen[piece] {
				continue
			}
			seen[piece] = true
			if all == nil || size+len(piece) > passageBytes {
				all = append(all, nil)
				size = 0
			}
			part.Text = piece
			all[len(all)-1] = append(all[len(all)-1], part)
			size += len(piece)
		}
	}
	return all
}

// isSearch recognises a question put to us, which would be its own best answer.
func isSearch(part Part) bool {
	asked := part.Speaker == byUser && strings.HasPrefix(part.Text, "/") && strings.Contains(text.Head(part.Text, 30), "handoff-more")
	return asked || (part.Speaker == aCommand && strings.Contains(part.Text, "handoff-search "))
}

// pieces cuts a text at paragraphs where it can, else at lines or words.
func pieces(s string) (all []string) {
	for len(s) > passageBytes*5/4 {
		head := text.Head(s, passageBytes)
		for _, gap := range []string{"\n\n", "\n", " "} {
			if i := strings.LastIndex(head, gap); i > passageBytes/2 {
				head = head[:i]
				break
			}
		}
		all = append(all, head)
		s = strings.TrimSpace(s[len(head):])
	}
	return append(all, s)
}

func (p passage) row() (row index.Row) {
	for _, part := range p {
		column := &row.Prose
		switch part.Speaker {
		case byUser:
			column = &row.User
		case anError, aSummary:
			column = &row.Minor
		case aCommand, anEdit:
			column = &row.Trace
		}
		*column += query.Indexed(part.Text)
	}
	return row
}

// entry prepares a session for the index.
func (s *session) entry(size int64) index.Entry {
	passages := s.passages()
	e := index.Entry{Session: index.Session{ID: s.ID, Agent: s.Agent, End: s.end, Size: size, Passages: len(passages)}}
	for _, p := range passages {
		e.Rows = append(e.Rows, p.row())
	}
	for path := range s.files {
		e.Files = append(e.Files, text.Line(path))
	}
	for c := range s.commits {
		e.Commits = append(e.Commits, c.Hash+" "+text.Line(c.Subject))
	}
	return e
}
