package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxFile = 256 << 20

// file is what stands at a path. The zero file is nothing.
type file struct {
	content string
	mode    fs.FileMode // fs.ModeSymlink makes content a link's target; fs.ModeDir is an empty directory
	exists  bool
}

func regular(content string, mode fs.FileMode) file { return file{content, mode, true} }

func link(target string) file { return file{target, fs.ModeSymlink, true} }

func (f file) isLink() bool { return f.mode == fs.ModeSymlink }

// isMarked reports whether an install wrote the file.
func (f file) isMarked() bool { return strings.Contains(f.content, installd.SkillMark) }

func (f file) same(other file) bool {
	if !sys.HasModes {
		other.mode = f.mode
	}
	return f == other
}

// look reads what is at path without following it. A failed read is never taken for absence.
func look(path string, limit int64) (file, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{}, nil
	case err != nil:
		return file{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return link(target), err
	}
	content, _, err := sys.Read(path, limit)
	return regular(content, info.Mode().Perm()), err
}

// putAt makes path hold f in one step, so a hook that is running never sees half a program.
func (f file) putAt(path string) error {
	switch {
	case !f.exists:
		return sys.Remove(path)
	case f.mode == fs.ModeDir:
		return os.Mkdir(path, 0o700)
	case f.isLink():
		return sys.ReplaceLink(f.content, path)
	}
	err := sys.Replace(path, filepath.Dir(path), []byte(f.content), f.mode)
	if errors.Is(err, syscall.EBUSY) { // a mounted file, as in a dev container, can only be written in place
		return os.WriteFile(path, []byte(f.content), f.mode)
	}
	return err
}

// Change is one step of a Plan.
type Change struct {
	Action string `json:"action"` // create, update, back up, restore or remove
	Path   string `json:"path"`
	Diff   string `json:"diff,omitempty"` // for a settings file

	before, after file
	silent        bool
}

// Plan is everything that a run would change, worked out before it changes anything.
type Plan struct {
	Changes []Change `json:"changes"`
	Notes   []string `json:"notes"`

	// emptied are directories to remove afterwards, if nothing is left in them.
	emptied []string
}

func newPlan() *Plan { return &Plan{Changes: []Change{}, Notes: []string{}} }

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// set plans for path to hold after. It returns the step, which is a dummy if nothing is to be done.
func (p *Plan) set(path string, before, after file) *Change {
	if before.same(after) {
		return &Change{}
	}
	action := "update"
	if !before.exists {
		action = "create"
	} else if !after.exists {
		action = "remove"
	}
	p.Changes = append(p.Changes, Change{Action: action, Path: path, before: before, after: after})
	return &p.Changes[len(p.Changes)-1]
}

func (p *Plan) setSettings(path string, before, after file) {
	p.set(path, before, after).Diff = string(diff.Diff(path, []byte(before.content), path, []byte(after.content)))
}

// backUp plans a copy of f under a name that starts with base, and returns that name.
func (p *Plan) backUp(base string, f file) string {
	base += ".bak." + time.Now().UTC().Format("20060102_150405")
	path := base
	for n := 2; sys.Exists(path); n++ {
		path = base + "_" + strconv.Itoa(n)
	}
	p.set(path, file{}, f).Action = "back up"
	return path
}

// apply carries the plan out. If a step fails, it undoes those before it.
func (p *Plan) apply() error {
	var undo []func() error
	for _, c := range p.Changes {
		err := c.checkUnchanged()
		if err == nil && c.after.exists {
			err = makeParents(c.Path, &undo)
		}
		if err == nil {
			err = c.after.putAt(c.Path)
		}
		if err != nil {
			return rollBack(fmt.Errorf("cannot %s %s: %w", c.Action, c.Path, err), undo)
		}
		undo = append(undo, func() error { return c.before.putAt(c.Path) })
	}
	for _, dir := range p.emptied {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // it stays if it holds anything
		}
	}
	return nil
}

// checkUnchanged guards settings, which a running client also writes.
func (c Change) checkUnchanged() error {
	if c.Diff == "" {
		return nil
	}
	now, err := look(c.Path, maxFile)
	if err == nil && now != c.before {
		err = errors.New("something else changed it just now; run this again")
	}
	return err
}

func makeParents(path string, undo *[]func() error) error {
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeParents(dir, undo); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	*undo = append(*undo, func() error { return os.Remove(dir) })
	return nil
}

func rollBack(cause error, undo []func() error) error {
	var failed error
	for _, step := range slices.Backward(undo) {
		failed = errors.Join(failed, step())
	}
	if failed != nil {
		return fmt.Errorf("%w; and not everything could be put back: %w", cause, failed)
	}
	return fmt.Errorf("%w; everything is as it was", cause)
}

// Print lists the changes, with the settings' diff if they are only planned.
func (p *Plan) Print(w io.Writer, dryRun bool) {
	past := map[string]string{
		"create":  "created",
		"update":  "updated",
		"back up": "backed up to",
		"restore": "restored",
		"remove":  "removed",
	}
	listed := false
	for _, c := range p.Changes {
		if c.silent {
			continue
		}
		listed = true
		if !dryRun {
			fmt.Fprintln(w, past[c.Action], text.Path(c.Path))
			continue
		}
		fmt.Fprintln(w, "would", c.Action, text.Path(c.Path))
		fmt.Fprint(w, c.Diff)
	}
	if !listed {
		fmt.Fprintln(w, "nothing to change")
	}
	for _, note := range p.Notes {
		fmt.Fprintln(w, "note:", text.Printable(note))
	}
}
