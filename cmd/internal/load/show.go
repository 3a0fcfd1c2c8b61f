package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// pick returns the named handoff, or with no name what [usual] does.
func pick(v *View, name string) (thread.Choice, error) {
	if name == "" {
		return usual(v), nil
	}
	listed, err := find(v, v.List(), name)
	if err != nil {
		return thread.Choice{}, err
	}
	if h := listed.handoff; h != nil && !h.Curated() {
		return thread.Choice{Later: thread.FromSnapshot(h)}, nil
	}
	return thread.Choice{Notes: listed.handoff, Later: listed.past}, nil
}

// usual returns what this session has loaded or would load, unless HANDOFF.md is newer.
func usual(v *View) thread.Choice {
	if label, err := portable.Label(v.p.Portable(), v.me.Label); err == nil {
		return thread.Choice{Notes: label}
	}
	c := inHand(v)
	c.Notes = cmp.Or(newerExport(v, c.Notes), c.Notes)
	if c.Notes == nil && c.Later == nil && isSnapshot(v.handoffs.Current) {
		c.Later = thread.FromSnapshot(v.handoffs.Current)
	}
	return c
}

// newerExport returns HANDOFF.md if it is newer than notes, and no copy of one of our own. Either may be nil.
func newerExport(v *View, notes *store.Handoff) *store.Handoff {
	info, err := os.Lstat(filepath.Join(v.p.Store.Root, store.ExportPath))
	if notes == nil || err != nil || !info.ModTime().After(notes.Time) {
		return nil
	}
	for _, h := range portable.InProject(v.p.Portable()) {
		if portable.IsExport(v.p.Portable(), h) && h.Path != notes.Path && v.handoffs.ByID(h.Meta.ID) == nil {
			return h
		}
	}
	return nil
}

// Rules returns the project's, with the pin.
func (v *View) Rules() []rules.Entry {
	return append([]rules.Entry{}, rules.Active(v.p.Rules(), v.handoffs).Entries...)
}

// withoutComments drops the lines that only our tools read.
func withoutComments(document string) string {
	lines := slices.DeleteFunc(strings.Split(document, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "<!-- HANDOFF_")
	})
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n\n\n", "\n\n")
}

// Show returns one handoff whole, as text that cannot bind.
func (v *View) Show(name string) (listed *Listed, whole string, err error) {
	all := v.List()
	if name == "" {
		if name, err = usualName(v, all); err != nil {
			return nil, "", err
		}
	}
	if listed, err = find(v, all, name); err != nil {
		return nil, "", err
	}
	switch h := listed.handoff; {
	case h == nil:
		report, _ := v.recall(listed.past)
		return listed, document.ObservedHeading + "\n\n" + document.Neutralise(report.Markdown()+archivedNotes(v, listed.Session)), nil
	case h.External || h.Name == "":
		return listed, document.Neutralise(redact.Text(h.Notes)) + "\n", nil
	default:
		if book := rules.Current(v.p.Rules(), v.handoffs.Current); h == v.handoffs.Current && !rules.HasUntaken(book, h) {
			h.Rules = document.FormatItems(book.Items()) // another worktree may have changed them since
		}
		return listed, withoutComments(redact.Text(h.RenderPlain())), nil
	}
}

// archivedNotes returns the last Notes of a session whose handoffs have left the project.
func archivedNotes(v *View, id string) string {
	all, err := v.p.Archive()
	if err != nil || v.handoffs.NotesBy(id) != nil {
		return ""
	}
	var markdown, notes string
	_ = sessionlog.ReadNotes(all.SessionPath(id), func(line sessionlog.Line) { // unreadable has none
		markdown = cmp.Or(line.Notes.Observed, markdown)
		notes = cmp.Or(line.Notes.Text, notes)
	})
	if notes != "" {
		markdown += "\n## Its Notes\n\n" + notes + "\n"
	}
	return redact.Text(markdown)
}

func usualName(v *View, all []Listed) (string, error) {
	c := usual(v)
	if h := cmp.Or(c.Notes, v.handoffs.Current); h != nil {
		if i := slices.IndexFunc(all, func(l Listed) bool { return l.Path == h.Path }); i >= 0 {
			return strconv.Itoa(all[i].Number), nil
		}
	}
	if past := cmp.Or(c.Later, c.Slight); past != nil {
		return past.Name(), nil
	}
	return "", publish.ErrNoHandoff
}
