package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The levels of a Finding.
const (
	ok     = "ok"
	note   = "note"
	warn   = "WARN"
	broken = "BROKEN"
)

// Finding is the result of one check.
type Finding struct {
	Level   string `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Report is what the doctor found. It is OK if nothing is broken.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// Print writes a line for each finding, and one for its fix.
func (r *Report) Print(w io.Writer) {
	for _, f := range r.Findings {
		fmt.Fprintf(w, "%-6s  %s: %s\n", f.Level, f.Check, text.Line(f.Message))
		if f.Fix != "" {
			fmt.Fprintf(w, "        fix: %s\n", text.Line(f.Fix))
		}
	}
}

type doctor struct {
	*Installer
	report Report
	// wired maps each event to our command for it, as the settings hold it.
	wired      map[agent.Event]string
	custom     map[string]bool // events that run our programs in a command of the user's own
	statusLine node
	reinstall  string
}

func (d *doctor) add(level, check, fix, format string, args ...any) {
	d.report.Findings = append(d.report.Findings, Finding{level, check, fmt.Sprintf(format, args...), fix})
	d.report.OK = d.report.OK && level != broken
}

// Doctor checks the installation, and changes nothing in it.
func (in *Installer) Doctor() *Report {
	d := &doctor{Installer: in, report: Report{OK: true}, wired: map[agent.Event]string{}, custom: map[string]bool{}, reinstall: "run handoff-install"}
	guests := in.chosenGuests()
	onlyGuests := in.Chosen == nil && len(guests) > 0 && !in.wiredIn(in.peek(in.userSettings())) && in.plugin(ourPlugin) == nil
	if in.forClaude() && !onlyGuests {
		d.checkClaude()
	} else if key := d.checkKey(false); d.checkPrograms() {
		d.rehearse(rehearsal{bin: in.bin, key: key})
	}
	for _, g := range guests {
		d.checkGuest(g)
	}
	d.checkSync()
	d.checkSurroundings()
	return &d.report
}

func (d *doctor) checkClaude() {
	in := d.Installer
	root := in.Project
	if root == "" {
		root = repo.Find(".").Root
	}
	d.checkSettings(in.userSettings())
	for _, name := range []string{"settings.json", "settings.local.json"} {
		if path := filepath.Join(root, ".claude", name); repo.Resolve(path) == path && path != repo.Resolve(in.userSettings()) {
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
		d.checkSkills()
		if d.checkPrograms() {
			d.rehearse(rehearsal{bin: in.bin, commands: d.wired, statusLine: d.ownStatusLine(), key: key})
		}
	case plugin == nil:
		d.add(broken, "hooks", d.reinstall, "no hook is wired in %s or in this project", in.userSettings())
	case plugin.root != "":
		for _, h := range installd.Hooks {
			d.wired[agent.Event(h.Event)] = h.PluginCommand()
		}
		d.add(ok, "hooks", "", "the plugin %s provides them", plugin.id)
		d.rehearse(rehearsal{bin: filepath.Join(plugin.root, "bin"), commands: d.wired, key: key})
	}
	if wired && plugin != nil {
		d.add(warn, "plugin", "remove the plugin: claude plugin uninstall "+plugin.id, "the plugin is installed beside the settings hooks, so each hook runs twice")
	}
	if old := in.plugin(bashPlugin); old != nil {
		d.add(warn, "bash tool", "claude plugin uninstall "+old.id, "its plugin is installed too, so each session loads two handoffs")
	}
	d.checkStatusLine(wired)
	d.checkClient()
}

func (d *doctor) checkSettings(path string) {
	t, err := d.parseSettings(path)
	if err != nil {
		d.add(broken, "settings", "correct the file, then "+d.reinstall, "Claude Code ignores all of %s: %v", path, err)
		return
	}
	if t.bom != "" {
		d.add(warn, "settings", "save it as UTF-8 without the mark", "%s starts with a byte order mark (BOM), so the desktop app may ignore it", path)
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
		d.add(warn, "bash tool", "remove its commands there; handoff-install does so for unedited ones in the scope that it is given", "%s still runs it", path)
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

func (d *doctor) checkPrograms() (present bool) {
	present = true
	for _, name := range installd.Programs {
		path := d.programPath(name)
		if info, err := os.Stat(path); err != nil || (sys.HasModes && info.Mode()&0o100 == 0) {
			d.add(broken, "programs", d.reinstall+" from a clone or an archive", "%s is missing, dangling or not executable", path)
			present = false
		}
	}
	return present
}

func (d *doctor) checkSkills() {
	sound := true
	for _, name := range installd.Skills {
		content, err := os.ReadFile(d.skillPath(name))
		switch {
		case err != nil:
			d.add(broken, "skills", d.reinstall, "/%s is missing: %v", name, err)
		case !strings.Contains(string(content), installd.SkillMark):
			d.add(warn, "skills", d.reinstall+", which keeps a backup", "/%s belongs to another tool", name)
		case string(content) != installd.Skill(name, d.typed()):
			d.add(note, "skills", d.reinstall+", which keeps your edits in a backup", "/%s is edited, or from another version", name)
		default:
			continue
		}
		sound = false
	}
	if sound {
		d.add(ok, "skills", "", "/%s", strings.Join(installd.Skills, ", /"))
	}
}

// checkKey returns the key's path if the signer can use it.
func (d *doctor) checkKey(optional bool) string {
	path := d.keyPath()
	info, err := os.Lstat(path)
	switch {
	case err != nil && optional:
		d.add(note, "key", "", "%s will be created at the first write", path)
	case err != nil:
		d.add(broken, "key", d.reinstall, "there is no key at %s, so no rule binds", path)
	case !filepath.IsAbs(path):
		d.add(broken, "key", "make HANDOFF_SECRET_FILE or CLAUDE_HOME an absolute path", "%s is relative, so a project could supply it", path)
	case info.Mode().IsRegular() && sys.HasModes && info.Mode().Perm()&0o077 != 0:
		d.add(broken, "key", "chmod 600 "+text.Shell(path), "%s is open to other users", path)
	default:
		if _, err := home.ReadKey(path, false); err != nil {
			d.add(broken, "key", "move it away, then "+d.reinstall, "%v", err)
			return ""
		}
		d.add(ok, "key", "", "%s", path)
		return path
	}
	return ""
}

// ownStatusLine returns our command without one that it wraps, which is not ours to run.
func (d *doctor) ownStatusLine() string {
	if c := command(d.statusLine); d.ours(c) {
		return c
	}
	return d.commands.statusLine()
}

func (d *doctor) checkStatusLine(wired bool) {
	add := d.reinstall
	wrap := d.typed() + "/handoff-install --wrap-statusline"
	if !wired {
		add = "handoff-install --plugin DIR prints the setting to add"
		wrap = add
	}
	switch c := command(d.statusLine); {
	case strings.Contains(c, "handoff-statusline"):
		d.add(ok, "status line", "", "it shows the context and the handoff")
	case d.statusLine.exists():
		d.add(note, "status line", "to add ours after it, run "+wrap, "yours was kept; the nudge works without ours, from the transcript")
	default:
		d.add(note, "status line", add, "there is none; the nudge works from the transcript")
	}
}

func (d *doctor) checkSync() {
	if _, err := d.home.SyncConfig(); errors.Is(err, fs.ErrNotExist) {
		return
	}
	last := d.home.LastSync()
	if last.Error == "" {
		d.add(ok, "sync", "", "last sync: %s", briefing.LastSync(last, time.Now()))
	} else {
		d.add(warn, "sync", "run handoff-sync, which shows the cause", "last sync: %s", briefing.LastSync(last, time.Now()))
	}
}

func (d *doctor) checkClient() {
	const oldest = "2.1.78"
	switch version := d.client(); {
	case version == "":
		d.add(note, "client", "", "claude is not on PATH, so its version was not checked; %s or later is needed", oldest)
	case older(version, oldest):
		d.add(warn, "client", "claude update, then "+d.reinstall, "Claude Code %s is older than %s: it lacks some hook events, and ignores a settings file that names them", version, oldest)
	default:
		d.add(ok, "client", "", "Claude Code %s", version)
	}
}

func (d *doctor) checkSurroundings() {
	for _, invalid := range d.InvalidVariables {
		d.add(warn, "variables", "correct or unset it", "%s", invalid)
	}
	for _, off := range [][2]string{{"HANDOFF_DISABLE", "every hook is silent"}, {"HANDOFF_TRUST_DISABLE", "no rule binds"}} {
		if d.hookVariable(off[0]) == "1" {
			d.add(warn, "variables", "unset it", "%s is set, so %s", off[0], off[1])
		}
	}
	if d.dir != filepath.Clean(d.home.Dir) {
		d.add(warn, "variables", "set CLAUDE_CONFIG_DIR to the same directory", "CLAUDE_HOME chose %s, but Claude Code reads %s", d.dir, d.home.Dir)
	}
	if _, err := exec.LookPath("git"); err != nil {
		d.add(note, "git", "install git", "without it nothing is known of commits, and a pin binds only after --trust")
	} else if err := repo.Find(cmp.Or(d.Project, ".")).Track(context.Background(), store.CurrentPath).Err; err != nil && !errors.Is(err, repo.ErrNoGit) {
		d.add(warn, "git", "", "it does not work in this project: %v", err)
	}
}
