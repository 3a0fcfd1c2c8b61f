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
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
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
	d := &doctor{
		Installer: in,
		report:    Report{OK: true},
		wired:     map[agent.Event]string{},
		custom:    map[string]bool{},
		reinstall: "run handoff-install",
	}
	chosen := slices.DeleteFunc(in.targets(), func(t target) bool { return !in.isChosen(t) })
	checksSeveral := in.Chosen == nil && len(chosen) > 1
	onlyOthersWired := checksSeveral && !in.isWired(chosen[0]) && in.plugin(ourPlugin) == nil
	if onlyOthersWired {
		chosen = chosen[1:]
	}
	if !chosen[0].Settings {
		if key := d.checkKey(false); d.checkPrograms() {
			d.rehearse(rehearsal{bin: in.bin, key: key})
		}
	}
	for _, t := range chosen {
		own := agentDoctor{d, t}
		if t.Settings {
			d.checkWithSettings(own)
		} else {
			own.checkFiles()
			own.checkShell()
		}
		t.check(own)
	}
	d.checkSync()
	d.checkSurroundings()
	return &d.report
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
		d.add(broken, "key", "make HANDOFF_SECRET_FILE or CLAUDE_HOME an absolute path",
			"%s is relative, so a project could supply it", path)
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
		d.add(warn, "variables", "set CLAUDE_CONFIG_DIR to the same directory",
			"CLAUDE_HOME chose %s, but Claude Code reads %s", d.dir, d.home.Dir)
	}
	if _, err := exec.LookPath("git"); err != nil {
		d.add(note, "git", "install git", "without it nothing is known of commits, and a pin binds only after --trust")
		return
	}
	err := repo.Find(cmp.Or(d.Project, ".")).Track(context.Background(), store.CurrentPath).Err
	if err != nil && !errors.Is(err, repo.ErrNoGit) {
		d.add(warn, "git", "", "it does not work in this project: %v", err)
	}
}
