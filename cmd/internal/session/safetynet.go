package session

import (
	"errors"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// SafetyNet is the write at the end of a session or before a compaction. It records the session,
// and publishes only if that displaces nothing of value.
func (s *Session) SafetyNet() (*Written, error) {
	if s.gone {
		if _, known := s.Store.State(s.ID); !known {
			return nil, cli.ErrSilent
		}
	}
	go s.git.status() //nolint:errcheck // Whoever needs the answer gets the error.
	s.publishLeftDraft()
	s.git.ignored = s.git.leftOutOfStatus
	current, _ := s.Store.Current() // a damaged one is dealt with under the lock
	if !current.Curated() {
		s.prefetch()
	}
	p := &publication{Session: s, Write: Write{automatic: true}}
	if err := p.observe(); err != nil {
		return nil, err
	}
	skipped := s.Payload.Reason != "" && text.InList(strings.ReplaceAll(s.Settings.SkipReasons, ",", " "), s.Payload.Reason)
	switch {
	case skipped || s.gone:
		return unchanged("skipped", current), nil
	case current != nil && p.mustKeep(current):
		s.pruneSessions(nil)
		return unchanged("kept", current), s.refreshPin(current)
	}
	written, err := p.run()
	if errors.Is(err, errGitTooSlow) && s.Payload.Event == claudecode.SessionEnd {
		return unchanged("skipped", current), nil // the next load finds the session's state
	}
	return written, err
}

// mustKeep reports whether an automatic write has to leave the current handoff in place.
func (p *publication) mustKeep(current *store.Entry) bool {
	substantial := current.Observed != "" && !current.Meta.Slight && current.Session != p.ID
	if current.Curated() || substantial && (!p.state.Real || p.state.Unattended && !current.Meta.Unattended) {
		return !p.tracked(current) || !p.state.Real
	}
	// Rules that cannot be carried stay where the user can still trust them.
	return current.Rules != "" && !p.tracked(current) && !p.judge(current).carry
}

// hidesLoss reports whether a snapshot would paper over a lost document, whose rules the user
// may still want back.
func (p *publication) hidesLoss() bool {
	return len(p.shelf.History) > 0 && (!p.state.Real || p.shelf.History[0].Rules != "")
}
