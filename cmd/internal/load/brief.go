package load

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	// freshFor is how long after they were written Notes are resumed without asking.
	freshFor = 10 * time.Minute
	// afterCompaction is the room in characters when the agent's own summary is there, and no fresh Notes are.
	afterCompaction = 4000
	// pickUp is the source of a briefing that the user asked for.
	pickUp = "pickup"
)

// Briefing is what a session is told, with the facts behind it.
type Briefing struct {
	Text    string          `json:"briefing"`
	Message string          `json:"message"` // for the user
	Path    string          `json:"path,omitempty"`
	ID      string          `json:"id,omitempty"`
	Rules   []string        `json:"binding_rules,omitempty"`
	Drift   []drift.Finding `json:"drift,omitempty"`
	Recover bool            `json:"recover"`
}

// draft gathers what one briefing will say.
type draft struct {
	*View
	in briefing.Input
	// loaded names its parts for the user.
	loaded []string
	// reported holds the session of each report.
	reported []string
	// wasKilled is true of the last session.
	wasKilled bool
}

func newDraft(v *View) *draft {
	p := v.p
	return &draft{View: v, in: briefing.Input{Now: p.Now, Room: roomFor(p), Command: p.Command, SkillPrefix: p.Skill("")}}
}

func brief(v *View, c thread.Choice, source string) *Briefing {
	d := newDraft(v)
	d.addRules()
	left := d.addLater(c.Later)
	switch {
	case d.areDone(c.Notes) && source != pickUp:
		d.addDone(c.Notes)
	case c.Notes != nil:
		d.addNotes(c.Notes)
		d.addWriter(c.Notes, source)
	case source != agent.Compact:
		d.in.Drift = driftSince(v.p, left)
	}
	d.addTask(c)
	d.addOtherMachine(c)
	d.addSlight(c.Slight)
	d.addThread(c)
	d.addEarlier()
	isNewSession := source == agent.Startup || (source == agent.Clear && len(d.loaded) == 0)
	if isNewSession && !c.Afresh {
		d.addSnapshot(c)
		d.addNewerExport(c.Notes)
		d.in.Others = others(v, c, d.in.Earlier)
	}
	d.in.UserFirst = source == agent.Compact
	if status, err := v.p.Git.Status(); err == nil {
		d.in.Unfinished = status.Unfinished
		for _, change := range status.Changes {
			d.in.Uncommitted = append(d.in.Uncommitted, change.Path)
		}
	}
	d.addFaults(c)
	d.advise(c, source)
	if source == agent.Startup && d.isSettled() {
		d.in.Settled = true
		d.in.Room = briefing.Room{Characters: d.in.Room.Characters / 2, Bytes: d.in.Room.Bytes / 2}
	}
	d.in.Recover = d.in.Recover && !v.p.Settings.DisableRecover
	b := d.render()
	if c.Notes != nil {
		b.Path = c.Notes.Path
		b.ID = c.Notes.Meta.ID
	}
	return b
}

// meanwhile briefs a session whose conversation is still there. notes are those that it goes on from, if any.
func meanwhile(v *View, left *sessionlog.Changes, notes *store.Handoff) *Briefing {
	d := newDraft(v)
	d.addRules()
	if notes != nil && v.p.Agent.Traits().LosesBriefing {
		d.addNotes(notes)
	}
	d.in.Meanwhile = true
	d.in.Whole = []string{"show"}
	d.in.Drift = driftSince(v.p, left)
	d.in.Others = othersSince(v)
	return d.render()
}

func (d *draft) addRules() {
	set := rules.Active(d.p.Rules(), d.handoffs)
	d.in.Binding = set.Binding
	d.in.Reference = set.Reference
	if len(set.Reference) > 0 {
		d.in.Warnings = append(d.in.Warnings, "rules do not bind: "+set.Why)
	}
}

// addReport reports whether there was anything to add. name is what handoff-load show takes, if anything.
func (d *draft) addReport(about string, report briefing.Report, name string) bool {
	if report.Empty() {
		return false
	}
	report.About = about
	d.in.Reports = append(d.in.Reports, report)
	d.reported = append(d.reported, name)
	if name != "" {
		d.in.Whole = append(d.in.Whole, "show "+name)
	}
	return true
}

// where names a session's agent and machine, unless they go without saying. state may be nil.
func (d *draft) where(state *sessionlog.State) (place string) {
	if state == nil {
		return ""
	}
	if theirs := d.p.Agents.Named(state.Reader()); theirs != d.p.Agent || theirs.Traits().Name != agent.Default {
		place = ", in " + theirs.Traits().Title
		if theirs.Traits().Name == agent.Custom {
			place = ", in " + text.Line(state.Agent)
		}
	}
	if state.Machine != "" {
		place += ", on the machine " + text.Code(state.Machine)
	}
	return place
}

// addOtherMachine says what is not here of the newest work, if another machine did it.
func (d *draft) addOtherMachine(c thread.Choice) {
	var newest *sessionlog.State
	if c.Later != nil {
		newest = c.Later.State
	} else if c.Notes != nil {
		newest = d.states.Of(c.Notes.Session)
	}
	if newest == nil || newest.Machine == "" {
		return
	}
	if session := d.session(newest); session != nil && session.Changes != nil {
		d.in.Drift = drift.OtherMachine(d.p.Git, newest.Machine, session.Changes)
	}
}

func stored(h *store.Handoff) briefing.Report {
	return briefing.Report{Stored: redact.Text(h.Observed)}
}

