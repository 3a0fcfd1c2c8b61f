package archive

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
)

// cacheVersion is that of the summaries and of the list of recent sessions.
const cacheVersion = 2

// cacheAfter is how long a session must be for its facts to be stored before anyone has asked for them.
const cacheAfter = 192 << 10

// Summary is what a start needs of a session, in a small file of its own.
type Summary struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	// Size is that of the file that it was made from.
	Size int64 `json:"size"`
	// End is the time of its last event.
	End time.Time `json:"end,omitzero"`
	sessionlog.Status
	digest.Highlights
}

// Summarise returns what later sessions will be told of one.
func Summarise(id string, status sessionlog.Status, facts *sessionlog.Facts) *Summary {
	d := facts.Resolved(status)
	status.Unfinished = nil
	status.Started = cmp.Or(status.Started, d.Start)
	status.Active = cmp.Or(status.Active, d.End)
	return &Summary{Version: cacheVersion, ID: id, End: d.End, Status: status, Highlights: d.Highlights()}
}

// State stands in for the session's own, for when that is gone.
func (s *Summary) State() sessionlog.State {
	state := sessionlog.State{ID: s.ID, Status: s.Status, GitRecorded: true}
	if s.Machine == "" && s.Phase == sessionlog.Running {
		state.Phase = sessionlog.Unknown
	}
	return state
}

func (f Folder) summaryPath(id string) string { return filepath.Join(f.Dir, "summaries", id+".json") }

// storedSummary returns nil unless there is one for a file of that size.
func (f Folder) storedSummary(id string, size int64) *Summary {
	s := &Summary{}
	if store.ReadVersion(f.summaryPath(id), cacheVersion, s) != nil || s.Version != cacheVersion || s.Size != size {
		return nil
	}
	return s
}

// summarise reads the file, unless it is given the facts of its log.
func (f Folder) summarise(id string, facts *sessionlog.Facts) (_ *Summary, err error) {
	path := f.SessionPath(id)
	if facts == nil {
		facts, err = sessionlog.FoldCaching(path, f.CachePath(id), cacheAfter)
	} else if sys.Size(path) > cacheAfter {
		facts.Store(path, f.CachePath(id), cacheAfter)
	}
	if err != nil {
		return nil, err
	}
	return Summarise(id, *cmp.Or(facts.Status, &sessionlog.Status{}), facts), nil
}

// Summary returns a session's, or nil. One that is missing or out of date is made again.
func (f Folder) Summary(id string) *Summary {
	size := sys.Size(f.SessionPath(id))
	if !agent.ValidID(id) || size == 0 {
		return nil
	}
	s := f.storedSummary(id, size)
	if s != nil {
		return s
	}
	s, err := f.summarise(id, nil)
	if err != nil {
		return nil
	}
	s.Size = size
	_ = sys.Swap(f.summaryPath(id), codec.Append(nil, s)) // it is only a cache
	return s
}

// Summary returns a session's, or nil.
func (p Project) Summary(id string) *Summary {
	for _, f := range p.Folders {
		if s := f.Summary(id); s != nil {
			return s
		}
	}
	return nil
}

func (f Folder) dropCaches(id string) error {
	unlock, err := store.LockDir(f.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(
		os.RemoveAll(f.summaryPath(id)),
		os.RemoveAll(f.CachePath(id)),
		os.RemoveAll(f.recentPath()),
		os.RemoveAll(f.daysPath("")),
	)
}
