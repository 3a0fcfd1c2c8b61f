package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// view is a project's handoffs and sessions at one moment. It only decides; it changes nothing.
type view struct {
	*Session
	shelf  *store.Shelf
	states []store.State // of every worktree, the most recently active first
	ledger store.Ledger
}

func (s *Session) newView(shelf *store.Shelf, states []store.State) *view {
	return &view{s, shelf, states, s.Store.Ledger()}
}

// choice is what a session is given.
type choice struct {
	notes *store.Entry
	// foreign means that notes is another tool's file or a label, and inherited the main checkout's.
	foreign, inherited bool
	// later is the newest real session that left no Notes, and slight one that did little.
	later, slight *work
}

// work is a session, known from its state or failing that from the snapshot that it published.
type work struct {
	id         string
	time       time.Time
	branch     string
	unattended bool
	state      *store.State
	snapshot   *store.Entry
	left       *store.Changes // the working tree at its end, once it has been reported on
}

func workOf(state *store.State) *work {
	return &work{id: state.ID, time: state.Active, branch: state.Branch, unattended: state.Unattended, state: state}
}

func (v *view) stateOf(id string) *store.State {
	if i := slices.IndexFunc(v.states, func(state store.State) bool { return state.ID == id }); i >= 0 {
		return &v.states[i]
	}
	return nil
}

func (v *view) withdrawn(id string) bool {
	return slices.Contains(v.ledger.Discarded, id) || slices.Contains(v.ledger.Spent, id)
}

// heads returns the newest Notes of each thread, the current handoff first.
func (v *view) heads() (heads []*store.Entry) {
	newest := map[string]*store.Entry{}
	for _, e := range v.shelf.All() {
		if head := newest[e.Meta.Thread]; e.Curated() && (head == nil || head != v.shelf.Current && e.Time.After(head.Time)) {
			newest[e.Meta.Thread] = e
		}
	}
	for _, e := range v.shelf.All() {
		if newest[e.Meta.Thread] == e && !v.withdrawn(e.Meta.ID) {
			heads = append(heads, e)
		}
	}
	return heads
}

// newest returns the Notes that a new session should get, or nil.
func (v *view) newest() *store.Entry {
	candidates := slices.DeleteFunc(v.heads(), func(e *store.Entry) bool {
		return !e.Time.After(v.ledger.Cutoff) || v.Settings.DisableFallback && e != v.shelf.Current
	})
	if len(candidates) == 0 {
		return nil
	}
	candidates = prefer(candidates, func(e *store.Entry) bool { return !v.tracked(e) })
	if v.Env.Unattended { // a scripted loop continues itself
		candidates = prefer(candidates, func(e *store.Entry) bool { return e.Meta.Unattended && e.Time.After(candidates[0].Time) })
	} else {
		candidates = prefer(candidates, func(e *store.Entry) bool { return !e.Meta.Unattended })
	}
	best, branch := candidates[0], v.git.branch()
	if branch == "" || best.Meta.Branch == branch || v.Settings.DisableFallback {
		return best
	}
	return cmp.Or(v.shelf.Find(func(e *store.Entry) bool {
		return e.Curated() && e.Meta.Branch == branch && e.Time.After(v.ledger.Cutoff) && !v.withdrawn(e.Meta.ID) && !v.tracked(e) &&
			(!e.Meta.Unattended || best.Meta.Unattended)
	}), best)
}

// prefer narrows a list to the items that pass, unless none does.
func prefer[T any](list []T, pass func(T) bool) []T {
	if passed := slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !pass(item) }); len(passed) > 0 {
		return passed
	}
	return list
}

func (v *view) notesBy(id string) *store.Entry {
	return v.shelf.NewestNotes(func(e *store.Entry) bool { return id != "" && e.Session == id })
}

// continuedBy returns the Notes that a session last wrote or loaded.
func (v *view) continuedBy(state *store.State) *store.Entry {
	e := v.notesBy(state.ID)
	if e == nil || state.ParentTime.Truncate(time.Second).After(e.Time) && state.Parent != e.Meta.ID {
		e = cmp.Or(v.shelf.ByID(state.Parent), headOf(v.shelf, state.Thread), e)
	}
	if !e.Curated() || slices.Contains(v.ledger.Discarded, e.Meta.ID) || slices.Contains(v.ledger.Spent, e.Meta.ID) && !v.pending(e) {
		return nil
	}
	return e
}

// pending reports whether no session has both loaded a handoff and gone on to a prompt.
func (v *view) pending(e *store.Entry) bool {
	return !slices.ContainsFunc(v.states, func(state store.State) bool {
		return state.Claimed == e.Meta.ID && e.Meta.ID != "" && (!state.Unattended || e.Meta.Unattended)
	})
}

