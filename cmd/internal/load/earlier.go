package load

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/cmd/internal/wish"
	"github.com/handoff-toolkit/handoff/pkg/digest"
)

// summaryOf returns what the archive has of a session, or makes it from its state. It may be nil.
func (v *View) summaryOf(id string) *archive.Summary {
	if _, asked := v.summaries[id]; !asked {
		v.summaries[id] = findSummary(v, id)
	}
	return v.summaries[id]
}

func findSummary(v *View, id string) *archive.Summary {
	state := v.states.Of(id)
	if all, err := v.p.Archive(); err == nil && (state == nil || state.Phase != sessionlog.Running) {
		if summary := all.Summary(id); summary != nil && !summary.Active.IsZero() {
			return summary
		}
	}
	if state == nil || state.Private || v.session(state) == nil {
		return nil
	}
	session := v.session(state)
	return archive.Summarise(id, session.State.Standing(), session.Facts)
}

// sessionsBack returns a thread's sessions from one backwards, for as long as they pass.
func sessionsBack(v *View, id string, pass func(*archive.Summary) bool) (chain []*archive.Summary) {
	seen := map[string]bool{"": true, v.me.ID: true}
	for !seen[id] && len(seen) < briefing.MaxOvertaken+18 {
		seen[id] = true
		summary := v.summaryOf(id)
		switch state := v.states.Of(id); {
		case summary != nil && !pass(summary):
			return chain
		case summary != nil:
			if !v.threads.Withdrawn(id) {
				chain = append(chain, summary)
			}
			id = summary.Previous
		case state != nil:
			id = state.Previous
		default:
			id = v.p.Policy().Tombstone(id).Previous
		}
	}
	return chain
}

// past returns the project's last sessions in which a person asked for something, and older ones that hold a wish. The newest come first.
func (v *View) past() (past []*archive.Summary) {
	var ids []string
	if all, err := v.p.Archive(); err == nil {
		listed := 0
		for _, pointer := range all.Recent().Sessions {
			if listed < briefing.MaxIndexLength || pointer.Wishes {
				ids = append(ids, pointer.Session)
			}
			if pointer.Real {
				listed++
			}
		}
	}
	for _, state := range v.states {
		didSomething := state.Requests > 0 || state.Real
		if didSomething && state.Phase != sessionlog.Running && !slices.Contains(ids, state.ID) {
			ids = append(ids, state.ID)
		}
	}
	for _, id := range ids {
		s := v.summaryOf(id)
		isAnothers := s != nil && id != v.me.ID
		if isAnothers && !v.threads.Withdrawn(id) && !v.threads.Outdated(s.Active, s.Branch) {
			past = append(past, s)
		}
	}
	slices.SortStableFunc(past, func(a, b *archive.Summary) int { return b.Active.Compare(a.Active) })
	return past
}

// addEarlier adds the index of the project's last sessions, and the user's wishes in them.
func (d *draft) addEarlier() {
	in := &d.in
	past := d.past()
	closed := rules.ClosedWishes(d.p.Rules())
	// The first report has its own session's words.
	in.Wishes = slices.DeleteFunc(wishesIn(past, closed), func(w wish.Wish) bool {
		return w.Times == 1 && slices.Index(d.reported, w.Session) == 0
	})
	for _, s := range past {
		state := d.states.Of(s.ID)
		isRunning := state != nil && state.Log != "" && d.threads.Running(state)
		isScripts := s.Unattended && !d.p.Env.Unattended
		isListed := s.Real && !isRunning && !isScripts
		if isListed && len(in.Earlier) < briefing.MaxIndexLength {
			in.Earlier = append(in.Earlier, briefing.Earlier{
				ID:         s.ID,
				Branch:     s.Branch,
				Subject:    withoutClosed(s, closed),
				Where:      d.where(new(s.State())),
				Time:       s.Active,
				Unfinished: s.CutShort,
			})
		}
	}
	if !slices.ContainsFunc(in.Earlier, func(s briefing.Earlier) bool { return slices.Index(d.reported, s.ID) != 0 }) {
		in.Earlier = nil
	}
	if all, err := d.p.Archive(); err == nil {
		in.Archived = all.Recent().Count + all.Own().Backlog
		if _, isAmongThem := all.Find(d.me.ID); isAmongThem && !slices.Contains(d.reported, d.me.ID) {
			in.Archived--
		}
	}
	in.Reported = slices.DeleteFunc(slices.Clone(d.reported), func(id string) bool { return id == "" })
}

// withoutClosed returns a session's subject, less the wishes that the user has ended.
func withoutClosed(s *archive.Summary, closed map[string]time.Time) string {
	subject := s.Subject
	for _, typed := range s.Typed {
		if len(closed) > 0 && !closed[wish.Key(typed.Text)].IsZero() {
			subject = strings.Replace(subject, typed.Text, digest.Gap, 1)
		}
	}
	return subject
}

// addThread adds what follows from the sessions that led up to this one in its own thread.
func (d *draft) addThread(c thread.Choice) {
	from := c.Previous()
	if from == d.me.ID && from != "" {
		from = d.me.Previous
	}
	if c.Notes == nil {
		d.addWorkBehindTalk(c, from)
	} else {
		isLater := func(s *archive.Summary) bool { return s.ID != c.Notes.Session && s.Active.After(c.Notes.Time) }
		for _, s := range sessionsBack(d.View, from, isLater) {
			if s.Real && d.in.Overtaken < briefing.MaxOvertaken {
				d.in.Overtaken++
			}
		}
	}
	d.addRunning()
}

// addRunning names the commands that earlier sessions of this client left in the background, until it tells of their end.
func (d *draft) addRunning() {

	for i := range d.states {
		state := &d.states[i]
		if d.me.PID == 0 || !state.SameClient(d.me) {
			continue
		}

		if len(state.Reading.Position.Running) == 0 || slices.Index(d.reported, state.ID) == 0 {
			continue
		}
		for _, task := range cmp.Or(d.summaryOf(state.ID), &archive.Summary{}).Tasks {
			if !task.Failed && !hasEnded(d.states, task.ID) {
				d.in.Running = append(d.in.Running, task.String())
			}
		}
	}
}

func hasEnded(states sessionlog.States, task string) bool {
	return slices.ContainsFunc(states, func(s sessionlog.State) bool {
		return slices.Contains(s.Reading.Position.Ended, task)
	})
}

// addWorkBehindTalk reports on the last session that changed something, if those after it only talked.
func (d *draft) addWorkBehindTalk(c thread.Choice, from string) {
	var worked *archive.Summary
	changed := func(s *archive.Summary) bool { return s != nil && s.Files+s.Commits > 0 }
	sessionsBack(d.View, from, func(s *archive.Summary) bool {
		if changed(s) && !d.threads.Withdrawn(s.ID) {
			worked = s
		}
		return worked == nil
	})
	isItself := c.Continues == d.me && changed(d.summaryOf(d.me.ID))
	if worked == nil || isItself || slices.Contains(d.reported, worked.ID) {
		return
	}
	state := cmp.Or(d.states.Of(worked.ID), new(worked.State()))
	report, _ := d.recall(thread.FromState(state))
	d.addReport("the last session that changed something"+d.where(state), report, state.ID)
}
