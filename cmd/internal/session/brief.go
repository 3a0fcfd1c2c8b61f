package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	// freshFor is how long after they were written Notes are resumed without asking.
	freshFor = 10 * time.Minute
	// briefBytes is the budget after a clear or compaction with no fresh Notes: the user wanted room.
	briefBytes = 4000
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

func (v *view) input() *briefing.Input {
	in := &briefing.Input{Now: v.Now, MaxBytes: int(v.Settings.MaxBytes), Command: v.Command}
	rules := v.standing(v.shelf.Current)
	if v.shelf.Current == nil && len(v.shelf.History) > 0 && v.shelf.History[0].Rules != "" && rules.binding == nil {
		rules.reference = ruleLines(v.shelf.History[0])
		rules.why = "they come from the history; check them, then run " + v.Command("handoff-write") + " --trust"
	}
	if in.Binding, in.Reference = rules.binding, rules.reference; len(rules.reference) > 0 {
		in.Warnings = append(in.Warnings, "rules do not bind: "+rules.why)
	}
	return in
}

func (v *view) render(in *briefing.Input, loaded []string) *Briefing {
	b := &Briefing{Text: briefing.Render(in), Rules: in.Binding, Drift: in.Drift, Recover: in.Recover}
	var parts []string
	if len(in.Binding) > 0 {
		loaded = append(loaded, "the standing rules")
	}
	if len(loaded) > 0 {
		parts = append(parts, "loaded "+strings.Join(loaded, " and "))
	}
	if in.Rebuilt != "" {
		parts = append(parts, "rebuilt: "+in.Rebuilt)
	}
	if i := slices.IndexFunc(in.Drift, func(f drift.Finding) bool { return f.Severity == drift.Broken }); i >= 0 {
		parts = append(parts, text.Clip(in.Drift[i].String(), 200))
	} else if len(in.Drift) > 0 {
		parts = append(parts, text.Clip(in.Drift[0].String(), 120))
	}
	if len(in.Others) > 0 {
		parts = append(parts, text.Count(len(in.Others), "other thread")+" (handoff-load list)")
	}
	if in.Recover {
		parts = append(parts, "/handoff-recover can write the missing Notes")
	}
	b.Message = text.Line(strings.Join(slices.Concat(parts, in.Warnings, v.Settings.Invalid), "; "))
	return b
}

// meanwhile briefs a session whose conversation is still there.
func (v *view) meanwhile(me *store.State, before *store.Changes) *Briefing {
	in := v.input()
	in.Meanwhile, in.Whole = true, []string{"show"}
	if before != nil {
		in.Drift = drift.Commits(v.git, before.Head, before.Branch)
	}
	for _, e := range v.heads() {
		if e.Session != me.ID && e.Meta.ID != me.Parent && e.Time.After(me.Active) && len(in.Others) < 3 {
			in.Others = append(in.Others, v.threadLine(e))
		}
	}
	for _, w := range v.unsaved() {
		if w.time.After(me.Active) && len(in.Others) < 3 {
			in.Others = append(in.Others, v.sessionLine(w))
		}
	}
	return v.render(in, nil)
}

func (v *view) brief(c choice, source string, me *store.State) *Briefing {
	in := v.input()
	var loaded []string
	report := func(about, markdown, show string) bool {
		if markdown != "" {
			in.Reports = append(in.Reports, briefing.Report{About: about, Markdown: markdown})
			in.Whole = append(in.Whole, "show "+show)
		}
		return markdown != ""
	}
	switch own := c.later != nil && c.later.id == me.ID; {
	case own:
		if report("this session, before it was compacted", v.observedOf(me, "compaction ("+cmp.Or(me.Trigger, "trigger unknown")+")"), me.ID) {
			loaded = append(loaded, "the record of this session")
		}
	case c.later != nil && report("the last session, which left no Notes", v.observedIn(c.later), v.handle(c.later)):
		loaded = append(loaded, "the record of the last session ("+briefing.Age(c.later.time, v.Now)+")")
		in.Recover = true
	}
	if e := c.notes; e != nil {
		v.addNotes(in, c)
		loaded = slices.Insert(loaded, 0, "Notes from "+v.describe(e))
		if writer := v.stateOf(e.Session); writer != nil && writer.Reading.Size > 0 && e.Session != me.ID && v.notesBy(e.Session) == e {
			report("the session that wrote the Notes", cmp.Or(v.observedOf(writer, ""), e.Observed), writer.ID)
		} else if e.Observed != "" && (e.Session != me.ID || source != claudecode.Compact) {
			in.Reports = append(in.Reports, briefing.Report{About: "the session that wrote the Notes", Markdown: e.Observed})
		}
	}
	if c.slight != nil && report("the last session, a brief one", v.observedIn(c.slight), c.slight.id) && len(loaded) == 0 {
		loaded = append(loaded, "the record of a brief session ("+briefing.Age(c.slight.time, v.Now)+")")
	}
	if source == claudecode.Startup || source == claudecode.Clear && len(loaded) == 0 {
		if v.addCurrentSnapshot(in, c) && len(loaded) == 0 {
			loaded = append(loaded, "the snapshot in "+v.describe(v.shelf.Current))
		}
		in.Others = v.others(c)
	}
	if c.notes == nil && c.later != nil && source != claudecode.Compact {
		in.Drift = v.driftSince(c.later)
	}
	v.addFaults(in, c)
	v.advise(in, c, source, me)
	in.Recover = in.Recover && !v.Settings.DisableRecover
	b := v.render(in, loaded)
	if c.notes != nil {
		b.Path, b.ID = c.notes.Path, c.notes.Meta.ID
	}
	return b
}

