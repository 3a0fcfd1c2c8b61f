package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Book is the one set of rules that a checkout and its worktrees have. It lies outside the checkout.
type Book struct {
	Version int    `json:"v"`
	Rules   []Rule `json:"rules"`
	// Closed maps a hash of each closed rule's wording to when it was closed, so that no copy brings it back.
	Closed map[string]time.Time `json:"closed,omitempty"`

	p   *Site
	key []byte
	// keyErr says why nothing can be sealed or verified.
	keyErr error
	// place is what a seal is bound to, beside the rule. It changes when the project moves.
	place string
}

// Rule is a rule in the Book.
type Rule struct {
	document.Item
	Added time.Time `json:"added"`
	Seal  string    `json:"seal,omitempty"`
}

// ReadBook returns the project's rules. A book that cannot be read is empty.
func ReadBook(p *Site) (*Book, error) {
	b := &Book{p: p, place: p.Store.Main}
	b.key, b.keyErr = Key(p, false)
	checkout, err := p.checkout()
	if err != nil {
		return b, err
	}
	b.place = checkout.Root
	if err := store.ReadJSON(bookPath(checkout), b); errors.Is(err, store.ErrNewer) {
		return b, err
	}
	return b, nil
}

func bookPath(checkout *policy.Checkout) string { return filepath.Join(checkout.Dir, "rules.json") }

// Update changes the project's rules under their lock, and returns them as they then are. It first
// takes in any edits that a sealed copy in current holds. If they cannot be stored, as in a sandbox,
// the Book is still returned with the error.
func Update(p *Site, current *store.Handoff, change func(*Book)) (*Book, error) {
	unlock, lockErr := lockBook(p)
	if lockErr == nil {
		defer unlock()
	}
	b, err := ReadBook(p)
	before, _ := json.Marshal(b) // strings and recent times cannot fail
	if b.keyErr != nil {
		b.key, b.keyErr = Key(p, true)
	}
	b.takeIn(current)
	change(b)
	if after, _ := json.Marshal(b); bytes.Equal(before, after) {
		return b, nil
	}
	if err := cmp.Or(lockErr, err); err != nil {
		return b, err
	}
	checkout, _ := p.checkout()
	b.Version = 1
	return b, store.WriteJSON(bookPath(checkout), b)
}

// HasBook reports whether the checkout's rules have been stored, or cannot be.
func HasBook(p *Site) bool {
	checkout, err := p.checkout()
	return err != nil || sys.Exists(bookPath(checkout))
}

// StartBook stores the rules for the first time, with some that were closed before.
func StartBook(p *Site, closed []document.Item, at time.Time) error {
	_, err := Update(p, nil, func(b *Book) {
		b.Version = 1
		for _, item := range closed {
			if b.index(item) < 0 {
				b.close(item, at)
			}
		}
	})
	return err
}

func lockBook(p *Site) (unlock func(), err error) {
	checkout, err := p.checkout()
	if err != nil {
		return nil, err
	}
	return store.LockDir(checkout.Dir)
}

func (b *Book) sealOf(item document.Item) string {
	if b.keyErr != nil {
		return ""
	}
	return text.Hash(seal.Sign(b.key, "rule\n"+b.place+"\n"+item.Text))
}

func (b *Book) binds(rule Rule) bool { return rule.Seal != "" && rule.Seal == b.sealOf(rule.Item) }

// Items returns all of the rules.
func (b *Book) Items() (items []document.Item) {
	for _, rule := range b.Rules {
		items = append(items, rule.Item)
	}
	return items
}

// Split returns the rules that bind, and those that do not.
func (b *Book) Split() (binding, reference []document.Item) {
	for _, rule := range b.Rules {
		if b.binds(rule) {
			binding = append(binding, rule.Item)
		} else {
			reference = append(reference, rule.Item)
		}
	}
	return binding, reference
}

func hashOf(item document.Item) string { return text.Hash(carry.Wording(item)) }

func (b *Book) index(item document.Item) int {
	return slices.IndexFunc(b.Rules, func(rule Rule) bool { return carry.Wording(rule.Item) == carry.Wording(item) })
}

// Set makes items the rules. Those that are left out are closed, and new ones are sealed.
// A rule that was there keeps its seal, good or not.
func (b *Book) Set(items []document.Item, now time.Time) {
	var rules []Rule
	for _, item := range items {
		rule := Rule{Item: item, Added: now, Seal: b.sealOf(item)}
		if i := b.index(item); i >= 0 {
			rule.Added = b.Rules[i].Added
			if !b.binds(b.Rules[i]) {
				rule.Seal = b.Rules[i].Seal
			}
		}
		delete(b.Closed, hashOf(item))
		rules = append(rules, rule)
	}
	old := b.Rules
	b.Rules = rules
	for _, rule := range old {
		if b.index(rule.Item) < 0 {
			b.close(rule.Item, now)
		}
	}
}

func (b *Book) close(item document.Item, now time.Time) {
	if b.Closed == nil {
		b.Closed = map[string]time.Time{}
	}
	b.Closed[hashOf(item)] = now
}

// SealAll makes every rule bind, on the user's word.
func (b *Book) SealAll() {
	for i, rule := range b.Rules {
		b.Rules[i].Seal = b.sealOf(rule.Item)
	}
}

// CopyTo puts the rules into a document. One that does not bind stays out, or the document's seal would vouch for it.
func (b *Book) CopyTo(doc *document.Document) {
	items, _ := b.Split()
	if b.keyErr != nil {
		items = b.Items() // the document will have no seal either
	}
	doc.Rules = document.FormatItems(items)
	doc.RulesMarked = true
	doc.Meta.AllRules = len(items) == len(b.Rules)
}
