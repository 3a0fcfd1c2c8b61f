package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent/codex"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func codexGuest(in *Installer) guest {
	g := newGuest(in, codex.Name, installd.CodexHooks)
	g.add(installd.CodexFiles(in.typed()))
	g.hooksFile = filepath.Join(g.Dir, "hooks.json")
	g.next = "Codex runs no hook until you approve it: start codex, and at \"Hooks need review\" trust the " +
		text.Count(len(g.hooks), "hook") + " that run handoff-load, handoff-stop and handoff-write"
	g.check = (*doctor).checkCodex
	return g
}

// codexConfig is what the doctor reads of config.toml. We never write it.
type codexConfig struct {
	Features struct{ Hooks *bool }
	Hooks    struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool
		}
	}
}

func (d *doctor) checkCodex(g guest) {
	t, err := d.settings.parse(g.hooksFile)
	if err != nil {
		d.add(broken, g.Name, "correct the file, then "+g.reinstall(), "Codex ignores all of %s: %v", g.hooksFile, err)
		return
	}
	for _, member := range t.get().children() {
		if !text.InList("hooks description", member.key()) {
			d.add(broken, g.Name, "remove that key", "Codex ignores all of %s because of its key %q", g.hooksFile, member.key())
		}
	}
	if t.bom != "" {
		d.add(broken, g.Name, "save it as UTF-8 without the mark",
			"Codex ignores %s, which starts with a byte order mark (BOM)", g.hooksFile)
	}
	var config codexConfig
	path := filepath.Join(g.Dir, "config.toml")
	content, _ := os.ReadFile(path) // without it, nothing is approved
	if _, err := toml.Decode(sys.Decode(string(content)), &config); err != nil {
		d.add(broken, g.Name, "correct the file", "%s cannot be read: %v", path, err)
		return
	}
	if on := config.Features.Hooks; on != nil && !*on {
		d.add(broken, g.Name, "remove hooks = false under [features]", "%s switches all hooks off", path)
	}
	d.checkApprovals(g, t, config)
}

func (d *doctor) checkApprovals(g guest, t *jsonText, config codexConfig) {
	var unapproved []string
	for _, h := range g.hooks {
		entries := t.hookEntries(h.Event)
		i := slices.IndexFunc(entries, func(entry node) bool { return withoutVariables(command(entry)) == g.hook(h) })
		if i < 0 {
			d.add(broken, g.Name, g.reinstall(), "%s does not run %s", h.Event, h.Program)
			continue
		}
		place := fmt.Sprintf(":%s:%d:%d", snakeCase(h.Event), entries[i].parent.parent.index, entries[i].index)
		state := cmp.Or(config.Hooks.State[g.hooksFile+place], config.Hooks.State[repo.Resolve(g.hooksFile)+place])
		if state.TrustedHash == "" || (state.Enabled != nil && !*state.Enabled) {
			unapproved = append(unapproved, h.Event)
		}
	}
	if unapproved != nil {
		d.add(warn, g.Name, "start codex and approve them, at its start or with /hooks",
			"these hooks are not approved, and so do not run: %s", strings.Join(unapproved, ", "))
	} else {
		d.add(ok, g.Name, "", "its hooks are approved; if one was edited since, Codex asks again")
	}
}

func snakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}
