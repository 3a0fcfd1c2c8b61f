package home

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Clone is one copy of a project on this machine, with its worktrees. It owns the rules.
// Clones of one project share only the archive.
type Clone struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Project string `json:"project"`
	Root    string `json:"root"`
	// Mark is where it carried its id when it was last seen.
	Mark  string `json:"mark"`
	InGit bool   `json:"in_git,omitempty"`
	// Imported means that what was there before the first run has been looked at.
	Imported bool `json:"imported,omitempty"`
	// Backlog counts the old transcripts that are still to be archived.
	Backlog int `json:"backlog,omitempty"`

	// Dir holds its files.
	Dir string `json:"-"`
}

// NewID returns a random id for a clone or a project.
func NewID() string { return NewKey()[:16] }

// CloneDir names a clone's directory.
func (h Home) CloneDir(id string) string { return h.Path("handoff", "clones", id) }

// Clone returns the clone with an id, or nil if there is none.
func (h Home) Clone(id string) (*Clone, error) {
	if !text.IsHex(id) {
		return nil, nil
	}
	c := &Clone{Dir: h.CloneDir(id)}
	err := store.ReadJSON(filepath.Join(c.Dir, "clone.json"), c)
	if errors.Is(err, store.ErrNewer) {
		return nil, err
	}
	if err != nil || c.ID != id || !text.IsHex(c.Project) {
		return nil, nil //nolint:nilerr // A record that is missing or damaged is made again.
	}
	return c, nil
}

// Save writes the record.
func (c *Clone) Save() error {
	c.Version = 1
	return store.WriteJSON(filepath.Join(c.Dir, "clone.json"), c)
}

// PinCopyPath is where the pin's last text is kept.
func (c *Clone) PinCopyPath() string { return filepath.Join(c.Dir, "pin.md") }

// SparePrefix begins the paths of the spare copies of a worktree's Notes, one for each thread.
func (c *Clone) SparePrefix(worktree string) string {
	return filepath.Join(c.Dir, "spares", text.Hash(worktree)+"_")
}

// Clones returns those whose records can be read.
func (h Home) Clones() (clones []*Clone) {
	entries, _ := os.ReadDir(h.CloneDir("")) // none, if it cannot be read
	for _, entry := range entries {
		if clone, err := h.Clone(entry.Name()); clone != nil && err == nil {
			clones = append(clones, clone)
		}
	}
	return clones
}
