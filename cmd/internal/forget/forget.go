// Package forget erases sessions from every file of ours. It leaves a tombstone first, so that nothing takes
// them in again, and whatever a kill leaves is erased by the next run. Start at [Sessions], and then [Finish].
package forget

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Session is one to forget.
type Session struct {
	ID  string
	End time.Time
}

// WithUnarchived adds the sessions that only the project's own files know.
func WithUnarchived(p *project.Project, sessions []Session) []Session {
	all, err := p.Archive()
	if err != nil {
		return sessions
	}
	known := map[string]bool{}
	for _, s := range sessions {
		known[s.ID] = true
	}
	add := func(id string, end time.Time) {
		if !known[id] && !p.Policy().Tombstone(id).Forgets(end) {
			sessions = append(sessions, Session{id, end})
		}
		known[id] = true
	}
	for _, id := range all.Sessions() {
		add(id, sys.Modified(all.SessionPath(id)))
	}
	for _, place := range placesOf(p, all.Members) {
		states, lost := place.Sessions().List()
		for _, state := range states {
			add(state.ID, state.Active)
		}
		for _, id := range lost {
			add(id, p.Now)
		}
		own, err := place.Archive()
		for _, h := range slices.Concat(place.Store.Handoffs(store.All).All(), place.Store.Copies(store.All)) {
			if err == nil && p.Policy().Owns(own.Own(), h.Root, h.Time) {
				add(cmp.Or(h.Session, archive.ShellID(own.Own().ID)), h.Time)
			}
		}
		for _, t := range place.Importer().Unseen(states) {
			add(t.Session, t.Modified)
		}
	}
	return sessions
}

// placesOf returns the directories in which some checkouts are, worktrees included.
func placesOf(p *project.Project, checkouts []*policy.Checkout) (places []*project.Project) {
	for _, c := range checkouts {
		for _, root := range c.Roots() {
			places = append(places, p.At(repo.Find(root)))
		}
	}
	return places
}

// Result says what was done, and what is left.
type Result struct {
	Forgotten []string `json:"forgotten"`
	// Running are sessions that were spared, since their words are still in an agent's context.
	Running []string `json:"running,omitempty"`
	// Left has a sentence for each thing that may still tell of them.
	Left []string `json:"left"`
}

// Sessions forgets sessions. It goes on after a failure, and can be run again.
func Sessions(p *project.Project, sessions []Session) (result Result, err error) {
	result.Forgotten = []string{}
	found := survey(p)
	var chosen []string
	for _, s := range sessions {
		if found.running[s.ID] {
			result.Running = append(result.Running, s.ID)
		} else {
			chosen = append(chosen, s.ID)
		}
	}
	for _, id := range chosen {
		t, transcripts := found.tombstoneFor(id, chosen, time.Now().UTC(), true)
		if _, failed := p.Policy().AddTombstone(t); failed != nil {
			err = errors.Join(err, fmt.Errorf("session %s: %w", id, failed))
			continue
		}
		result.Forgotten = append(result.Forgotten, id)
		for _, path := range transcripts {
			result.Left = append(result.Left, "the agent's own transcript, "+text.Path(path))
		}
	}
	result.Left = append(result.Left, "rules, and HANDOFF.md, which are yours", "whatever a later session said of it in its own words")
	if _, off := p.Home.SyncConfig(); off == nil {
		result.Left = append(result.Left, "its copies on your other machines and the remote, until each has synced")
		for _, name := range p.Home.LastSync().Outdated {
			result.Left = append(result.Left, "its copy on "+text.Line(name)+", until handoff is upgraded there")
		}
	}
	if failed := Finish(p); failed != nil {
		err = errors.Join(err, fmt.Errorf("some of it is still to be erased, which the next run that can will do: %w", failed))
	}
	return result, err
}

// Received takes tombstones from other machines, and returns how many forget something new here.
// Each learns the records that only this machine has.
func Received(p *project.Project, tombstones []policy.Tombstone) (n int, err error) {
	found := sync.OnceValue(func() *holdings { return survey(p) })
	for _, t := range tombstones {
		old := p.Policy().Tombstone(t.Session)
		isNew := !old.IsForgotten() || len(carry.Difference(t.Records, old.Records)) > 0
		if !isNew {
			continue
		}
		if now := time.Now().UTC(); t.Forgotten.After(now) { // its clock may be wrong
			t.Forgotten = now
		}
		own, _ := found().tombstoneFor(t.Session, []string{t.Session}, t.Forgotten, false)
		t.Records = append(t.Records, own.Records...)
		t.Items = append(t.Items, own.Items...)
		t.Previous = cmp.Or(t.Previous, own.Previous)
		t.Private = false
		t.Withheld = nil
		if own.Newest.After(t.Newest) {
			t.Newest = own.Newest
		}
		if _, err := p.Policy().AddTombstone(t); err != nil {
			return n, err
		}
		n++
	}
	return n, Finish(p)
}
