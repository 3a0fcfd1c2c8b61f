package importer

import (
	"fmt"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// What the first start takes of a project's old transcripts. The rest follow at later exits.
const (
	firstSessions = 8
	firstTime     = 150 * time.Millisecond
	backlogTime   = 100 * time.Millisecond
)

// FirstRun archives the newest of the transcripts that the checkout had before. states are the sessions that have a log.
func (im *Importer) FirstRun(states sessionlog.States) error {
	return im.importOld(states, firstSessions, firstTime)
}

// Backlog archives a few more of the transcripts that the first run left.
func (im *Importer) Backlog() error {
	all, err := im.life.Archive()
	if err != nil || all.Own().Backlog == 0 {
		return nil //nolint:nilerr // Whoever archives the session reports that.
	}
	states, _ := im.life.List()
	return im.importOld(states, all.Own().Backlog, backlogTime)
}

// importOld archives at most most transcripts, newest first, and after the first real one stops when time is up.
func (im *Importer) importOld(states sessionlog.States, most int, limit time.Duration) error {
	l := im.life
	all, err := l.Archive()
	if err != nil {
		return err
	}
	old := im.Unseen(states)
	began := time.Now()
	imported := 0
	foundWork := all.Own().Backlog > 0
	for ; len(old) > 0 && all.On(); old = old[1:] {
		enough := imported >= most || time.Since(began) > limit
		if enough && (foundWork || imported >= 4*most) {
			break
		}
		previous := ""
		if len(old) > 1 {
			previous = old[1].Session
		}
		status, err := im.take(&owner{all, l.Store.Checkout}, old[0], previous)
		if err != nil {
			return err
		}
		imported++
		foundWork = foundWork || (status.Real && !status.Unattended)
	}
	if imported > 0 && !l.Env.Unattended {
		archive.Announce(l.Home, l.Report)
	}
	return l.Policy.Update(all.Own(), func(c *policy.Checkout) {
		c.Imported = true
		c.Backlog = len(old)
	})
}

// Unseen returns the worktree's transcripts that have neither a log nor a file in the archive, newest first.
func (im *Importer) Unseen(states sessionlog.States) []agent.Transcript {
	l := im.life
	all, err := l.Archive()
	if err != nil {
		return nil
	}
	return Pending(im.Transcripts(false), func(t agent.Transcript) bool {
		_, archived := all.Find(t.Session)
		tombstone := l.Policy.Tombstone(t.Session)
		refused := tombstone.Private || tombstone.Forgets(t.Modified)
		isSeen := archived || t.Session == l.Session || states.Of(t.Session) != nil
		return isSeen || refused || !im.IsOurs(t)
	})
}

// NewestUnseen describes the newest old transcript that did real work, for a project that has refused the archive.
func (im *Importer) NewestUnseen(states sessionlog.States) sessionlog.States {
	old := im.Unseen(states)
	for _, t := range old[:min(firstSessions, len(old))] {
		session, err := im.life.FromTranscript(sessions.Source{ID: t.Session, Path: t.Path, Agent: t.Agent})
		if err == nil && session.State.Real {
			state := sessionlog.State{ID: t.Session, Status: session.State.Status, Transcript: t.Path}
			state.Active = t.Modified.UTC()
			state.Worktree = im.life.Store.Worktree()
			return sessionlog.States{state}
		}
	}
	return nil
}

// LatestOther returns the transcript of the worktree's latest session other than the caller's, which need not have run any hook.
func (im *Importer) LatestOther() (sessions.Source, error) {
	l := im.life
	candidates := l.Agents.Transcripts(agent.Query{Root: l.Store.Root})
	states, _ := sessionlog.List(l.Store)
	for _, state := range states {
		modified := sys.Modified(state.Transcript)
		if state.Drained > 0 {
			modified = state.Active
		}
		if !modified.IsZero() && state.Worktree == l.Store.Worktree() {
			candidates = append(candidates, agent.Transcript{
				Session:  state.ID,
				Path:     state.Transcript,
				Modified: modified,
				Exact:    true,
				Agent:    l.Agents.Named(state.Reader()),
			})
		}
	}
	for _, t := range agent.NewestFirst(candidates) {
		if t.Session != l.Session && !l.Policy.Tombstone(t.Session).Forgets(t.Modified) && im.ranHere(t) {
			if t.Agent.Traits().Spools {
				return l.Find(t.Session)
			}
			return sessions.Source{ID: t.Session, Path: t.Path, Agent: t.Agent}, nil
		}
	}
	return sessions.Source{}, fmt.Errorf("%w of another session in this project under %s", sessions.ErrUnknown, l.Agent.Traits().TranscriptsDir)
}

// ranHere is IsOurs for a look that must write nothing, not even the checkout's id.
func (im *Importer) ranHere(t agent.Transcript) bool {
	if sys.Exists(im.life.Store.IDPath()) {
		return im.IsOurs(t)
	}
	dir, _, spoken := opening(t)
	if !spoken || t.Exact {
		return spoken
	}
	return dir != "" && repo.Find(dir).Root == im.life.Store.Root
}
