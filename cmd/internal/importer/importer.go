// Package importer archives the transcripts that no hook saw, each in the checkout where it ran.
// Start at [Importer.FirstRun] and [Importer.Plan].
package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Importer works from one checkout.
type Importer struct {
	// Database, if set, brings in the sessions that agents keep in one.
	Database agent.Database

	life *lifecycle.Life
	// lifeAt gives the same run in another checkout.
	lifeAt func(repo.Checkout) *lifecycle.Life
	// projects and previous are by checkout. previous is the last session that was planned there.
	projects map[string]archive.Project
	previous map[string]string
	// holders maps each archived session to its checkout.
	holders func() map[string]string
}

// New touches nothing on disk.
func New(l *lifecycle.Life, lifeAt func(repo.Checkout) *lifecycle.Life) *Importer {
	holders := sync.OnceValue(func() map[string]string {
		holders := map[string]string{}
		for _, folder := range archive.Folders(l.Home) {
			for _, id := range folder.Sessions() {
				holders[id] = folder.ID
			}
		}
		return holders
	})
	return &Importer{
		life:     l,
		lifeAt:   lifeAt,
		projects: map[string]archive.Project{},
		previous: map[string]string{},
		holders:  holders,
	}
}

// Transcripts returns all that the agents have, or those that may be the checkout's, under any path
// that it has had. They come from the agents' own directories, never from inside the project. The newest come first.
func (im *Importer) Transcripts(everywhere bool) (found []agent.Transcript) {
	l := im.life
	agents := slices.DeleteFunc(slices.Clone(l.Agents), func(a agent.Agent) bool {
		return l.TranscriptIsInProject(a.Traits().TranscriptsDir)
	})
	roots := append([]string{l.Store.Main}, l.Store.Worktrees()...)
	if all, err := l.Archive(); err == nil {
		roots = append(roots, all.Own().FormerRoots()...)
	}
	roots = append(roots, spellings(l)...)
	for i, root := range roots {
		if _, below := repo.Within(l.Store.Main, root); i == 0 || !below {
			found = append(found, agents.Transcripts(agent.Query{Root: root, Database: im.Database})...)
		}
	}
	if everywhere {
		found = append(found, agents.Transcripts(agent.Query{All: true, Database: im.Database})...)
	}
	listed := map[string]bool{}
	return agent.NewestFirst(slices.DeleteFunc(found, func(t agent.Transcript) bool {
		again := listed[t.Path]
		listed[t.Path] = true
		return again
	}))
}

// spellings returns the links that lead to the checkout, as far as they are named or lie beside it.
// One that was left where the folder used to be has its old transcripts.
func spellings(l *lifecycle.Life) (links []string) {
	candidates := []string{l.Env.ProjectDir, l.Hook.Cwd, os.Getenv("PWD")}
	parent := filepath.Dir(l.Store.Main)
	entries, _ := os.ReadDir(parent) // none, if it cannot be read
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			candidates = append(candidates, filepath.Join(parent, entry.Name()))
		}
	}
	for _, dir := range candidates {
		isNew := dir != "" && dir != l.Store.Main && !slices.Contains(links, dir)
		if isNew && repo.Resolve(dir) == l.Store.Main {
			links = append(links, dir)
		}
	}
	return links
}

// owner is where a session belongs.
type owner struct {
	project archive.Project
	// checkout is where it ran, or what stands there now.
	checkout repo.Checkout
}

// ownerOf returns nil if nothing was said in a session, or it belongs elsewhere and only ours are wanted.
func (im *Importer) ownerOf(t agent.Transcript, everywhere bool) *owner {
	l := im.life
	dir, began, spoken := opening(t)
	recorded, _ := l.Home.RootOf(t.Session)
	dir = cmp.Or(recorded, dir)
	ours, err := l.Archive()
	if !spoken || err != nil {
		return nil
	}
	var record *policy.Checkout
	here := l.Store.Checkout
	if filepath.IsAbs(dir) {
		record, here = l.Policy.Owner(dir, began)
	}
	record = cmp.Or(im.holderOf(ours, t.Session), record)
	broughtHere := t.Exact && (!filepath.IsAbs(dir) || !sys.IsDir(dir)) // from another path or machine
	switch {
	case record != nil && record.ID == ours.Own().ID:
		return &owner{ours, here}
	case record == nil && filepath.IsAbs(dir) && sys.Same(here.Main, l.Store.Main):
		return &owner{ours, here}
	case broughtHere && (record == nil || record.Machine != ""):
		return &owner{ours, l.Store.Checkout}
	case !everywhere || !filepath.IsAbs(dir):
		return nil
	case record == nil:
		if record, err = l.Policy.Identify(l.Home.Store(here)); err != nil {
			return nil
		}
	}
	if _, known := im.projects[record.ID]; !known {
		im.projects[record.ID] = archive.Open(l.Home, l.Policy.Project(record))
	}
	return &owner{im.projects[record.ID], here}
}

