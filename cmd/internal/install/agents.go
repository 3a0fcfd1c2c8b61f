package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// target is one agent, with what an install lays down for it.
type target struct {
	agent.Traits
	agent.Wiring
	*commands
	check func(agent.Doctor)
}

func (in *Installer) targets() (all []target) {
	for _, a := range in.Agents.Wirable() {
		t := target{Traits: a.Traits(), check: a.Check}
		t.commands = in.forAgent(t.Name)
		if t.Name == agent.Default {
			t.Dir = in.dir // CLAUDE_HOME may have moved it
		}
		t.Wiring = a.Wiring(agent.Commands{Dir: t.Dir, Bin: in.typed(), BinDir: in.bin, Program: in.program, Hook: t.hook})
		t.hooks = t.Hooks
		all = append(all, t)
	}
	return all
}

// isWired reports whether an install has wired an agent.
func (in *Installer) isWired(t target) bool {
	if t.HooksFile != "" && t.wiredIn(in.settings.peek(t.HooksFile)) {
		return true
	}
	// Skills stay behind for as long as a project needs them.
	return !t.Settings && slices.ContainsFunc(t.Files, func(ours agent.File) bool {
		f, _ := look(ours.Path, maxFile) // what cannot be read is not ours
		return f.isMarked()
	})
}

// isChosen reports whether an agent was named. With no name, the default one is, and so is any that is wired.
func (in *Installer) isChosen(t target) bool {
	if in.Chosen != nil {
		return slices.Contains(in.Chosen, t.Name)
	}
	return t.Name == agent.Default || (in.Project == "" && in.isWired(t))
}

// planAgents puts the files in one plan, and in the other the hooks that need them.
func (in *Installer) planAgents(files, hooks *Plan, r *record) error {
	for _, t := range in.targets() {
		if !in.isChosen(t) {
			if in.Chosen == nil && in.Project == "" && sys.IsDir(t.Dir) {
				hooks.notef("%s is here too; handoff-install --agent %s wires it", t.Title, t.Name)
			}
			continue
		}
		before := len(hooks.Changes)
		err := in.planHooks(hooks, r, t)
		for _, f := range t.Files {
			plan := hooks
			if f.Skill != "" {
				plan = files
			}
			err = cmp.Or(err, in.planOwnFile(plan, r, f))
		}
		if err != nil {
			return err
		}
		if len(hooks.Changes) > before && t.Next != "" {
			hooks.notef("%s", t.Next)
		}
	}
	return nil
}

func (in *Installer) planHooks(p *Plan, r *record, t target) error {
	switch {
	case t.Settings:
		return in.planSettings(p, r)
	case t.HooksFile != "":
		return in.planWiring(p, r, t.HooksFile, t.commands, wantedSettings{hooks: t.Hooks, onlyHooks: true})
	}
	return nil
}

// planOwnFile keeps a backup of another tool's file, and of ours if the user has edited it.
func (in *Installer) planOwnFile(p *Plan, r *record, f agent.File) error {
	before, err := look(f.Path, maxFile)
	if err != nil {
		return err
	}
	ours := before.isMarked()
	dir := filepath.Dir(f.Path)
	switch linked, linkErr := os.Readlink(dir); {
	case linkErr == nil && !ours && f.Skill != "":
		// Writing through the link would change another tool's files, and the client would
		// load a backup among the skills as one more.
		r.Displaced[dir] = p.backUp(filepath.Join(in.dir, "handoff", "skill-"+f.Skill), link(linked))
		p.set(dir, link(linked), file{}).silent = true
		before = file{}
	case before.exists && !ours:
		r.Displaced[f.Path] = p.backUp(f.Path, before)
	case before.content != f.Content:
		keepEdits(p, r, f, before)
	}
	p.set(f.Path, before, regular(f.Content, 0o644))
	r.Skills[recordedName(f)] = text.Hash(f.Content)
	return nil
}

func recordedName(f agent.File) string { return cmp.Or(f.Skill, f.Path) }

func keepEdits(p *Plan, r *record, f agent.File, found file) {
	written := r.Skills[recordedName(f)]
	if found.exists && written != "" && written != text.Hash(found.content) {
		p.notef("your edits to /%s are kept in %s", strings.TrimPrefix(recordedName(f), "/"), p.backUp(f.Path, found))
	}
}
