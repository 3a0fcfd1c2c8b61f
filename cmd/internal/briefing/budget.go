package briefing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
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
	liveTurn  // its first share
	files
	decisions
	dontDo
	openThreads
	otherNotes
	frame // the checks, commits and to-dos
	wishes
	earlierRequests // a share for the user's own words, without which a long live turn has no purpose
	moreLiveTurn
	index
	sentences
	details // the full text of what went in short
	moreWishes
	moreIndex
	earlierObserved
	gitState
	log
	filler
)

// hugeLine is dropped alone, where a shorter line that does not fit ends its section.
const hugeLine = 1000

// line is the unit that is kept or cut: a line of the briefing, or a part of one in a group.
type line struct {
	text string
	rank rank
	// order breaks ties within a rank, lowest first.
	order float64

	// short may stand in for text, until fullRank is reached.
	short    string
	fullRank rank

	section *section
	group   *group
	// at is its index in its group.
	at int
	// needs is a line without which this one could mislead. It comes in with this one.
	needs *line
	// mayRepeat makes it wait for the rest of its rank, if its words are in a line that is kept already.
	mayRepeat bool
	words     wordSet

	shown string
	kept  bool
}

// group joins lines into one: a passage's sentences, or else names with commas between them.
type group struct {
	before, after string
	passage       *digest.Passage
	lines         []*line
	opened        bool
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

// promote gives a rank to as many of some lines as a room holds, in their order.
func promote(lines []*line, to rank, room Room) {
	byOrder := slices.Clone(lines)
	slices.SortStableFunc(byOrder, func(a, b *line) int { return cmp.Compare(a.order, b.order) })
	for _, l := range byOrder {
		if size := sizeOf(l.text).plus(sizeOf(digest.Indent + digest.Gap)); room.holds(size) {
			l.rank = min(l.rank, to)
			room = room.minus(size)
		}
	}
}

type page []*section

// step puts a line in, or replaces its short form with the full one.
type step struct {
	line *line
	rank rank
	full bool
}

// steps returns all that could go in, in the order in which it is tried.
func (p page) steps() (steps []step) {
	for _, s := range p {
		for _, l := range s.lines {
			l.section = s
			steps = append(steps, step{l, l.rank, false})
			if l.short != "" {
				steps = append(steps, step{l, max(l.rank, l.fullRank), true})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.line.order, b.line.order))
	})
	return steps
}

// fitter keeps as many lines as its room allows.
type fitter struct {
	room Room
	said []wordSet
}

func fit(steps []step, room Room) {
	for _, st := range steps {
		st.line.reset()
	}
	f := &fitter{room: room}
	var repeats []*line
	for i, st := range steps {
		switch l := st.line; {
		case st.full:
			f.lengthen(l)
		case l.kept, l.rank != always && !f.room.holds(Room{Characters: len(cmp.Or(l.short, l.text)) / 4}):
			l.stopIfLeftOut()
		case l.mayRepeat && f.repeats(l):
			repeats = append(repeats, l)
		default:
			f.try(l)
		}
		if i+1 == len(steps) || steps[i+1].rank != st.rank {
			for _, l := range repeats {
				f.try(l)
			}
			repeats = nil
		}
	}
}

func (l *line) reset() {
	l.kept = false
	l.shown = cmp.Or(l.short, l.text)
	if l.group != nil {
		l.group.opened = false
	}
	for s := l.section; s != nil; s = s.parent {
		s.opened = false
		s.stopped = false
	}
}

// stopIfLeftOut ends a paragraph, which would say something else with a hole in it.
func (l *line) stopIfLeftOut() {
	if s := l.section; !l.kept && s.prose && len(l.shown) < hugeLine {
		s.stopped = true
	}
}

func (f *fitter) lengthen(l *line) {
	if extra := sizeOf(l.text).minus(sizeOf(l.shown)); l.kept && f.room.holds(extra) {
		l.shown = l.text
		f.room = f.room.minus(extra)
	}
}

func (f *fitter) repeats(l *line) bool { return slices.ContainsFunc(f.said, l.wordSet().repeats) }

func (l *line) wordSet() wordSet {
	if l.words.size() == 0 {
		l.words = wordsOf(l.text)
	}
	return l.words
}

// try keeps a line with all that it needs, or none of them.
func (f *fitter) try(l *line) {
	var wanted []*line
	var cost Room
	for n := l; n != nil && !n.kept && !slices.Contains(wanted, n); n = n.needs {
		wanted = append(wanted, n)
		cost = cost.plus(n.cost())
	}
	if l.section.stopped || (!f.room.holds(cost) && l.rank != always) {
		l.stopIfLeftOut()
		return
	}
	for _, n := range wanted {
		f.room = f.room.minus(n.cost())
		n.keep()
		if n.group != nil && n.group.passage != nil {
			f.said = append(f.said, n.wordSet())
		}
	}
}

// cost is what the page grows by with the line.
func (l *line) cost() Room {
	cost := sizeOf(l.shown)
	switch g := l.group; {
	case g == nil:
		cost = cost.plus(sizeOf("\n"))
	case !g.opened:
		cost = cost.plus(sizeOf("\n")).plus(sizeOf(g.before)).plus(sizeOf(g.after))
	case g.passage == nil:
		cost = cost.plus(sizeOf(", "))
	}
	for s := l.section; s != nil && !s.opened; s = s.parent {
		cost = cost.plus(sizeOf("\n\n")).plus(sizeOf(s.heading))
	}
	if l.group != nil && l.group.passage != nil {
		cost = cost.plus(l.marks())
	}
	return cost
}

// marks is what a sentence adds to its passage in indentation and gaps. Closing a gap gives room back.
func (l *line) marks() (cost Room) {
	g := l.group
	place := g.passage.Excerpts[l.at].Place
	isMissing := func(step int) bool {
		at := l.at + step
		exists := at >= 0 && at < len(g.lines)
		isKept := exists && g.lines[at].kept && g.passage.Excerpts[at].Place == place+step
		return !isKept && place+step >= 0 && place+step < g.passage.Count
	}
	gap := sizeOf(" " + digest.Gap)
	for _, step := range []int{-1, 1} {
		if isMissing(step) {
			cost = cost.plus(gap)
		}
	}
	if g.opened {
		cost = cost.minus(gap)
	}
	if strings.HasPrefix(l.text, "\n") {
		cost = cost.plus(sizeOf(digest.Indent))
	}
	return cost
}

func (l *line) keep() {
	l.kept = true
	if l.group != nil {
		l.group.opened = true
	}
	for s := l.section; s != nil; s = s.parent {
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
