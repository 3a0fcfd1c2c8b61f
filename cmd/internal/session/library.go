package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Listed is one line of handoff-load list.
type Listed struct {
	Number int `json:"number"`
	// Kind is "current", "history", "thread" (the newest Notes of another one), "worktree",
	// "session" (which left no Notes), "file" or "label".
	Kind    string    `json:"kind"`
	Name    string    `json:"name"` // unlike Number, it does not change
	Path    string    `json:"path"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"`
	Branch  string    `json:"branch,omitempty"`
	Curated bool      `json:"curated"`
	Summary string    `json:"summary,omitempty"`

	entry *store.Entry
	work  *work
}

func (l *Listed) foreign() bool { return l.Kind == "file" || l.Kind == "label" }

// List returns every handoff that this project can reach.
func (s *Session) List() []Listed {
	v, _ := s.survey()
	return v.list()
}

func (v *view) list() []Listed {
	all := []Listed{}
	add := func(kind, name string, e *store.Entry) {
		all = append(all, Listed{
			Number: len(all) + 1, Kind: kind, Name: name, Path: e.Path, Time: e.Time,
			Session: e.Session, Branch: e.Meta.Branch, Curated: e.Curated(), Summary: summary(e), entry: e,
		})
	}
	heads := v.heads()
	for _, e := range v.shelf.All() {
		switch {
		case e == v.shelf.Current:
			add("current", e.Meta.ID, e)
		case slices.Contains(heads, e):
			add("thread", e.Meta.ID, e)
		default:
			add("history", e.Meta.ID, e)
		}
	}
	others := v.Store.Copies(everything)
	if v.Store.Linked() {
		others = slices.Concat(v.main().newView(v.main().Store.Shelf(maxLoaded), nil).heads(), others)
	}
	for _, e := range others {
		if v.shelf.ByID(e.Meta.ID) == nil {
			add("worktree", e.Meta.ID, e)
		}
	}
	for i := range v.states {
		state := &v.states[i]
		published := v.shelf.Find(func(e *store.Entry) bool { return e.Session == state.ID }) != nil
		if state.Real && state.NotesTime.IsZero() && !published && state.ID != v.ID {
			all = append(all, Listed{
				Number: len(all) + 1, Kind: "session", Name: state.ID, Path: v.Store.DumpPath(state.ID), Time: state.Active,
				Session: state.ID, Branch: state.Branch, Summary: latestRequest(v.observedOf(state, "")), work: workOf(state),
			})
		}
	}
	for _, e := range v.projectFiles() {
		add("file", filepath.Base(e.Path), e)
	}
	for _, slug := range v.Store.Labels() {
		if e, err := v.label(slug); err == nil {
			add("label", slug, e)
		}
	}
	return all
}

func summary(e *store.Entry) string {
	if !e.Curated() {
		return latestRequest(e.Observed)
	}
	notes := document.ParseNotes(redact.Text(e.Notes))
	first := ""
	for _, section := range slices.Backward(notes.Sections) {
		first = cmp.Or(section.Body, first)
	}
	line, _, _ := strings.Cut(cmp.Or(notes.Field("summary"), notes.Text(document.Goal), first), "\n")
	return document.Neutralise(text.Clip(text.Line(line), 100))
}

func latestRequest(report string) string {
	_, request, _ := strings.Cut(report, "\n"+digest.LatestLabel)
	request, _, _ = strings.Cut(request, "\n")
	return document.Neutralise(text.Clip(request, 100))
}

// projectFiles returns the handoffs that other tools leave in a project, in order of preference.
func (s *Session) projectFiles() (entries []*store.Entry) {
	for _, name := range []string{store.ExportPath, store.ForeignPath} {
		raw, modified, err := s.Store.Foreign(name, store.MaxNotes)
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(raw) == "" || err != nil && !sys.Exists(filepath.Join(s.Store.Root, name)) {
			continue
		}
		var e *store.Entry
		if err == nil {
			e, err = s.foreignEntry(filepath.Join(s.Store.Root, name), raw, modified)
		}
		if err != nil {
			s.TellOnce(name + " was not loaded: " + err.Error())
			continue
		}
		entries = append(entries, e)
	}
	return entries
}

