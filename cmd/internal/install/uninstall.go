package install

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Uninstall unwires the settings first, so that no hook is left without its program.
// Handoffs, dumps and labels stay.
func (in *Installer) Uninstall() (*Plan, error) {
	return in.run(func(p *Plan, r *record) error {
		var settings string
		var err error
		if in.forClaude() {
			settings, err = in.planUnwiring(p, r, in.settingsPath(), in.commands)
		}
		for _, g := range in.chosenGuests() {
			err = cmp.Or(err, in.planGuestRemoval(p, r, g))
		}
		if err != nil {
			return err
		}
		if kept := archive.At(in.home); len(kept.Projects()) > 0 {
			p.notef("the archive of past sessions stays in %s; delete that directory to be rid of it", kept.Dir)
		}
		projects := in.wiredProjects(r)
		others := in.stillWired()
		if in.Project == "" && others == nil {
			in.planKeyRemoval(p, r, settings, projects)
		}
		switch {
		case in.Project != "":
			p.notef("the programs and skills stay; handoff-install --uninstall with no scope removes them")
		case len(projects) > 0:
			p.notef("the programs and skills stay, since %s still runs them; uninstall there with --project DIR, then run this again",
				strings.Join(projects, " and "))
		case others != nil:
			p.notef("the programs stay, since they are still wired in %s", strings.Join(others, " and "))
			if in.forClaude() {
				err = in.planSkillRemoval(p, r)
			}
		default:
			if in.mention.MatchString(strings.ReplaceAll(settings, `\"`, `"`)) {
				p.notef("a command of your own in %s still names the programs; remove it", in.userSettings())
			}
			return in.planRemoval(p, r)
		}
		if r.stored.exists {
			in.planRecord(p, r)
		}
		return err
	})
}

// planUnwiring returns the settings as they will be.
func (in *Installer) planUnwiring(p *Plan, r *record, path string, spelled *commands) (string, error) {
	w := r.wiringOf(path)
	delete(r.Settings, path)
	target, before, err := in.readSettings(path)
	if err != nil || !before.exists {
		return "", err
	}
	content, err := unwire(before.content, spelled, w)
	if err != nil {
		return "", leftAlone(path, err)
	}
	after := regular(content, before.mode)
	if rest := strings.TrimSpace(content); w.Created && (rest == "" || rest == "{}") {
		if _, err := os.Readlink(path); err == nil || in.tracked(path) {
			after.content = "{}\n"
		} else {
			after = file{}
			p.emptied = append(p.emptied, filepath.Dir(path))
		}
	}
	if w.After == text.Hash(before.content) {
		p.setSettings(target, before, after) // it holds nothing of the user's that the first backup lacks
	} else {
		in.planEdit(p, path, target, before, after)
	}
	if len(w.Removed) > 0 {
		p.notef("the hooks that the install replaced are back")
	}
	return content, nil
}

// planFileRemoval leaves a file that is not ours.
func planFileRemoval(p *Plan, r *record, path string, ours func(file) bool) error {
	before, err := look(path, maxFile)
	if err != nil || (before.exists && !ours(before)) {
		return err
	}
	p.emptied = append(p.emptied, filepath.Dir(path))
	return restore(p, r, path, before)
}

func (in *Installer) planSkillRemoval(p *Plan, r *record) error {
	for _, name := range installd.Skills {
		path := in.skillPath(name)
		err := planFileRemoval(p, r, path, func(skill file) bool {
			if skill.isMarked() {
				keepEdits(p, r, name, path, skill)
			}
			return skill.isMarked()
		})
		if err = cmp.Or(err, restoreLinkedSkill(p, r, filepath.Dir(path))); err != nil {
			return err
		}
	}
	p.emptied = append(p.emptied, filepath.Join(in.dir, "skills"))
	return nil
}

func (in *Installer) planRemoval(p *Plan, r *record) error {
	if err := in.planSkillRemoval(p, r); err != nil {
		return err
	}
	for _, name := range installd.Programs {
		path := in.programPath(name)
		if err := planFileRemoval(p, r, path, func(f file) bool { return isOurProgram(path, f) }); err != nil {
			return err
		}
	}
	p.set(in.recordPath(), r.stored, file{}).silent = true
	drafts := in.home.DraftsDir()
	p.emptied = append(p.emptied, filepath.Dir(in.recordPath()), drafts, filepath.Dir(drafts))
	return nil
}

// restore plans for path to hold what the install displaced, or else nothing.
func restore(p *Plan, r *record, path string, before file) error {
	backup, err := look(r.Displaced[path], maxFile)
	if step := p.set(path, before, backup); backup.exists {
		step.Action = "restore"
		p.set(r.Displaced[path], backup, file{}).silent = true
	}
	return err
}

func restoreLinkedSkill(p *Plan, r *record, dir string) error {
	if _, err := os.Readlink(dir); r.Displaced[dir] == "" || err == nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // none, if it is gone
	addsToIt := func(c Change) bool { return filepath.Dir(c.Path) == dir && c.after.exists }
	if len(entries) > 1 || slices.ContainsFunc(p.Changes, addsToIt) {
		p.notef("%s holds files of yours, so the link that was there stays in %s", dir, r.Displaced[dir])
		return nil
	}
	if sys.Exists(dir) {
		p.set(dir, file{mode: fs.ModeDir, exists: true}, file{}).silent = true
	}
	return restore(p, r, dir, file{})
}

// planKeyRemoval keeps the key while anything may sign with it: without it no stored rule binds.
func (in *Installer) planKeyRemoval(p *Plan, r *record, settings string, projects []string) {
	path := in.keyPath()
	why := ""
	key, err := look(path, 64<<10)
	if !key.exists || err != nil {
		return
	}
	digits := strings.TrimSuffix(key.content, "\n")
	likeOurs := !key.isLink() && len(digits) == 64 && text.IsHex(digits)
	switch {
	case in.KeepSecret:
		return
	case in.hookVariable("HANDOFF_SECRET_FILE") != "" || !likeOurs:
		p.notef("the key %s stays: it is your own", path)
		return
	case in.RemoveSecret:
	case len(projects) > 0:
		why = "a project still signs with it"
	case bashScript.MatchString(settings) || sys.Exists(filepath.Join(in.dir, "bin", "write_handoff.sh")) || in.plugin(bashPlugin) != nil:
		why = "the bash tool signs with it"
	case in.plugin(ourPlugin) != nil:
		why = "the plugin signs with it"
	case !r.CreatedKey:
		why = "it was there before the install"
	}
	if why != "" {
		p.notef("the key %s stays, since %s; --remove-secret deletes it", path, why)
	} else {
		p.set(path, key, file{})
	}
}

func (in *Installer) tracked(path string) bool {
	checkout := repo.Find(filepath.Dir(path))
	name, _ := repo.Within(checkout.Root, repo.Resolve(path))
	return checkout.Track(context.Background(), name).Tracked(name)
}
