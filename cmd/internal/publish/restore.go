package publish

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// keep archives a handoff's Notes, from where they are restored. stated is as in [sessionlog.Notes].
func keep(p *project.Project, doc *document.Document, stated []string) {
	if doc.Notes == "" {
		return
	}
	err := keepHandoff(p, archive.Handoff{Document: doc, Stated: stated})
	if err != nil && !sys.Forbidden(err) { // in a sandbox, the next start does it
		archive.TellFailure(p.Report, err)
	}
}

func keepHandoff(p *project.Project, h archive.Handoff) error {
	all, err := p.Archive()
	if err != nil || (!p.Settings.Archive && h.Session == p.Session) {
		return err
	}
	h.Orphaned = !sys.Exists(sessionlog.Path(p.Store, h.Session))
	if all.On() && !p.Env.Unattended {
		defer archive.Announce(p.Home, p.Report)
	}
	return all.KeepHandoff(h, p.Limits.Timeout)
}

// RestoreNotes puts into the project the Notes that only the archive has: those that have vanished or are damaged,
// and with fromAfar those of other machines. It archives any that another tool or a sandboxed write left.
// It reports whether the handoffs have changed.
func RestoreNotes(p *project.Project, handoffs *store.Handoffs, fromAfar bool) (restored bool) {
	all, err := p.Archive()
	if err != nil {
		return false
	}
	pointers := all.Recent().Notes
	current := handoffs.Current
	hasNotes := current.Curated() && !isCut(current)
	if hasNotes {
		line := archive.NotesLine(current.Document)
		isKept := slices.ContainsFunc(pointers, func(pointer archive.NotesPointer) bool {
			return pointer.Line == line.ID
		})
		if !isKept && !p.Git.Tracked(current) {
			keep(p, current.Document, nil)
		}
	}
	var missing []*document.Document
	for _, pointer := range wanted(p, handoffs, pointers, !hasNotes, fromAfar) {
		if doc := asDocument(p, pointer, all.Notes(pointer)); doc != nil {
			missing = append(missing, doc)
		}
	}
	if len(missing) == 0 {
		return false
	}
	if _, err := amend(p, func(a amendment) (*Written, error) { return nil, a.restore(missing, current) }); err != nil {
		p.Report.TellOnce("the archive has Notes that could not be put in the project: " + err.Error())
		return false
	}
	if missing[0].Meta.Machine == "" {
		p.Report.Tellf("the handoff was missing or damaged, and is restored; if you meant to drop it, run %s discard",
			p.Command("handoff-load"))
	}
	return true
}

// isCut recognises the first lines of a handoff, which parse as free-form Notes.
func isCut(h *store.Handoff) bool {
	return h.Name == "" && strings.Contains(text.Head(h.Raw, 300), "session handoff")
}

// wanted returns the threads' newest Notes that the project should have and lacks, newest first.
func wanted(p *project.Project, handoffs *store.Handoffs, pointers []archive.NotesPointer, own, fromAfar bool) (found []archive.NotesPointer) {
	if len(pointers) == 0 {
		return nil
	}
	threads := p.Threads(handoffs, nil)
	seen := map[string]bool{}
	for i, pointer := range pointers {
		isAfar := pointer.Machine != ""
		writtenHere := pointer.Root == p.Store.Root || hasMoved(p, pointer)
		onThisBranch := pointer.Branch == p.Git.Branch()
		isOurs := pointer.Own && !isAfar && writtenHere
		belongsHere := onThisBranch || !p.Store.Linked()
		hasArrived := fromAfar && isAfar && belongsHere
		applies := (own && isOurs) || hasArrived
		if !applies || seen[pointer.Thread] {
			continue
		}
		seen[pointer.Thread] = true
		head := handoffs.HeadOf(pointer.Thread)
		held := handoffs.ByID(pointer.ID) != nil || (head != nil && !head.Time.Before(pointer.Time))
		isOtherThread := i > 0 && len(seen) > 1 && !onThisBranch
		stale := isOtherThread && p.Now.Sub(pointer.Time) > thread.Life
		isSetAside := threads.Withdrawn(pointer.ID) || threads.Outdated(pointer.Time, pointer.Branch)
		if !held && !stale && !isSetAside {
			found = append(found, pointer)
		}
	}
	return found
}

