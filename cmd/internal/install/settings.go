package install

import (
	"fmt"
	"path/filepath"
	"slices"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func (in *Installer) settingsPath() string {
	switch {
	case in.Project == "":
		return in.settings.users
	case in.Local:
		return filepath.Join(in.Project, ".claude", "settings.local.json")
	}
	return filepath.Join(in.Project, ".claude", "settings.json")
}

func leftAlone(path string, err error) error {
	return fmt.Errorf("%s was left as it is, and nothing was changed: %w; fix it, then run handoff-install again", path, err)
}

func (in *Installer) planSettings(p *Plan, r *record) error {
	// A project's status line would hide the user's own.
	want := wantedSettings{
		model:      in.Model,
		wrap:       in.Wrap,
		statusLine: !in.settings.peek(in.settings.users).get("statusLine").exists(),
	}
	if in.Local && in.settings.peek(filepath.Join(in.Project, ".claude", "settings.json")).get("statusLine").exists() {
		want.statusLine = false
	}
	for _, h := range installd.Hooks {
		if older(in.client(), h.Since) {
			p.notef("%s is not wired: Claude Code %s would reject the whole file for it", h.Event, in.client())
		} else {
			want.hooks = append(want.hooks, h)
		}
	}
	return in.planWiring(p, r, in.settingsPath(), in.commands, want)
}

func (in *Installer) planWiring(p *Plan, r *record, path string, spelled *commands, want wantedSettings) error {
	target, before, err := in.settings.read(path)
	if err != nil {
		return err
	}
	w := r.wiringOf(path)
	w.Created = w.Created || !before.exists
	content, notes, err := wire(before.content, spelled, w, want)
	if err != nil {
		return leftAlone(path, err)
	}
	after := regular(content, before.mode)
	if !before.exists {
		after.mode = 0o600
		if spelled.shared {
			after.mode = 0o644
		}
	}
	in.planEdit(p, path, target, before, after)
	p.Notes = append(p.Notes, notes...)
	return nil
}

// planEdit keeps a backup in the user's directory: never in a repository, nor among their dotfiles.
func (in *Installer) planEdit(p *Plan, path, target string, before, after file) {
	if before.exists && before != after {
		if path != in.settings.users {
			path = filepath.Join(in.dir, "handoff_settings_backups", text.Hash(path), filepath.Base(path))
		}
		p.backUp(path, regular(before.content, 0o600))
	}
	p.setSettings(target, before, after)
}

// wiredProjects returns the recorded settings files, other than the user's, that still run our hooks.
func (in *Installer) wiredProjects(r *record) (paths []string) {
	for path := range r.Settings {
		if path != in.settings.users && in.wiredIn(in.settings.peek(path)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
