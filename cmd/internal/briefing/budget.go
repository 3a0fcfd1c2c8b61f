package briefing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// rank orders what is kept when not everything fits; the lowest goes in first.
type rank int

const (
	always rank = iota
	rules
	nextStep
	driftFound
	latestRequest
	files
	decisions
	dontDo
	openThreads
	otherNotes
	outcome // the last check, to-dos and last reply
	requests
	details // the full text of what went in short
	earlierObserved
	gitState
	log
)

// hugeLine is dropped alone, where a shorter line that does not fit ends its section.
const hugeLine = 1000

type line struct {
	text string
	rank rank
	// short may stand in for text, until the rank details is reached.
	short string
	// order breaks ties within a rank, lowest first.
	order int
	// group joins the lines that share it into one, after this opening.
	group string
	// continues marks a line that means nothing without the one before it.
	continues bool

	shown string
	kept  bool
}

type section struct {
	heading string
	name    string // in the notice of what was cut
	// prose is cut from the end; a list may lose any of its lines.
	prose bool
	// parent is a section whose heading this one needs above it.
	parent *section
	lines  []*line

	opened, stopped bool
	groups          map[string]bool
}

func (s *section) add(r rank, texts ...string) {
	for _, t := range texts {
		s.lines = append(s.lines, &line{text: t, rank: r})
	}
}

type page []*section

// step puts a line in, or replaces its short form with the full one.
type step struct {
	section *section
	index   int
	rank    rank
	upgrade bool
}

// fit keeps as many lines as room bytes allow, by rank.
func (p page) fit(room int) {
	var steps []step
	for _, s := range p {
		s.opened = false
		s.stopped = false
		s.groups = map[string]bool{}
		for i, l := range s.lines {
			l.kept = false
			steps = append(steps, step{s, i, l.rank, false})
			if l.short != "" {
				steps = append(steps, step{s, i, max(l.rank, details), true})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.section.lines[a.index].order, b.section.lines[b.index].order))
	})
	for _, st := range steps {
		if l := st.section.lines[st.index]; !st.upgrade {
			room -= st.section.take(st.index, room)
		} else if extra := len(l.text) - len(l.shown); l.kept && extra <= room {
			l.shown = l.text
			room = room - extra
		}
	}
}

// take keeps a line if it fits, and returns what that cost.
func (s *section) take(i, room int) int {
	l := s.lines[i]
	l.shown = cmp.Or(l.short, l.text)
	cost := len(l.shown) + len(", ")
	if !s.groups[l.group] {
		cost += len(l.group)
	}
	if l.group == "" {
		cost--
	}
	for open := s; open != nil && !open.opened; open = open.parent {
		cost += len(open.heading) + len("\n\n")
	}
	if s.stopped || l.continues && !s.lines[i-1].kept || cost > room && l.rank != always {
		s.stopped = s.stopped || s.prose && len(l.shown) < hugeLine
		return 0
	}
	for open := s; open != nil; open = open.parent {
		open.opened = true
	}
	l.kept = true
	s.groups[l.group] = true
	return cost
}

func (p page) String() string {
	var b strings.Builder
	for _, s := range p {
		if !s.opened {
			continue
		}
		if s.heading != "" {
			b.WriteString("\n\n" + s.heading)
		} else if len(s.lines) > 0 {
			b.WriteString("\n")
		}
		var fence text.Fence
		group := ""
		for _, l := range s.lines {
			switch {
			case !l.kept:
				continue
			case l.group != "" && l.group == group:
				b.WriteString(", " + l.shown)
			default:
				b.WriteString("\n" + l.group + l.shown)
				fence.Feed(l.group + l.shown)
			}
			group = l.group
		}
		if fence.Open != "" {
			b.WriteString("\n" + fence.Open)
		}
	}
	return strings.TrimLeft(b.String(), "\n") + "\n"
}

// cut names the sections that lost something.
func (p page) cut() (names []string) {
	for _, s := range p {
		dropped := 0
		shortened := false
		for _, l := range s.lines {
			if !l.kept && l.text != "" {
				dropped++
			}
			shortened = shortened || l.kept && l.shown != l.text
		}
		if dropped > 0 {
			names = append(names, s.name+" ("+text.Count(dropped, "line")+")")
		} else if shortened {
			names = append(names, s.name+" (shortened)")
		}
	}
	return names
}
