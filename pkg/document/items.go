package document

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Item is an entry of a list that is carried from one handoff to the next.
type Item struct {
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
	Date string `json:"date,omitempty"` // YYYY-MM-DD, when it was last stated
	Done bool   `json:"done,omitempty"` // written with a ticked box
}

// String writes the item as it stands in a list, without the bullet.
func (it Item) String() string {
	s := it.Text
	if it.ID != "" {
		s = "[" + it.ID + "] " + s
	}
	if it.Date != "" {
		s += " (" + it.Date + ")"
	}
	return s
}

// ParseItems returns the entries of the lists in some Markdown, each folded onto one line,
// and the text around them.
func ParseItems(body string) (items []Item, prose string) {
	var entries [][]string
	var other []string
	var fence text.Fence
	open := false
	blank := false
	depth := 0
	for line := range strings.SplitSeq(body, "\n") {
		indent, marker, rest := splitBullet(line)
		last := len(entries) - 1
		deeper := len(indent) > depth+1 || (depth == 0 && strings.Contains(indent, "\t"))
		indented := text.HasAnyPrefix(line, " ", "\t")
		runsOn := !blank && !text.HasAnyPrefix(line, "«", "<", "#", "---")
		switch {
		case fence.Feed(line):
			other = append(other, line)
			open = false
		case marker != "" && open && deeper:
			entries[last] = append(entries[last], "· "+rest)
		case marker != "":
			entries = append(entries, []string{rest})
			open = true
			depth = len(indent)
		case strings.TrimSpace(line) == "":
			if !open {
				other = append(other, "")
			}
		case open && (runsOn || indented):
			entries[last] = append(entries[last], line)
		default:
			other = append(other, line)
			open = false
		}
		blank = strings.TrimSpace(line) == ""
	}
	for _, entry := range entries {
		if item := parseItem(strings.Join(entry, " ")); item.Text != "" {
			items = append(items, item)
		}
	}
	return items, strings.Trim(strings.Join(other, "\n"), "\n")
}

func parseItem(s string) (it Item) {
	s = strings.TrimSpace(s)
	if text.HasAnyPrefix(s, "[ ] ", "[x] ", "[X] ") {
		it.Done = s[1] != ' '
		s = s[4:]
	}
	if id, rest, ok := strings.Cut(s, "] "); ok && strings.HasPrefix(id, "[") && isID(id[1:]) {
		it.ID = id[1:]
		s = rest
	}
	if i := len(s) - len(" (2006-01-02)"); i > 0 && strings.HasPrefix(s[i:], " (") && strings.HasSuffix(s, ")") {
		if _, err := time.Parse(time.DateOnly, s[i+2:len(s)-1]); err == nil {
			it.Date = s[i+2 : len(s)-1]
			s = s[:i]
		}
	}
	if name := strings.ToLower(strings.Trim(s, "_*(). ")); name != "none" && name != "n/a" && name != "nothing" {
		it.Text = strings.TrimSpace(s)
	}
	return it
}

func isID(s string) bool { return len(s) >= 3 && len(s) <= 8 && text.IsHex(s) }

// FormatItems writes a Markdown list.
func FormatItems(items []Item) string {
	lines := make([]string, len(items))
	for i, it := range items {
		lines[i] = "- " + it.String()
	}
	return strings.Join(lines, "\n")
}

// Items returns the list entries on a topic.
func (n *Notes) Items(topic Topic) []Item {
	items, _ := ParseItems(n.Text(topic))
	return items
}

// SetItems replaces the list entries on a topic, and keeps any text around them.
func (n *Notes) SetItems(topic Topic, items []Item) {
	_, prose := ParseItems(n.Text(topic))
	onTopic := func(s Section) bool { return s.Topic == topic }
	at := slices.IndexFunc(n.Sections, onTopic)
	if at < 0 {
		at = len(n.Sections)
	}
	n.Sections = slices.DeleteFunc(n.Sections, onTopic)
	if body := strings.Trim(prose+"\n\n"+FormatItems(items), "\n"); body != "" {
		n.Sections = slices.Insert(n.Sections, at, Section{Topic: topic, Level: 3, Title: string(topic), Body: body})
	}
}

// File is an entry of Files touched.
type File struct {
	Path string `json:"path"`
	// Anchors are texts that should each occur in the file exactly once.
	Anchors []string `json:"anchors,omitempty"`
}

// Files returns the entries of Files touched that name a path.
func (n *Notes) Files() (files []File) {
	for _, item := range n.Items(FilesTouched) {
		name, rest, ok := codeSpan(item.Text)
		if first, after, _ := strings.Cut(item.Text, " "); !strings.Contains(first, "`") {
			first = strings.Trim(first, "*:,")
			if strings.ContainsAny(strings.TrimRight(first, "."), "./") {
				name = first
				rest = after
				ok = true
			}
		}
		if !ok || name == "" {
			continue
		}
		file := File{Path: name}
		for {
			before, _, _ := strings.Cut(rest, "`")
			var anchor string
			anchor, rest, ok = codeSpan(rest)
			if !ok {
				break
			}
			if strings.HasSuffix(strings.ToLower(strings.TrimRight(before, " :*s")), "anchor") {
				file.Anchors = append(file.Anchors, anchor)
			}
		}
		files = append(files, file)
	}
	return files
}

// Predicate is an entry of Expected state. Nothing in this module runs its command.
type Predicate struct {
	Command string `json:"command"`
	Expect  string `json:"expect"`
	// DoD marks a failure that the next step is meant to fix.
	DoD bool `json:"dod"`
}

// Predicates returns the entries of Expected state that have a command, an arrow and an output.
func (n *Notes) Predicates() (predicates []Predicate) {
	for _, item := range n.Items(ExpectedState) {
		command, rest, _ := codeSpan(item.Text)
		_, expect, ok := strings.Cut(rest, "→")
		if !ok {
			_, expect, ok = strings.Cut(rest, "->")
		}
		if !ok {
			continue
		}
		expect = strings.TrimSpace(expect)
		if strings.HasPrefix(expect, "`") {
			expect, _, _ = codeSpan(expect)
		}
		predicates = append(predicates, Predicate{command, expect, strings.Contains(strings.ToLower(item.Text), "[dod]")})
	}
	return predicates
}

// codeSpan returns the content of the first code span in s, and what follows it.
func codeSpan(s string) (code, rest string, ok bool) {
	start := strings.IndexByte(s, '`')
	if start < 0 {
		return "", "", false
	}
	inner := strings.TrimLeft(s[start:], "`")
	ticks := s[start : len(s)-len(inner)]
	code, rest, ok = strings.Cut(inner, ticks)
	if len(ticks) > 1 {
		code = strings.TrimSpace(code)
	}
	return code, rest, ok
}
