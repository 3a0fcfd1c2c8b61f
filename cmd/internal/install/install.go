// Package install puts the tools in place, takes them out again, and checks an installation.
// Each run first works out a Plan in memory, and then applies all of it or none. Start at [Installer.Install].
package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Options are the choices on the command line.
type Options struct {
	DryRun, Copy, Link, Wrap bool
	Model                    string
	// Project is the root whose settings are wired instead of the user's, and Local picks its settings.local.json.
	Project                  string
	Local                    bool
	KeepSecret, RemoveSecret bool
	// Agents are all that there are, and Chosen the names of those that the user asked for, if any.
	Agents agent.All
	Chosen []string
	// InvalidVariables are warnings for the doctor to repeat.
	InvalidVariables []string
}

// Installer works on one user's Claude directory.
type Installer struct {
	*commands
	Options
	home   home.Home
	warnf  func(format string, args ...any)
	dir    string
	client func() string
	// parsed holds the settings that were only read, by their text.
	parsed map[string]*jsonText
}

// New touches nothing on disk.
func New(h home.Home, o Options, warnf func(format string, args ...any)) (*Installer, error) {
	if h.UserHome == "" {
		return nil, errors.New("HOME is not set, so there is nowhere to install")
	}
	dir := h.Dir
	if !h.CustomDir {
		dir = cmp.Or(h.BashHome, dir)
	}
	dir, err := filepath.Abs(dir)
	spelled := newCommands(filepath.Join(dir, "bin"), filepath.Clean(h.UserHome))
	spelled.shared = o.Project != "" && !o.Local
	return &Installer{commands: spelled, Options: o, home: h, warnf: warnf, dir: dir, client: clientVersion(), parsed: map[string]*jsonText{}}, err
}

// Bin spells the programs' directory for a shell.
func (in *Installer) Bin() string { return in.typed() }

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

// run plans and applies under one lock, which is also the one that guards the key's creation.
func (in *Installer) run(plan func(*Plan, *record) error) (*Plan, error) {
	if !in.DryRun && sys.IsDir(in.dir) {
		unlock, err := sys.LockDir(in.dir, time.Minute)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	r, err := in.readRecord()
	if err != nil {
		return nil, err
	}
	p := newPlan()
	if err := plan(p, r); err != nil || in.DryRun {
		return p, err
	}
	return p, p.apply()
}

// Install lays down the programs, the skills and the key, and only then wires them in.
func (in *Installer) Install() (*Plan, error) {
	p, err := in.run(func(p *Plan, r *record) error {
		settings := newPlan()
		var err error
		if in.forClaude() {
			err = cmp.Or(in.planSettings(settings, r), in.planSkills(p, r))
		}
		if err = cmp.Or(err, in.planGuests(settings, r)); err != nil {
			return err
		}
		if err := in.planPrograms(p, r); err != nil {
			return err
		}
		if key := in.keyPath(); !sys.Exists(key) && filepath.IsAbs(key) {
			p.set(key, file{}, regular(home.NewKey(), 0o600))
			r.CreatedKey = true
		}
		in.planRecord(p, r)
		p.Changes = append(p.Changes, settings.Changes...)
		p.Notes = append(p.Notes, settings.Notes...)
		return nil
	})
	if err == nil && !in.DryRun {
		// The doctor reports a failure of either.
		_, _ = home.ReadKey(in.keyPath(), false)
		_ = in.home.MakeDraftsDir()
	}
	return p, err
}

// keyPath is the key that hooks will sign with: they get the variables in the user's settings too.
func (in *Installer) keyPath() string {
	return in.home.KeyPath(in.hookVariable("HANDOFF_SECRET_FILE"))
}

func (in *Installer) hookVariable(name string) string {
	return cmp.Or(in.peek(in.userSettings()).get("env", name).text(), os.Getenv(name))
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

func (in *Installer) programPath(name string) string {
	return filepath.Join(in.dir, "bin", executable(name))
}

func (in *Installer) planPrograms(p *Plan, r *record) error {
	if in.Link || in.Copy { // otherwise the last install's choice stands
		r.Linked = in.Link
	}
	files, err := in.programs(p, in.bin, r.Linked)
	if err != nil {
		return err
	}
	for _, name := range installd.Programs {
		path := in.programPath(name)
		before, err := look(path, maxFile)
		if err != nil {
			return err
		}
		if before.exists && !isOurProgram(path, before) {
			r.Displaced[path] = p.backUp(path, before)
		}
		p.set(path, before, files[executable(name)])
	}
	return nil
}

func (in *Installer) skillPath(name string) string {
	return filepath.Join(in.dir, "skills", name, "SKILL.md")
}

func (in *Installer) planSkills(p *Plan, r *record) error {
	for _, name := range installd.Skills {
		path := in.skillPath(name)
		after := regular(installd.Skill(name, in.typed()), 0o644)
		before, err := look(path, maxFile)
		if err != nil {
			return err
		}
		ours := before.isMarked()
		dir := filepath.Dir(path)
		switch target, linkErr := os.Readlink(dir); {
		case linkErr == nil && !ours:
			// Writing through the link would change another tool's files, and the client would
			// load a backup among the skills as one more.
			r.Displaced[dir] = p.backUp(filepath.Join(in.dir, "handoff", "skill-"+name), link(target))
			p.set(dir, link(target), file{}).silent = true
			before = file{}
		case before.exists && !ours:
			r.Displaced[path] = p.backUp(path, before)
		case before.content != after.content:
			keepEdits(p, r, name, path, before)
		}
		p.set(path, before, after)
		r.Skills[name] = text.Hash(after.content)
	}
	return nil
}

func keepEdits(p *Plan, r *record, name, path string, skill file) {
	if skill.exists && r.Skills[name] != "" && r.Skills[name] != text.Hash(skill.content) {
		p.notef("your edits to /%s are kept in %s", strings.TrimPrefix(name, "/"), p.backUp(path, skill))
	}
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
