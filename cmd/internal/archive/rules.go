package archive

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Rules are those of one checkout on another machine.
type Rules struct {
	Version int `json:"v"`
	// Machine is the id of the one that sent them.
	Machine string `json:"machine"`
	Open    []Rule `json:"open,omitempty"`
	// Marks, the user's word on tasks, travel with the rules.
	Marks []sessionlog.Mark `json:"marks,omitempty"`
	// Closed maps a hash of each closed rule's wording to when it was closed.
	Closed map[string]time.Time `json:"closed,omitempty"`
}

// Rule is one that binds on the machine that sent it.
type Rule struct {
	Text  string    `json:"text"`
	Added time.Time `json:"added"`
}

// SetRules records what a machine has sent.
func (f Folder) SetRules(rules Rules) error {
	rules.Version = sessionlog.Version
	return store.WriteJSON(filepath.Join(f.Dir, "machines", rules.Machine+".json"), rules)
}

// OtherMachinesRules returns what has come for each of the project's checkouts.
func (p Project) OtherMachinesRules() (all []Rules) {
	for _, f := range p.Folders {
		dir := filepath.Join(f.Dir, "machines")
		for _, name := range sys.Names(dir) {
			var rules Rules
			if strings.HasSuffix(name, ".json") && store.ReadVersion(filepath.Join(dir, name), sessionlog.Version, &rules) == nil {
				all = append(all, rules)
			}
		}
	}
	return all
}
