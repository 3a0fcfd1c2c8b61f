package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	// killed is the end of a session that never sent SessionEnd.
	killed   = "killed"
	maxDirty = 2000
)

// facts returns the session's facts, reading its transcript again if the journal lost some.
func (r *recorder) facts() (*store.Facts, error) {
	facts, err := r.journal.Facts()
	if err != nil || facts.Damaged == 0 || r.file == nil {
		return facts, err
	}
	r.state.Dump.From, r.state.Rebuilt = r.state.Reading.Cursor.Offset, "its transcript"
	r.restart()
	if err := r.catchUp(nil); err != nil {
		return nil, err
	}
	if facts, err = r.journal.Facts(); err != nil {
		return nil, err
	}
	facts.Damaged = 0
	return facts, r.journal.Fold(facts)
}

// checkpoint catches the session up and records the working tree. If ended is set, it closes the session.
func (r *recorder) checkpoint(ended string) (*store.Facts, error) {
	state := r.state
	var finish func(*dump.Writer)
	if ended != "" {
		why := "the session ended (" + text.Head(text.Line(ended), 40) + ")"
		if ended == killed {
			why = "the session was killed or crashed"
		}
		finish = func(w *dump.Writer) { w.End(why) }
	}
	if err := r.catchUp(finish); err != nil {
		return nil, err
	}
	facts, err := r.facts()
	if err != nil {
		return nil, err
	}
	if ended != "" {
		state.Ended = text.Head(ended, 40)
	}
	if state.Settled || state.Worktree != r.worktree() || r.gone {
		return facts, nil
	}
	changes, final := r.changes(facts)
	if state.Settled = final && ended != ""; changes != nil {
		facts.Changes, state.Branch = changes, changes.Branch
		state.Real = state.Real || state.RanShell && len(changes.Git.Uncommitted)+len(changes.Git.Commits) > 0
		r.journal.SetChanges(changes)
	}
	return facts, nil
}

func (s *Session) stamp(name string) (stamp string, modified time.Time) {
	info, err := os.Lstat(filepath.Join(s.Store.Root, name))
	if err != nil {
		return "gone", time.Time{}
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), info.ModTime()
}

// baseline records the working tree, so that what shell commands change can be told later.
func (s *Session) baseline() *store.Baseline {
	status, err := s.git.status()
	if err != nil {
		return nil
	}
	b := &store.Baseline{Worktree: s.worktree(), Head: status.Head}
	if len(status.Changes) <= maxDirty {
		b.Dirty = map[string]string{}
		for _, c := range status.Changes {
			b.Dirty[c.Path], _ = s.stamp(c.Path)
		}
	}
	return b
}

// changes compares the working tree with the session's baseline; with none, it goes by file times.
// It is not final if git ran out of time.
func (r *recorder) changes(facts *store.Facts) (changes *store.Changes, final bool) {
	status, err := r.git.status()
	if err != nil {
		return nil, r.git.context().Err() == nil
	}
	base, d := facts.Baseline, &facts.Digest
	from, to := cmp.Or(r.state.Started, d.Start).Truncate(time.Second), r.Now.Add(time.Hour)
	if base == nil || base.Worktree != r.worktree() {
		base = &store.Baseline{Head: status.Head}
		if r.state.Started.IsZero() {
			to = cmp.Or(d.End, r.Now).Add(time.Minute)
		}
		if len(d.Commits) > 0 {
			base.Head = ""
		}
	}
	during := func(t time.Time) bool { return !from.IsZero() && !t.Before(from) && !t.After(to) }
	edited := map[string]bool{}
	for _, f := range r.resolve(d, r.state, nil).Files {
		edited[f.Path] = true
	}

	changes = &store.Changes{Head: status.Head, Branch: status.Branch}
	for _, c := range status.Changes[:min(10*maxDirty, len(status.Changes))] {
		stamp, modified := r.stamp(c.Path)
		changed := base.Dirty != nil && base.Dirty[c.Path] != stamp || base.Dirty == nil && during(modified)
		if edited[c.Path] || changed && len(changes.Git.Uncommitted) < maxDirty {
			changes.Git.Uncommitted = append(changes.Git.Uncommitted, redact.Text(c.Path))
		}
	}
	if base.Head == status.Head {
		return changes, true
	}
	commits, _, _ := r.git.Since(base.Head) // the transcript's own commits remain
	for _, c := range slices.Backward(commits) {
		// A pull or a checkout brings commits that the session did not make.
		if during(c.Time) || slices.ContainsFunc(d.Commits, func(seen digest.Commit) bool { return seen.Subject == c.Subject }) {
			changes.Git.Commits = append(changes.Git.Commits, digest.Commit{Hash: c.Hash, Subject: text.Clip(redact.Text(c.Subject), 200)})
			changes.Git.Committed = append(changes.Git.Committed, c.Files...)
		}
	}
	slices.Sort(changes.Git.Committed)
	committed := slices.Compact(changes.Git.Committed)
	changes.Git.Committed = committed[:min(maxDirty, len(committed))]
	return changes, true
}

