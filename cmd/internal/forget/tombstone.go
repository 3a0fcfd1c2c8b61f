package forget

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// holdings is where this machine has anything of each session.
type holdings struct {
	p *project.Project
	// logs has the paths of each session's logs, in the archive and in checkouts.
	logs    map[string][]string
	notes   map[string][]sessionlog.Notes
	running map[string]bool
}

func survey(p *project.Project) *holdings {
	h := &holdings{p, map[string][]string{}, map[string][]sessionlog.Notes{}, map[string]bool{}}
	archived := map[string]bool{}
	for _, folder := range archive.Folders(p.Home) {
		for _, id := range folder.Sessions() {
			h.logs[id] = append(h.logs[id], folder.SessionPath(id))
			_ = sessionlog.ReadNotes(folder.SessionPath(id), func(line sessionlog.Line) { // unreadable has none
				h.notes[id] = append(h.notes[id], *line.Notes)
				archived[line.Notes.Meta.ID] = true
			})
		}
	}
	for _, c := range p.Policy().Checkouts() {
		for _, place := range placesOf(p, []*policy.Checkout{c}) {
			_ = migrate.Sessions(place.Sessions()) // what cannot be converted is deleted whole
			states, _ := sessionlog.List(place.Store)
			for _, state := range states {
				h.logs[state.ID] = append(h.logs[state.ID], sessionlog.Path(place.Store, state.ID))
				h.running[state.ID] = h.running[state.ID] || place.Life().Running(&state, states)
			}
			for _, doc := range place.Store.Handoffs(store.All).All() {
				if id := cmp.Or(doc.Session, archive.ShellID(c.ID)); doc.Curated() && !archived[doc.Meta.ID] {
					h.notes[id] = append(h.notes[id], *archive.NotesLine(doc.Document).Notes)
				}
			}
		}
	}
	return h
}

// tombstoneFor covers all that a session had said by a time, or with whole all of it, whatever its clock said.
// It is forgotten along with others. Its transcripts are returned too.
func (h *holdings) tombstoneFor(id string, others []string, at time.Time, whole bool) (t policy.Tombstone, transcripts []string) {
	t = policy.Tombstone{Session: id, Forgotten: at, Items: h.itemsOf(id, others)}
	copied := map[string]bool{}
	learn := func(e transcript.Event, said time.Time) {
		if e.Copied {
			copied[e.Record] = true
		} else if !copied[e.Record] && (whole || !said.After(at)) {
			t.Learn(&t.Records, e)
		}
	}
	for _, path := range h.logs[id] {
		var said time.Time
		_, _, _ = sessionlog.Read(path, 0, func(line sessionlog.Line) { // unreadable has none
			said = cmp.Or(line.Time(), said)
			if line.Shared() {
				learn(line.AsRecord(), said)
			}
			if line.Status != nil {
				t.Previous = line.Status.Previous
			}
		})
	}
	for _, found := range h.p.Agents.Transcripts(agent.Query{Session: id}) {
		transcripts = append(transcripts, found.Path)
		agent.Scan(found.Agent, found.Path, func(e transcript.Event) bool {
			if _, isKept := digest.Trim(e); isKept || len(copied) == 0 {
				learn(e, e.Time)
			}
			return true
		})
	}
	return t, transcripts
}

// itemsOf returns the items that a session stated, and that no session but others has stated too.
func (h *holdings) itemsOf(id string, others []string) (items []string) {
	var elsewhere []string
	for _, notes := range h.notes[id] {
		items = append(items, h.statedIn(notes)...)
	}
	if len(items) == 0 {
		return nil
	}
	for session, all := range h.notes {
		for _, notes := range all {
			if !slices.Contains(others, session) {
				elsewhere = append(elsewhere, h.statedIn(notes)...)
			}
		}
	}
	return carry.Difference(items, elsewhere)
}

// statedIn takes whatever the parent lacks for stated, where the Notes do not say.
func (h *holdings) statedIn(notes sessionlog.Notes) []string {
	if notes.Stated != nil {
		return notes.Stated
	}
	stated := carry.Hashes(document.ParseNotes(notes.Text))
	for _, all := range h.notes {
		for _, other := range all {
			isEarlierVersion := other.Meta.ID == notes.Meta.ID && other.Stated != nil
			if isEarlierVersion || (notes.Meta.Parent != "" && other.Meta.ID == notes.Meta.Parent) {
				stated = carry.Difference(stated, carry.Hashes(document.ParseNotes(other.Text)))
			}
		}
	}
	return stated
}
