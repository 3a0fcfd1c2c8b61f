package record

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// What the first start takes of a project's old transcripts. The rest follow at later exits.
const (
	dayOneSessions = 8
	dayOneTime     = 150 * time.Millisecond
	backlogTime    = 100 * time.Millisecond
)

// FirstRun takes into the archive what the project held before: the handoffs of an earlier release,
// and the newest of the agent's transcripts. Sessions that have a state are archived as they are closed.
func FirstRun(p *project.Project, states journal.States) {
	clone, err := p.Clone()
	if err != nil || clone.Imported {
		return
	}
	if all, _ := p.Archive(); !all.On() {
		return // it is done when the archive is switched on
	}
	handoffs := slices.Concat(p.Store.Handoffs(store.All).All(), p.Store.Copies(store.All))
	if p.Store.Linked() {
		handoffs = append(handoffs, p.Main().Store.Handoffs(store.All).All()...)
	}
	for _, h := range slices.Backward(handoffs) {
		if !p.Tracked(h) {
			err = cmp.Or(err, KeepHandoff(p, h.Document, false))
		}
	}
	if err == nil {
		clone.Imported = true
		err = importOld(p, clone, states, dayOneSessions, dayOneTime)
	}
	if err != nil {
		TellUnarchived(p, err)
	}
}

// ImportBacklog archives a few more of the transcripts that the first run left.
func ImportBacklog(p *project.Project) {
	clone, err := p.Clone()
	if err != nil || clone.Backlog == 0 || p.OutOfTime() {
		return
	}
	states, _ := journal.List(p.Store)
	if err := importOld(p, clone, states, clone.Backlog, backlogTime); err != nil {
		TellUnarchived(p, err)
	}
}

// importOld archives at most most transcripts, newest first, and after the first real one stops when time is up.
func importOld(p *project.Project, clone *home.Clone, states journal.States, most int, limit time.Duration) error {
	all, _ := p.Archive()
	old := Pending(OldTranscripts(p, states), func(t agent.Transcript) bool { return all.HasSummary(t.Session) })
	began := time.Now()
	imported := 0
	foundWork := clone.Backlog > 0
	for len(old) > 0 && all.On() {
		enough := imported >= most || time.Since(began) > limit
		if enough && (foundWork || imported >= 4*most) {
			break
		}
		summary, err := Import(p, old[0], next(old))
		if err != nil {
			return err
		}
		if summary != nil {
			imported++
			foundWork = foundWork || (summary.Real && !summary.Unattended)
		}
		old = old[1:]
	}
	clone.Backlog = len(old)
	return clone.Save()
}

func next(transcripts []agent.Transcript) string {
	if len(transcripts) < 2 {
		return ""
	}
	return transcripts[1].Session
}

// OldTranscripts returns the project's transcripts that no hook has seen, newest first.
// They come from the agent's own directory, never from inside the project.
func OldTranscripts(p *project.Project, states journal.States) []agent.Transcript {
	all, err := p.Archive()
	return slices.DeleteFunc(trustedAgents(p).Transcripts(agent.Query{Root: p.Store.Root}), func(t agent.Transcript) bool {
		buried := err == nil && all.Buried(t.Session)
		if buried || t.Session == p.Session || states.Of(t.Session) != nil {
			return true
		}
		return !t.Exact && !RanIn(p, t)
	})
}

// trustedAgents leaves out any whose transcripts a clone could have supplied.
func trustedAgents(p *project.Project) agent.All {
	return slices.DeleteFunc(slices.Clone(p.Agents), func(a agent.Agent) bool { return insideProject(p, a.Traits().TranscriptsDir) })
}

// Import archives a transcript that no hook saw, as the session after previous.
// It returns nil if nothing was said in it, or if it may not be kept.
func Import(p *project.Project, t agent.Transcript, previous string) (summary *archive.Summary, err error) {
	file, err := os.Open(t.Path)
	if err != nil {
		return nil, nil // the agent has just deleted it, or keeps it from us
	}
	defer file.Close()
	clone, err := p.Clone()
	if err != nil {
		return nil, err
	}
	err = Keep(p.With(t.Agent), t.Session, false, func(k *Keeper) error {
		seen := newSighting(p, t)
		also := func(e transcript.Event) { seen.add(e) }
		if !k.IsNew() { // the archive reads only what is new, and the summary needs it all
			ScanFile(t.Agent, t.Path, seen.add)
			also = nil
		}
		complete, err := k.Transcript(t.Agent, file, sys.Size(t.Path), also)
		if err != nil || !complete || k.IsEmpty() {
			return err
		}
		seen.state.Reading = k.Mark.Reading
		seen.state.Previous = previous
		summary = Summarise(p, &seen.state, &seen.facts)
		summary.Clone = clone.ID
		return k.SetSummary(summary)
	})
	return summary, err
}

// sighting is the state of a session that is known only from its transcript.
type sighting struct {
	state journal.State
	facts journal.Facts
}

func newSighting(p *project.Project, t agent.Transcript) *sighting {
	return &sighting{state: journal.State{
		ID: t.Session, Agent: storedName(t.Agent), Transcript: t.Path, Worktree: p.Worktree(),
		Active: t.Modified.UTC(), Ended: journal.NotRecorded, Settled: true,
	}}
}

func (s *sighting) add(event transcript.Event) bool {
	for _, e := range digest.Reduce(event) {
		noteWork(&s.state, e, true)
		s.facts.Digest.Add(e)
		s.state.Unattended = s.state.Unattended || e.Driver != ""
	}
	return true
}

// WithRemembered adds the sessions of this clone that only the archive still knows, if the project
// has none to take over from, and the newest of other machines.
func WithRemembered(p *project.Project, states journal.States) journal.States {
	return withAbroad(p, withArchived(p, states))
}

// withArchived lets the newest old transcript stand in if the archive is off.
func withArchived(p *project.Project, states journal.States) journal.States {
	hasWork := slices.ContainsFunc(states, func(state journal.State) bool {
		return state.Real && !state.Unattended && state.Worktree == p.Worktree() && state.ID != p.Session
	})
	clone, err := p.Clone()
	if hasWork || err != nil {
		return states
	}
	states = slices.Clone(states)
	all, _ := p.Archive()
	for _, summary := range all.Recent(clone.ID, 16) {
		if states.Of(summary.ID) == nil {
			states = append(states, summary.State())
		}
	}
	if !all.On() && len(states) <= 1 {
		states = append(states, newestUnseen(p, states)...)
	}
	states.Sort()
	return states
}

func newestUnseen(p *project.Project, states journal.States) journal.States {
	old := Pending(OldTranscripts(p, states), func(agent.Transcript) bool { return false })
	for _, t := range old[:min(dayOneSessions, len(old))] {
		seen := newSighting(p, t)
		ScanFile(t.Agent, t.Path, seen.add)
		if seen.state.Real {
			return journal.States{seen.state}
		}
	}
	return nil
}
