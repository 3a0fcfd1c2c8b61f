// Package rules decides whether a project's rules and its pin bind, seals them, and tells the
// user when they change. Start at [Active].
package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

// Verdict says how far a document's rules can be trusted.
type Verdict struct {
	Sealed bool // its bytes verify
	Carry  bool // its rules may go into the next document
	Bind   bool
	Why    string // if they do not bind: the reason, and the fix
}

// Key returns the signing key, creating it if asked.
func Key(p *project.Project, create bool) ([]byte, error) {
	if p.Settings.TrustDisable {
		return nil, errors.New("HANDOFF_TRUST_DISABLE is set")
	}
	return p.Home.Key(p.Store.Checkout, p.Settings.SecretFile, create)
}

// Sign renders a document and seals it. Without a key it is still published, and binds nothing.
func Sign(p *project.Project, doc *document.Document) string {
	key, err := Key(p, true)
	if err == nil {
		return seal.Sign(key, doc.Render())
	}
	if !p.Settings.TrustDisable {
		p.Report.TellOnce("the handoff is not sealed, so its rules will not bind: " + err.Error())
	}
	return doc.Render()
}

// Judge decides on the current handoff of a checkout.
func Judge(p *project.Project, h *store.Handoff) (v Verdict) {
	write := p.Command("handoff-write")
	trust := "check them, then run " + write + " --trust"
	key, keyErr := Key(p, false)
	sealErr := seal.Verify(key, h.Raw)
	v.Sealed = keyErr == nil && sealErr == nil
	switch gitErr := p.Git.Tracking().Err; {
	case p.Tracked(h):
		v.Why = "git tracks " + store.CurrentPath + ", so it may have come with a clone; if it is yours, run git rm --cached on it"
	case p.Settings.TrustDisable:
		v.Why = "HANDOFF_TRUST_DISABLE is set; unset it, " + trust
		v.Carry = true // nothing is sealed, so carrying them grants nothing
	case keyErr != nil:
		v.Why = keyErr.Error()
	case errors.Is(sealErr, seal.ErrTampered):
		v.Why = fmt.Sprintf("%v; if the edit is yours, run %s --restamp, or else --trust", sealErr, write)
	case sealErr != nil:
		v.Why = sealErr.Error() + "; " + trust
	case !p.Store.HasRoot(h.Root):
		v.Why = "it was sealed for another project, or before this one moved; " + trust
	case !h.RulesMarked && h.Rules != "":
		v.Why = "its markers are out of order; " + trust
	case slices.Contains(p.Store.Ledger().Retired, h.Meta.ID):
		v.Why = "it is an older handoff that was copied back; " + trust
	case gitErr != nil && p.Store.InGit():
		v.Why = "git could not say whether it is tracked (" + gitErr.Error() + "); make git work here"
		v.Carry = true
	default:
		v.Carry = true
		v.Bind = true
	}
	return v
}

// Source returns the handoff that holds the project's rules, and the checkout that judges it.
// A worktree uses the main checkout's until it has Notes or rules of its own.
func Source(p *project.Project, current *store.Handoff) (*store.Handoff, *project.Project) {
	hasOwn := current != nil && (current.Curated() || current.Rules+current.Meta.Draft != "")
	if !p.Store.Linked() || hasOwn {
		return current, p
	}
	main, _ := p.Main().Store.Current() // a damaged one has no rules
	if main != nil && (current == nil || main.Rules != "") {
		return main, p.Main()
	}
	return current, p
}

// Set is the rules as a session should be told them, a line each.
type Set struct {
	Binding, Reference []string
	// Why says why those in Reference do not bind.
	Why string
}

func (s *Set) add(binds bool, lines []string) {
	if binds {
		s.Binding = append(s.Binding, lines...)
	} else {
		s.Reference = append(s.Reference, lines...)
	}
}

// Active returns the pin and the rules of a project whose current handoff is given.
func Active(p *project.Project, current *store.Handoff) (set Set) {
	source, owner := Source(p, current)
	if source == nil || source.Pin+source.Rules == "" {
		return set
	}
	v := Judge(owner, source)
	set.add(v.Bind && source.PinMarked, PinLines(source.Pin))
	set.add(v.Bind, Lines(carry.RulesOf(source.Document)))
	set.Why = v.Why
	if v.Bind && len(set.Reference) > 0 {
		set.Why = "the pin is tracked by git or not known to be yours; check it, untrack it, then run " + p.Command("handoff-write") + " --trust"
	}
	return set
}

// Lines writes rules as a list.
func Lines(items []document.Item) (lines []string) {
	for _, rule := range items {
		lines = append(lines, "- "+rule.String())
	}
	return lines
}
