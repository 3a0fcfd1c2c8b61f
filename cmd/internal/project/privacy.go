package project

import (
	"errors"
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// ErrGitTooSlow means that nothing was written, since git did not confirm that it would stay private.
var ErrGitTooSlow = errors.New("git took too long to say whether the handoff would stay private")

// whyNotPrivate says why the project's own directory must not hold handoffs, or nothing if git
// would never push them from there.
func (p *Project) whyNotPrivate() (why string, err error) {
	if p.Store.LinkInTheWay() {
		return "a symlink or file stands in the way under .claude", nil
	}
	if !p.Store.InGit() {
		return "", nil
	}
	tracking := p.Git.Tracking()
	if tracking.Tracked(store.CurrentPath) || tracking.Tracked(store.HistoryPath) {
		return "git tracks the project's copy (git rm --cached undoes that)", nil
	}
	private := []string{store.CurrentPath}
	if name, inside := p.PinName(); inside && (name == store.PinPath || tracking.Untracked(name)) {
		private = append(private, name)
	}
	excludeErr := p.Store.Exclude(private...)
	switch cause := errors.Join(tracking.Err, excludeErr); {
	case errors.Is(tracking.Err, repo.ErrNoGit): // nothing can confirm it, and nothing here can push
		return "", nil
	case p.Git.IgnoresCurrent() || p.Git.Ignores(store.CurrentPath):
		return "", nil
	case p.Git.TimedOut():
		return "", ErrGitTooSlow
	case cause != nil:
		return "git would not ignore it in the project: " + cause.Error(), nil //nolint:nilerr // It is a reason, and no failure.
	}
	return "git would not ignore it in the project", nil
}

// LockHandoffs locks the project's documents, wherever they can be kept private.
func (p *Project) LockHandoffs() (*store.LockedHandoffs, error) {
	why, err := p.whyNotPrivate()
	if err != nil {
		return nil, err
	}
	if why == "" {
		p.keepFromShipping()
		locked, err := p.Store.Lock(false, p.Limits.Timeout)
		if !sys.Forbidden(err) {
			return locked, err
		}
		why = "the project cannot be written to (" + err.Error() + ")"
	}
	locked, err := p.Store.Lock(true, p.Limits.Timeout)
	if err != nil {
		return nil, fmt.Errorf("%s, and there is no other place for the handoff: %w", why, err)
	}
	p.Report.TellOnce("handoffs are kept outside the project, in " + locked.CurrentPath() + ", because " + why)
	return locked, nil
}

// KeepSessionsPrivate stops using a sessions directory that git tracks: a clone may have supplied
// its files, and ours would be pushed.
func (p *Project) KeepSessionsPrivate() {
	if p.Store.SessionsInFallback() || !p.Git.Tracking().Tracked(store.SessionsPath) {
		return
	}
	if err := p.Store.MoveSessionsToFallback(); err != nil {
		p.Report.Tellf("git tracks %s, and there is no other place for dumps: %v", store.SessionsPath, err)
		return
	}
	p.Report.Tellf("git tracks %s, so dumps are now kept in %s", store.SessionsPath, p.Store.SessionsDir())
}
