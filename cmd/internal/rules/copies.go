package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

// A document holds a sealed copy of the rules. Spoiling that copy changes no rule. But whoever holds the
// key can edit it and seal it again: the bash tool, an earlier release, or a write in a sandbox.

// WhyUntrusted says why a document's copy of the rules cannot be taken in, with the fix. It is empty if it can.
func WhyUntrusted(p *Site, h *store.Handoff) string {
	write := p.Command("handoff-write")
	trust := "check them, then run " + write + " --trust"
	key, keyErr := Key(p, false)
	switch sealErr := seal.Verify(key, h.Raw); {
	case p.Git.Tracked(h):
		return "git tracks " + store.CurrentPath + ", so it may have come with a clone; if it is yours, run git rm --cached on it"
	case keyErr != nil:
		return whyNoKey(p, keyErr)
	case errors.Is(sealErr, seal.ErrTampered):
		return fmt.Sprintf("%v; if the edit is yours, run %s --restamp, or else --trust", sealErr, write)
	case sealErr != nil:
		return sealErr.Error() + "; " + trust
	case !p.Store.HasRoot(h.Root):
		return "it was sealed for another project, or before this one moved; " + trust
	case !h.RulesMarked && h.Rules != "":
		return "its markers are out of order; " + trust
	case p.Git.Tracking().Err != nil && p.Store.InGit():
		return "git could not say whether it is tracked (" + p.Git.Tracking().Err.Error() + "); make git work here"
	}
	return ""
}

func whyNoKey(p *Site, keyErr error) string {
	if p.TrustDisable {
		return "HANDOFF_TRUST_DISABLE is set; unset it, check them, then run " + p.Command("handoff-write") + " --trust"
	}
	return keyErr.Error()
}

// edits returns how a document's copy differs from the book: the rules that only it has and that
// are not closed, and those that it has dropped.
func (b *Book) edits(h *store.Handoff) (added, dropped []document.Item) {
	if h == nil {
		return nil, nil
	}
	copied := carry.RulesOf(h.Document)
	for i, item := range copied {
		copied[i].Text = redact.Text(document.Neutralise(item.Text))
	}
	for _, item := range copied {
		closedAt, closed := b.Closed[hashOf(item)]
		// Only our own write after the closing states a rule anew. Restamping leaves Nanos as it was.
		statedAnew := h.Meta.AllRules && h.Meta.Nanos > closedAt.UnixNano()
		if b.index(item) < 0 && (!closed || statedAnew) {
			added = append(added, item)
		}
	}
	// Other writers give a snapshot no rules, and a worktree a set of its own.
	statesRules := h.Curated() || h.Rules != ""
	holdsAll := h.Meta.AllRules || (statesRules && sys.Same(h.Root, b.p.Store.Main))
	for _, rule := range b.Rules {
		inCopy := slices.ContainsFunc(copied, func(item document.Item) bool {
			return carry.Wording(item) == carry.Wording(rule.Item)
		})
		// A rule that does not bind is left out of every copy.
		couldBeInCopy := b.binds(rule) && !rule.Added.After(h.Time)
		if holdsAll && couldBeInCopy && !inCopy {
			dropped = append(dropped, rule.Item)
		}
	}
	return added, dropped
}

// takeIn takes the edits of the copies that verify. The first time, that is how a project's rules get here.
func (b *Book) takeIn(current *store.Handoff) {
	if b.p.Store.Linked() {
		main, _ := b.p.Main().Store.Current() // a damaged one has no rules
		b.takeIfTrusted(b.p.Main(), main)
	}
	b.takeIfTrusted(b.p, current)
}

func (b *Book) takeIfTrusted(p *Site, h *store.Handoff) {
	if added, dropped := b.edits(h); len(added)+len(dropped) > 0 && WhyUntrusted(p, h) == "" {
		b.TakeEdits(h)
	}
}

// TakeEdits takes in how a document's copy differs, whether or not it verifies. Closed rules stay closed.
func (b *Book) TakeEdits(h *store.Handoff) {
	added, dropped := b.edits(h)
	kept := slices.DeleteFunc(b.Items(), func(item document.Item) bool { return slices.Contains(dropped, item) })
	for i, item := range added {
		if slices.ContainsFunc(kept, func(other document.Item) bool { return other.ID == item.ID }) {
			added[i].ID = ""
		}
	}
	if len(added)+len(dropped) > 0 {
		b.Set(carry.NewMerger(h.Time, nil).Merge(append(kept, added...), nil), h.Time)
	}
}

// CopyToTrust returns the handoff whose copy of the rules the user is shown, and may trust: the current one,
// or while the project has no rules, the newest that has any. A write leaves rules that do not verify behind in the history.
func CopyToTrust(b *Book, handoffs *store.Handoffs) *store.Handoff {
	current := handoffs.Current
	if len(b.Rules) > 0 || (current != nil && current.Rules != "") {
		return current
	}
	newest := handoffs.Find(func(h *store.Handoff) bool { return h.Rules != "" })
	if newest == nil || b.p.Git.Tracked(newest) {
		return current
	}
	return newest
}

// HasUntaken reports whether a handoff holds rules that the book has not taken in.
func HasUntaken(b *Book, h *store.Handoff) bool {
	added, _ := b.edits(h)
	return len(added) > 0
}
