package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// guest is an agent other than Claude Code, in whose directory the programs and the store live.
type guest struct {
	agent.Traits
	*commands
	// files are ours alone. hooksFile, if any, is shared with the user's own hooks.
	files     map[string]string
	hooksFile string
	// next tells the user what is left to them, and check is the doctor's part.
	next  string
	check func(*doctor, guest)
}

// guests is the installer's table of them.
func (in *Installer) guests() []guest {
	return []guest{codexGuest(in), geminiGuest(in)}
}

func newGuest(in *Installer, name string, hooks []installd.Hook) guest {
	return guest{Traits: in.Agents.Named(name).Traits(), commands: in.forAgent(name, hooks), files: map[string]string{}}
}

func (g guest) add(files map[string]string) {
	for name, content := range files {
		g.files[filepath.Join(g.Dir, name)] = content
	}
}

func (g guest) paths() []string { return slices.Sorted(maps.Keys(g.files)) }

// holdsOurs reports whether an install has wired a guest.
func (in *Installer) holdsOurs(g guest) bool {
	hasFile := slices.ContainsFunc(g.paths(), func(path string) bool {
		f, _ := look(path, maxFile) // what cannot be read is not ours
		return f.isMarked()
	})
	return hasFile || (g.hooksFile != "" && g.wiredIn(in.settings.peek(g.hooksFile)))
}

// forClaude reports whether this run is about Claude Code.
func (in *Installer) forClaude() bool {
	return in.Chosen == nil || slices.Contains(in.Chosen, agent.Default)
}

// chosenGuests returns those that were named, or with no name those that are wired.
func (in *Installer) chosenGuests() []guest {
	return slices.DeleteFunc(in.guests(), func(g guest) bool {
		if in.Chosen == nil {
			return in.Project != "" || !in.holdsOurs(g)
		}
		return !slices.Contains(in.Chosen, g.Name)
	})
}

func (in *Installer) planGuests(wiring *Plan, r *record) error {
	chosen := in.chosenGuests()
	for _, g := range chosen {
		before := len(wiring.Changes)
		if g.hooksFile != "" {
			want := wantedSettings{hooks: g.hooks, onlyHooks: true}
			if err := in.planWiring(wiring, r, g.hooksFile, g.commands, want); err != nil {
				return err
			}
		}
		for _, path := range g.paths() {
			if err := planOwnFile(wiring, r, path, g.files[path]); err != nil {
				return err
			}
		}
		if len(wiring.Changes) > before {
			wiring.notef("%s", g.next)
		}
	}
	for _, g := range in.guests() {
		isChosen := slices.ContainsFunc(chosen, func(other guest) bool { return other.Name == g.Name })
		if in.Chosen == nil && in.Project == "" && !isChosen && sys.IsDir(g.Dir) {
			wiring.notef("%s is here too; handoff-install --agent %s wires it", g.Title, g.Name)
		}
	}
	return nil
}

// planOwnFile keeps a backup of another tool's file, and of ours if the user has edited it.
func planOwnFile(p *Plan, r *record, path, content string) error {
	before, err := look(path, maxFile)
	if err != nil {
		return err
	}
	if before.exists && !before.isMarked() {
		r.Displaced[path] = p.backUp(path, before)
	} else if before.content != content {
		keepEdits(p, r, path, path, before)
	}
	p.set(path, before, regular(content, 0o644))
	r.Skills[path] = text.Hash(content)
	return nil
}

func (d *doctor) checkGuest(g guest) {
	sound := true
	for _, path := range g.paths() {
		switch content, err := os.ReadFile(path); {
		case err != nil:
			d.add(broken, g.Name, g.reinstall(), "%s is missing", path)
		case string(content) != g.files[path]:
			d.add(note, g.Name, g.reinstall()+", which keeps a backup", "%s is edited, or from another version", path)
		default:
			continue
		}
		sound = false
	}
	if sound {
		d.add(ok, g.Name, "", "%s has %s%s", g.Title, g.SkillPrefix, strings.Join(installd.Skills, ", "+g.SkillPrefix))
	}
	g.check(d, g)
}

func (g guest) reinstall() string { return "run handoff-install --agent " + g.Name }
