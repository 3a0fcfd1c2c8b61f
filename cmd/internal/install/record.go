package install

import (
	"encoding/json"
	"fmt"
	"path/filepath"
)

const recordVersion = 1

// record is what the installer remembers between runs. Without it, an uninstall still removes
// our entries and files, but cannot bring back what they displaced.
type record struct {
	Version  int                `json:"v"`
	Settings map[string]*wiring `json:"settings"`
	// Skills maps each that we wrote to its hash, so that a user's edit is not lost.
	Skills map[string]string `json:"skills"`
	// Displaced maps a path to the backup of what another tool had there.
	Displaced  map[string]string `json:"displaced"`
	Linked     bool              `json:"linked,omitempty"`
	CreatedKey bool              `json:"created_key,omitempty"`

	stored file
}

func (in *Installer) recordPath() string { return filepath.Join(in.dir, "handoff", "install.json") }

func (in *Installer) readRecord() (r *record, err error) {
	r = &record{}
	if r.stored, err = look(in.recordPath(), maxFile); err != nil {
		return nil, err
	}
	if r.stored.exists {
		damage := json.Unmarshal([]byte(r.stored.content), r)
		if r.Version > recordVersion {
			return nil, fmt.Errorf("%s was written by a newer handoff-install; use that one", in.recordPath())
		}
		if damage != nil {
			in.warnf("%s is damaged, so an uninstall cannot restore what the install displaced; the .bak files hold it",
				in.recordPath())
			r = &record{stored: r.stored}
		}
	}
	r.Version = recordVersion
	r.Settings = orEmpty(r.Settings)
	r.Skills = orEmpty(r.Skills)
	r.Displaced = orEmpty(r.Displaced)
	return r, nil
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

func (r *record) wiringOf(path string) *wiring {
	if r.Settings[path] == nil {
		r.Settings[path] = &wiring{}
	}
	return r.Settings[path]
}

func (in *Installer) planRecord(p *Plan, r *record) {
	content, _ := json.Marshal(r) // strings cannot fail
	p.set(in.recordPath(), r.stored, regular(string(content)+"\n", 0o600)).silent = true
}
