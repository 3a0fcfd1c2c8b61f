package document

import (
	"strings"
	"unicode"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Topic is what a section of the Notes is about. Its value is the section's usual heading.
type Topic string

// The understood headings. A section under any other heading, or under none, is Prose.
const (
	Prose         Topic = ""
	Goal          Topic = "Goal"
	Status        Topic = "Status"
	Decisions     Topic = "Key decisions"
	FilesTouched  Topic = "Files touched"
	OpenThreads   Topic = "Open threads / blockers"
	NextStep      Topic = "Next step"
	DontDo        Topic = "Don't do"
	ExpectedState Topic = "Expected state"
	Rules         Topic = "Rules"
	Log           Topic = "Log"
)

// Notes is Markdown split at its headings.
type Notes struct {
	FrontMatter string // without its --- lines
	Sections    []Section
}

// Section is a heading and the text under it.
type Section struct {
	Topic Topic
	Level int // 0 for text under no heading
	Title string
	Body  string
}

// ParseNotes accepts any text. Line ends, a byte order mark, the case and level of understood
// headings and the style of bullets under them make no difference to the result.
func ParseNotes(s string) *Notes {
	n := &Notes{}
	lines := n.readFrontMatter(strings.Split(strings.TrimSpace(text.Printable(s)), "\n"))
	var current Section
	var body []string
	var fence text.Fence
	var headings outline
	var group string
	start := func(next Section) {
		current.Body = strings.Trim(strings.Join(body, "\n"), "\n")
		if group != "" {
			current.Body = grouped(current.Body, group)
			group = ""
		}
		ownHeading := current.Topic == Prose && current.Title != ""
		if current.Body != "" || ownHeading {
			n.Sections = append(n.Sections, current)
		}
		current = next
		body = nil
	}
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if fence.Feed(line) {
			body = append(body, line)
			continue
		}
		line = strings.TrimRight(line, " \t\u00a0")
		if section, used := heading(lines[i:]); used > 0 {
			section, nextGroup := headings.place(section, line)
			start(section)
			group = nextGroup
			i += used - 1
			continue
		}
		if current.Topic != NextStep && isActionLine(line) {
			start(Section{Topic: NextStep, Level: 3, Title: string(NextStep)})
			headings = outline{}
		}
		indent, marker, rest := splitBullet(line)
		numberedStep := current.Topic == NextStep && strings.ContainsAny(marker, "0123456789")
		if marker != "" && current.Topic != Prose && !numberedStep {
			line = indent + "- " + rest
		}
		afterText := len(body) > 0 && body[len(body)-1] != ""
		if line != "" || afterText {
			body = append(body, line)
		}
	}
	if fence.Open != "" {
		body = append(body, fence.Open) // or it would swallow the sections added after it
	}
	start(Section{})
	return n
}

// readFrontMatter takes a leading block only if it starts with a key: --- may also be a rule.
func (n *Notes) readFrontMatter(lines []string) (rest []string) {
	if strings.TrimSpace(lines[0]) != "---" {
		return lines
	}
	for i := 1; i < len(lines); i++ {
		if strings.TrimRight(lines[i], " \t") == "---" {
			block := strings.TrimSpace(strings.Join(lines[1:i], "\n"))
			if key, _, ok := strings.Cut(block, ":"); ok && text.Only(key, "_-") {
				n.FrontMatter = block
				return lines[i+1:]
			}
			break
		}
	}
	return lines
}

// Field returns a top-level value of the front matter, such as "summary", on one line.
func (n *Notes) Field(name string) string {
	var value []string
	for line := range strings.Lines(n.FrontMatter) {
		key, rest, _ := strings.Cut(line, ":")
		switch {
		case value == nil && strings.EqualFold(key, name):
			value = []string{strings.TrimLeft(strings.TrimSpace(rest), ">|-")}
		case value != nil && strings.TrimLeft(line, " \t\n") == line:
			return unquote(value)
		case value != nil:
			value = append(value, line)
		}
	}
	return unquote(value)
}

