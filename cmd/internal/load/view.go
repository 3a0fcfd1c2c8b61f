// Package load makes every read of a handoff: the briefing at a start, and the commands that
// list, show, verify and resume. Start at [Inspect], and then [View.Brief].
package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/changes"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/publish"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// View is a project's handoffs and sessions at one moment, for one session.
type View struct {
	p         *project.Project
	threads   *thread.Input
	handoffs  *store.Handoffs
	states    sessionlog.States
	me        *sessionlog.State
	summaries map[string]*archive.Summary
	read      map[string]*sessions.Session
	tasks     []*task.Task
	branches  func() ([]string, error)
}

// NewView reads no more than the ledger.
func NewView(p *project.Project, handoffs *store.Handoffs, states sessionlog.States) *View {
	me := cmp.Or(states.Of(p.Session), &sessionlog.State{ID: p.Session})
	handoffs = withoutOthers(p, handoffs)
	return &View{
		p:         p,
		threads:   p.Threads(handoffs, states),
		handoffs:  handoffs,
		states:    states,
		me:        me,
		summaries: map[string]*archive.Summary{},
		read:      map[string]*sessions.Session{},
		branches:  sync.OnceValues(p.Git.Branches),
	}
}

// Inspect looks at the project on behalf of a command. It first catches up the sessions that have ended.
func Inspect(p *project.Project) *View {
	p.Git.Start(store.AskStatus)
	p.KeepSessionsPrivate()
	if err := forget.FinishHere(p); err != nil && !sys.Forbidden(err) {
		p.Report.Warnf("what was forgotten could not all be erased: %v", err)
	}
	states := p.CloseEnded()
	p.FirstRun(states)
	handoffs := p.Store.Handoffs(store.All)
	if publish.RestoreNotes(p, handoffs, true) { // as the next start would
		handoffs = p.Store.Handoffs(store.All)
	}
	return NewView(p, handoffs, p.WithRemembered(states))
}

// choose is [thread.Choose], with Notes from elsewhere if this checkout has none.
func choose(v *View, source string) thread.Choice {
	c := thread.Choose(v.threads, source, v.me)
	if c.Notes == nil {
		c = lookElsewhere(v, c)
	}
	return v.withinTask(c, source)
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
func notesElsewhere(v *View, continues *sessionlog.State) *store.Handoff {
	if continues != nil && continues.Label != "" {
		label, _ := portable.Label(v.p.Portable(), continues.Label) // it may have been deleted
		return label
	}
	if h := notesOfMain(v, continues); h != nil && !v.threads.Withdrawn(h.Meta.ID) {
		return h
	}
	for _, h := range portable.InProject(v.p.Portable()) {
		if !v.threads.Outdated(h.Time, h.Meta.Branch) && v.handoffs.ByID(h.Meta.ID) == nil {
			return h
		}
	}
	return nil
}

func notesOfMain(v *View, continues *sessionlog.State) *store.Handoff {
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
	if len(own.Cutoffs) > 0 {
		cutoffs := append(slices.Collect(maps.Values(own.Cutoffs)), threads.Ledger.Cutoffs[store.AnyBranch])
		own.Cutoffs = map[string]time.Time{}
		maps.Copy(own.Cutoffs, threads.Ledger.Cutoffs)
		own.Cutoffs[store.AnyBranch] = slices.MaxFunc(cutoffs, time.Time.Compare)
		threads.Ledger.Cutoffs = own.Cutoffs
	}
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
func (v *View) recall(s *thread.PastSession) (report briefing.Report, left *sessionlog.Changes) {
	if s.State == nil {
		report.Stored = redact.Text(s.Snapshot.Observed)
		return report, &sessionlog.Changes{Head: s.Snapshot.Meta.Head, Branch: s.Snapshot.Meta.Branch}
	}
	if session := v.session(s.State); session != nil {
		d := session.Report("")
		// No hook asked git at its end, so git's word now is the best that there is.
		if d != nil && session.Changes == nil && s.State.RanIn(v.p.Store.Worktree()) {
			d.Merge(changes.Now(v.p.Git.Asker, d))
		}
		return briefing.Report{Digest: d}, session.Changes
	}
	return report, nil
}

// session reads each only once. It returns nil for one of which nothing is left.
func (v *View) session(state *sessionlog.State) *sessions.Session {
	if _, read := v.read[state.ID]; !read {
		v.read[state.ID], _ = v.p.Sessions().Of(state)
	}
	return v.read[state.ID]
}

// withoutOthers leaves out the snapshots of sessions that are another checkout's, which came with a copy of its folder.
func withoutOthers(p *project.Project, handoffs *store.Handoffs) *store.Handoffs {
	all, err := p.Archive()
	isOthers := func(h *store.Handoff) bool {
		isSnapshot := h != nil && !h.Curated() && h.HasWork()
		return err == nil && isSnapshot && !p.Policy().Owns(all.Own(), h.Root, h.Time)
	}
	handoffs.History = slices.DeleteFunc(handoffs.History, isOthers)
	if isOthers(handoffs.Current) {
		handoffs.Current.Observed = ""
		handoffs.Current.Meta.Slight = true
	}
	return handoffs
}

func driftOf(p *project.Project, h *store.Handoff, notes *document.Notes) []drift.Finding {
	if h.Meta.Machine != "" && h.Meta.Head != "" && !p.Git.Contains(h.Meta.Head) {
		return drift.OtherMachine(p.Git, h.Meta.Machine, &sessionlog.Changes{Head: h.Meta.Head, Branch: h.Meta.Branch})
	}
	return append(drift.Commits(p.Git, h.Meta.Head, h.Meta.Branch), drift.Files(p.Store.Root, notes, h.Meta.Files)...)
}

func driftSince(p *project.Project, left *sessionlog.Changes) []drift.Finding {
	if left == nil {
		return nil
	}
	return drift.Commits(p.Git, left.Head, left.Branch)
}
