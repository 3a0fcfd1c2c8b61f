// Package forget erases sessions from every file of ours, and leaves a tombstone so that nothing
// takes them in again. Start at [Sessions].
package forget

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Session is one to forget.
type Session struct {
	ID  string
	In  archive.Project
	End time.Time
}

// WithUnarchived adds the sessions that only the project's own files know.
func WithUnarchived(p *project.Project, sessions []Session) []Session {
	in, err := p.Archive()
	if err != nil {
		return sessions
	}
	known := map[string]bool{}
	for _, s := range sessions {
		known[s.ID] = true
	}
	add := func(id string, end time.Time) {
		if !known[id] {
			sessions = append(sessions, Session{id, in, end})
		}
		known[id] = true
	}
	states, lost := journal.List(p.Store)
	for _, state := range states {
		add(state.ID, state.Active)
	}
	for _, id := range lost {
		add(id, p.Now)
	}
	for _, h := range slices.Concat(p.Store.Handoffs(store.All).All(), p.Store.Copies(store.All)) {
		add(cmp.Or(h.Session, archive.NoSession), h.Time)
	}
	for _, t := range record.OldTranscripts(p, states) {
		add(t.Session, t.Modified)
	}
	return sessions
}

// Result says what was done, and what is left.
type Result struct {
	Forgotten []string `json:"forgotten"`
	// Running are sessions that were spared, since their hooks would record them again.
	Running []string `json:"running,omitempty"`
	// Left has a sentence for each thing that may still tell of them.
	Left []string `json:"left"`
}

// Sessions forgets sessions. It goes on after a failure, and can be run again.
func Sessions(p *project.Project, sessions []Session) (result Result, err error) {
	result.Forgotten = []string{}
	indexes := map[archive.Project]bool{}
	for _, s := range sessions {
		places := placesOf(p, s)
		if slices.ContainsFunc(places, s.runsIn) {
			result.Running = append(result.Running, s.ID)
			continue
		}
		indexes[s.In] = true
		if failed := s.forget(p, places); failed != nil {
			err = errors.Join(err, fmt.Errorf("session %s: %w", s.ID, failed))
			continue
		}
		result.Forgotten = append(result.Forgotten, s.ID)
		for _, t := range p.Agents.Transcripts(agent.Query{Session: s.ID}) {
			result.Left = append(result.Left, "the agent's own transcript, "+text.Path(t.Path))
		}
	}
	for in := range indexes {
		err = errors.Join(err, removeIndex(p, in))
	}
	result.Left = append(result.Left,
		"rules, and items that later Notes carried on: handoff-load show lists them, and handoff-write --close ends one",
		"exports: HANDOFF.md, and labels in "+text.Path(filepath.Dir(p.Home.Labels().Path("label"))),
		"whatever a later session said of it")
	if _, off := p.Home.SyncConfig(); off == nil {
		result.Left = append(result.Left, "its copies on your other machines and the remote, until each has synced")
	}
	return result, err
}

// Abroad forgets what another machine has. A session that still runs here only loses its archive.
func Abroad(p *project.Project, sessions []Session) (err error) {
	indexes := map[archive.Project]bool{}
	for _, s := range sessions {
		indexes[s.In] = true
		places := placesOf(p, s)
		if slices.ContainsFunc(places, s.runsIn) {
			err = errors.Join(err, s.bury(p))
		} else {
			err = errors.Join(err, s.forget(p, places))
		}
	}
	for in := range indexes {
		err = errors.Join(err, removeIndex(p, in))
	}
	return err
}

func removeIndex(p *project.Project, in archive.Project) error {
	path := p.Home.IndexPath(in.ID)
	unlock, err := home.LockIndex(path)
	if err != nil {
		return err
	}
	defer unlock()
	return home.RemoveIndex(path)
}

// placesOf returns the checkouts that may hold files of a session: where it ran, and all worktrees beside that.
func placesOf(p *project.Project, s Session) (places []*project.Project) {
	var roots []string
	for _, clone := range p.Home.Clones() {
		if clone.Project == s.In.ID && sys.IsDir(clone.Root) {
			roots = append(append(roots, clone.Root), repo.Find(clone.Root).Worktrees()...)
		}
	}
	for _, root := range roots {
		if sys.IsDir(root) {
			places = append(places, p.At(repo.Find(root)))
		}
	}
	return places
}

func (s Session) runsIn(p *project.Project) bool {
	if _, known := journal.ReadState(p.Store, s.ID); !known {
		return false
	}
	states, _ := journal.List(p.Store)
	state := states.Of(s.ID)
	return state != nil && p.Running(state, states)
}

// forget buries the session first, so that whatever a kill leaves is never archived again.
func (s Session) forget(p *project.Project, places []*project.Project) error {
	if err := s.bury(p); err != nil {
		return err
	}
	err := os.RemoveAll(p.Home.DraftPath(s.ID))
	for _, place := range places {
		err = errors.Join(err, os.RemoveAll(place.As(s.ID).DraftPath()))
		err = errors.Join(err, s.removeHandoffs(place), s.removeSpares(place), journal.Erase(place.Store, s.ID))
	}
	p.Home.ForgetRoot(s.ID)
	return err
}

func (s Session) bury(p *project.Project) error {
	// The tombstone for Notes from a shell goes under the name by which other machines know them.
	if shared := s.In.SharedName(s.ID); shared != s.ID {
		if err := (Session{ID: shared, In: s.In}).bury(p); err != nil {
			return err
		}
	}
	w, err := s.In.Open(archive.Head{ID: s.ID}, p.Limits.Timeout)
	if err != nil {
		return err
	}
	defer w.Close()
	if s.ID == archive.NoSession { // later Notes from a shell are still to be kept
		return w.Erase("")
	}
	return w.Erase(archive.Forgotten)
}

func (s Session) wrote(h *store.Handoff) bool { return cmp.Or(h.Session, archive.NoSession) == s.ID }

func (s Session) removeHandoffs(p *project.Project) error {
	theirs := func() []*store.Handoff {
		all := slices.Concat(p.Store.Handoffs(store.All).All(), p.Store.Copies(store.All))
		return slices.DeleteFunc(all, func(h *store.Handoff) bool { return !s.wrote(h) })
	}
	if len(theirs()) == 0 {
		return nil
	}
	current, _ := p.Store.Current() // a damaged one has no rules
	rules.Current(p, current)       // they may be only in the document so far
	locked, err := p.LockHandoffs()
	if err != nil {
		return err
	}
	defer locked.Close()
	for _, h := range theirs() {
		err = errors.Join(err, os.Remove(h.Path))
	}
	return err
}

func (s Session) removeSpares(p *project.Project) error {
	clone, err := p.Clone()
	if err != nil {
		return err
	}
	dir := filepath.Dir(clone.SparePrefix(""))
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		if h, unread := store.ReadHandoff(filepath.Join(dir, file.Name())); unread == nil && s.wrote(h) {
			err = errors.Join(err, os.Remove(h.Path))
		}
	}
	return err
}
