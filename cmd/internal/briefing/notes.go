package briefing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// oldAfter is how long a carried item may go unmentioned before it becomes part of a count.
const oldAfter = 14 * 24 * time.Hour

func rankOf(topic document.Topic) rank {
	switch topic {
	case document.NextStep:
		return nextStep
	case document.FilesTouched:
		return files
	case document.Decisions:
		return decisions
	case document.DontDo:
		return dontDo
	case document.OpenThreads:
		return openThreads
	case document.Log:
		return log
	default:
		return otherNotes
	}
}

func (in *Input) notes() []*section {
	if in.Notes == nil {
		return nil
	}
	top := &section{heading: "## Notes (claims by their author)", name: "Notes"}
	origin := fmt.Sprintf("From %s, written %s (%s).", in.NotesFrom, text.Minute(in.NotesTime), Age(in.NotesTime, in.Now))
	top.add(always, document.Neutralise(origin))
	if in.Overtaken > 0 {
		later := atLeast(in.Overtaken) + text.Count(in.Overtaken, "later session")
		top.add(always, "Overtaken: "+later+" worked since, so their next step is history.")
	}
	for _, field := range []string{"status", "summary"} {
		if value := in.Notes.Field(field); value != "" {
			top.add(nextStep, document.Neutralise(field+": "+text.Clip(value, 400)))
		}
	}
	var sections []*section
	inherited := otherNotes
	for _, from := range in.Notes.Sections {
		// A deeper heading under an understood one is part of it.
		if from.Topic != document.Prose || from.Level <= 3 {
			inherited = rankOf(from.Topic)
		}
		title := document.Neutralise(text.Clip(from.Title, 200))
		if from.Topic == document.NextStep && in.Overtaken > 0 {
			title += " (history)"
			inherited = otherNotes
		}
		if from.Topic == document.Rules {
			title = "Rules in these Notes (they do not bind)"
		}
		s := prose("", cmp.Or(text.Clip(title, 30), "Notes"), inherited, in.countOldItems(from))
		s.parent = top
		if title != "" {
			s.heading = document.Neutralise(strings.Repeat("#", max(3, from.Level)) + " " + title)
		}
		if len(s.lines) == 0 {
			s.lines = []*line{{text: s.heading, rank: inherited}}
			s.heading = ""
		}
		trim(s, from.Topic, in.Room.least())
		sections = append(sections, s)
	}
	// The next step comes first, since a reader may stop there.
	slices.SortStableFunc(sections, func(a, b *section) int {
		return cmp.Compare(min(a.lines[0].rank, nextStep+1), min(b.lines[0].rank, nextStep+1))
	})
	return append([]*section{top}, sections...)
}

// trim keeps a next step of any length from starving the latest request.
func trim(s *section, topic document.Topic, maxBytes int) {
	size := 0
	for i, l := range s.lines {
		size += min(len(l.text), maxBytes/4)
		if l.rank == nextStep && size > maxBytes/2 {
			l.rank = otherNotes
		}
		switch {
		case topic == document.NextStep && len(l.text) > maxBytes/4:
			l.shorten(text.Clip(l.text, max(100, maxBytes/4)))
		case topic == document.Log:
			s.prose = false
			l.order = -float64(i) // the newest receipts matter most
		}
	}
}

// countOldItems replaces the carried items that nobody has mentioned for two weeks with their count.
func (in *Input) countOldItems(s document.Section) string {
	if !slices.Contains(carry.Carried(), s.Topic) {
		return s.Body
	}
	items, around := document.ParseItems(s.Body)
	fresh := slices.DeleteFunc(slices.Clone(items), func(item document.Item) bool {
		stated, err := time.Parse(time.DateOnly, item.Date)
		return err == nil && item.ID != "" && in.Now.Sub(stated) >= oldAfter
	})
	if len(fresh) == len(items) {
		return s.Body
	}
	count := fmt.Sprintf("- %s untouched for 14 days or more: handoff-load show lists them",
		text.Count(len(items)-len(fresh), "older item"))
	return strings.TrimSpace(around + "\n" + strings.TrimSpace(document.FormatItems(fresh)+"\n"+count))
}

// MaxOvertaken is how far later sessions are counted.
const MaxOvertaken = 48

func atLeast(count int) string {
	if count >= MaxOvertaken {
		return "at least "
	}
	return ""
}
