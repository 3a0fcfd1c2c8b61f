package home

import (
	"encoding/json"
	"time"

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

// LastSync is how the latest attempt went.
type LastSync struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time,omitzero"`
	Error   string    `json:"error,omitempty"`
	// Succeeded is when one last did.
	Succeeded time.Time `json:"succeeded,omitzero"`
	Notices   []string  `json:"notices,omitempty"`
}

// LastSync is empty if there has been none.
func (h Home) LastSync() (last LastSync) {
	if store.ReadJSON(h.SyncPath("last.json"), &last) != nil {
		return LastSync{}
	}
	return last
}

// NoteSync records an attempt, which failed if there is an error.
func (h Home) NoteSync(failure error, notices []string) {
	last := LastSync{Version: 1, Time: time.Now().UTC(), Notices: notices}
	last.Succeeded = last.Time
	if failure != nil {
		last.Error = failure.Error()
		last.Succeeded = h.LastSync().Succeeded
	}
	content, _ := json.Marshal(last)               // strings and the present time cannot fail
	_ = sys.Swap(h.SyncPath("last.json"), content) // it is only a report
}