func isCopied(p *project.Project, pointer archive.NotesPointer) bool {
	return (&store.Handoffs{History: p.Store.Copies(thread.MaxLoaded)}).ByID(pointer.ID) != nil
}

// asDocument treats the text as it would any that is handed in, since it is about to be sealed. notes may be nil.
func asDocument(p *project.Project, pointer archive.NotesPointer, notes *sessionlog.Notes) *document.Document {
	if notes == nil {
		return nil
	}
	parsed, err := carry.ParseNotes(notes.Text)
	if err != nil {
		return nil
	}
	doc := &document.Document{
		Name: filepath.Base(p.Store.Root), Time: notes.Time, Root: p.Store.Root, InGit: p.Store.InGit(),
		Notes: parsed.Markdown(), Meta: notes.Meta,
	}
	if !archive.IsShell(pointer.Session) {
		doc.Session = pointer.Session
	}
	doc.Meta.Machine = pointer.Machine
	if pointer.Machine != "" {
		doc.Meta.Files = nil // the code travels by the user's own git
	}
	return doc
}

// restore makes the newest of some Notes current, unless the project has newer ones. The others go to the history.
func (a amendment) restore(missing []*document.Document, seen *store.Handoff) error {
	current := a.handoffs.Current
	if current != nil && (seen == nil || current.Raw != seen.Raw) {
		return nil // someone has published meanwhile
	}
	site := a.p.Rules()
	book := rules.Current(site, current)
	for i, doc := range slices.Backward(missing) {
		rules.CopyPin(site, doc)
		book.CopyTo(doc)
		doc.Meta.AllRules = false // it is older than the rules, and says nothing of their changes
		var err error
		if overtaken := current.Curated() && !isCut(current) && current.Time.After(doc.Time); i > 0 || overtaken {
			_, err = a.locked.AddToHistory(rules.Sign(site, doc), doc.Time)
		} else {
			err = a.locked.Publish(rules.Sign(site, doc), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Erase takes out of the project's handoffs what has been forgotten. edit may change one, and says whether it stays.
func Erase(p *project.Project, edit func(*store.Handoff) (stays, changed bool)) error {
	all := func() []*store.Handoff {
		return slices.Concat(p.Store.Handoffs(store.All).All(), p.Store.Copies(store.All))
	}
	affected := func(h *store.Handoff) bool {
		stays, changed := edit(h)
		return (!stays || changed) && !p.Git.Tracked(h)
	}
	if !slices.ContainsFunc(all(), affected) {
		return nil
	}
	_, err := amend(p, func(a amendment) (_ *Written, err error) {
		site := p.Rules()
		rules.Current(site, a.handoffs.Current) // they may be only in the document so far
		for _, h := range all() {
			switch stays, changed := edit(h); {
			case p.Git.Tracked(h):
			case !stays:
				err = errors.Join(err, os.Remove(h.Path))
			case changed && h.IsCopy():
				marker, _, _ := strings.Cut(h.Raw, "\n")
				err = errors.Join(err, sys.Swap(h.Path, []byte(marker+"\n"+h.RenderPlain())))
			case changed && rules.Sealed(site, h):
				err = errors.Join(err, sys.Swap(h.Path, []byte(rules.Sign(site, h.Document))))
			case changed:
				err = errors.Join(err, sys.Swap(h.Path, []byte(h.Render())))
			}
		}
		return nil, err
	})
	return err
}

// RestoreParked puts Notes that have been pruned back in the history, so that the next ones can carry their items on.
func RestoreParked(p *project.Project, pointer archive.NotesPointer) (h *store.Handoff) {
	all, err := p.Archive()
	if err != nil {
		return nil
	}
	doc := asDocument(p, pointer, all.Notes(pointer))
	if doc == nil {
		return nil
	}
	h = &store.Handoff{Document: doc, Path: all.SessionPath(pointer.Session)}
	_, _ = amend(p, func(a amendment) (_ *Written, err error) { // they are briefed even if they cannot be written
		path, err := a.locked.AddToHistory(rules.Sign(p.Rules(), doc), doc.Time)
		h.Path = cmp.Or(path, h.Path)
		return nil, err
	})
	return h
}

// hasMoved recognises Notes from before a rename, or of a removed worktree, by a root that is gone.
func hasMoved(p *project.Project, pointer archive.NotesPointer) bool {
	return !p.Store.Linked() && !sys.IsDir(pointer.Root) && !isCopied(p, pointer)
}