// observedIn reports on a session, and fills in w.left.
func (v *view) observedIn(w *work) (report string) {
	if w.state == nil {
		w.left = &store.Changes{Head: w.snapshot.Meta.Head, Branch: w.snapshot.Meta.Branch}
		return w.snapshot.Observed
	}
	report, w.left = v.recall(w.state, "")
	return report
}

// handle is what handoff-load show takes for a session.
func (v *view) handle(w *work) string {
	if w.snapshot != nil {
		return w.snapshot.Meta.ID
	}
	return w.id
}

func (v *view) addNotes(in *briefing.Input, c choice) {
	e := c.notes
	// A hand edit or another tool's file has not been redacted yet.
	in.Notes, in.NotesTime, in.NotesFrom = document.ParseNotes(redact.Text(e.Notes)), e.Time, text.Code(v.shortPath(e.Path))
	in.Snapshot, in.Drift = e.Snapshot, v.driftOf(e, in.Notes)
	if show := v.nameOf(e, c.foreign); show != "" {
		in.Whole = slices.Insert(in.Whole, 0, show)
	}
	if c.inherited {
		in.NotesFrom += ", the main checkout's, since this worktree has none"
	}
	if e.Root != "" && !v.Store.HasRoot(e.Root) && c.foreign {
		in.Warnings = append(in.Warnings, "these Notes were written in another project, "+text.Path(e.Root))
	}
}

func (v *view) driftOf(e *store.Entry, notes *document.Notes) []drift.Finding {
	return append(drift.Commits(v.git, e.Meta.Head, e.Meta.Branch), drift.Files(v.Store.Root, notes, e.Meta.Files)...)
}

func (v *view) driftSince(w *work) []drift.Finding {
	if w.left == nil {
		v.observedIn(w)
	}
	if w.left == nil {
		return nil
	}
	return drift.Commits(v.git, w.left.Head, w.left.Branch)
}

// addCurrentSnapshot shows the git state of a current handoff that has no Notes.
func (v *view) addCurrentSnapshot(in *briefing.Input, c choice) bool {
	current := v.shelf.Current
	if current == nil || current.Curated() || current.Meta.Slight || !current.Time.After(v.ledger.Cutoff) {
		return false
	}
	writer := v.stateOf(current.Session)
	if writer != nil && current.Meta.Version > 0 && c.later != nil && c.later.id != writer.ID {
		return false
	}
	if in.Snapshot = current.Snapshot; c.notes == nil && c.later == nil {
		in.Drift, in.Whole = drift.Commits(v.git, current.Meta.Head, current.Meta.Branch), append(in.Whole, "show")
	}
	// The bash tool's snapshot does not say whether its session did anything.
	in.Recover = in.Recover || current.Meta.Version == 0 && writer == nil && (current.Root == v.Store.Root || !v.Store.Linked())
	return true
}

