// Package install puts the tools in place, takes them out again, and checks an installation.
// Each run first works out a Plan in memory, and then applies all of it or none. Start at [Installer.Install].
package install

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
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
	home     home.Home
	warnf    func(format string, args ...any)
	dir      string
	client   func() string
	settings *settingsFiles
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
	settings := &settingsFiles{users: filepath.Join(dir, "settings.json"), agents: o.Agents, parsed: map[string]*jsonText{}}
	return &Installer{
		commands: spelled,
		Options:  o,
		home:     h,
		warnf:    warnf,
		dir:      dir,
		client:   clientVersion(),
		settings: settings,
	}, err
}

// Bin spells the programs' directory for a shell.
func (in *Installer) Bin() string { return in.typed() }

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
		if err := in.planAgents(p, settings, r); err != nil {
			return err
		}
		if err := in.planPrograms(p, r); err != nil {
			return err
		}
		in.planLink(p)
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
	return cmp.Or(in.settings.peek(in.settings.users).get("env", name).text(), os.Getenv(name))
}
