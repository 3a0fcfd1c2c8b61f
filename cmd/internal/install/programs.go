package install

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

const module = "github.com/handoff-toolkit/handoff"

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// programs returns what to put in bin under each name: copies, or links if that is asked and safe.
func (in *Installer) programs(p *Plan, bin string, linked bool) (map[string]file, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(repo.Resolve(self))
	if slices.ContainsFunc(installd.Programs, func(name string) bool { return !sys.Exists(filepath.Join(dir, executable(name))) }) {
		source, err := sourceDir()
		if err != nil {
			return nil, fmt.Errorf("the other programs are not in %s, and %w", dir, err)
		}
		dir = filepath.Join(source, "bin")
		if !linked || in.DryRun || temporary(source) {
			if dir, err = os.MkdirTemp("", "handoff-build-"); err != nil {
				return nil, err
			}
			defer os.RemoveAll(dir)
		}
		compiler := builder{in.warnf}
		if err := compiler.build(source, dir); err != nil {
			return nil, err
		}
	}
	if linked && temporary(dir) {
		p.notef("the programs are copied, not linked, because %s is a temporary directory", dir)
	}
	linked = linked && !temporary(dir) && dir != repo.Resolve(bin)
	files := map[string]file{}
	for _, name := range installd.Programs {
		name = executable(name)
		files[name] = link(filepath.Join(dir, name))
		if !linked {
			content, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			files[name] = regular(string(content), 0o755)
		}
	}
	return files, nil
}

func temporary(dir string) bool {
	return slices.ContainsFunc([]string{os.TempDir(), "/tmp", "/var/tmp", "/var/folders", "/dev/shm"}, func(temp string) bool {
		_, inside := repo.Within(repo.Resolve(temp), repo.Resolve(dir))
		return inside
	})
}

// isOurProgram goes by the module's path, which Go writes into each binary.
func isOurProgram(path string, f file) bool {
	if !f.isLink() {
		return strings.Contains(f.content, module+"/cmd/")
	}
	content, err := os.ReadFile(path)
	return err != nil || isOurProgram(path, regular(string(content), 0))
}

func (in *Installer) programPath(name string) string {
	return filepath.Join(in.dir, "bin", executable(name))
}

func (in *Installer) planPrograms(p *Plan, r *record) error {
	if in.Link || in.Copy { // otherwise the last install's choice stands
		r.Linked = in.Link
	}
	files, err := in.programs(p, in.bin, r.Linked)
	if err != nil {
		return err
	}
	for _, name := range installd.Programs {
		path := in.programPath(name)
		before, err := look(path, maxFile)
		if err != nil {
			return err
		}
		if before.exists && !isOurProgram(path, before) {
			r.Displaced[path] = p.backUp(path, before)
		}
		p.set(path, before, files[executable(name)])
	}
	if !in.home.CustomDir {
		return nil
	}
	return in.planMarker(p, regular("v=1\n", 0o600))
}

// planMarker writes or removes what tells the programs that they belong to this directory.
func (in *Installer) planMarker(p *Plan, after file) error {
	path := filepath.Join(in.dir, "bin", home.Marker)
	before, err := look(path, maxFile)
	p.set(path, before, after).silent = true
	return err
}
