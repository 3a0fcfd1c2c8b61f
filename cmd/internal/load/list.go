package load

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

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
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

	handoff *store.Handoff
	past    *thread.PastSession
}

func listedHandoff(p *project.Project, kind string, h *store.Handoff) Listed {
	return Listed{
		Kind: kind, Name: nameOf(p, h), Path: h.Path, Time: h.Time,
		Session: h.Session, Branch: h.Meta.Branch, Curated: h.Curated(), Summary: summary(h), handoff: h,
	}
}

func listedSession(p *project.Project, state *sessionlog.State) Listed {
	return Listed{
		Kind: "session", Name: state.ID, Path: dump.Path(p.Store, state.ID), Time: state.Active,
		Session: state.ID, past: thread.FromState(state),
	}
}

// List returns every handoff that this project can reach.
func (v *View) List() []Listed {
	all := slices.Concat(ownHandoffs(v), ofOtherCheckouts(v), unpublished(v), external(v.p), archived(v))
	for i := range all {
		all[i].Number = i + 1
	}
	if all == nil {
		return []Listed{}
	}
	return all
}

func ownHandoffs(v *View) (listed []Listed) {
	heads := v.threads.Heads()
	for _, h := range v.handoffs.All() {
		kind := "history"
		if h == v.handoffs.Current {
			kind = "current"
		} else if slices.Contains(heads, h) {
			kind = "thread"
		}
		listed = append(listed, listedHandoff(v.p, kind, h))
	}
	return listed
}

func ofOtherCheckouts(v *View) (listed []Listed) {
	handoffs := v.p.Store.Copies(store.All)
	if v.p.Store.Linked() {
		handoffs = slices.Concat(mainThreads(v).Heads(), handoffs)
	}
	for _, h := range handoffs {
		if v.handoffs.ByID(h.Meta.ID) == nil {
			listed = append(listed, listedHandoff(v.p, "worktree", h))
		}
	}
	return listed
}

// unpublished lists the real sessions that have no handoff.
func unpublished(v *View) (listed []Listed) {
	for i := range v.states {
		state := &v.states[i]
		published := state.WroteNotes() || v.handoffs.Find(func(h *store.Handoff) bool {
			return h.Session == state.ID
		}) != nil
		if !state.Real || published || state.ID == v.me.ID {
			continue
		}
		l := listedSession(v.p, state)
		report, _ := v.recall(l.past)
		l.Branch = state.Branch
		l.Summary = latestRequest(report)
		listed = append(listed, l)
	}
	return listed
}

func external(p *project.Project) (listed []Listed) {
	for _, h := range portable.InProject(p.Portable()) {
		listed = append(listed, listedHandoff(p, "file", h))
	}
	for _, slug := range p.Home.Labels().Slugs() {
		if h, err := portable.Label(p.Portable(), slug); err == nil {
			listed = append(listed, listedHandoff(p, "label", h))
		}
	}
	return listed
}

func summary(h *store.Handoff) string {
	if !h.Curated() {
		return latestRequest(stored(h))
	}
	notes := document.ParseNotes(redact.Text(h.Notes))
	first := ""
	for _, section := range slices.Backward(notes.Sections) {
		first = cmp.Or(section.Body, first)
	}
	line, _, _ := strings.Cut(cmp.Or(notes.Field("summary"), notes.Text(document.Goal), first), "\n")
	return document.Neutralise(text.Clip(text.Line(line), 100))
}

func latestRequest(report briefing.Report) string {
	if request := report.LatestRequest(); request != "" {
		return document.Neutralise(text.Clip(`"`+request+`"`, 100))
	}
	return ""
}

// nameOf returns what handoff-load show takes for a handoff, or nothing if it is out of reach.
func nameOf(p *project.Project, h *store.Handoff) string {
	switch {
	case !h.External:
		return h.Meta.ID
	case portable.IsExport(p.Portable(), h), h.Path == filepath.Join(p.Store.Root, store.OtherToolsPath):
		return filepath.Base(h.Path)
	}
	return portable.LabelOf(p.Portable(), h)
}

// find looks a name up among all that List shows and the project's sessions, so no name can reach
// any other file. The start of an id will do, if no other has it.
func find(v *View, all []Listed, name string) (*Listed, error) {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(all) {
		return &all[n-1], nil
	}
	var names []string
	for _, l := range all {
		names = append(names, l.Name)
	}
	name, err := sessions.Complete(name, slices.Concat(names, v.p.Sessions().IDs(v.states)))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(l Listed) bool { return l.Name == name }); i >= 0 {
		return &all[i], nil
	}
	if state := stateOf(v, name); state != nil {
		return new(listedSession(v.p, state)), nil
	}
	if _, err := portable.Label(v.p.Portable(), name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return nil, fmt.Errorf("no handoff is numbered or named %.80q; handoff-load list shows them", name)
}

// stateOf returns a session's state, or what the archive knows in its place. It may be nil.
func stateOf(v *View, id string) *sessionlog.State {
	if state := v.states.Of(id); state != nil {
		return state
	}
	return v.p.Sessions().Archived(id)
}

// archived lists the recent sessions that only the archive still has, and the Notes of worktrees that no file here holds.
func archived(v *View) (listed []Listed) {
	all, err := v.p.Archive()
	if err != nil {
		return nil
	}
	recent := all.Recent()
	known := &store.Handoffs{History: slices.Concat(v.handoffs.All(), v.p.Store.Copies(store.All))}
	for _, pointer := range recent.Notes {
		isOtherRoot := pointer.Root != v.p.Store.Root && pointer.Root != v.p.Store.Main
		elsewhere := pointer.Own && isOtherRoot && known.ByID(pointer.ID) == nil
		if !elsewhere {
			continue
		}
		if notes := all.Notes(pointer); notes != nil {
			doc := &document.Document{
				Time:    notes.Time,
				Root:    notes.Root,
				Session: pointer.Session,
				Meta:    notes.Meta,
				Notes:   notes.Text,
			}
			listed = append(listed, listedHandoff(v.p, "worktree", &store.Handoff{Document: doc, Path: all.SessionPath(pointer.Session)}))
		}
	}
	for _, pointer := range recent.Sessions {
		if !pointer.Own || v.states.Of(pointer.Session) != nil {
			continue
		}
		if s := all.Summary(pointer.Session); s != nil && s.Real {
			l := listedSession(v.p, new(s.State()))
			l.Path = all.SessionPath(s.ID)
			l.Branch = s.Branch
			l.Summary = document.Neutralise(text.Clip(`"`+redact.Text(s.Subject)+`"`, 100))
			listed = append(listed, l)
		}
	}
	return listed
}
