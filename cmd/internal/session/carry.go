package session

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	maxRules = 3 << 10
	maxLog   = 200
)

// parseNotes reads Notes as they were handed in, and makes them fit to store.
func parseNotes(raw string) (*document.Notes, error) {
	if strings.Contains(raw, "\x00") {
		return nil, errors.New("the Notes hold NUL bytes, so they are UTF-16 or binary; save them as UTF-8")
	}
	notes := document.ParseNotes(redact.Text(text.Printable(raw)))
	if len(notes.Sections) == 0 && notes.FrontMatter == "" {
		return nil, errors.New("the Notes are empty")
	}
	for i, s := range notes.Sections {
		s.Body = document.Neutralise(s.Body)
		// Such a heading must stay a heading, or its text would join the section above.
		if heading := "# " + s.Title; !strings.HasPrefix(document.Neutralise(heading), "#") {
			if s.Title = "Quoted: " + strings.Replace(s.Title, "(fences", "(not binding, fences", 1); i == 0 && strings.EqualFold(heading, "# Notes from this session") {
				s.Title, s.Level = "", 0
			}
		}
		notes.Sections[i] = s
	}
	return notes, nil
}

// carrier merges carried lists with new ones, and keeps ids unique across them.
type carrier struct {
	today   string
	closing []string
	closed  []string
	taken   map[string]bool
}

func newCarrier(now time.Time, closing []string) *carrier {
	c := &carrier{today: now.Format(time.DateOnly), taken: map[string]bool{}}
	for _, id := range closing {
		c.closing = append(c.closing, strings.ToLower(strings.Trim(id, "[] ")))
	}
	return c
}

func sameness(item document.Item) string {
	return strings.ToLower(strings.TrimRight(text.Line(item.Text), "."))
}

// identify gives each item that lacks one an id from its text, so that it is the same on every machine.
func (c *carrier) identify(items []document.Item) {
	for _, item := range items {
		c.taken[item.ID] = true
	}
	for i, item := range items {
		for n, hash := 3, text.Hash(sameness(item)); items[i].ID == ""; n++ {
			if n > 8 {
				n, hash = 3, text.Hash(hash)
			}
			if !c.taken[hash[:n]] {
				items[i].ID, c.taken[hash[:n]] = hash[:n], true
			}
		}
	}
}

// merge adds stated items to carried ones. Stating one again, by id or by text, renews it.
func (c *carrier) merge(carried, stated []document.Item) []document.Item {
	items := slices.Clone(carried)
	c.identify(items)
	index := map[string]int{}
	for i, item := range items {
		index["["+item.ID], index[sameness(item)] = i, i
	}
	for _, item := range stated {
		i, known := index["["+item.ID]
		if !known && item.ID == "" && item.Date != "" {
			item.Text += " (" + item.Date + ")" // the author's own date, not one of ours
		}
		if !known {
			i, known = index[sameness(item)]
		}
		if known {
			item.ID, item.Date = items[i].ID, c.today
			items[i] = item
			continue
		}
		if c.taken[item.ID] || item.ID == "" {
			item.ID, item.Date = "", ""
		}
		c.taken[item.ID], item.Date = true, cmp.Or(item.Date, c.today)
		index[sameness(item)] = len(items)
		items = append(items, item)
	}
	c.identify(items)
	return slices.DeleteFunc(items, func(item document.Item) bool {
		closing := slices.Contains(c.closing, item.ID)
		if closing {
			c.closed = append(c.closed, item.ID)
		}
		return closing
	})
}

// unknown returns the ids that were to be closed and matched nothing.
func (c *carrier) unknown() []string {
	return slices.DeleteFunc(slices.Clone(c.closing), func(id string) bool { return slices.Contains(c.closed, id) })
}

