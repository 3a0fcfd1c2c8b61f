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
		return text.Line(strings.TrimSuffix(request, `"`))
	}
	if len(r.Digest.Requests) == 0 {
		return ""
	}
	return r.Digest.Requests[len(r.Digest.Requests)-1].Text
}

const latestLabel = `- Latest: "`

// storedSection quotes a report that a document holds. Each line goes in short before any does whole, the newest first.
func storedSection(stored string) *section {
	s := prose("", "the report", sentences, stored)
	s.prose = false
	isFact := true
	for i, l := range s.lines {
		l.order = -float64(i)
		if strings.HasPrefix(l.text, "#") {
			isFact = !strings.HasPrefix(l.text, "### What ")
		}
		switch {
		case text.HasAnyPrefix(l.text, "#", latestLabel):
			l.rank = latestRequest
		case isFact:
			l.order = float64(i - 2*len(s.lines))
		case strings.HasPrefix(l.text, digest.Indent):
			l.rank = details
			l.needs = s.lines[i-1]
		}
		l.shorten(digest.Opening(l.text, 120))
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
	before, live := digest.SplitAccount(d.Account())
	for _, part := range d.Frame() {
		s := list("### "+document.Neutralise(part.Heading), strings.ToLower(part.Heading), frame, part.Facts)
		s.parent = top
		switch part.Heading {
		case digest.StandingHeading:
			rankStanding(s)
			s.name = "the last turn"
			s.excerpts = true
			s.lines = append(s.lines, in.liveLines(live, d.CutShort())...)
		case digest.FilesHeading:
			s.lines = fileLines(d.Files, d.OmittedFiles)
		case digest.TodosHeading:
			keepFirst(s.lines, 8)
		case digest.CheckHeading:
			rankChecks(s)
		default:
			keepLast(s.lines, 5)
		}
		sections = append(sections, s)
	}
	account := &section{
		heading:  "### " + digest.AccountHeading,
		name:     "what was said",
		excerpts: true,
		parent:   top,
		lines:    passageLines(before),
	}
	promote(linesBy(account.lines, isUsers), earlierRequests, in.Room.share(15))
	if in.UserFirst {
		promote(linesBy(account.lines, isUsers), earlierRequests, in.Room)
	}
	return append(sections, account)
}

func rankStanding(s *section) {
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

// rankChecks lets the earlier checks that show no failure give way to the account.
func rankChecks(s *section) {
	for i, l := range s.lines {
		hasOutput := i+1 < len(s.lines) && strings.HasPrefix(s.lines[i+1].text, "- Output: ")
		if strings.HasPrefix(l.text, "- Output: ") {
			l.needs = s.lines[i-1]
		} else if i > 0 && !hasOutput && strings.Contains(l.text, "` exited 0") {
			l.rank = sentences
			l.order = -3
		}
	}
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

// passageLines makes a line of each sentence. What the model said needs the opening of its request.
func passageLines(passages []digest.Passage) (lines []*line) {
	var request *line
	for i := range passages {
		p := &passages[i]
		g := &group{before: p.Before, after: p.After, passage: p}
		for at, e := range p.Excerpts {
			l := &line{text: e.Text, rank: sentences, order: -e.Worth, group: g, at: at}
			l.mayRepeat = (!isUsers(p) && !e.Lead) || e.Cues.Has(digest.Code)
			if e.Filler {
				l.rank = filler
			}
			g.lines = append(g.lines, l)
		}
		if p.By == digest.User {
			request = g.lines[0]
		}
		for at, e := range p.Excerpts {
			if e.Needs >= 0 {
				g.lines[at].needs = g.lines[e.Needs]
			} else if g.lines[at] != request {
				g.lines[at].needs = request
			}
		}
		lines = append(lines, g.lines...)
	}
	return lines
}

func isUsers(p *digest.Passage) bool {
	return p.By == digest.User || p.By == digest.Comment || p.By == digest.Choice
}

func linesBy(lines []*line, pass func(*digest.Passage) bool) []*line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return !pass(l.group.passage) })
}

// liveLines puts the last turn before all older ones: its request, and then all that followed if it was cut short, or else its answer.
func (in *Input) liveLines(live []digest.Passage, cutShort bool) []*line {
	lines := passageLines(live)
	requests := linesBy(lines, isUsers)
	for _, l := range requests {
		// A request that is too long loses its middle.
		if isNearAnEnd(l) {
			l.order -= 10
		}
	}
	if half := in.Room.share(50); half.holds(sizeOfAll(requests)) {
		promote(requests, latestRequest, in.Room)
	} else {
		promote(slices.DeleteFunc(requests, isMiddleCode), latestRequest, in.Room.share(36))
	}
	first := slices.IndexFunc(live, func(p digest.Passage) bool { return p.By == digest.User })
	if first > 0 { // "yes" means nothing by itself
		promote(lines[:len(live[0].Excerpts)], liveTurn, in.Room.share(12))
	}
	since := slices.DeleteFunc(slices.Clone(lines), func(l *line) bool {
		p := l.group.passage
		isBefore := first > 0 && p == &live[0]
		isOnTheWay := !cutShort && p.By == digest.Model
		isUsersSide := isUsers(p) || isBefore
		return isUsersSide || isOnTheWay || l.rank == filler
	})
	promote(since, liveTurn, in.Room.share(25))
	if cutShort {
		// What it only wondered about on the way competes with the older turns.
		isGuess := func(l *line) bool { return l.group.passage.Excerpts[l.at].Cues.Has(digest.Guess) }
		promote(slices.DeleteFunc(since, isGuess), moreLiveTurn, in.Room)
	}
	return lines
}

func isNearAnEnd(l *line) bool { return min(l.at, len(l.group.lines)-1-l.at) < 3 }

func isMiddleCode(l *line) bool {
	return !isNearAnEnd(l) && l.group.passage.Excerpts[l.at].Cues.Has(digest.Code)
}

func sizeOfAll(lines []*line) (size Room) {
	for _, l := range lines {
		size = size.plus(sizeOf(l.text))
	}
	return size
}
