package thread

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// Choice is what a session is given. Any part may be missing.
type Choice struct {
	Notes *store.Handoff
	// Later is the newest real session that left no Notes, and Slight one that did little.
	Later, Slight *PastSession
	// Continues is the session that this one goes on from in its own terminal, if any.
	Continues *sessionlog.State
	// Through is a session that the thread goes on from, though it is not reported on: the last before Notes that no session wrote.
	Through string
	// Task is the one that the session belongs to, if that has been decided. Finished is set instead if the last work is done.
	Task, Finished string
	// Chosen means that the user named the task, and Afresh that the session takes over from no other.
	Chosen, Afresh bool
}

// Previous returns the session that one with this choice takes over from, if any.
func (c Choice) Previous() string {
	switch {
	case c.Afresh:
		return ""
	case c.Continues != nil && c.Continues.Requests > 0, c.Continues != nil && c.Continues.Real:
		return c.Continues.ID
	case c.Continues != nil:
		return c.Continues.Previous
	case c.Through != "":
		return c.Through
	case c.Later != nil:
		return c.Later.ID
	case c.Notes != nil:
		return c.Notes.Session
	case c.Slight != nil:
		return c.Slight.ID
	}
	return ""
}

// Choose decides for the session me, which starts from source.
func Choose(in *Input, source string, me *sessionlog.State) Choice {
	switch source {
	case agent.Compact:
		return Choice{Notes: in.ContinuedBy(me), Later: FromState(me), Continues: me}
	case agent.Clear:
		if cleared := in.JustCleared(me); cleared != nil {
			return in.afterClear(cleared)
		}
	}
	return in.atStartup()
}

func (in *Input) atStartup() Choice {
	c := Choice{Notes: in.Newest()}
	c.Later = in.laterThan(c.Notes)
	if c.Notes == nil && c.Later == nil {
		c.Slight = first(in.Slight())
	}
	if c.Later == nil && c.Notes != nil && c.Notes.Session == "" {
		c.Through = in.lastBefore(c.Notes.Time)
	}
	return c
}

// lastBefore returns the last session in which a person asked for something before a time, or nothing.
func (in *Input) lastBefore(t time.Time) string {
	last := first(in.ended(func(state *sessionlog.State) bool {
		byPerson := state.Requests > 0 && !state.Unattended
		return byPerson && state.Active.Before(t) && !in.Outdated(state.Active, state.Branch)
	}))
	if last == nil {
		return ""
	}
	return last.ID
}

// Slight returns the sessions of this checkout that are over and did little, newest first.
func (in *Input) Slight() []*PastSession {
	return in.ended(func(state *sessionlog.State) bool {
		return isSlight(state) && !in.Withdrawn(state.ID) && !in.Outdated(state.Active, state.Branch)
	})
}

func isSlight(state *sessionlog.State) bool { return state.Requests > 0 && !state.Real }

// laterThan returns the session without Notes that a new one should hear of, beside notes.
// A script's work never hides a person's from a person.
func (in *Input) laterThan(notes *store.Handoff) *PastSession {
	sessions := in.Unsaved()
	if !in.Unattended {
		attended := only(sessions, func(s *PastSession) bool { return !s.Unattended })
		notesAreScripted := notes != nil && notes.Meta.Unattended
		switch {
		case notesAreScripted && len(attended) > 0:
			return attended[0]
		case notes != nil && !notesAreScripted, len(attended) > 0:
			sessions = attended
		}
	}
	if notes != nil {
		sessions = only(sessions, func(s *PastSession) bool { return follows(s, notes) })
	}
	return cmp.Or(in.newestHere(sessions), first(sessions))
}

// newestHere returns the first session whose work this checkout has.
func (in *Input) newestHere(sessions []*PastSession) *PastSession {
	const most = 8 // branches that git is asked about
	asked := map[string]bool{}
	for _, s := range sessions {
		if s.Branch == in.Branch() || s.Branch == "" { // not every agent's transcript names a branch
			return s
		}
		if !asked[s.Branch] && len(asked) < most && in.Merged(s) {
			return s
		}
		asked[s.Branch] = true
	}
	return nil
}

// follows reports whether a session came after some Notes. Its own word counts for more than the clock.
func follows(s *PastSession, notes *store.Handoff) bool {
	loadedThem := s.State != nil && s.State.Parent == notes.Meta.ID
	return loadedThem || !s.Time.Before(notes.Time)
}

func (in *Input) afterClear(cleared *sessionlog.State) Choice {
	c := Choice{Notes: in.ContinuedBy(cleared), Continues: cleared}
	if saved := in.savedFromShell(cleared.Started); saved != nil {
		if c.Notes == nil || saved.Time.After(c.Notes.Time) {
			c.Notes = saved
		}
	}
	followed := in.States.Of(cleared.Follows)
	switch {
	case c.Notes != nil && c.Notes.Session == cleared.ID: // the Notes bring its report along
	case cleared.Real:
		c.Later = FromState(cleared)
	case followed != nil && !in.Withdrawn(followed.ID):
		c.Later = FromState(followed)
	}
	if isSlight(cleared) && in.Handoffs.NotesBy(cleared.ID) == nil {
		c.Slight = FromState(cleared)
	}
	return c
}

// savedFromShell returns the current Notes if someone saved them from a plain shell after a time.
// They belong to no terminal, and so to any.
func (in *Input) savedFromShell(after time.Time) *store.Handoff {
	current := in.Handoffs.Current
	if !current.Curated() || current.Session != "" {
		return nil
	}
	if in.Withdrawn(current.Meta.ID) || !current.Time.After(after) {
		return nil
	}
	return current
}
