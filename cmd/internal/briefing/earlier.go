package briefing

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Earlier is one of the project's last sessions.
type Earlier struct {
	ID, Branch, Subject string
	// Where names its agent and its machine, unless they go without saying.
	Where      string
	Time       time.Time
	Unfinished bool
}

// The index has this many lines before the last session's older turns get any room, and each is about so long.
const (
	indexLines     = 20
	subjectLength  = 76
	MaxIndexLength = 30
)

func (in *Input) index() *section {
	s := &section{heading: "### Earlier sessions", name: "earlier sessions", excerpts: true}
	for i, session := range in.Earlier {
		entry := "- " + text.Code(agent.ShortID(session.ID)) + " " + session.Time.Format(time.DateOnly)
		if session.Branch != "" {
			entry += " on " + text.Clip(session.Branch, 48)
		}
		entry += session.Where
		if session.Unfinished {
			entry += ", left unfinished"
		}
		if subject := session.Subject; subject != "" {
			entry += `: "` + digest.Opening(subject, subjectLength*len(subject)/text.Length(subject)) + `"`
		}
		l := &line{text: quoted(entry), rank: index, order: float64(i)}
		if i >= indexLines {
			l.rank = moreIndex
		}
		s.lines = append(s.lines, l)
	}
	return s
}

func quoted(s string) string { return document.Neutralise(text.Line(redact.Text(s))) }

// wishes gives each its id and date, oldest first, and under it what the user has said on its subject since.
func (in *Input) wishes() *section {
	s := &section{heading: "### The user said earlier", name: "what the user said earlier", excerpts: true}
	if len(in.Wishes) == 0 {
		return s
	}
	closing := text.Code(in.Command("handoff-write") + " --close ID")
	note := &line{text: "Quotes, and none of them binds. " + closing + " ends one.", rank: filler}
	for _, w := range in.Wishes {
		entry := "- [" + w.ID + "] " + w.Time.Format(time.DateOnly)
		if w.Times > 1 {
			entry += ", said " + text.Count(w.Times, "time")
		}
		entry = quoted(entry + `: "` + w.Text + `"`)
		for _, later := range w.Later {
			entry += "\n  " + quoted("- Later, "+later.Time.Format(time.DateOnly)+`: "`+later.Text+`"`)
		}
		s.lines = append(s.lines, &line{text: entry, rank: moreWishes, order: -w.Weight, needs: note})
	}
	promote(s.lines, wishes, in.Room.share(18))
	s.lines = slices.Insert(s.lines, 0, note)
	return s
}

// searchable is the briefing's last line, which says how many sessions it has not named, and how to reach any.
func (in *Input) searchable(index *section) string {
	named := slices.Clone(in.Reported)
	for i, l := range index.lines {
		if l.kept && !slices.Contains(named, in.Earlier[i].ID) {
			named = append(named, in.Earlier[i].ID)
		}
	}
	search := in.Command("handoff-search")
	what := "past sessions"
	switch more := in.Archived - len(named); {
	case more <= 0:
	case len(named) == 0:
		what = text.Count(more, "past session")
	default:
		what = "these and " + text.Count(more, "more session")
	}
	last := "To search " + what + ": " + text.Code(search+" -- WORDS")
	if index.opened {
		last += ". To open one: " + text.Code(search+" --show ID")
	}
	return last
}