// holderOf returns the checkout that has a session in its archive already, which a clock or a path cannot overrule.
func (im *Importer) holderOf(ours archive.Project, session string) *policy.Checkout {
	folder, held := ours.Find(session)
	if !held {
		folder.ID = im.holders()[session]
	}
	holder, _ := im.life.Policy.Checkout(folder.ID) // most have none
	if held && holder != nil && holder.Machine != "" {
		return nil // it has been resumed here
	}
	return holder
}

// opening says where and when a session began.
func opening(t agent.Transcript) (dir string, began time.Time, spoken bool) {
	if t.Content != nil {
		return t.Dir, t.Began, true
	}
	dir = t.Dir
	agent.Scan(t.Agent, t.Path, func(e transcript.Event) bool {
		dir = cmp.Or(dir, e.Dir)
		began = e.Time
		spoken = e.Kind == transcript.Request || e.Kind == transcript.Reply
		return !spoken
	})
	return dir, cmp.Or(began, t.Modified), spoken
}

// IsOurs reports whether a transcript holds a conversation that took place in this worktree or below it.
func (im *Importer) IsOurs(t agent.Transcript) bool {
	o := im.ownerOf(t, false)
	return o != nil && (o.checkout.Root == im.life.Store.Root || !sys.IsDir(o.checkout.Root))
}

// ErrRefused means that a transcript's project has refused the archive.
var ErrRefused = errors.New("the archive is off")

// Plan returns a job that brings a session's file in the archive up to date. Jobs may run side by side.
// Plan the oldest first, since each is taken to follow the one before.
func (im *Importer) Plan(t agent.Transcript, everywhere bool) (job func() error) {
	o := im.ownerOf(t, everywhere)
	switch {
	case o == nil:
		return func() error { return nil }
	case !o.project.On():
		return func() error { return ErrRefused }
	}
	previous := im.previous[o.checkout.Root]
	im.previous[o.checkout.Root] = t.Session
	there := im.lifeAt(o.checkout)
	there.Archive = func() (archive.Project, error) { return o.project, nil }
	return func() error {
		if _, hasLog := sessionlog.ReadState(there.Store, t.Session); hasLog {
			return there.ArchiveNow(t.Session)
		}
		_, err := im.take(o, t, previous)
		return err
	}
}

// take reads a transcript straight into the archive, as the session after previous. It returns the session's status.
func (im *Importer) take(o *owner, t agent.Transcript, previous string) (status sessionlog.Status, err error) {
	err = o.project.Write(t.Session, im.life.Wait, func(w *archive.Writer) (err error) {
		status, err = im.read(w, o, t, previous)
		return err
	})
	return status, err
}

// Preview is what the archive would hold of a transcript, and where.
type Preview struct {
	Folder archive.Folder
	Lines  []sessionlog.Line
}

// Preview writes nothing.
func (im *Importer) Preview(t agent.Transcript, everywhere bool) (p Preview, err error) {
	o := im.ownerOf(t, everywhere)
	if o == nil {
		return p, nil
	}
	p.Folder, _ = o.project.Find(t.Session)
	p.Lines, err = o.project.Preview(t.Session, func(w *archive.Writer) error {
		_, err := im.read(w, o, t, "")
		return err
	})
	return p, err
}

// read returns the session's status, unless there was nothing new.
func (im *Importer) read(w *archive.Writer, o *owner, t agent.Transcript, previous string) (status sessionlog.Status, err error) {
	l := im.life
	state := &w.State
	if t.Content == nil && state.Reading.Size == t.Size && state.Latest.Status != "" {
		return status, nil
	}
	if state.Transcript == "" {
		state.Status = firstStatus(o, t, previous)
		state.CopyOf = sessionlog.Place{}
	}
	state.Transcript = t.Path
	r := record.Recorder{
		State:    state,
		Log:      w,
		Agent:    t.Agent,
		Forgets:  l.Policy.Forgets(t.Session),
		Now:      l.Now,
		Deadline: l.Deadline,
	}
	defer r.Close()
	if t.Content != nil {
		content, err := t.Content()
		if err != nil {
			return status, err
		}
		r.OpenContent(content)
	} else if r.Open(0) != nil {
		return status, nil // The agent has just deleted it, or keeps it from us.
	}

	before := state.Events
	if err := r.CatchUp(""); err != nil || state.Events == 0 {
		return status, err
	}
	state.Heard = sessionlog.Heard{} // only hooks need it, and it holds words that the policy has not seen
	if state.Events == before && state.Latest.Status != "" {
		return status, nil
	}
	state.Active = t.Modified.UTC()
	if state.Active.After(l.Now) {
		state.Active = l.Now
	}
	status = state.Standing()
	w.Add(sessionlog.Line{Status: &status})
	return status, nil
}

// firstStatus goes on from what the archive knows, if a log or another machine has brought the session there.
func firstStatus(o *owner, t agent.Transcript, previous string) sessionlog.Status {
	status := sessionlog.Status{Root: o.checkout.Root, Previous: previous}
	if o.checkout.Linked() {
		status.Worktree = o.checkout.Root
	}
	if summary := o.project.Summary(t.Session); summary != nil && !summary.Active.IsZero() {
		status = summary.Status
		status.Machine = ""
		status.Phase = sessionlog.Unknown
	}
	status.Agent = t.Agent.Traits().Name
	return status
}
