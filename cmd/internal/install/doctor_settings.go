package install

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// checkWithSettings checks an agent whose hooks may stand in the user's settings, a project's or a plugin.
func (d *doctor) checkWithSettings(own agentDoctor) {
	in := d.Installer
	root := in.Project
	if root == "" {
		root = repo.Find(".").Root
	}
	d.checkSettings(in.settings.users)
	for _, name := range []string{"settings.json", "settings.local.json"} {
		if path := filepath.Join(root, ".claude", name); repo.Resolve(path) == path && path != repo.Resolve(in.settings.users) {
			d.checkSettings(path)
		}
	}
	wired := len(d.wired)+len(d.custom) > 0
	plugin := in.plugin(ourPlugin)
	if plugin != nil && plugin.root != "" && !sys.Exists(filepath.Join(plugin.root, "bin", executable("handoff-load"))) {
		plugin = nil // another tool of the same name
	}
	key := d.checkKey(plugin != nil && !wired)
	switch {
	case wired:
		d.checkHooks()
		own.checkFiles()
		if d.checkPrograms() {
			d.rehearse(rehearsal{bin: in.bin, commands: d.wired, statusLine: d.ownStatusLine(), key: key})
		}
	case plugin == nil:
		d.add(broken, "hooks", d.reinstall, "no hook is wired in %s or in this project", in.settings.users)
	case plugin.root != "":
		for _, h := range installd.Hooks {
			d.wired[agent.Event(h.Event)] = h.PluginCommand()
		}
		d.add(ok, "hooks", "", "the plugin %s provides them", plugin.id)
		d.rehearse(rehearsal{bin: filepath.Join(plugin.root, "bin"), commands: d.wired, key: key})
	}
	if wired && plugin != nil {
		d.add(warn, "plugin", "remove the plugin: claude plugin uninstall "+plugin.id,
			"the plugin is installed beside the settings hooks, so each hook runs twice")
	}
	if old := in.plugin(bashPlugin); old != nil {
		d.add(warn, "bash tool", "claude plugin uninstall "+old.id, "its plugin is installed too, so each session loads two handoffs")
	}
	d.checkStatusLine(wired)
	d.checkClient()
}

func (d *doctor) checkSettings(path string) {
	t, err := d.settings.parse(path)
	if err != nil {
		d.add(broken, "settings", "correct the file, then "+d.reinstall, "Claude Code ignores all of %s: %v", path, err)
		return
	}
	if t.bom != "" {
		d.add(warn, "settings", "save it as UTF-8 without the mark",
			"%s starts with a byte order mark (BOM), so the desktop app may ignore it", path)
	}
	if t.get("disableAllHooks").is('t') {
		d.add(broken, "settings", "remove that key", "disableAllHooks is set in %s, so no hook runs", path)
	}
	if line := t.get("statusLine"); line.exists() {
		d.statusLine = line
	}
	for _, h := range installd.Hooks {
		for _, entry := range t.hookEntries(h.Event) {
			if c := command(entry); d.runs(c, h) {
				d.wired[agent.Event(h.Event)] = c
			} else if d.mention.MatchString(c) {
				d.custom[h.Event] = true
			}
		}
	}
	if d.wiredIn(t) {
		d.add(ok, "settings", "", "%s is wired", path)
	}
	if slices.ContainsFunc(t.hookEntries(""), func(entry node) bool {
		return bashScript.MatchString(command(entry)) || bashInline.MatchString(command(entry))
	}) {
		d.add(warn, "bash tool", "remove its commands there; handoff-install does so for unedited ones in the scope that it is given",
			"%s still runs it", path)
	}
}

func (d *doctor) checkHooks() {
	for _, h := range installd.Hooks {
		switch {
		case d.wired[agent.Event(h.Event)] != "" || older(d.client(), h.Since):
		case d.custom[h.Event]:
			d.add(note, "hooks", "", "%s runs a command of your own, which was not tried", h.Event)
		default:
			d.add(broken, "hooks", d.reinstall, "%s does not run %s", h.Event, h.Program)
		}
	}
}

// ownStatusLine returns our command without one that it wraps, which is not ours to run.
func (d *doctor) ownStatusLine() string {
	if c := command(d.statusLine); d.ours(c) {
		return c
	}
	return d.commands.statusLine()
}

func (d *doctor) checkStatusLine(wired bool) {
	const withoutOurs = "the nudge works from the transcript, but only our status line sees a usage limit coming, so no Notes are saved before one"
	add := d.reinstall
	wrap := d.typed() + "/handoff-install --wrap-statusline"
	if !wired {
		add = "handoff-install --plugin DIR prints the setting to add"
		wrap = add
	}
	switch c := command(d.statusLine); {
	case strings.Contains(c, "handoff-statusline"):
		d.add(ok, "status line", "", "it shows the context and the handoff, and passes on a subscription's usage limits")
	case d.statusLine.exists():
		d.add(note, "status line", "to add ours after it, run "+wrap, "yours was kept; "+withoutOurs)
	default:
		d.add(note, "status line", add, "there is none; "+withoutOurs)
	}
}

func (d *doctor) checkClient() {
	const oldest = "2.1.78"
	switch version := d.client(); {
	case version == "":
		d.add(note, "client", "", "claude is not on PATH, so its version was not checked; %s or later is needed", oldest)
	case older(version, oldest):
		d.add(warn, "client", "claude update, then "+d.reinstall,
			"Claude Code %s is older than %s: it lacks some hook events, and ignores a settings file that names them", version, oldest)
	default:
		d.add(ok, "client", "", "Claude Code %s", version)
	}
}
