package load

import (
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// maxEarlier is how far back a thread is followed, so that a load costs the same however long it is.
const maxEarlier = 16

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

// sessionsBack returns a thread's sessions from one backwards.
func sessionsBack(v *View, id string) (chain []*archive.Summary) {
	seen := map[string]bool{"": true, v.me.ID: true}
	for !seen[id] && len(seen) < maxEarlier+2 {
		seen[id] = true
		summary := v.summaryOf(id)
		if summary != nil && !v.threads.Withdrawn(id) {
			chain = append(chain, summary)
		}
		if summary != nil {
			id = summary.Previous
		} else if state := v.states.Of(id); state != nil {
			id = state.Previous
		} else {
			id = v.p.Policy().Tombstone(id).Previous
		}
	}
	return chain
}

// talkAfter returns the newest slight session that went on from the chosen one, and gave an
// instruction, a decision or a dead end. The thread goes on through it, or those would be lost.
func talkAfter(v *View, c thread.Choice) string {
	chosen := c.Previous()
	if c.Continues != nil || chosen == "" {
		return ""
	}
	for _, slight := range v.threads.Slight() {
		if talk := talkBetween(sessionsBack(v, slight.ID), chosen); talk != "" {
			return talk
		}
	}
	return ""
}

// talkBetween returns nothing unless only slight sessions lead back along chain to the chosen one.
func talkBetween(chain []*archive.Summary, chosen string) (talk string) {
	for _, s := range chain {
		lasts := len(s.Instructions)+len(s.Decisions)+len(s.DeadEnds) > 0
		switch {
		case s.ID == chosen:
			return talk
		case s.Real:
			return ""
		case talk == "" && lasts && !s.Unattended:
			talk = s.ID
		}
	}
	return ""
}

// addEarlier lists the thread's sessions that no report covers, and returns them all.
func (d *draft) addEarlier(c thread.Choice) []*archive.Summary {
	from := c.Previous()
	if from == d.me.ID {
		from = d.me.Previous
	}
	chain := sessionsBack(d.View, from)
	d.addWorkBehindTalk(c, chain)
	var standing []string
	for _, s := range chain {
		instructions := unreplaced(s.Instructions, standing)
		standing = append(standing, s.Instructions...)
		afterNotes := c.Notes != nil && s.ID != c.Notes.Session && s.Active.After(c.Notes.Time)
		if afterNotes && s.Real {
			d.in.Overtaken++
		}
		// The first report has room for its session's words. A later one may get none.
		reported := len(d.reported) > 0 && d.reported[0] == s.ID
		addsNothing := !s.Real && len(instructions) == 0 && slices.Contains(d.reported, s.ID)
		if reported || addsNothing {
			continue
		}
		session := briefing.Earlier{ID: s.ID, Agent: s.Agent, Time: s.Active, Unattended: s.Unattended, Highlights: s.Highlights}
		if s.Machine != "" {
			session.Agent += " on " + text.Code(s.Machine)
		}
		session.Instructions = instructions
		session.Subject = without(s.Subject, s.Instructions)
		d.in.Earlier = append(d.in.Earlier, session)
	}
	if all, err := d.p.Archive(); err == nil {
		count := all.Recent().Count
		d.in.Archived = count > 0
		d.in.More = max(0, count+all.Own().Backlog-len(chain))
	}
	// With nothing to load, only another clone's history is worth a word.
	if len(chain) == 0 && (c.Notes != nil || len(d.states) > 1) {
		d.in.More = 0
	}
	return chain
}

// without takes instructions out of a request. Those that stand get a line of their own, and the others must not be read.
func without(request string, instructions []string) string {
	for _, instruction := range instructions {
		request = strings.Replace(request, instruction, "", 1)
	}
	return text.Line(request)
}

// unreplaced returns the instructions on whose subject no newer one speaks.
func unreplaced(instructions, newer []string) []string {
	return slices.DeleteFunc(slices.Clone(instructions), func(old string) bool {
		return slices.ContainsFunc(newer, func(instruction string) bool { return digest.Replaces(instruction, old) })
	})
}

// addWorkBehindTalk reports on the last session that changed something, if those after it only talked.
func (d *draft) addWorkBehindTalk(c thread.Choice, chain []*archive.Summary) {
	changed := func(s *archive.Summary) bool { return s != nil && s.Files+s.Commits > 0 }
	i := slices.IndexFunc(chain, changed)
	if i < 0 || c.Notes != nil || slices.Contains(d.reported, chain[i].ID) {
		return
	}
	compacted := c.Continues == d.me
	if compacted && changed(d.summaryOf(d.me.ID)) {
		return // it is itself the last
	}
	state := d.states.Of(chain[i].ID)
	if state == nil {
		state = new(chain[i].State())
	}
	report, _ := d.recall(thread.FromState(state))
	d.addReport("the last session that changed something"+d.where(state), report, state.ID)
}