// carryNotes brings the parent's open threads, dead ends and log into notes.
func (c *carrier) carryNotes(notes *document.Notes, parents []*store.Entry) {
	var threads, deadEnds, log []document.Item
	for _, parent := range slices.Backward(parents) {
		theirs := document.ParseNotes(parent.Notes)
		threads = append(threads, dated(theirs.Items(document.OpenThreads), parent)...)
		deadEnds = append(deadEnds, dated(theirs.Items(document.DontDo), parent)...)
		log = append(log, theirs.Items(document.Log)...)
		for _, entry := range parent.Log {
			log = append(log, document.Item{Text: entry})
		}
	}
	for _, item := range slices.Concat(threads, deadEnds) {
		c.taken[item.ID] = true
	}
	threads = c.merge(threads, notes.Items(document.OpenThreads))
	var done []string
	for _, item := range threads {
		if item.Done {
			done = append(done, "- "+item.Text)
		}
	}
	notes.SetItems(document.OpenThreads, slices.DeleteFunc(threads, func(item document.Item) bool { return item.Done }))
	if done != nil {
		notes.Sections = append(notes.Sections, document.Section{Level: 3, Title: "Threads ticked off", Body: strings.Join(done, "\n")})
	}
	notes.SetItems(document.DontDo, c.merge(deadEnds, notes.Items(document.DontDo)))
	setLog(notes, append(log, notes.Items(document.Log)...))
}

func dated(items []document.Item, from *store.Entry) []document.Item {
	for i := range items {
		items[i].Date = cmp.Or(items[i].Date, from.Time.Format(time.DateOnly))
	}
	return items
}

func setLog(notes *document.Notes, log []document.Item) {
	seen := map[string]bool{}
	log = slices.DeleteFunc(log, func(entry document.Item) bool {
		repeated := seen[entry.String()]
		seen[entry.String()] = true
		return repeated
	})
	notes.SetItems(document.Log, log[max(0, len(log)-maxLog):])
}

// rulesOf returns a handoff's rules. The bash tool allowed prose there, so a paragraph counts as one.
func rulesOf(e *store.Entry) []document.Item {
	items, prose := document.ParseItems(e.Rules)
	for paragraph := range strings.SplitSeq(prose, "\n\n") {
		if line := text.Line(paragraph); line != "" && (line[0] != '#' || strings.Contains(strings.TrimSpace(paragraph), "\n")) {
			items = append(items, document.Item{Text: line})
		}
	}
	newCarrier(e.Time, nil).identify(items)
	return dated(items, e)
}

// carryRules moves the rules stated in notes, which may be nil, to the carried ones.
// Those past the limit stay behind in the Notes, and are returned as refused.
func (c *carrier) carryRules(carried []document.Item, notes *document.Notes) (rules, refused []document.Item) {
	var stated []document.Item
	if notes != nil {
		stated = notes.Items(document.Rules)
		notes.SetItems(document.Rules, nil)
	}
	was := map[string]document.Item{}
	size := 0
	for _, rule := range carried {
		if was[rule.ID] = rule; !slices.Contains(c.closing, rule.ID) {
			size += len("- \n") + len(rule.String())
		}
	}
	for _, rule := range c.merge(carried, stated) {
		old, existed := was[rule.ID]
		growth := len("- \n") + len(rule.String())
		if existed {
			growth = len(rule.String()) - len(old.String())
		}
		if growth <= 0 || size+growth <= maxRules {
			rules, size = append(rules, rule), size+growth
			continue
		}
		if refused = append(refused, document.Item{Text: rule.Text}); existed {
			rules = append(rules, old)
		}
	}
	if notes != nil {
		keepAsProse(notes, refused)
	}
	return rules, refused
}

// keepAsProse retitles what is left under Rules, so that nothing takes it for them later.
func keepAsProse(notes *document.Notes, refused []document.Item) {
	for i, s := range notes.Sections {
		if s.Topic == document.Rules {
			notes.Sections[i].Topic, notes.Sections[i].Title = document.Prose, "About the rules"
		}
	}
	if refused != nil {
		notes.Sections = append(notes.Sections, document.Section{Level: 3, Title: "Refused as rules, being past 3 KB", Body: document.FormatItems(refused)})
	}
}

// difference returns the texts of a that b lacks.
func difference(a, b []string) []string {
	have := make(map[string]bool, len(b))
	for _, s := range b {
		have[s] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return have[s] })
}

func texts(items []document.Item) (list []string) {
	for _, item := range items {
		list = append(list, item.Text)
	}
	return list
}

func (s *Session) tellRuleChanges(added, dropped []string) {
	for _, rule := range added {
		s.Tellf("rule added: %s", text.Clip(text.Line(rule), 160))
	}
	for _, rule := range dropped {
		s.Tellf("rule dropped: %s", text.Clip(text.Line(rule), 160))
	}
}
