package briefing

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Report is the Observed of one session: a Digest, or failing that the text that a document stores.
type Report struct {
	About  string // completes "Observed in …"
	Digest *digest.Digest
	Stored string
}

// Empty reports whether there is nothing to tell.
func (r Report) Empty() bool { return r.Digest == nil && r.Stored == "" }

// Markdown writes the whole report.
func (r Report) Markdown() string { return redact.Text(r.Digest.Markdown() + r.Stored) }

// LatestRequest returns what the user last typed, or nothing.
func (r Report) LatestRequest() string {
	if r.Digest == nil {
		_, rest, _ := strings.Cut(r.Stored, "\n"+latestLabel)
		request, _, _ := strings.Cut(rest, "\"\n")
		return strings.TrimSuffix(request, `"`)
	}
	if len(r.Digest.Requests) == 0 {
		return ""
	}
	return r.Digest.Requests[len(r.Digest.Requests)-1].Text
}

const latestLabel = `- Latest: "`

// storedSection quotes a report that a document holds. Its newest lines go in first.
func storedSection(stored string) *section {
	s := prose("", "the report", sentences, stored)
	s.prose = false
	for i, l := range s.lines {
		l.order = -float64(i)
		if text.HasAnyPrefix(l.text, "#", latestLabel) {
			l.rank = latestRequest
		}
		l.shorten(text.Clip(l.text, 120))
	}
	return s
}

// observed ranks the lines of one report.
func (in *Input) observed(report Report) []*section {
	d := report.Digest
	top := &section{heading: "## Observed in " + document.Neutralise(report.About)}
	sections := []*section{top}
	if d == nil {
		stored := storedSection(report.Stored)
		stored.parent = top
		return append(sections, stored)
	}
	for _, part := range d.Frame() {
		s := list("### "+document.Neutralise(part.Heading), strings.ToLower(part.Heading), frame, part.Facts)
		s.parent = top
		switch part.Heading {
		case digest.SessionHeading:
			rankSession(s)
		case digest.FilesHeading:
			s.lines = fileLines(d.Files, d.OmittedFiles)
		case digest.TodosHeading:
			keepFirst(s.lines, 8)
		case digest.CheckHeading:
		default:
			keepLast(s.lines, 5)
		}
		sections = append(sections, s)
	}
	account := accountSection(withinReach(d.Account(), in.MaxBytes), in.UserFirst)
	account.parent = top
	return append(sections, account)
}

func rankSession(s *section) {
	var cutOff, background []*line
	for _, l := range s.lines {
		l.rank = latestRequest
		l.order = 1
		if strings.HasPrefix(l.text, "- Cut off") {
			cutOff = append(cutOff, l)
		} else if strings.HasPrefix(l.text, "- Started in the background") {
			background = append(background, l)
		}
	}
	keepLast(cutOff, 4)
	keepLast(background, 2)
}

// keepFirst lets the rest of a long list give way to the account.
func keepFirst(lines []*line, n int) {
	for i, l := range lines[min(n, len(lines)):] {
		l.rank = sentences
		l.order = float64(i)/10 - 2.5
	}
}

func keepLast(lines []*line, n int) {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	keepFirst(lines, n)
}

// openingLength is how many characters of each request go in before any gets more.
const openingLength = 84

// withinReach drops the turns whose requests could not fit beside the newer ones, so that no work is spent on them.
func withinReach(account []digest.Passage, room int) []digest.Passage {
	for i, passage := range slices.Backward(account) {
		if passage.By != digest.User || room == 0 {
			continue
		}
		room -= len(passage.Before) + min(openingLength, len(passage.Excerpts[0].Text))
		if room <= 0 {
			second := slices.IndexFunc(account, func(p digest.Passage) bool { return p.Turn > 1 })
			return slices.Delete(account, min(max(0, second), i), i)
		}
	}
	return account
}

func accountSection(account []digest.Passage, userFirst bool) *section {
	s := &section{heading: "### " + digest.AccountHeading, name: "what was said", excerpts: true}
	var request *line
	for _, passage := range account {
		g := &group{before: passage.Before, after: passage.After, sentences: true}
		byUser := passage.By == digest.User || passage.By == digest.Comment
		byPlace := map[int]*line{}
		for _, e := range withoutRefuted(passage, g) {
			l := &line{text: e.Text, rank: rankOfRole(e.Role), order: -e.Worth, group: g, place: e.Place}
			byPlace[e.Place] = l
			if e.Under > 0 {
				l.heading = byPlace[e.Under]
			}
			switch {
			case passage.By == digest.User && e.Place == 0:
				request = l
				shortenOpening(l, e.Role)
			case e.Role == digest.Outcome:
				l.needs = request
			case e.Role == digest.Detail:
				l.needs = request
				l.mayRepeat = passage.By != digest.Choice
			}
			if userFirst && !byUser && l.rank == lastWord {
				l.rank = outcomes
			}
			if userFirst && byUser {
				l.rank = min(l.rank, openings)
				l.fullRank = min(l.fullRank, openings)
				l.order += when(e.Role == digest.Detail, 10)
			}
			s.lines = append(s.lines, l)
		}
	}
	return s
}

func when(condition bool, amount float64) float64 {
	if condition {
		return amount
	}
	return 0
}

// withoutRefuted leaves out filler, and what a later message corrects. An answer that was taken back is still
// mentioned, or its request would seem to have had none.
func withoutRefuted(passage digest.Passage, g *group) []digest.Excerpt {
	standing := slices.DeleteFunc(slices.Clone(passage.Excerpts), func(e digest.Excerpt) bool { return e.Role >= digest.Filler })
	if len(standing) > 0 || passage.By != digest.Answer || passage.Excerpts[0].Role != digest.Refuted {
		return standing
	}
	g.before = "  - "
	return []digest.Excerpt{{Text: "The model gave an answer that it later took back.", Role: digest.Outcome, Worth: float64(passage.Turn)}}
}

func shortenOpening(l *line, role digest.Role) {
	if role == digest.Latest {
		return
	}
	if opening := text.Characters(l.text, openingLength); len(l.text) > len(opening)+10 {
		l.short = text.Opening(l.text, len(opening))
		l.fullRank = sentences
		l.fullOrder = -7 // as the rest of a user's short message
	}
}

func rankOfRole(role digest.Role) rank {
	switch role {
	case digest.Latest:
		return latestRequest
	case digest.LastWord:
		return lastWord
	case digest.Opening:
		return openings
	case digest.Outcome:
		return outcomes
	default:
		return sentences
	}
}