// addLater returns the working tree as that session left it.
func (d *draft) addLater(later *thread.PastSession) *sessionlog.Changes {
	if later == nil {
		return nil
	}
	if later.ID == d.me.ID {
		session := d.session(d.me)
		if session == nil {
			return nil
		}
		report := session.Report("compaction (" + cmp.Or(d.me.Trigger, "trigger unknown") + ")")
		if d.addReport("this session, before it was compacted", briefing.Report{Digest: report}, d.me.ID) {
			d.loaded = append(d.loaded, "the record of this session")
		}
		return session.Changes
	}
	about := "the last session" + d.where(later.State) + ", which left no Notes"
	report, left := d.recall(later)
	if later.State != nil && later.State.Worktree != d.p.Store.Worktree() {
		about += " and ran in " + text.Code(text.Path(cmp.Or(later.State.Worktree, d.p.Store.Main)))
		left = nil // another checkout's branch is no premise of this one
	}
	if d.addReport(about, report, later.Name()) {
		whenAndWhere := briefing.Age(later.Time, d.p.Now) + d.where(later.State)
		d.loaded = append(d.loaded, "the record of the last session ("+whenAndWhere+")"+aboutSession(d.View, later.ID))
		d.wasKilled = later.State != nil && later.State.Phase == sessionlog.Killed
		d.in.Recover = d.wasKilled || (report.Digest != nil && report.Digest.CutShort())
	}
	return left
}

func (d *draft) addSlight(slight *thread.PastSession) {
	if slight == nil {
		return
	}
	report, _ := d.recall(slight)
	if d.addReport("the last session, a brief one"+d.where(slight.State), report, slight.ID) && len(d.loaded) == 0 {
		d.loaded = append(d.loaded, "the record of a brief session ("+briefing.Age(slight.Time, d.p.Now)+")")
	}
}

// addSnapshot shows the git state of a current handoff that has no Notes.
func (d *draft) addSnapshot(c thread.Choice) {
	current := d.handoffs.Current
	if !isSnapshot(current) || d.threads.Outdated(current.Time, current.Meta.Branch) {
		return
	}
	writer := d.states.Of(current.Session)
	fromBash := current.Meta.Version == 0
	ofAnotherSession := writer != nil && c.Later != nil && c.Later.ID != writer.ID
	if (ofAnotherSession && !fromBash) || d.isOtherTasks(current, c) {
		return
	}
	d.in.Snapshot = current.Snapshot
	if c.Notes == nil && c.Later == nil {
		d.in.Drift = drift.Commits(d.p.Git, current.Meta.Head, current.Meta.Branch)
		d.in.Whole = append(d.in.Whole, "show")
	}
	// The bash tool's snapshot does not say whether its session did anything.
	ofThisCheckout := current.Root == d.p.Store.Root || !d.p.Store.Linked()
	if fromBash && writer == nil && ofThisCheckout {
		d.in.Recover = true
	}
	if len(d.loaded) == 0 {
		d.loaded = append(d.loaded, "the snapshot in "+describe(d.p, current))
	}
}

// isSnapshot reports whether a handoff has no Notes, and yet something to tell.
func isSnapshot(h *store.Handoff) bool { return h != nil && !h.Curated() && !h.Meta.Slight }

func (d *draft) addFaults(c thread.Choice) {
	const from = "; this comes from the history, logs and transcripts"
	in := &d.in
	switch {
	case d.handoffs.Fault != nil:
		in.Rebuilt = "the current handoff could not be read (" + d.handoffs.Fault.Error() + ")" + from
	case d.handoffs.Current != nil:
	case len(d.handoffs.History) > 0:
		in.Rebuilt = "the current handoff is missing" + from
	case c.Later != nil && c.Later.State != nil && c.Later.State.Rebuilt != "":
		in.Rebuilt = "there is no current handoff" + from
	}
	if d.handoffs.Damaged > 0 {
		in.Warnings = append(in.Warnings, "skipped "+text.Count(d.handoffs.Damaged, "damaged file")+" in the history")
	}
	if d.p.Store.LinkInTheWay() {
		in.Warnings = append(in.Warnings,
			"a symlink under the project's .claude is not followed; handoffs are kept under your Claude directory")
	}
}

func (d *draft) render() *Briefing {
	in := &d.in
	return &Briefing{Text: briefing.Render(in), Message: d.message(), Rules: in.Binding, Drift: in.Drift, Recover: in.Recover}
}

// roomFor goes by the user's limit if there is one, and else by what the agent shows whole.
func roomFor(p *project.Project) briefing.Room {
	switch limit := p.Settings.MaxBytes; {
	case limit == 0:
		return briefing.Room{Characters: briefing.Unlimited, Bytes: briefing.Unlimited}
	case limit > 0:
		return briefing.Room{Characters: briefing.Unlimited, Bytes: int(min(limit, briefing.Unlimited))}
	}
	room := briefing.Usual()
	room.Bytes = min(room.Bytes, cmp.Or(p.Agent.Traits().ContextBytes, room.Bytes))
	return room
}

// isSettled reports whether the last session ended with nothing left to take over.
func (d *draft) isSettled() bool {
	in := &d.in
	notesGoOn := in.Notes != nil && in.Overtaken == 0 && in.Notes.Text(document.NextStep)+in.Notes.Text(document.OpenThreads) != ""
	hasObserved := len(in.Reports) > 0 && in.Reports[0].Digest != nil
	if notesGoOn || d.wasKilled || !hasObserved {
		return false
	}
	return in.Reports[0].Digest.Settled() && in.Unfinished == "" && in.Room.Bytes < briefing.Unlimited
}
