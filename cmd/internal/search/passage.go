package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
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
	concludes := s.conclusions()
	for i, part := range s.parts {
		if isSearch(part) {
			continue
		}
		inCode := false
		for n, piece := range pieces(strings.ReplaceAll(part.Text, "**", "")) {
			isProminent := part.Speaker == byUser || part.Speaker == aPlan || concludes[part.Turn] == i
			part.leads = n == 0 && isProminent
			part.isCode, inCode = isMostlyCode(piece, inCode)
			if seen[piece] {
				continue
			}
			seen[piece] = true
			// A fork's copy ends with a turn, so no passage spans two.
			if all == nil || size+len(piece) > passageBytes || all[len(all)-1][0].Turn != part.Turn {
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
	return asked || (part.Speaker == aCommand && text.ContainsAny(part.Text, "handoff-search ", "handoff search "))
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

func (p passage) text() string {
	var whole strings.Builder
	for _, part := range p {
		whole.WriteString(part.Text + "\n")
	}
	return whole.String()
}

func (p passage) row() (row index.Row) {
	for _, part := range p {
		column := &row.Prose
		if part.leads && part.Speaker == aPlan { // it says what the user wants
			column = &row.User
		}
		if part.isCode {
			column = &row.Minor
		}
		switch part.Speaker {
		case byUser, aTitle:
			column = &row.User
		case anError, aSummary, bySubagent:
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
	for i, request := range s.requests {
		end, _ := slices.BinarySearchFunc(passages, i+2, func(p passage, turn int) int {
			return cmp.Compare(p[0].Turn, turn)
		})
		if record := policy.RecordHash(*request); record != "" && !request.Time.IsZero() {
			e.Turns = append(e.Turns, index.Turn{
				Record:  record,
				IsCopy:  request.Copied,
				Through: index.Prefix{Turns: i + 1, Passages: end},
			})
		}
	}
	for path := range s.files {
		e.Files = append(e.Files, text.Line(path))
	}
	for c := range s.commits {
		e.Commits = append(e.Commits, c.Hash+" "+text.Line(c.Subject))
	}
	return e
}

// conclusions maps each turn to its last reply of some length, as an index of the parts.
func (s *session) conclusions() map[int]int {
	const someLength = 150
	last := map[int]int{}
	for i, part := range s.parts {
		if part.Speaker == byModel && len(part.Text) >= someLength {
			last[part.Turn] = i
		}
	}
	return last
}

// isMostlyCode takes whether a piece begins inside a fenced block, and also returns whether it ends inside one.
func isMostlyCode(piece string, inCode bool) (mostly, endsInCode bool) {
	code := 0
	for line := range strings.Lines(piece) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			inCode = !inCode
		} else if inCode {
			code += len(line)
		}
	}
	return 2*code > len(piece), inCode
}
