package load

import (
	"cmp"
	"errors"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// Verification is the result of handoff-load verify.
type Verification struct {
	Path       string               `json:"path"`
	Broken     bool                 `json:"broken"`
	Findings   []drift.Finding      `json:"findings"`
	Predicates []document.Predicate `json:"predicates"`
	RulesBind  bool                 `json:"rules_bind"`
	// RulesWhy says why some rules do not bind, and how to fix that.
	RulesWhy string `json:"rules_why,omitempty"`
}

// Verify compares a handoff with the disk.
func (v *View) Verify(name string) (*Verification, error) {
	c, err := pick(v, name)
	if err != nil {
		return nil, err
	}
	result := &Verification{Findings: []drift.Finding{}, Predicates: []document.Predicate{}}
	switch h := cmp.Or(c.Notes, v.handoffs.Current); {
	case c.Notes == nil && c.Later != nil:
		result.Path = dump.Path(v.p.Store, c.Later.ID)
		if c.Later.Snapshot != nil {
			result.Path = c.Later.Snapshot.Path
		}
		_, left := v.recall(c.Later)
		result.Findings = append(result.Findings, driftSince(v.p, left)...)
	case h == nil:
		return nil, errors.Join(v.handoffs.Fault, publish.ErrNoHandoff)
	default:
		shown := document.ParseNotes(document.Neutralise(redact.Text(h.Notes)))
		result.Path = h.Path
		result.Predicates = append(result.Predicates, shown.Predicates()...)
		result.Findings = append(result.Findings, driftOf(v.p, h, document.ParseNotes(h.Notes))...)
	}
	for i, f := range result.Findings {
		result.Findings[i].Message = document.Neutralise(redact.Text(f.Message))
	}
	set := rules.Active(v.p.Rules(), v.handoffs)
	result.Broken = drift.AnyBroken(result.Findings)
	result.RulesBind = len(set.Binding) > 0
	result.RulesWhy = set.Why
	return result, nil
}
