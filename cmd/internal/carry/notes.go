package carry

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// MaxLog is how many entries the Log keeps.
const MaxLog = 200

// ParseNotes reads Notes as they were handed in, and makes them fit to store.
func ParseNotes(raw string) (*document.Notes, error) {
	if strings.Contains(raw, "\x00") {
		return nil, errors.New("the Notes hold NUL bytes, so they are binary, or UTF-16 with no byte order mark; save them as UTF-8")
	}
	notes := document.ParseNotes(redact.Text(text.Printable(raw)))
	if len(notes.Sections) == 0 && notes.FrontMatter == "" {
		return nil, errors.New("the Notes are empty")
	}
	for i := range notes.Sections {
		section := &notes.Sections[i]
		section.Body = document.Neutralise(section.Body)
		retitle(section, i == 0)
	}
	return notes, nil
}

// retitle renames a heading that is one of the document's own. Neutralised, it would be no
// heading at all, and its text would join the section above.
func retitle(section *document.Section, first bool) {
	switch {
	case strings.HasPrefix(document.Neutralise("# "+section.Title), "#"):
	case first && strings.EqualFold(section.Title, "Notes from this session"):
		section.Title = ""
		section.Level = 0
	default:
		section.Title = "Quoted: " + strings.Replace(section.Title, "(fences", "(not binding, fences", 1)
	}
}

// Carried returns the topics whose items pass from one handoff to the next until they are closed.
func Carried() []document.Topic {
	return []document.Topic{document.OpenThreads, document.DontDo, document.Decisions}
}

// Notes brings the goal, the carried items and the log of parents, newest first, into notes.
func (m *Merger) Notes(notes *document.Notes, parents []*document.Document) {
	carried := map[document.Topic][]document.Item{}
	var log []document.Item
	goal := ""
	for _, parent := range slices.Backward(parents) {
		theirs := document.ParseNotes(parent.Notes)
		goal = cmp.Or(theirs.Text(document.Goal), goal)
		for _, topic := range Carried() {
			items := dated(document.Entries(theirs.Text(topic)), parent.Time)
			m.reserve(items)
			carried[topic] = append(carried[topic], items...)
		}
		log = append(log, theirs.Items(document.Log)...)
		for _, entry := range parent.Log {
			log = append(log, document.Item{Text: entry})
		}
	}
	if goal != "" && notes.Text(document.Goal) == "" {
		at := 0
		for at < len(notes.Sections) && notes.Sections[at].Level == 0 { // text under no heading must stay first
			at++
		}
		notes.Sections = slices.Insert(notes.Sections, at, document.Section{
			Topic: document.Goal,
			Level: 3,
			Title: string(document.Goal),
			Body:  goal,
		})
	}
	setThreads(notes, m.Merge(carried[document.OpenThreads], notes.Items(document.OpenThreads)))
	for _, topic := range Carried()[1:] {
		notes.SetItems(topic, m.Merge(carried[topic], notes.Items(topic)))
	}
	setLog(notes, append(log, notes.Items(document.Log)...))
}

// OnlyRules reports whether Notes say nothing but rules.
func OnlyRules(notes *document.Notes) bool {
	return notes.FrontMatter == "" && !slices.ContainsFunc(notes.Sections, func(s document.Section) bool {
		return s.Topic != document.Rules && s.Body != ""
	})
}

// setThreads keeps the open threads, and lists those that were ticked off apart, where they are not carried.
func setThreads(notes *document.Notes, threads []document.Item) {
	var open, done []document.Item
	for _, item := range threads {
		if item.Done {
			done = append(done, document.Item{Text: item.Text})
		} else {
			open = append(open, item)
		}
	}
	notes.SetItems(document.OpenThreads, open)
	addList(notes, "Threads ticked off", done)
}

func addList(notes *document.Notes, title string, items []document.Item) {
	if len(items) > 0 {
		notes.Sections = append(notes.Sections, document.Section{Level: 3, Title: title, Body: document.FormatItems(items)})
	}
}

// CloseIn drops the items that are being closed from a handoff's Notes, and reports whether there were any.
func (m *Merger) CloseIn(doc *document.Document) (changed bool) {
	before := len(m.closed)
	notes := document.ParseNotes(doc.Notes)
	for _, topic := range Carried() {
		notes.SetItems(topic, m.Merge(dated(notes.Items(topic), doc.Time), nil))
	}
	if len(m.closed) == before {
		return false
	}
	doc.Notes = cmp.Or(notes.Markdown(), "Everything in these Notes has been closed.")
	return true
}

// AddToLog returns Notes with one more entry in their Log.
func AddToLog(markdown, entry string) string {
	notes := document.ParseNotes(markdown)
	setLog(notes, append(notes.Items(document.Log), document.Item{Text: entry}))
	return notes.Markdown()
}

func setLog(notes *document.Notes, log []document.Item) {
	seen := map[string]bool{}
	log = slices.DeleteFunc(log, func(entry document.Item) bool {
		repeated := seen[entry.String()]
		seen[entry.String()] = true
		return repeated
	})
	notes.SetItems(document.Log, log[max(0, len(log)-MaxLog):])
}