func (v *view) addFaults(in *briefing.Input, c choice) {
	const from = "; this comes from the history, dumps and transcripts."
	switch {
	case v.shelf.Fault != nil:
		in.Rebuilt = "the current handoff could not be read (" + v.shelf.Fault.Error() + ")" + from
	case v.shelf.Current == nil && len(v.shelf.History) > 0:
		in.Rebuilt = "the current handoff is missing" + from
	case v.shelf.Current == nil && c.later != nil && c.later.state != nil && c.later.state.Rebuilt != "":
		in.Rebuilt = "there is no current handoff" + from
	}
	if v.shelf.Damaged > 0 {
		in.Warnings = append(in.Warnings, "skipped "+text.Count(v.shelf.Damaged, "damaged file")+" in the history")
	}
	if !v.Store.LocalIsPlain() {
		in.Warnings = append(in.Warnings, "a symlink under the project's .claude is not followed; handoffs are kept under your Claude directory")
	}
}

func (v *view) advise(in *briefing.Input, c choice, source string, me *store.State) {
	e, fresh := c.notes, false
	if e != nil {
		writer := v.stateOf(e.Session)
		followed := writer != nil && writer.Worked && !writer.NotesTime.IsZero() ||
			c.later != nil && c.later.id != e.Session && (c.later.id != me.ID || me.Requests > 0)
		fresh = !c.foreign && v.pending(e) && v.Now.Sub(e.Time) <= freshFor && !followed && (!v.Env.Unattended || e.Meta.Unattended)
		in.Advice = briefing.AskFirst
	}
	if source != claudecode.Clear && source != claudecode.Compact {
		if source == pickUp && e != nil {
			in.Advice = briefing.GoOn
		}
		return
	}
	switch {
	case fresh:
		in.Advice = briefing.GoOn
		return
	case source == claudecode.Compact && (me.Trigger == "auto" || me.Worked):
		in.Advice = briefing.KeepWorking
	}
	if in.MaxBytes > 0 {
		in.MaxBytes = min(in.MaxBytes, briefBytes)
	}
}

// others writes a line for each other thread, and each session that is running or was left behind.
func (v *view) others(c choice) (lines []string) {
	recent := func(t time.Time) bool { return v.Now.Sub(t) < threadLife && t.After(v.ledger.Cutoff) }
	threads := v.heads()
	if c.notes != nil && c.notes.Meta.Unread != "" {
		threads = append(threads, v.shelf.ByID(c.notes.Meta.Unread))
	}
	if !v.Store.Linked() {
		worktrees := map[string]bool{}
		for _, e := range v.Store.Copies(10) {
			if e.Curated() && !worktrees[e.Root] && (c.notes == nil || e.Time.After(c.notes.Time)) {
				threads, worktrees[e.Root] = append(threads, e), true
			}
		}
	}
	for _, e := range threads {
		if e != nil && e != c.notes && recent(e.Time) && !v.Settings.DisableFallback {
			lines = append(lines, v.threadLine(e))
		}
	}
	for i := range v.states {
		if state := &v.states[i]; state.ID != v.ID && state.Worktree == v.worktree() && v.running(state, v.states) {
			lines = append(lines, fmt.Sprintf("Session %s is running in another terminal, last active %s.", state.ID, briefing.Age(state.Active, v.Now)))
		}
	}
	for _, w := range v.unsaved() {
		continued := slices.ContainsFunc(v.states, func(state store.State) bool { return state.Follows == w.id && state.Real })
		if w.state != nil && !continued && recent(w.time) && (c.later == nil || w.id != c.later.id) && (c.notes == nil || w.time.After(c.notes.Time) || !w.state.Attached.IsZero()) {
			lines = append(lines, v.sessionLine(w))
		}
	}
	const most = 6
	if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("And %d more: handoff-load list shows them.", len(lines)-most+1))
	}
	return lines
}

func (v *view) threadLine(e *store.Entry) string {
	line := "Another thread"
	if e.Root != v.Store.Root && e.Root != "" && strings.HasPrefix(e.Raw, "<!--") {
		line = "The worktree " + text.Code(text.Path(e.Root))
	}
	if e.Meta.Branch != "" {
		line += ", on " + text.Code(e.Meta.Branch) + ","
	}
	line += " saved a handoff at " + text.Minute(e.Time)
	if summary := document.ParseNotes(e.Notes).Field("summary"); summary != "" {
		line += ` ("` + text.Clip(summary, 100) + `")`
	}
	return line + ": /pickup " + e.Meta.ID + " takes it up."
}

func (v *view) sessionLine(w *work) string {
	return fmt.Sprintf("A session ended without Notes at %s: handoff-load show %s", text.Minute(w.time), v.handle(w))
}

func (s *Session) shortPath(path string) string {
	if relative, inside := repo.Within(s.Store.Root, path); inside {
		return text.Path(relative)
	}
	return text.Path(path)
}
