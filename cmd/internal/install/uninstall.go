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
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Uninstall unwires the settings first, so that no hook is left without its program.
// Handoffs, dumps and labels stay.
func (in *Installer) Uninstall() (*Plan, error) { return in.run(remover{in}.plan) }

// remover plans an uninstall.
type remover struct{ *Installer }

func (rm remover) plan(p *Plan, r *record) error {
	var settings string
	var others []string
	var chosen []target
	for _, t := range rm.targets() {
		if !rm.isChosen(t) {
			if rm.isWired(t) {
				others = append(others, t.Title)
			}
			continue
		}
		chosen = append(chosen, t)
		left, err := rm.planHooksRemoval(p, r, t)
		if err != nil {
			return err
		}
		settings += left
	}

	projects := rm.wiredProjects(r)
	if rm.Project == "" && others == nil {
		rm.planKeyRemoval(p, r, settings, projects)
	}
	skillsStay := rm.Project != "" || len(projects) > 0
	if !skillsStay && others == nil {
		chosen = rm.targets()
	}
	for _, t := range chosen {
		if t.Settings && skillsStay {
			continue
		}
		if err := rm.planFilesRemoval(p, r, t); err != nil {
			return err
		}
	}
	switch {
	case rm.Project != "":
		p.notef("the programs and skills stay; handoff-install --uninstall with no scope removes them")
	case len(projects) > 0:
		p.notef("the programs and skills stay, since %s still runs them; uninstall there with --project DIR, then run this again",
			strings.Join(projects, " and "))
	case others != nil:
		p.notef("the programs stay, since they are still wired in %s", strings.Join(others, " and "))
	default:
		if rm.mention.MatchString(strings.ReplaceAll(settings, `\"`, `"`)) {
			p.notef("a command of your own in %s still names the programs; remove it", rm.settings.users)
		}
		return rm.planRemoval(p, r)
	}
	if r.stored.exists {
		rm.planRecord(p, r)
	}
	return nil
}

// planHooksRemoval returns the agent's settings as they will be, if we share them.
func (rm remover) planHooksRemoval(p *Plan, r *record, t target) (settings string, err error) {
	if t.Settings {
		return rm.planUnwiring(p, r, rm.settingsPath(), t.commands)
	}
	if t.HooksFile == "" {
		return "", nil
	}
	hooks := rm.settings.peek(t.HooksFile).hookEntries("")
	hasOurs := slices.ContainsFunc(hooks, func(entry node) bool { return t.ours(command(entry)) })
	if hasOurs && len(hooks) > len(t.Hooks) {
		p.notef("%s may ask you to approve your other hooks again, if they have moved up in %s", t.Title, t.HooksFile)
	}
	_, err = rm.planUnwiring(p, r, t.HooksFile, t.commands)
	return "", err
}

// planUnwiring returns the settings as they will be.
func (rm remover) planUnwiring(p *Plan, r *record, path string, spelled *commands) (string, error) {
	w := r.wiringOf(path)
	delete(r.Settings, path)
	target, before, err := rm.settings.read(path)
	if err != nil || !before.exists {
		return "", err
	}
	content, err := unwire(before.content, spelled, w)
	if err != nil {
		return "", leftAlone(path, err)
	}
	after := regular(content, before.mode)
	if rest := strings.TrimSpace(content); w.Created && (rest == "" || rest == "{}") {
		if _, err := os.Readlink(path); err == nil || rm.tracked(path) {
			after.content = "{}\n"
		} else {
			after = file{}
			p.emptied = append(p.emptied, filepath.Dir(path))
		}
	}
	if w.After == text.Hash(before.content) {
		p.setSettings(target, before, after) // it holds nothing of the user's that the first backup lacks
	} else {
		rm.planEdit(p, path, target, before, after)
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

func (rm remover) planFilesRemoval(p *Plan, r *record, t target) error {
	var dirs []string
	for _, f := range t.Files {
		before, err := look(f.Path, maxFile)
		if err != nil {
			return err
		}
		if before.isMarked() || !before.exists {
			keepEdits(p, r, f, before)
			err = restore(p, r, f.Path, before)
			delete(r.Skills, recordedName(f))
			delete(r.Displaced, f.Path)
		}
		if err = cmp.Or(err, restoreLinkedSkill(p, r, filepath.Dir(f.Path))); err != nil {
			return err
		}
		for dir := filepath.Dir(f.Path); before.isMarked() && rm.mayHaveMade(t, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	slices.Reverse(dirs) // the deepest first
	p.emptied = append(p.emptied, slices.Compact(dirs)...)
	return nil
}

// mayHaveMade reports whether a directory is an agent's own or lies in it, or stands between that and the user's home.
func (rm remover) mayHaveMade(t target, dir string) bool {
	belowHome := strings.HasPrefix(dir, filepath.Clean(rm.home.UserHome)+string(filepath.Separator))
	return dir != rm.dir && (len(dir) >= len(t.Dir) || belowHome)
}

func (rm remover) planRemoval(p *Plan, r *record) error {
	rm.planLinkRemoval(p)
	for _, name := range installd.Programs {
		path := rm.programPath(name)
		if err := planFileRemoval(p, r, path, func(f file) bool { return isOurProgram(path, f) }); err != nil {
			return err
		}
	}
	p.set(rm.recordPath(), r.stored, file{}).silent = true
	p.emptied = append(p.emptied, filepath.Dir(rm.recordPath()), rm.home.DraftsDir(), rm.home.CacheDir())
	return rm.planMarker(p, file{})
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
func (rm remover) planKeyRemoval(p *Plan, r *record, settings string, projects []string) {
	path := rm.keyPath()
	why := ""
	key, err := look(path, 64<<10)
	if !key.exists || err != nil {
		return
	}
	digits := strings.TrimSuffix(key.content, "\n")
	likeOurs := !key.isLink() && len(digits) == 64 && text.IsHex(digits)
	switch {
	case rm.KeepSecret:
		return
	case rm.hookVariable("HANDOFF_SECRET_FILE") != "" || !likeOurs:
		p.notef("the key %s stays: it is your own", path)
		return
	case rm.RemoveSecret:
	case len(projects) > 0:
		why = "a project still signs with it"
	case bashScript.MatchString(settings) || sys.Exists(filepath.Join(rm.dir, "bin", "write_handoff.sh")) || rm.plugin(bashPlugin) != nil:
		why = "the bash tool signs with it"
	case rm.plugin(ourPlugin) != nil:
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

func (rm remover) tracked(path string) bool {
	checkout := repo.Find(filepath.Dir(path))
	name, _ := repo.Within(checkout.Root, repo.Resolve(path))
	return checkout.Track(context.Background(), name).Tracked(name)
}
