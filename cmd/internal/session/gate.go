package session

import (
	"errors"
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

var errGitTooSlow = errors.New("git took too long to say whether the handoff would stay private")

// unfit says why the project's own directory must not hold handoffs, or nothing if git would
// never push them from there.
func (s *Session) unfit() (why string, err error) {
	if !s.Store.LocalIsPlain() {
		return "a symlink or file stands in the way under .claude", nil
	}
	if !s.Store.InGit() {
		return "", nil
	}
	tracking := s.git.tracking()
	if tracking.Tracked(store.CurrentPath) || tracking.Tracked(store.HistoryPath) {
		return "git tracks the project's copy (git rm --cached undoes that)", nil
	}
	private := []string{store.CurrentPath}
	if name, inside := s.pinName(); inside && (name == store.PinPath || tracking.Untracked(name)) {
		private = append(private, name)
	}
	if errors.Is(tracking.Err, repo.ErrNoGit) {
		_ = s.Store.Exclude(private...) // nothing can confirm it, and nothing here can push
		return "", nil
	}
	excludeErr := s.Store.Exclude(private...)
	why = "git would not ignore it in the project"
	switch cause := errors.Join(tracking.Err, excludeErr); {
	case s.git.ignored() || s.Store.Ignores(s.git.context(), store.CurrentPath):
		return "", nil
	case s.git.context().Err() != nil:
		return "", errGitTooSlow
	case cause != nil:
		why += ": " + cause.Error()
	}
	return why, nil
}

// cabinet locks the project's documents, wherever they can be kept private.
func (s *Session) cabinet() (*store.Cabinet, error) {
	why, err := s.unfit()
	if err != nil {
		return nil, err
	}
	if why == "" {
		cabinet, err := s.Store.Cabinet(false, s.patience)
		if !sys.Forbidden(err) {
			return cabinet, err
		}
		why = "the project cannot be written to (" + err.Error() + ")"
	}
	cabinet, err := s.Store.Cabinet(true, s.patience)
	if err != nil {
		return nil, fmt.Errorf("%s, and there is no other place for the handoff: %w", why, err)
	}
	s.TellOnce("handoffs are kept outside the project, in " + cabinet.CurrentPath() + ", because " + why)
	return cabinet, nil
}

// guardSessions stops using a sessions directory that git tracks: a clone may have supplied
// its files, and ours would be pushed.
func (s *Session) guardSessions() {
	if s.Store.SessionsAreAway() || !s.git.tracking().Tracked(store.SessionsPath) {
		return
	}
	if err := s.Store.MoveSessionsAway(); err != nil {
		s.Tellf("git tracks %s, and there is no other place for dumps: %v", store.SessionsPath, err)
		return
	}
	s.Tellf("git tracks %s, so dumps are now kept in %s", store.SessionsPath, s.Store.SessionsDir())
}
