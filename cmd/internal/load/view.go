// Package load makes every read of a handoff: the briefing at a start, and the commands that
// list, show, verify and resume. Start at [Inspect], and then [View.Brief].
package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// View is a project's handoffs and sessions at one moment, for one session.
type View struct {
	p         *project.Project
	threads   *thread.Input
	handoffs  *store.Handoffs
	states    journal.States
	me        *journal.State
	summaries map[string]*archive.Summary
}

// NewView reads no more than the ledger.
func NewView(p *project.Project, handoffs *store.Handoffs, states journal.States) *View {
	me := cmp.Or(states.Of(p.Session), &journal.State{ID: p.Session})
	return &View{p: p, threads: p.Threads(handoffs, states), handoffs: handoffs, states: states, me: me, summaries: map[string]*archive.Summary{}}
}

// Inspect looks at the project on behalf of a command. It first catches up the sessions that have ended.
func Inspect(p *project.Project) *View {
	p.Git.Start(project.Status)
	p.KeepSessionsPrivate()
	states := record.CloseEnded(p)
	record.FirstRun(p, states)
	return NewView(p, p.Store.Handoffs(store.All), record.WithRemembered(p, states))
}

// choose is [thread.Choose], with Notes from elsewhere if this checkout has none.
func choose(v *View, source string) thread.Choice {
	c := thread.Choose(v.threads, source, v.me)
	if c.Notes == nil {
		c = lookElsewhere(v, c)
	}
	c.Through = cmp.Or(talkAfter(v, c), c.Through)
	return c
}

func lookElsewhere(v *View, c thread.Choice) thread.Choice {
	c.Notes = notesElsewhere(v, c.Continues)
	if c.Later == nil && c.Continues == nil && v.p.Store.Linked() {
		c.Later = thread.Choose(mainThreads(v), agent.Startup, v.me).Later
	}
	if (c.Notes != nil || c.Later != nil) && c.Continues == nil {
		c.Slight = nil
	}
	return c
}

// notesElsewhere falls back to the main checkout's Notes, and then to other tools' files.
// A session that continues another gets only what that one had.
func notesElsewhere(v *View, continues *journal.State) *store.Handoff {
	if continues != nil && continues.Label != "" {
		label, _ := portable.Label(v.p, continues.Label) // it may have been deleted
		return label
	}
	if h := notesOfMain(v, continues); h != nil && !v.threads.Withdrawn(h.Meta.ID) {
		return h
	}
	for _, h := range portable.InProject(v.p) {
		if !v.threads.Outdated(h.Time, h.Meta.Branch) && v.handoffs.ByID(h.Meta.ID) == nil {
			return h
		}
	}
	return nil
}

func notesOfMain(v *View, continues *journal.State) *store.Handoff {
	switch {
	case !v.p.Store.Linked():
		return nil
	case continues != nil:
		return mainThreads(v).ContinuedBy(continues)
	}
	return mainThreads(v).Newest()
}

// mainThreads is the main checkout as a worktree sees it: what was discarded in either stays so.
func mainThreads(v *View) *thread.Input {
	main := v.p.Main()
	threads := main.Threads(main.Store.Handoffs(thread.MaxLoaded), v.states)
	own := v.threads.Ledger
	threads.Ledger.Discarded = append(threads.Ledger.Discarded, own.Discarded...)
	cutoffs := append(slices.Collect(maps.Values(own.Cutoffs)), own.Cutoff, threads.Ledger.Cutoff)
	threads.Ledger.Cutoff = slices.MaxFunc(cutoffs, time.Time.Compare)
	return threads
}

// inHand returns the Notes that the session continues, or else what a new one would be given.
func inHand(v *View) thread.Choice {
	c := choose(v, agent.Startup)
	if own := v.threads.ContinuedBy(v.me); own != nil && own != c.Notes {
		return thread.Choice{Notes: own}
	}
	return c
}

func describe(p *project.Project, h *store.Handoff) string {
	return fmt.Sprintf("%s (%s)", p.ShortPath(h.Path), briefing.Age(h.Time, p.Now))
}

// recall reports on a session, and returns the working tree as it left it, which may be nil.
func recall(p *project.Project, s *thread.PastSession) (report briefing.Report, left *journal.Changes) {
	if s.State == nil {
		report.Stored = redact.Text(s.Snapshot.Observed)
		return report, &journal.Changes{Head: s.Snapshot.Meta.Head, Branch: s.Snapshot.Meta.Branch}
	}
	report.Digest, left = record.Recall(p, s.State, "")
	return report, left
}

func driftOf(p *project.Project, h *store.Handoff, notes *document.Notes) []drift.Finding {
	if h.Meta.Machine != "" && h.Meta.Head != "" && !p.Git.Contains(h.Meta.Head) {
		return drift.Abroad(p.Git, h.Meta.Machine, &journal.Changes{Head: h.Meta.Head, Branch: h.Meta.Branch})
	}
	return append(drift.Commits(p.Git, h.Meta.Head, h.Meta.Branch), drift.Files(p.Store.Root, notes, h.Meta.Files)...)
}

func driftSince(p *project.Project, left *journal.Changes) []drift.Finding {
	if left == nil {
		return nil
	}
	return drift.Commits(p.Git, left.Head, left.Branch)
}
