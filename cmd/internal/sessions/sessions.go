// Package sessions gives a session by its id, wherever it lies: in its log, in the archive, or only
// in its transcript. It writes nothing but caches. Start at [Sessions.Get].
package sessions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// Sessions are those of one checkout's project.
type Sessions struct {
	Store  *store.Store
	Agents agent.All
	Policy policy.Policy
	// Archive fails if the home directory cannot be written to.
	Archive func() (archive.Project, error)
}

// ErrUnknown is a session of which nothing is left.
var ErrUnknown = errors.New("no transcript")

// Session is one session, read.
type Session struct {
	State sessionlog.State
	*sessionlog.Facts
}

// Get returns a session by its id.
func (s *Sessions) Get(id string) (*Session, error) {
	state, hasLog := sessionlog.ReadState(s.Store, id)
	if archived := s.Archived(id); archived != nil && (!hasLog || wentOnElsewhere(archived, &state)) {
		return s.Of(archived)
	}
	if hasLog {
		return s.Of(&state)
	}
	src, err := s.findTranscript(id)
	if err != nil {
		return nil, err
	}
	return s.FromTranscript(src)
}

// wentOnElsewhere reports whether another machine has resumed a session since its log here was written.
func wentOnElsewhere(archived, own *sessionlog.State) bool {
	return archived.Machine != "" && archived.Active.After(own.Active) && own.Phase != sessionlog.Running
}

// Archived returns the state that stands in for a session of the archive, or nil.
func (s *Sessions) Archived(id string) *sessionlog.State {
	if all, err := s.Archive(); err == nil {
		if summary := all.Summary(id); summary != nil {
			return new(summary.State())
		}
	}
	return nil
}

// Of returns the session that a state describes. A log that is gone or damaged gives way to the archive, and that to the transcript.
func (s *Sessions) Of(state *sessionlog.State) (*Session, error) {
	var own *Session
	if state.Log != "" {
		if facts, err := sessionlog.Fold(sessionlog.Path(s.Store, state.ID), sessionlog.CachePath(s.Store, state.ID)); err == nil {
			own = &Session{*state, facts}
		}
	}
	if own != nil && own.Damaged == 0 {
		return own, nil
	}
	if archived := s.fromArchive(state); archived != nil && state.Archived == state.Lines {
		return archived, nil
	}
	if state.HasWholeTranscript() {
		return s.FromTranscript(Source{ID: state.ID, Path: state.Transcript, Agent: s.Agents.Named(state.Reader())})
	}
	if own == nil {
		return nil, fmt.Errorf("%w or record of session %s", ErrUnknown, state.ID)
	}
	return own, nil
}

func (s *Sessions) fromArchive(state *sessionlog.State) *Session {
	all, err := s.Archive()
	if err != nil {
		return nil
	}
	folder, _ := all.Find(state.ID)
	facts, err := sessionlog.Fold(folder.SessionPath(state.ID), folder.CachePath(state.ID))
	if err != nil {
		return nil
	}
	return &Session{sessionlog.State{ID: state.ID, Status: *cmp.Or(facts.Status, &state.Status)}, facts}
}

// List returns the states of the checkout's logs, and the ids of the sessions whose logs are lost.
// Those that came with a copy of another checkout's folder are that one's.
func (s *Sessions) List() (states sessionlog.States, lost []string) {
	states, lost = sessionlog.List(s.Store)
	all, err := s.Archive()
	if err != nil {
		return states, lost
	}
	return slices.DeleteFunc(states, func(state sessionlog.State) bool {
		return !s.Policy.Owns(all.Own(), state.Root, cmp.Or(state.Started, state.Active))
	}), lost
}

// WithArchived adds the newest sessions of other machines. If the checkout has no work to take
// over from, beside that of the session me, it also adds those that only the archive still knows.
func (s *Sessions) WithArchived(states sessionlog.States, me string) sessionlog.States {
	const ofOtherMachines, ofThisCheckout = 24, 16
	all, err := s.Archive()
	if err != nil {
		return states
	}
	hasWork := slices.ContainsFunc(states, func(state sessionlog.State) bool {
		isPersonsWork := state.Real && !state.Unattended
		return isPersonsWork && state.Worktree == s.Store.Worktree() && state.ID != me
	})
	room := map[bool]int{true: ofOtherMachines}
	if !hasWork {
		room[false] = ofThisCheckout
	}
	states = slices.Clone(states)
	for _, pointer := range all.Recent().Sessions {
		fromAfar := pointer.Machine != ""
		if room[fromAfar] == 0 || (!fromAfar && !pointer.Own) {
			continue
		}
		room[fromAfar]--
		archived := s.Archived(pointer.Session)
		if archived != nil && fromAfar {
			archived.Worktree = s.Store.Worktree()
		}
		switch own := states.Of(pointer.Session); {
		case archived == nil:
		case own == nil:
			states = append(states, *archived)
		case own.ID != me && wentOnElsewhere(archived, own):
			*own = *archived
		}
	}
	states.Sort()
	return states
}

// IDs returns those of the project's sessions, archived ones included.
func (s *Sessions) IDs(states sessionlog.States) (ids []string) {
	for _, state := range states {
		ids = append(ids, state.ID)
	}
	if all, err := s.Archive(); err == nil {
		ids = append(ids, all.Sessions()...)
	}
	return ids
}

// Complete returns the one of names that starts with prefix, or prefix itself if there is none.
func Complete(prefix string, names []string) (string, error) {
	const shortest = 4 // less is too easily a slip, or a number in a list
	if len(prefix) < shortest || slices.Contains(names, prefix) {
		return prefix, nil
	}
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(matches)
	matches = slices.Compact(matches)
	switch len(matches) {
	case 0:
		return prefix, nil
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%q begins %d ids, such as %s and %s; give more of it", prefix, len(matches), matches[0], matches[1])
}
