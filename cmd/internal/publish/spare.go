package publish

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// keep archives a handoff, and for Notes leaves a spare copy outside the checkout, from which they are restored.
func keep(p *project.Project, doc *document.Document, content string) {
	if doc.Notes == "" {
		return
	}
	err := cmp.Or(record.KeepHandoff(p, doc, false), keepSpare(p, doc, content))
	if err != nil && !sys.Forbidden(err) { // in a sandbox, the next start does it
		record.TellUnarchived(p, err)
	}
}

func keepSpare(p *project.Project, doc *document.Document, content string) error {
	clone, err := p.Clone()
	if err != nil {
		return err
	}
	if !p.Settings.Archive || record.Refused(p, doc.Session) {
		return nil
	}
	path := sparePath(p, clone, doc)
	if spare, err := store.ReadHandoff(path); err == nil && spare.Time.After(doc.Time) {
		return nil // an older handoff of the thread was amended
	}
	sys.Sweep(filepath.Dir(path), p.Now.Add(-thread.Life), func(name string) bool {
		return strings.HasPrefix(name, filepath.Base(clone.SparePrefix(p.Worktree())))
	})
	return sys.Swap(path, []byte(content))
}

func sparePath(p *project.Project, clone *home.Clone, doc *document.Document) string {
	return clone.SparePrefix(p.Worktree()) + text.Hash(doc.Meta.Thread) + ".md"
}

// Guard restores Notes that have vanished from the project or are damaged, and keeps those that
// another tool or a sandboxed write left. It reports whether the handoffs have changed.
func Guard(p *project.Project, handoffs *store.Handoffs) (restored bool) {
	clone, err := p.Clone()
	current := handoffs.Current
	if err != nil {
		return false
	}
	if current.Curated() && !isCut(current) {
		spare, _, _ := sys.Read(sparePath(p, clone, current.Document), store.MaxDocument) // none is not the same
		if spare != current.Raw && !p.Tracked(current) {
			keep(p, current.Document, current.Raw)
		}
		return false
	}
	lost := lostNotes(p, clone, handoffs)
	if len(lost) == 0 {
		return false
	}
	if _, err := amend(p, func(a amendment) (*Written, error) { return nil, a.restore(lost, current) }); err != nil {
		p.Report.TellOnce("the last Notes are gone from the project, and could not be restored from " + text.Path(lost[0].Path) + ": " + err.Error())
		return false
	}
	p.Report.Tellf("the handoff was missing or damaged, and is restored; if you meant to drop it, run %s discard",
		p.Command("handoff-load"))
	return true
}

// isCut recognises the first lines of a handoff, which parse as free-form Notes.
func isCut(h *store.Handoff) bool {
	return h.Name == "" && strings.Contains(text.Head(h.Raw, 300), "session handoff")
}

// lostNotes returns the spare copies that the project no longer has in any form, newest first.
func lostNotes(p *project.Project, clone *home.Clone, handoffs *store.Handoffs) (lost []*store.Handoff) {
	prefix := clone.SparePrefix(p.Worktree())
	files, _ := os.ReadDir(filepath.Dir(prefix)) // none, if it cannot be read
	if len(files) == 0 {
		return nil
	}
	threads := p.Threads(handoffs, nil)
	for _, file := range files {
		path := filepath.Join(filepath.Dir(prefix), file.Name())
		if !strings.HasPrefix(path, prefix) || !strings.HasSuffix(path, ".md") {
			continue
		}
		h, err := store.ReadHandoff(path)
		if err != nil || threads.Withdrawn(h.Meta.ID) || handoffs.ByID(h.Meta.ID) != nil {
			continue
		}
		lost = append(lost, h)
	}
	slices.SortFunc(lost, func(a, b *store.Handoff) int { return b.Time.Compare(a.Time) })
	return lost
}

// restore makes the newest of lost current again. What stands in its place goes to the history.
func (a amendment) restore(lost []*store.Handoff, seen *store.Handoff) error {
	if now := a.handoffs.Current; now != nil && (seen == nil || now.Raw != seen.Raw) {
		return nil // someone has published meanwhile
	}
	for _, h := range lost[1:] {
		if _, err := a.locked.AddToHistory(h.Raw, h.Time); err != nil {
			return err
		}
	}
	return a.locked.Publish(lost[0].Raw, nil)
}
