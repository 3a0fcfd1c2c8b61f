package install

import (
	"os"
	"path/filepath"
	"strings"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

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
