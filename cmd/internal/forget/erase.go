package forget

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Finish erases whatever the tombstones cover and is still there, unless that has been done.
func Finish(p *project.Project) error {
	change, erased := p.Policy().Forgetting()
	if erased {
		return nil
	}
	e := newEraser(p)
	err := errors.Join(e.inArchive(), e.inLabels(), e.inDrafts())
	for _, c := range p.Policy().Checkouts() {
		err = errors.Join(err, e.inCheckout(c, change))
	}
	if err = errors.Join(err, p.Home.RemoveIndexes()); err != nil {
		return err
	}
	return p.Policy().Erased(change)
}

// FinishHere is Finish that also searches this checkout, which may have been out of reach or unknown at the time.
func FinishHere(p *project.Project) error {
	change, _ := p.Policy().Forgetting()
	if change == "" {
		return nil
	}
	all, err := p.Archive()
	if err != nil || all.Own().Erased == change {
		return Finish(p)
	}
	return cmp.Or(Finish(p), newEraser(p).inCheckout(all.Own(), change))
}

type eraser struct {
	p          *project.Project
	covered    *policy.Covered
	tombstones map[string]policy.Tombstone
	items      map[string]bool
	// handoffs are the ids of those whose Notes are forgotten, and touched the sessions that have lost a line.
	handoffs, touched map[string]bool
}

func newEraser(p *project.Project) *eraser {
	e := &eraser{p, p.Policy().Covered(), map[string]policy.Tombstone{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, t := range p.Policy().Tombstones() {
		e.tombstones[t.Session] = t
		for _, hash := range t.Items {
			e.items[hash] = true
		}
	}
	return e
}

// Carried returns what takes out of Notes the items that they only carried on from a forgotten session.
func Carried(p *project.Project) func(*sessionlog.Notes) { return newEraser(p).stripNotes }

func (e *eraser) stripNotes(notes *sessionlog.Notes) {
	if !slices.ContainsFunc(notes.Stated, func(hash string) bool { return e.items[hash] }) {
		notes.Text = carry.Without(notes.Text, e.items)
	}
}

func (e *eraser) forgets(id string, record transcript.Event, at time.Time) bool {
	forgotten, _ := e.covered.Of(record)
	return forgotten || e.tombstones[id].Forgets(at)
}

// edit returns what says whether each line of a session's log stays, and takes out of it what must not. changed is then set.
func (e *eraser) edit(id string, changed *bool) func(*sessionlog.Line) bool {
	var said time.Time
	hasEvents := false
	return func(line *sessionlog.Line) (stays bool) {
		said = cmp.Or(line.Time(), said)
		stays = !line.Shared() || !e.forgets(id, line.AsRecord(), said)
		switch {
		case line.Event != nil:
			hasEvents = hasEvents || stays
		case line.Notes != nil && !stays:
			e.handoffs[line.Notes.Meta.ID] = true
		case line.Notes != nil:
			before := line.Notes.Text
			e.stripNotes(line.Notes)
			*changed = *changed || line.Notes.Text != before
		case line.Status != nil:
			n := len(line.Status.Unfinished)
			line.Status.Unfinished = slices.DeleteFunc(line.Status.Unfinished, func(u transcript.Event) bool {
				return e.forgets(id, u, u.Time)
			})
			*changed = *changed || len(line.Status.Unfinished) != n
		}
		// What git saw and how the session stood tell nothing without the rest.
		onlyDescribes := line.Git != nil || line.Status != nil
		if onlyDescribes && *changed && !hasEvents {
			stays = false
		}
		*changed = *changed || !stays
		e.touched[id] = e.touched[id] || (!stays && line.Event != nil)
		return stays
	}
}

// touches reports whether anything is to be erased from a log.
func (e *eraser) touches(id, path string) (changed bool) {
	edit := e.edit(id, &changed)
	_, _, _ = sessionlog.Read(path, 0, func(line sessionlog.Line) { edit(&line) }) // unreadable has nothing
	return changed
}

func (e *eraser) inArchive() (err error) {
	for _, folder := range archive.Folders(e.p.Home) {
		for _, id := range folder.Sessions() {
			if e.touches(id, folder.SessionPath(id)) {
				err = errors.Join(err, folder.Erase(id, e.p.Limits.Timeout, e.edit(id, new(bool))))
			}
		}
	}
	return err
}

func (e *eraser) inCheckout(c *policy.Checkout, change string) (err error) {
	if !c.IsThere() {
		return e.inLeftFiles(c)
	}
	for _, place := range placesOf(e.p, []*policy.Checkout{c}) {
		_ = migrate.Sessions(place.Sessions()) // what cannot be converted is deleted whole
		err = errors.Join(err, e.inSessions(place), publish.Erase(place, func(h *store.Handoff) (stays, changed bool) {
			return e.inHandoff(c, h)
		}))
	}
	if err != nil {
		return err
	}
	return e.p.Policy().Update(c, func(c *policy.Checkout) { c.Erased = change })
}

// inLeftFiles deals with what a checkout that is gone had kept under the home directory.
func (e *eraser) inLeftFiles(c *policy.Checkout) (err error) {
	dirs := []string{c.Dir}
	if c.Machine == "" && !sys.IsDir(c.Root) {
		dirs = append(dirs, e.p.Home.Store(repo.Checkout{Root: c.Root}).FallbackDir())
	}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // most have none
			if entry == nil || entry.IsDir() {
				return nil
			}
			id := sessionlog.OwnerOf(entry.Name())
			stays, changed := !e.tombstones[id].IsForgotten() && !e.touched[id], false
			if id == "" && strings.HasPrefix(entry.Name(), "handoff_") {
				if h, unread := store.ReadHandoff(path); unread == nil {
					stays, changed = e.inHandoff(c, h)
				}
			}
			if !stays || changed {
				err = errors.Join(err, os.Remove(path))
			}
			return nil
		})
	}
	return err
}

