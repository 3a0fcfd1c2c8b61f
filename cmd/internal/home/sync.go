package home

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// What the hooks and the doctor must know of sync, without linking it.

// SyncPath names something in sync's own directory.
func (h Home) SyncPath(name string) string { return h.Path("handoff", "sync", name) }

// SyncConfig says where this machine syncs to.
type SyncConfig struct {
	Version int    `json:"v"`
	URL     string `json:"url"`
	// Name is what the other machines call this one.
	Name string `json:"name"`
	// Manual leaves every push and pull to the user.
	Manual bool `json:"manual,omitempty"`
}

// SyncConfig fails with [fs.ErrNotExist] while sync is off.
func (h Home) SyncConfig() (config SyncConfig, err error) {
	err = store.ReadJSON(h.SyncPath("config.json"), &config)
	return config, err
}

// SyncsHandsFree reports whether hooks are to push and pull.
func (h Home) SyncsHandsFree() bool {
	config, err := h.SyncConfig()
	return err == nil && !config.Manual
}

// LastSync is how the latest attempts went.
type LastSync struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time,omitzero"`
	// Error is what fails now: PullError or PushError, each of which stays until its kind succeeds.
	Error     string `json:"error,omitempty"`
	PullError string `json:"pull_error,omitempty"`
	PushError string `json:"push_error,omitempty"`
	// Failures counts the runs that have failed since all was well.
	Failures int `json:"failures,omitempty"`
	// Succeeded is when all last was, and Pulled when a pull last ended.
	Succeeded time.Time `json:"succeeded,omitzero"`
	Pulled    time.Time `json:"pulled,omitzero"`
	Notices   []string  `json:"notices,omitempty"`
	// Outdated names the machines that still write an earlier format, and so cannot read ours.
	Outdated []string `json:"outdated,omitempty"`
}

const lastSyncVersion = 2

// LastSync is empty if there has been none.
func (h Home) LastSync() (last LastSync) {
	if store.ReadVersion(h.SyncPath("last.json"), lastSyncVersion, &last) != nil {
		return LastSync{}
	}
	return last
}

// NoteSync records an attempt. change sets how its pull or its push went.
func (h Home) NoteSync(failed bool, change func(*LastSync)) {
	last := h.LastSync()
	change(&last)
	last.Version = lastSyncVersion
	last.Time = time.Now().UTC()
	last.Error = cmp.Or(last.PushError, last.PullError)
	if last.Error == "" {
		last.Succeeded = last.Time
		last.Failures = 0
	} else if failed {
		last.Failures++
	}
	_ = sys.Swap(h.SyncPath("last.json"), codec.Append(nil, &last)) // it is only a report
}

func (h Home) awaitPath(session string) string { return filepath.Join(h.markersDir(), "pull."+session) }

// AwaitPull notes that a session began before its pull had ended.
func (h Home) AwaitPull(session string) { _ = sys.Swap(h.awaitPath(session), nil) } // or it is not told what came

// AwaitsPull reports whether a session has yet to hear what that brought.
func (h Home) AwaitsPull(session string) bool { return sys.Exists(h.awaitPath(session)) }

// EndAwait notes that it has. A marker that stays is swept later.
func (h Home) EndAwait(session string) { _ = os.Remove(h.awaitPath(session)) }
