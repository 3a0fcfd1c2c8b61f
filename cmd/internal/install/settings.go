package install

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func (in *Installer) userSettings() string { return filepath.Join(in.dir, "settings.json") }

func (in *Installer) settingsPath() string {
	switch {
	case in.Project == "":
		return in.userSettings()
	case in.Local:
		return filepath.Join(in.Project, ".claude", "settings.local.json")
	}
	return filepath.Join(in.Project, ".claude", "settings.json")
}

// readSettings returns a settings file and where it really is. The user's may be a link into
// their dotfiles; a project's link could lead anywhere, and is refused.
func (in *Installer) readSettings(path string) (target string, f file, err error) {
	target = repo.Resolve(path)
	if target != path && !in.isUsers(path) {
		return "", f, fmt.Errorf("%s leads through a symlink, which is not followed inside a project", path)
	}
	if f, err = look(target, claudecode.MaxSettings); err == nil && f.isLink() {
		err = fmt.Errorf("it is a link to %s, which does not exist", f.content)
	}
	if err != nil {
		return "", f, fmt.Errorf("cannot read %s, so nothing was changed: %w", path, err)
	}
	return target, f, nil
}

// isUsers tells an agent's own settings from a project's.
func (in *Installer) isUsers(path string) bool {
	return path == in.userSettings() || slices.ContainsFunc(in.Agents, func(a agent.Agent) bool { return filepath.Dir(path) == a.Traits().Dir })
}

func leftAlone(path string, err error) error {
	return fmt.Errorf("%s was left as it is, and nothing was changed: %w; fix it, then run handoff-install again", path, err)
}

// peek reads settings that are not being edited. What cannot be read holds nothing.
func (in *Installer) peek(path string) *jsonText {
	t, err := in.parseSettings(path)
	if t == nil && err != nil {
		t, _ = parseJSON("")
	}
	return t
}

// parseSettings gives both the settings and an error if they parse, and have the wrong shape.
func (in *Installer) parseSettings(path string) (*jsonText, error) {
	_, f, err := in.readSettings(path)
	if err != nil {
		return nil, err
	}
	t := in.parsed[f.content]
	if t == nil {
		if t, err = parseJSON(f.content); err != nil {
			return nil, err
		}
		in.parsed[f.content] = t
	}
	return t, t.checkShape()
}

func (in *Installer) planSettings(p *Plan, r *record) error {
	// A project's status line would hide the user's own.
	want := wantedSettings{model: in.Model, wrap: in.Wrap, statusLine: !in.peek(in.userSettings()).get("statusLine").exists()}
	if in.Local && in.peek(filepath.Join(in.Project, ".claude", "settings.json")).get("statusLine").exists() {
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
	target, before, err := in.readSettings(path)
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
		if path != in.userSettings() {
			path = filepath.Join(in.dir, "handoff_settings_backups", text.Hash(path), filepath.Base(path))
		}
		p.backUp(path, regular(before.content, 0o600))
	}
	p.setSettings(target, before, after)
}

// wiredProjects returns the recorded settings files, other than the user's, that still run our hooks.
func (in *Installer) wiredProjects(r *record) (paths []string) {
	for path := range r.Settings {
		if path != in.userSettings() && in.wiredIn(in.peek(path)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