// inHandoff keeps the Notes of a session that only copied forgotten turns, and drops its report.
func (e *eraser) inHandoff(c *policy.Checkout, h *store.Handoff) (stays, changed bool) {
	id := cmp.Or(h.Session, archive.ShellID(c.ID))
	isSnapshotOfIt := e.touched[id] && !h.Curated()
	if e.tombstones[id].Forgets(h.Time) || e.handoffs[h.Meta.ID] || isSnapshotOfIt {
		return false, false
	}
	notes, observed := h.Notes, h.Observed
	if e.touched[id] {
		h.Observed = ""
	}
	h.Notes = carry.Without(h.Notes, e.items)
	return true, h.Notes != notes || h.Observed != observed
}

func (e *eraser) inSessions(place *project.Project) (err error) {
	states, _ := sessionlog.List(place.Store)
	remains := map[string]bool{}
	for _, state := range states {
		heard := slices.ContainsFunc(state.Standing().Unfinished, func(u transcript.Event) bool {
			return e.forgets(state.ID, u, u.Time)
		})
		wholly := e.tombstones[state.ID].Forgets(state.Active) && state.Events == 0
		remains[state.ID] = true
		if e.touches(state.ID, sessionlog.Path(place.Store, state.ID)) || heard || wholly {
			running := place.Life().Running(&state, states)
			var failed error
			remains[state.ID], failed = e.inLog(place, state.ID, running)
			err = errors.Join(err, failed)
		}
	}
	for _, dir := range append(place.Store.SessionsDirs(), place.Store.SessionsDir()) {
		for _, name := range sys.Names(dir) {
			id := sessionlog.OwnerOf(name)
			inUse := remains[id] && dir == place.Store.SessionsDir() && !strings.HasPrefix(name, "..")
			if (e.tombstones[id].IsForgotten() || e.touched[id]) && !inUse {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
			}
		}
	}
	return err
}

// inLog leaves a log what is not forgotten. The session's next hook writes the dump again.
func (e *eraser) inLog(place *project.Project, id string, running bool) (remains bool, err error) {
	log, err := sessionlog.Open(place.Store, id, e.p.Limits.Timeout)
	if err != nil {
		return true, err
	}
	defer log.Close()
	state := &log.State
	err = errors.Join(os.RemoveAll(dump.Path(place.Store, id)), os.RemoveAll(sessionlog.CachePath(place.Store, id)))
	if state.DraftsDir != "" && e.tombstones[id].IsForgotten() {
		err = errors.Join(err, os.RemoveAll(filepath.Join(state.DraftsDir, id+".md")))
	}
	if err = cmp.Or(err, log.Rewrite(e.edit(id, new(bool)))); err != nil {
		return true, err
	}
	if state.Events == 0 && !running {
		e.p.Home.ForgetRoot(id)
		return false, log.Delete()
	}
	state.Heard = sessionlog.Heard{}
	state.Reading = sessionlog.Reading{Unnamed: state.Reading.Unnamed}
	state.Subagents = nil
	state.Dump = dump.Progress{}
	state.Requests = 0
	state.Real = false
	err = log.Read(0, func(line sessionlog.Line) {
		if line.Event != nil {
			record.NoteWork(state, *line.Event, true)
		}
	})
	return true, cmp.Or(err, log.Commit())
}

func (e *eraser) inLabels() (err error) {
	labels := e.p.Home.Labels()
	for _, slug := range labels.Slugs() {
		raw, _, _ := sys.Read(labels.Path(slug), store.MaxDocument) // what cannot be read is not ours
		body, meta := portable.Split(raw)
		switch {
		case meta.Version == 0:
		case e.tombstones[meta.Session].Forgets(meta.Time) || e.handoffs[meta.ID] || e.reportsOnForgotten(body, meta.Time):
			err = errors.Join(err, os.Remove(labels.Path(slug)))
		case carry.Without(body, e.items) != body:
			err = errors.Join(err, labels.Edit(slug, func(string) (string, error) {
				return portable.WithMeta(carry.Without(body, e.items), meta), nil
			}))
		}
	}
	return err
}

// reportsOnForgotten recognises a label that holds Observed, which names its session.
func (e *eraser) reportsOnForgotten(body string, written time.Time) bool {
	_, rest, _ := strings.Cut(body, "- id `")
	id, _, _ := strings.Cut(rest, "`")
	return e.tombstones[id].Forgets(written) || e.touched[id]
}

func (e *eraser) inDrafts() (err error) {
	for _, id := range e.p.Home.Drafts() {
		if path := e.p.Home.DraftPath(id); e.tombstones[id].Forgets(sys.Modified(path)) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
