package carry

import (
	"slices"

	"github.com/handoff-toolkit/handoff/pkg/document"
)

const maxRules = 3 << 10

// RulesOf returns a handoff's rules. The bash tool allowed prose there, so a paragraph counts as one.
func RulesOf(doc *document.Document) []document.Item {
	items := document.Entries(doc.Rules)
	NewMerger(doc.Time, nil).identify(items)
	return dated(items, doc.Time)
}

// Rules moves the rules stated in notes, which may be nil, to the carried ones.
// Those past the limit stay behind in the Notes, and are returned as refused.
func (m *Merger) Rules(carried []document.Item, notes *document.Notes) (rules, refused []document.Item) {
	if notes == nil {
		notes = &document.Notes{}
	}
	stated := notes.Items(document.Rules)
	if len(stated) == 0 { // beside a list, a sentence is taken for a remark on it
		stated = document.Entries(notes.Text(document.Rules))
		notes.Sections = slices.DeleteFunc(notes.Sections, func(s document.Section) bool {
			return s.Topic == document.Rules
		})
	}
	notes.SetItems(document.Rules, nil)

	was := map[string]document.Item{}
	size := 0
	for _, rule := range carried {
		was[rule.ID] = rule
		if !slices.Contains(m.closing, rule.ID) {
			size += sizeOf(rule)
		}
	}
	for _, rule := range m.Merge(carried, stated) {
		old, existed := was[rule.ID]
		growth := sizeOf(rule)
		if existed {
			growth -= sizeOf(old)
		}
		// The bash tool's rules may be past the limit already.
		if growth <= 0 || size+growth <= maxRules {
			rules = append(rules, rule)
			size += growth
			continue
		}
		refused = append(refused, document.Item{Text: rule.Text})
		if existed {
			rules = append(rules, old)
		}
	}
	keepAsProse(notes)
	addList(notes, "Refused as rules, being past 3 KB", refused)
	return rules, refused
}

func sizeOf(rule document.Item) int { return len("- \n") + len(rule.String()) }

// keepAsProse retitles what is left under Rules, so that nothing takes it for them later.
func keepAsProse(notes *document.Notes) {
	for i, section := range notes.Sections {
		if section.Topic == document.Rules {
			notes.Sections[i].Topic = document.Prose
			notes.Sections[i].Title = "About the rules"
		}
	}
}