func unquote(lines []string) string {
	s := text.Line(strings.Join(lines, " "))
	if len(s) > 1 && s[0] == s[len(s)-1] && text.HasAnyPrefix(s, `"`, "'") {
		return s[1 : len(s)-1]
	}
	return s
}

// heading reads a heading at the top of lines, and says how many lines it takes.
func heading(lines []string) (s Section, used int) {
	line := strings.TrimSpace(lines[0])
	title := strings.TrimLeft(line, "#")
	level := len(line) - len(title)
	switch underline := strings.TrimSpace(lines[min(1, len(lines)-1)]); {
	case line == "" || text.HasAnyPrefix(lines[0], "    ", "\t"):
		return s, 0
	case level > 0 && level <= 6:
		used = 1
	case len(underline) >= 3 && (strings.Trim(underline, "=") == "" || strings.Trim(underline, "-") == ""):
		used = 2
	case strings.HasPrefix(line, "**") && strings.HasSuffix(strings.TrimSuffix(line, ":"), "**"):
		used = 1
	default:
		return s, 0
	}
	spaced := level > 0 && text.HasAnyPrefix(title, " ", "\t", "\u00a0")
	title = strings.TrimSpace(title)
	switch topic, exact := topicOf(title); {
	case exact:
		return Section{Topic: topic, Level: 3, Title: string(topic)}, used
	case !spaced:
		return s, 0
	case topic != Prose:
		return Section{Topic: topic, Level: 3, Title: title}, used
	}
	return Section{Level: level, Title: title}, used
}

// topicOf understands a heading whatever decorates it. A remark in brackets is allowed,
// though not after Rules: text becomes binding only under that very word.
func topicOf(title string) (topic Topic, exact bool) {
	name, remark, _ := strings.Cut(strings.ToLower(title), "(")
	name = strings.NewReplacer("'", "", "’", "").Replace(name)
	switch strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), " ") {
	case "goal", "goals":
		topic = Goal
	case "status", "current status":
		topic = Status
	case "key decisions", "decisions":
		topic = Decisions
	case "files touched", "map":
		topic = FilesTouched
	case "open threads blockers", "open threads and blockers", "open threads", "blockers":
		topic = OpenThreads
	case "next step", "next steps", "continue work":
		topic = NextStep
	case "dont do", "do not do", "dead ends":
		topic = DontDo
	case "expected state", "expected state of the world":
		topic = ExpectedState
	case "log", "receipts":
		topic = Log
	case "rules":
		if remark == "" {
			topic = Rules
		}
	}
	return topic, topic != Prose && remark == ""
}

func isActionLine(line string) bool {
	return text.HasAnyPrefix(strings.ToLower(text.Head(line, 20)), "**first action:**", "**first action**:", "**dod:**", "**dod**:")
}

// splitBullet takes a list item's line apart. The marker is empty for any other line.
func splitBullet(line string) (indent, marker, rest string) {
	rest = strings.TrimLeft(line, " \t")
	indent = line[:len(line)-len(rest)]
	end := strings.IndexFunc(rest, unicode.IsSpace)
	if end <= 0 {
		return "", "", line
	}
	marker = rest[:end]
	number := strings.TrimLeft(marker, "0123456789")
	numbered := number != marker && len(marker) <= 4 && text.InList(". )", number)
	if numbered || text.IsBullet(marker) {
		return indent, marker, strings.TrimSpace(rest[end:])
	}
	return "", "", line
}

// Text returns the bodies of all sections on a topic.
func (n *Notes) Text(topic Topic) string {
	var bodies []string
	for _, s := range n.Sections {
		if s.Topic == topic {
			bodies = append(bodies, s.Body)
		}
	}
	return strings.Join(bodies, "\n\n")
}

// Markdown writes the Notes out again.
func (n *Notes) Markdown() string {
	var parts []string
	if n.FrontMatter != "" {
		parts = append(parts, "---\n"+n.FrontMatter+"\n---")
	}
	for _, s := range n.Sections {
		if s.Level > 0 {
			parts = append(parts, strings.Repeat("#", s.Level)+" "+s.Title)
		}
		if s.Body != "" {
			parts = append(parts, s.Body)
		}
	}
	return strings.Join(parts, "\n\n")
}