// resolve returns a copy of a digest that is ready to read.
func (s *Session) resolve(d *digest.Digest, state *store.State, changes *store.Changes) *digest.Digest {
	resolved := *d
	resolved.Files, resolved.Decisions = slices.Clone(d.Files), slices.Clone(d.Decisions)
	resolved.CutOff, resolved.Commits = slices.Clone(d.CutOff), slices.Clone(d.Commits)
	root := cmp.Or(state.Worktree, s.Store.Main)
	roots := []string{root}
	// The client records paths as the user spelled them, perhaps through a symlink.
	if below, inside := repo.Within(root, repo.Resolve(d.Dir)); inside && d.Dir != "" {
		roots = append(roots, strings.TrimSuffix(d.Dir, "/"+below))
	}
	if changes == nil {
		resolved.Resolve(roots, nil)
	} else {
		resolved.Resolve(roots, &changes.Git)
	}
	return &resolved
}

// observed reports on a session as it stands. It uses up facts.
func (s *Session) observed(state *store.State, facts *store.Facts, trigger string) string {
	d := &facts.Digest
	early := state.Dump.Progress.Early
	for _, e := range state.Reading.Cursor.Unfinished() {
		if len(early) == 0 || e.Kind == transcript.Request { // after a Stop, results are merely late
			d.Add(e)
		}
	}
	for _, stop := range early {
		if stop.Why == dump.Finished {
			d.Add(transcript.Event{Kind: transcript.Reply, Text: stop.Reply, Time: stop.Time})
		} else {
			d.Add(transcript.Event{Kind: transcript.APIError, Text: stop.Reply, Time: stop.Time})
		}
	}
	d = s.resolve(d, state, facts.Changes)
	if len(d.Requests)+len(d.Files)+len(d.Commits)+len(d.CutOff)+len(d.Decisions) == 0 && d.Reply == "" && d.Check == nil && damage(state) == 0 {
		return ""
	}
	d.Session, d.Remarks = state.ID, remarks(state, trigger, damage(state)+facts.Damaged)
	return d.Markdown()
}

func damage(state *store.State) int {
	n := state.Reading.Cursor.Damaged
	for _, cursor := range state.Reading.Subagents {
		n += cursor.Damaged
	}
	return n
}

func remarks(state *store.State, trigger string, damaged int) (lines []string) {
	switch {
	case state.Ended == killed:
		lines = append(lines, "No SessionEnd came: it was killed or crashed, and this report was rebuilt from "+cmp.Or(state.Rebuilt, "its transcript"))
	case state.Ended != "":
		lines = append(lines, "Trigger: SessionEnd ("+state.Ended+")")
	case trigger != "":
		lines = append(lines, "Trigger: "+trigger)
	}
	if state.Rebuilt != "" && state.Ended != killed {
		lines = append(lines, "Its saved state was missing or damaged, so this report was rebuilt from "+state.Rebuilt)
	}
	if state.Worked && !state.NotesTime.IsZero() {
		lines = append(lines, "It went on working after it wrote Notes")
	}
	if damaged > 0 {
		lines = append(lines, damageRemark(damaged))
	}
	return lines
}

func damageRemark(n int) string { return "Skipped " + text.Count(n, "damaged record") }

// observedOf reports on a session from its stored state.
func (s *Session) observedOf(state *store.State, trigger string) string {
	report, _ := s.recall(state, trigger)
	return report
}

// recall also returns the working tree as the session left it. It repairs the state if need be.
func (s *Session) recall(state *store.State, trigger string) (report string, left *store.Changes) {
	facts, err := s.Store.Facts(state.ID)
	if err == nil && facts.Damaged > 0 {
		repaired, err := s.record(state.ID, func(r *recorder) (err error) {
			r.openTranscript()
			_, err = r.facts()
			return err
		})
		if fresh, readErr := s.Store.Facts(state.ID); err == nil && readErr == nil {
			state, facts = &repaired, fresh
		}
	}
	if err != nil {
		return "", nil
	}
	return s.observed(state, facts, trigger), facts.Changes
}

// settle catches up the sessions that are over, and returns all of the project's sessions,
// the most recently active first.
func (s *Session) settle() []store.State {
	states, lost := s.Store.Sessions()
	for _, id := range lost {
		states = append(states, store.State{ID: id, Worktree: s.worktree()})
	}
	for i := range states {
		state := &states[i]
		size := fileSize(state.Transcript)
		grown := size > 0 && size != state.Reading.Size
		if state.Worktree != s.worktree() || state.Settled && !grown || s.running(state, states) {
			continue
		}
		settled, err := s.record(state.ID, func(r *recorder) error { return r.settleOne(state) })
		if err != nil {
			s.Tellf("session %s could not be caught up: %v", state.ID, err)
			continue
		}
		*state = settled
	}
	slices.SortStableFunc(states, func(a, b store.State) int { return b.Active.Compare(a.Active) })
	return states
}

func (r *recorder) settleOne(seen *store.State) error {
	state := r.state
	if !state.Attached.Equal(seen.Attached) {
		return nil // it was resumed meanwhile
	}
	ended, before := cmp.Or(state.Ended, killed), state.Reading.Record
	if state.Active.IsZero() && !r.journal.Damaged {
		if _, fromBash := store.BashCursor(r.Store.SessionsDir(), state.ID); fromBash {
			ended = "not recorded"
		}
	}
	state.Settled = state.Settled && ended != killed
	if _, err := r.checkpoint(ended); err != nil {
		return err
	}
	if state.Reading.Record != before && ended == killed || state.Active.IsZero() {
		for _, path := range []string{state.Transcript, r.Store.DumpPath(state.ID)} {
			if info, err := os.Stat(path); err == nil {
				state.Active = latest(state.Active, info.ModTime().UTC())
				break
			}
		}
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
