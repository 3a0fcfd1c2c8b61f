package lifecycle

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Archive copies the log to the archive, with how the session stands. facts are the log's, or nil. durable waits for the disk.
func (s *Session) Archive(facts *sessionlog.Facts, durable bool) error {
	l := s.life
	state := s.State
	all, err := l.Archive()
	if err != nil {
		return err
	}
	saidNothing := state.Events == 0 && !state.Real
	if saidNothing || l.TranscriptIsInProject(state.Transcript) {
		state.Archived = state.Lines
		return nil
	}
	if state.Previous == "" && state.Attached.IsZero() {
		state.Previous = previousByTime(all, state)
	}
	status := state.Standing()
	s.log.Add(sessionlog.Line{Status: &status})
	if err := s.log.Commit(); err != nil {
		return err
	}
	verdict := all.Decide(state.ID)
	refusedButCopied := state.Phase == sessionlog.Moved && !verdict.MaySend()
	if state.Private || verdict.Why == policy.PrivateSession || refusedButCopied {
		err = s.withhold()
	} else {
		err = all.Write(state.ID, l.Wait, func(w *archive.Writer) error {
			if w.IsEmpty() && !l.Env.Unattended {
				defer archive.Announce(l.Home, l.Report)
			}
			w.Durable = durable
			err := w.Copy(s.log)
			if facts != nil && w.State.Events == state.Events {
				w.Facts = new(*facts)
				w.Facts.Status = &status
			}
			return err
		})
	}
	if err == nil {
		state.Archived = state.Lines
	}
	return err
}

// withhold keeps the session's records out of the archive under any other session that copies them.
func (s *Session) withhold() error {
	t := policy.Tombstone{Session: s.State.ID, Private: s.State.Private}
	err := s.log.Read(0, func(line sessionlog.Line) {
		if line.Event != nil {
			t.Learn(&t.Withheld, *line.Event)
		}
	})
	_, addErr := s.life.Policy.AddTombstone(t)
	return cmp.Or(err, addErr)
}

// withholdPrivate does that for the private sessions that are still running, since one of them may just have been forked.
func (l *Life) withholdPrivate() {
	states, _ := l.List()
	for _, state := range states {
		if state.Private && state.Phase == sessionlog.Running && state.ID != l.Session {
			if err := l.ArchiveNow(state.ID); err != nil {
				archive.TellFailure(l.Report, err)
			}
		}
	}
}

// previousByTime places a session that no loader saw, or whose log was lost.
func previousByTime(all archive.Project, state *sessionlog.State) string {
	for _, other := range all.Recent().Sessions {
		if !other.Own || other.Session == state.ID || !other.Time.Before(state.Active) {
			continue
		}
		summary := all.Summary(other.Session)
		ranHere := summary != nil && summary.Worktree == state.Worktree
		if ranHere && (state.Unattended || !summary.Unattended) {
			return summary.ID
		}
	}
	return ""
}

// TranscriptIsInProject reports whether a clone could have supplied a file. A project may be the home directory itself.
func (l *Life) TranscriptIsInProject(path string) bool {
	if path == "" {
		return false
	}
	path = repo.Resolve(path)
	if _, inProject := repo.Within(l.Store.Main, path); !inProject {
		return false
	}
	return !slices.ContainsFunc(l.Agents, func(a agent.Agent) bool {
		// A project's own settings can move an agent's directory, but not the user's home.
		dir := repo.Resolve(a.Traits().Dir)
		_, inAgents := repo.Within(dir, path)
		return inAgents && (dir == repo.Resolve(l.Home.Path()) || sys.Same(filepath.Dir(dir), l.Home.UserHome))
	})
}

// ArchiveNow catches up a session that may be in the middle of a turn, and archives it.
func (l *Life) ArchiveNow(id string) error {
	_, err := l.Update(id, func(s *Session) error {
		if err := s.Reader().CatchUp(""); err != nil {
			return err
		}
		return s.Archive(nil, false)
	})
	return err
}

// ArchiveRunning brings the archive up to date with the sessions that are not over, so that they can be sent.
func (l *Life) ArchiveRunning(states sessionlog.States) (err error) {
	for _, state := range states {
		size := sys.Size(state.Transcript)
		stale := state.Unarchived() || (size > 0 && size != state.Reading.Size)
		if state.Worktree != l.Store.Worktree() || state.Phase != sessionlog.Running || !stale {
			continue
		}
		_, _ = l.Git.Status() // asked before the lock, for which a hook would wait
		_, failed := l.Update(state.ID, func(s *Session) error {
			facts, err := s.Observe(sessionlog.Running, "")
			if err != nil {
				return err
			}
			return s.Archive(facts, false)
		})
		err = cmp.Or(err, failed)
	}
	return err
}
