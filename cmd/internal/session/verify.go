package session

import (
	"cmp"
	"errors"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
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
func (s *Session) Verify(name string) (*Verification, error) {
	v, me := s.survey()
	c, err := v.pick(name, me)
	result := &Verification{Findings: []drift.Finding{}, Predicates: []document.Predicate{}}
	switch e := cmp.Or(c.notes, v.shelf.Current); {
	case err != nil:
		return nil, err
	case c.notes == nil && c.later != nil:
		if result.Path = v.Store.DumpPath(c.later.id); c.later.snapshot != nil {
			result.Path = c.later.snapshot.Path
		}
		result.Findings = append(result.Findings, v.driftSince(c.later)...)
	case e == nil:
		return nil, errors.Join(v.shelf.Fault, errNoHandoff)
	default:
		notes := document.ParseNotes(document.Neutralise(redact.Text(e.Notes)))
		result.Path, result.Predicates = e.Path, append(result.Predicates, notes.Predicates()...)
		result.Findings = append(result.Findings, v.driftOf(e, document.ParseNotes(e.Notes))...)
	}
	for i, f := range result.Findings {
		result.Findings[i].Message = document.Neutralise(redact.Text(f.Message))
	}
	rules := v.standing(v.shelf.Current)
	result.Broken, result.RulesBind, result.RulesWhy = drift.AnyBroken(result.Findings), len(rules.binding) > 0, rules.why
	return result, nil
}
