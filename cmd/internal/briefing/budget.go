package briefing

import (
	"cmp"
	"slices"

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
	moreRules // of a pin so long that it would starve all of the above
	files
	decisions
	dontDo
	openThreads
	otherNotes
	frame   // the last check, commits and to-dos
	earlier // what earlier sessions get before the last one has its share
	lastWord
	openings // the first words of each request
	outcomes
	sentences
	details // the full text of what went in short
	moreEarlier
	earlierObserved
	gitState
	log
)

// hugeLine is dropped alone, where a shorter line that does not fit ends its section.
const hugeLine = 1000

// line is the unit that is kept or cut: a line of the briefing, or a part of one in a group.
type line struct {
	text string
	rank rank
	// order breaks ties within a rank, lowest first.
	order float64
	// short may stand in for text, until fullRank and fullOrder are reached.
	short     string
	fullRank  rank
	fullOrder float64

	group *group
	// place is a sentence's number in its message.
	place int
	// needs is a line without which this one means nothing.
	needs *line
	// heading is a line of the same group that comes in with this one.
	heading *line
	// mayRepeat drops it if its words are in a line that is kept already.
	mayRepeat bool
	words     wordSet

	shown string
	kept  bool
}

// group joins lines into one.
type group struct {
	before, after string
	// sentences are joined as prose, and anything else with commas.
	sentences bool
	opened    bool
}

type section struct {
	heading string
	name    string // in the notice of what was cut
	// prose is cut from the end; a list may lose any of its lines.
	prose bool
	// excerpts are expected to be cut, so the notice does not count them.
	excerpts bool
	// parent is a section whose heading this one needs above it.
	parent *section
	lines  []*line

	opened, stopped bool
}

func (s *section) add(r rank, texts ...string) {
	for _, t := range texts {
		s.lines = append(s.lines, &line{text: t, rank: r})
	}
}

// shorten lets a line go in as short, and in full if there is room among the details.
func (l *line) shorten(short string) {
	if len(short) < len(l.text) {
		l.short = short
		l.fullRank = max(l.rank, details)
	}
}

type page []*section

// step puts a line in, or replaces its short form with the full one.
type step struct {
	section *section
	line    *line
	rank    rank
	order   float64
	full    bool
}

// steps returns all that could go in, in the order in which it is tried.
func (p page) steps() (steps []step) {
	for _, s := range p {
		for _, l := range s.lines {
			steps = append(steps, step{s, l, l.rank, l.order, false})
			if l.short != "" {
				steps = append(steps, step{s, l, l.fullRank, l.fullOrder, true})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.order, b.order)) })
	return steps
}

// fit keeps as many lines as room bytes allow.
func fit(steps []step, room int) {
	for _, st := range steps {
		st.section.reset()
		st.line.kept = false
		if st.line.group != nil {
			st.line.group.opened = false
		}
	}
	var said []wordSet
	for _, st := range steps {
		l := st.line
		if st.full {
			if extra := len(l.text) - len(l.shown); l.kept && extra <= room {
				l.shown = l.text
				room -= extra
			}
			continue
		}
		if l.kept {
			continue
		}
		l.shown = cmp.Or(l.short, l.text)
		cost := st.section.cost(l)
		fits := cost <= room || l.rank == always
		if !fits || !st.section.admits(l, said) {
			// A paragraph with a hole in it would say something else.
			st.section.stopped = st.section.stopped || (st.section.prose && len(l.shown) < hugeLine)
			continue
		}
		st.section.keep(l)
		room -= cost
		if l.group != nil && l.group.sentences {
			said = append(said, wordsOf(l.shown))
		}
	}
}

func (s *section) reset() {
	for ; s != nil; s = s.parent {
		s.opened = false
		s.stopped = false
	}
}

func (s *section) cost(l *line) int {
	cost := len(l.shown)
	switch {
	case l.group == nil:
		cost += len("\n")
	case !l.group.opened:
		cost += len("\n") + len(l.group.before) + len(l.group.after)
	case l.group.sentences:
		cost += len(" … ")
	default:
		cost += len(", ")
	}
	if l.heading != nil && !l.heading.kept {
		cost += len(" … ") + len(l.heading.text)
	}
	for ; s != nil && !s.opened; s = s.parent {
		cost += len("\n\n") + len(s.heading)
	}
	return cost
}

func (s *section) admits(l *line, said []wordSet) bool {
	if s.stopped || (l.needs != nil && !l.needs.kept) {
		return false
	}
	if !l.mayRepeat {
		return true
	}
	if l.words.size() == 0 {
		l.words = wordsOf(l.shown)
	}
	return !slices.ContainsFunc(said, l.words.repeats)
}

func (s *section) keep(l *line) {
	l.kept = true
	if l.heading != nil && !l.heading.kept {
		l.heading.kept = true
		l.heading.shown = l.heading.text
	}
	if l.group != nil {
		l.group.opened = true
	}
	for ; s != nil; s = s.parent {
		s.opened = true
	}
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
			shortened = shortened || (l.kept && l.shown != l.text)
		}
		switch {
		case dropped == 0 && !shortened, slices.Contains(names, s.name):
		case s.excerpts:
			names = append(names, s.name)
		case dropped > 0:
			names = append(names, s.name+" ("+text.Count(dropped, "line")+")")
		default:
			names = append(names, s.name+" (shortened)")
		}
	}
	return names
}