// unsaved returns the real sessions of this root that are over and left no Notes, newest first.
func (v *view) unsaved() (found []*work) {
	for i := range v.states {
		state := &v.states[i]
		if state.Real && state.Worktree == v.worktree() && state.NotesTime.IsZero() && !v.running(state, v.states) {
			found = append(found, workOf(state))
		}
	}
	for _, e := range v.shelf.All() {
		known := slices.ContainsFunc(found, func(w *work) bool { return w.id == e.Session })
		if !e.Curated() && e.Observed != "" && !e.Meta.Slight && !known && v.stateOf(e.Session) == nil {
			found = append(found, &work{id: e.Session, time: e.Time, branch: e.Meta.Branch, unattended: e.Meta.Unattended, snapshot: e})
		}
	}
	slices.SortStableFunc(found, func(a, b *work) int { return b.time.Compare(a.time) })
	return slices.DeleteFunc(found, func(w *work) bool {
		return v.notesBy(w.id) != nil || v.withdrawn(w.id) || !w.time.After(v.ledger.Cutoff)
	})
}

func (v *view) choose(source string, me *store.State) choice {
	switch source {
	case claudecode.Compact:
		return v.orElsewhere(choice{notes: v.continuedBy(me), later: workOf(me)}, me)
	case claudecode.Clear:
		if cleared := v.justCleared(me); cleared != nil {
			return v.afterClear(cleared)
		}
	}
	return v.atStartup()
}

func (v *view) atStartup() choice {
	c := choice{notes: v.newest()}
	candidates := slices.DeleteFunc(v.unsaved(), func(w *work) bool {
		if c.notes == nil {
			return false
		}
		hides := w.unattended && !v.Env.Unattended && !c.notes.Meta.Unattended
		return hides || w.time.Before(c.notes.Time) && (w.state == nil || w.state.Parent != c.notes.Meta.ID)
	})
	candidates = prefer(candidates, func(w *work) bool { return v.Env.Unattended || !w.unattended })
	if candidates = prefer(candidates, func(w *work) bool { return w.branch == v.git.branch() }); len(candidates) > 0 {
		c.later = candidates[0]
	}
	// An unattended session's Notes must not hide an attended session that left none.
	if c.notes != nil && c.notes.Meta.Unattended && !v.Env.Unattended {
		if attended := slices.DeleteFunc(v.unsaved(), func(w *work) bool { return w.unattended }); len(attended) > 0 {
			c.later = attended[0]
		}
	}
	if c = v.orElsewhere(c, nil); c.notes == nil && c.later == nil {
		for i := range v.states {
			state := &v.states[i]
			if state.Requests > 0 && !state.Real && state.Worktree == v.worktree() && state.Active.After(v.ledger.Cutoff) && !v.running(state, v.states) {
				c.slight = workOf(state)
				break
			}
		}
	}
	return c
}

// inHand returns the Notes that a session continues, or else what a new one would be given.
func (v *view) inHand(me *store.State) choice {
	c := v.atStartup()
	if own := v.continuedBy(me); own != nil && own != c.notes {
		return choice{notes: own}
	}
	return c
}

// justCleared finds the session that this terminal ran before. With no process id to go by,
// it is the last one that was cleared.
func (v *view) justCleared(me *store.State) (cleared *store.State) {
	for i := range v.states {
		switch state := &v.states[i]; {
		case state.ID == me.ID || !sameClient(state, me):
		case me.PID == 0 && state.Ended == claudecode.Clear:
			return state
		case me.PID != 0 && (cleared == nil || cmp.Or(state.Attached, state.Active).After(cmp.Or(cleared.Attached, cleared.Active))):
			cleared = state
		}
	}
	return cleared
}

func (v *view) afterClear(cleared *store.State) choice {
	c := choice{notes: v.continuedBy(cleared)}
	// Notes saved from a plain shell belong to no terminal, and so to any.
	current := v.shelf.Current
	if current.Curated() && current.Session == "" && !v.withdrawn(current.Meta.ID) && current.Time.After(cleared.Started) && (c.notes == nil || current.Time.After(c.notes.Time)) {
		c.notes = current
	}
	switch followed := v.stateOf(cleared.Follows); {
	case c.notes != nil && c.notes.Session == cleared.ID:
	case cleared.Real:
		c.later = workOf(cleared)
	case followed != nil && !v.withdrawn(followed.ID):
		c.later = workOf(followed)
	}
	if !cleared.Real && cleared.Requests > 0 && v.notesBy(cleared.ID) == nil {
		c.slight = workOf(cleared)
	}
	return v.orElsewhere(c, cleared)
}

// orElsewhere falls back to the main checkout's Notes, and then to other tools' files.
// A session that continues another gets only what that one had.
func (v *view) orElsewhere(c choice, continues *store.State) choice {
	if c.notes != nil {
		return c
	}
	if continues != nil && continues.Label != "" {
		c.notes, _ = v.label(continues.Label) // it may have been deleted
		c.foreign = c.notes != nil
		return c
	}
	if v.Store.Linked() {
		main := v.main().newView(v.main().Store.Shelf(maxLoaded), v.states)
		main.ledger.Cutoff = latest(main.ledger.Cutoff, v.ledger.Cutoff)
		if continues != nil {
			c.notes = main.continuedBy(continues)
		} else {
			c.notes = main.newest()
		}
		if c.inherited = c.notes != nil && !v.withdrawn(c.notes.Meta.ID); c.inherited {
			return c
		}
	}
	c.notes = nil
	for _, e := range v.projectFiles() {
		if e.Time.After(v.ledger.Cutoff) && v.shelf.ByID(e.Meta.ID) == nil {
			c.notes, c.foreign = e, true
			break
		}
	}
	return c
}
