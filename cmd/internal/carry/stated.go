package carry

import (
	"cmp"
	"slices"

	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// What later Notes carry on is forgotten with the session that stated it.

// travelling are the topics whose text passes from one handoff to the next.
func travelling() []document.Topic { return append(Carried(), document.Log) }

func hashOf(item document.Item) string { return text.Hash(Wording(item)) }

func goalHash(notes *document.Notes) string {
	return text.Hash("goal " + text.Line(notes.Text(document.Goal)))
}

// Hashes identifies each thing in some Notes that later ones would carry on.
func Hashes(notes *document.Notes) (hashes []string) {
	if notes.Text(document.Goal) != "" {
		hashes = append(hashes, goalHash(notes))
	}
	for _, topic := range travelling() {
		for _, item := range document.Entries(notes.Text(topic)) {
			hashes = append(hashes, hashOf(item))
		}
	}
	return hashes
}

// Without returns Notes less the things that have one of some hashes.
func Without(markdown string, hashes map[string]bool) string {
	notes := document.ParseNotes(markdown)
	if !slices.ContainsFunc(Hashes(notes), func(hash string) bool { return hashes[hash] }) {
		return markdown
	}
	if hashes[goalHash(notes)] {
		notes.Sections = slices.DeleteFunc(notes.Sections, func(s document.Section) bool {
			return s.Topic == document.Goal
		})
	}
	for _, topic := range travelling() {
		notes.SetItems(topic, slices.DeleteFunc(notes.Items(topic), func(item document.Item) bool {
			return hashes[hashOf(item)]
		}))
	}
	return cmp.Or(notes.Markdown(), "Everything in these Notes has been forgotten.")
}
