// Package remote carries the archive between the user's machines, through any git repository of theirs.
// Each machine appends encrypted packs to a branch of its own, so nothing ever conflicts.
// Start at [Init], and then [Sync.Run].
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"filippo.io/age"

	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// ErrOff means that sync has not been set up.
var ErrOff = errors.New("sync is off; handoff-sync init URL sets it up")

// Options are how one run behaves.
type Options struct {
	// Unattended means that nobody can answer a question, or end a wait.
	Unattended bool
	// Patience is how long the remote may take to give its first answer.
	Patience time.Duration
	// Progress is told of long work, and returns what to call as parts of it are done.
	Progress func(what string, total int64) (advance func(done int64))
}

// Sync is this machine's end, locked.
type Sync struct {
	Options
	p      *project.Project
	config home.SyncConfig
	key    *age.X25519Identity
	git    mirror
	sent   sent
	result Result
	// Close releases the lock.
	Close func()
}

// Result says what a run did.
type Result struct {
	Sent      int `json:"sent"` // sessions, as are the next two
	Received  int `json:"received"`
	Forgotten int `json:"forgotten"`
	// Bytes is the size of the packs that were made.
	Bytes   int64    `json:"bytes_sent"`
	Notices []string `json:"notices,omitempty"`
}

// lockWait outlasts a large first push.
const lockWait = 15 * time.Minute

// Open waits until no other sync is running.
func Open(p *project.Project, o Options) (*Sync, error) {
	if _, err := readConfig(p.Home); err != nil {
		return nil, err
	}
	s, err := lock(p, o)
	if err != nil {
		return nil, err
	}
	// It may have been switched off while we waited.
	if s.config, err = readConfig(p.Home); err == nil {
		s.key, err = readKey(p.Home)
	}
	if err == nil {
		s.git.url = s.config.URL
		err = cmp.Or(s.git.prepare(), s.readSent())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func lock(p *project.Project, o Options) (s *Sync, err error) {
	s = &Sync{Options: o, p: p, git: mirror{dir: p.Home.SyncPath("mirror.git"), unattended: o.Unattended}}
	if err := sys.MakeDirs(p.Home.SyncPath("")); err != nil {
		return nil, err
	}
	s.Close, err = sys.Lock(p.Home.SyncPath("lock"), lockWait)
	return s, err
}

// Queue makes this run the one that is next after a turn. It fails with [sys.ErrBusy] if another
// is, which will then see all that this one would. Call leave once the run has begun.
func Queue(h home.Home) (leave func(), err error) { return sys.Lock(h.SyncPath("queue"), 0) }

func readConfig(h home.Home) (home.SyncConfig, error) {
	config, err := h.SyncConfig()
	if errors.Is(err, fs.ErrNotExist) {
		return config, ErrOff
	}
	if err != nil {
		return config, fmt.Errorf("sync's settings cannot be read (%w); run handoff-sync off, and init again", err)
	}
	return config, nil
}

// Run pulls, pushes or does both, and records how that went.
func (s *Sync) Run(pull, push bool) (Result, error) {
	pullErr, pushErr := s.run(pull, push)
	if retry, err := s.mend(cmp.Or(pushErr, pullErr)); retry && err == nil {
		pullErr, pushErr = s.run(pull, push)
	}
	s.note(pull, push, pullErr, pushErr)
	if errors.Is(pushErr, pullErr) {
		pullErr = nil
	}
	return s.result, errors.Join(pullErr, pushErr)
}

func (s *Sync) note(pull, push bool, pullErr, pushErr error) {
	said := func(err error) string {
		if err == nil {
			return ""
		}
		return err.Error()
	}
	s.p.Home.NoteSync(pullErr != nil || pushErr != nil, func(last *home.LastSync) {
		last.Notices = s.result.Notices
		last.Outdated = s.readReceived().outdated()
		if pull {
			last.PullError = said(pullErr)
			last.Pulled = time.Now().UTC()
		}
		if push {
			last.PushError = said(pushErr)
		}
	})
}

// mend deals with a failure that need not last, and reports whether to try again.
func (s *Sync) mend(failure error) (retry bool, err error) {
	switch {
	case errors.Is(failure, errOtherHash):
		s.sent = s.sent.emptied()
		return true, cmp.Or(s.git.create(s.git.otherHash()), s.saveSent())
	case errors.Is(failure, errLocked): // nothing of ours can remove it from a host
		return true, s.rename()
	}
	return errors.Is(failure, errRefused), nil // another copy of this home may just have pushed
}

func (s *Sync) run(pull, push bool) (pullErr, pushErr error) {
	tips, err := s.tips()
	if err != nil && push {
		return err, err
	} else if err != nil {
		return err, nil
	}
	if pull {
		pullErr = s.pull(tips)
	}
	// Another machine's fault must not keep our own work from the rest.
	if push {
		pushErr = cmp.Or(forget.Finish(s.p), s.push())
	}
	return pullErr, pushErr
}

// tips returns where each machine's branch is, once the mirror and our own branch agree with that.
func (s *Sync) tips() (map[string]string, error) {
	tips, err := s.git.branches(s.Patience)
	if err == nil {
		err = s.git.matchHash(tips)
	}
	if err == nil {
		err = s.reconcile(tips[s.sent.Machine])
	}
	return tips, err
}
