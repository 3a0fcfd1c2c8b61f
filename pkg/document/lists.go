package document

import (
	"cmp"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// listed reports whether a topic's content is a list of items that outlive their Notes.
func listed(topic Topic) bool {
	return topic == Rules || topic == DontDo || topic == OpenThreads || topic == Decisions
}

// Entries is [ParseItems] for text in which people also write sentences: each paragraph counts as an item.
func Entries(markdown string) []Item {
	items, prose := ParseItems(markdown)
	for paragraph := range strings.SplitSeq(prose, "\n\n") {
		paragraph = strings.TrimSpace(paragraph)
		onlyHeading := strings.HasPrefix(paragraph, "#") && !strings.Contains(paragraph, "\n")
		if !onlyHeading {
			more, _ := ParseItems("- " + text.Line(paragraph))
			items = append(items, more...)
		}
	}
	return items
}

// outline follows the headings as they were written, since a Section forgets an understood one's level.
type outline struct {
	topic Topic
	level int
}

// place returns the section that a heading opens. One below a list's heading goes on with that list, and is its group.
func (o *outline) place(s Section, line string) (_ Section, group string) {
	const deepest = 6
	inList := listed(o.topic)
	if s.Topic == Prose && inList && s.Level > o.level {
		return Section{Topic: o.topic, Level: 3, Title: string(o.topic)}, s.Title
	}
	if inList {
		s.Level = min(s.Level, 3) // or it would join the list when these Notes are read again
	}
	line = strings.TrimSpace(line)
	*o = outline{s.Topic, cmp.Or(len(line)-len(strings.TrimLeft(line, "#")), deepest)}
	return s, ""
}

// grouped names a group after each of its items, which are about to be carried without their heading.
func grouped(body, group string) string {
	items := Entries(body)
	for i := range items {
		items[i].Text += " (" + group + ")"
		if items[i].Done {
			items[i] = Item{Text: "[x] " + items[i].String()}
		}
	}
	return FormatItems(items)
}
