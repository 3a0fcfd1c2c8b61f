package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	usualLookups  = 5
	usualListing  = 20
	sentenceBytes = 280
)

// hits reads the first sessions of found for which pick gives a turn and parts.
func (s *Searcher) hits(found []Found, usual int, pick func(Found, *session) (turn int, parts []Part)) (hits []Hit) {
	most := cmp.Or(s.Limit, usual)
	left := len(found)
	for f, session := range s.inTurn(found, most) {
		left--
		turn, parts := pick(f, session)
		for i := range parts {
			parts[i].Text = text.Opening(shown(parts[i].Text), sentenceBytes)
		}
		if len(parts) > 0 {
			hit := s.hit(f, session, turn)
			hit.setParts(parts)
			hits = append(hits, hit)
		}
		if len(hits) == most {
			break
		}
	}
	if left > 0 {
		s.Project.Report.Warnf("%s left out; --limit shows more", text.Count(left, "older session"))
	}
	return hits
}

// List returns the sessions, newest first, each with what it was about and what came of it.
func (s *Searcher) List() ([]Hit, error) {
	found, err := s.Sessions()
	return s.hits(found, usualListing, func(f Found, session *session) (int, []Part) {
		var h digest.Highlights
		if summary := f.In.Summary(f.ID); summary != nil {
			h = summary.Highlights
		}
		parts := slices.DeleteFunc([]Part{
			{Speaker: byUser, Turn: 1, Text: text.Opening(h.Subject, 160)},
			{Speaker: byModel, Turn: session.turns, Text: text.Opening(h.Outcome, 160)},
		}, func(part Part) bool { return part.Text == "" })
		if len(parts) == 0 {
			return 0, session.parts[:min(1, len(session.parts))]
		}
		return 0, parts
	}), err
}

// Find returns the one session whose id begins so.
func (s *Searcher) Find(prefix string) (Found, error) {
	found, err := s.Sessions()
	if err != nil {
		return Found{}, err
	}
	var ids []string
	for _, f := range found {
		ids = append(ids, f.ID)
	}
	id, err := sessions.Complete(prefix, ids)
	if i := slices.Index(ids, id); i >= 0 {
		return found[i], nil
	}
	return Found{}, cmp.Or(err, fmt.Errorf("%w: %q; %s lists them", ErrNoSession, prefix, s.command()))
}

// ErrNoSession means that the archive has no session with some id.
var ErrNoSession = errors.New("no such session is archived")

// Show returns a session's turns whole, one hit for each: all of them, or those around one.
func (s *Searcher) Show(prefix string, around int) (hits []Hit, err error) {
	f, err := s.Find(prefix)
	if err != nil {
		return nil, err
	}
	session, err := s.read(f.In, f.ID)
	if err != nil {
		return nil, err
	}
	if around > session.turns {
		return nil, fmt.Errorf("that session has %s", text.Count(session.turns, "turn"))
	}

	hit := s.hit(f, session, 0)
	for _, part := range session.parts {
		if around > 0 && (part.Turn < around-1 || part.Turn > around+1) {
			continue
		}
		if len(hits) == 0 || hits[len(hits)-1].Turn != part.Turn {
			hit.Turn = part.Turn
			hits = append(hits, hit)
		}
		part.Text = document.Neutralise(text.Printable(redact.Text(part.Text)))
		last := &hits[len(hits)-1]
		last.Parts = append(last.Parts, part)
	}
	for i := range hits {
		hits[i].setParts(hits[i].Parts)
	}
	return hits, nil
}
