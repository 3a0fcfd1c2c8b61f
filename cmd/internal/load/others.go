package load

import (
	"fmt"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// others writes a line for each other thread, and each session that is running or was left behind.
func others(v *View, c thread.Choice, listed []briefing.Earlier) (lines []string) {
	const most = 6
	for _, h := range otherThreads(v, c.Notes) {
		isAnother := h != nil && h != c.Notes
		if isAnother && isRecent(v, h.Time) && !v.isOtherTasks(h, c) {
			lines = append(lines, threadLine(v.p, h))
		}
	}
	for i := range v.states {
		state := &v.states[i]
		if state.ID != v.me.ID && state.Worktree == v.p.Store.Worktree() && v.threads.Running(state) {
			lines = append(lines, fmt.Sprintf("Session %s is running in another terminal, last active %s%s.",
				agent.ShortID(state.ID), briefing.Age(state.Active, v.p.Now), aboutSession(v, state.ID)))
		}
	}
	for _, s := range v.threads.Unsaved() {
		inIndex := slices.ContainsFunc(listed, func(earlier briefing.Earlier) bool { return earlier.ID == s.ID })
		if !inIndex && leftBehind(v, s, c) {
			lines = append(lines, sessionLine(v, s))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("And %d more: handoff-load list shows them.", len(lines)-most+1))
	}
	return lines
}

func isRecent(v *View, t time.Time) bool {
	return v.p.Now.Sub(t) < thread.Life && t.After(v.threads.Ledger.Cutoffs[store.AnyBranch])
}

// otherThreads returns the Notes that a session could take up instead of loaded, which may be nil.
func otherThreads(v *View, loaded *store.Handoff) []*store.Handoff {
	if v.p.Settings.DisableFallback {
		return nil
	}
	threads := v.threads.Heads()
	if loaded != nil && loaded.Meta.Unread != "" {
		threads = append(threads, v.handoffs.ByID(loaded.Meta.Unread))
	}
	if v.p.Store.Linked() {
		return threads
	}
	listed := map[string]bool{}
	for _, h := range v.p.Store.Copies(10) {
		newer := loaded == nil || h.Time.After(loaded.Time)
		if h.Curated() && newer && !listed[h.Root] {
			threads = append(threads, h)
			listed[h.Root] = true
		}
	}
	return threads
}

// leftBehind reports whether a session without Notes is in no briefing, this one included.
func leftBehind(v *View, s *thread.PastSession, c thread.Choice) bool {
	chosen := c.Later != nil && s.ID == c.Later.ID
	if s.State == nil || chosen || !isRecent(v, s.Time) {
		return false
	}
	continued := slices.ContainsFunc(v.states, func(state sessionlog.State) bool {
		return state.Real && (state.Follows == s.ID || state.Previous == s.ID)
	})
	// Without a loader we cannot know its thread, so later Notes are taken to cover it.
	covered := c.Notes != nil && !s.Time.After(c.Notes.Time) && s.State.Attached.IsZero()
	return !continued && !covered
}

// othersSince writes a line for what was saved or ended since the session was last open.
func othersSince(v *View) (lines []string) {
	const most = 3
	for _, h := range v.threads.Heads() {
		if h.Session != v.me.ID && h.Meta.ID != v.me.Parent && h.Time.After(v.me.Active) {
			lines = append(lines, threadLine(v.p, h))
		}
	}
	for _, s := range v.threads.Unsaved() {
		if s.Time.After(v.me.Active) {
			lines = append(lines, sessionLine(v, s))
		}
	}
	return lines[:min(most, len(lines))]
}

func threadLine(p *project.Project, h *store.Handoff) string {
	line := "Another thread"
	if h.IsCopy() && h.Root != p.Store.Root && h.Root != "" {
		line = "The worktree " + text.Code(text.Path(h.Root))
	}
	if h.Meta.Branch != "" {
		line += ", on " + text.Code(h.Meta.Branch) + ","
	}
	line += " saved a handoff at " + text.Minute(h.Time)
	if subject := summary(h); subject != "" {
		line += ` ("` + subject + `")`
	}
	return line + ": " + p.Skill("pickup") + " " + h.Meta.ID + " takes it up."
}

func sessionLine(v *View, s *thread.PastSession) string {
	return fmt.Sprintf("A session ended without Notes at %s%s; see handoff-load show %s",
		text.Minute(s.Time), aboutSession(v, s.ID), s.Name())
}