func (s *Session) label(slug string) (*store.Entry, error) {
	if !store.ValidLabel(slug) {
		return nil, fs.ErrNotExist
	}
	raw, modified, err := sys.Read(s.Store.LabelPath(slug), 2*store.MaxNotes)
	if err != nil {
		return nil, err
	}
	return s.foreignEntry(s.Store.LabelPath(slug), raw, modified)
}

// nameOf returns the arguments of handoff-load that show a handoff whole.
func (v *view) nameOf(e *store.Entry, foreign bool) string {
	name := filepath.Base(e.Path)
	switch slug := strings.TrimSuffix(name, ".md"); {
	case !foreign:
		return "show " + e.Meta.ID
	case e.Path == v.Store.LabelPath(slug):
		return "show " + slug
	case e.Path == filepath.Join(v.Store.Root, store.ExportPath), e.Path == filepath.Join(v.Store.Root, store.ForeignPath):
		return "show " + name
	}
	return ""
}

// find looks a name up among all that list shows, so no name can reach any other file.
func (v *view) find(all []Listed, name string) (*Listed, error) {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(all) {
		return &all[n-1], nil
	}
	if i := slices.IndexFunc(all, func(l Listed) bool { return l.Name == name }); i >= 0 {
		return &all[i], nil
	}
	if state := v.stateOf(name); state != nil {
		return &Listed{Kind: "session", Name: name, Path: v.Store.DumpPath(name), Time: state.Active, Session: name, work: workOf(state)}, nil
	}
	if _, err := v.label(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return nil, fmt.Errorf("no handoff is numbered or named %.80q; handoff-load list shows them", name)
}

// pick returns the named handoff. With no name, it is the one that this session has loaded or
// would load, unless HANDOFF.md is newer; failing those, the newest label.
func (v *view) pick(name string, me *store.State) (c choice, err error) {
	if name != "" {
		listed, err := v.find(v.list(), name)
		if err != nil {
			return c, err
		}
		if e := listed.entry; e != nil && !e.Curated() {
			return choice{later: &work{id: e.Session, time: e.Time, snapshot: e}}, nil
		}
		return choice{notes: listed.entry, foreign: listed.foreign(), later: listed.work}, nil
	}
	if e, err := v.label(me.Label); err == nil {
		return choice{notes: e, foreign: true}, nil
	}
	c = v.inHand(me)
	for _, e := range v.projectFiles() {
		if filepath.Base(e.Path) == store.ExportPath && c.notes != nil && v.shelf.ByID(e.Meta.ID) == nil && e.Time.After(c.notes.Time) {
			c.notes, c.foreign = e, true
		}
	}
	if current := v.shelf.Current; c.notes == nil && c.later == nil && current != nil && !current.Curated() && !current.Meta.Slight {
		c.later = &work{id: current.Session, time: current.Time, snapshot: current}
	}
	return c, nil
}

// Show returns one handoff whole, as text that cannot bind.
func (s *Session) Show(name string) (*Listed, string, error) {
	v, me := s.survey()
	all := v.list()
	if name == "" {
		c, _ := v.pick("", me) // only a name can fail
		e := cmp.Or(c.notes, v.shelf.Current)
		switch i := slices.IndexFunc(all, func(l Listed) bool { return e != nil && l.Path == e.Path }); {
		case i >= 0:
			name = strconv.Itoa(all[i].Number)
		case c.later != nil || c.slight != nil:
			name = v.handle(cmp.Or(c.later, c.slight))
		default:
			return nil, "", errNoHandoff
		}
	}
	listed, err := v.find(all, name)
	switch {
	case err != nil:
		return nil, "", err
	case listed.work != nil:
		return listed, document.ObservedHeading + "\n\n" + document.Neutralise(v.observedIn(listed.work)), nil
	case listed.foreign() || listed.entry.Name == "":
		return listed, document.Neutralise(redact.Text(listed.entry.Notes)) + "\n", nil
	}
	return listed, redact.Text(listed.entry.RenderPlain()), nil
}
