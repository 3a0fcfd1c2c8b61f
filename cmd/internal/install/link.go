package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// linkPath is where a link puts the handoff program on most people's PATH.
func (in *Installer) linkPath() string {
	return filepath.Join(in.home.UserHome, ".local", "bin", "handoff")
}

// planLink makes that link, if its directory is on the PATH and no other program there has the name.
func (in *Installer) planLink(p *Plan) {
	isLinkDir := func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(in.linkPath()) }
	onPath := slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), isLinkDir)
	other, err := exec.LookPath("handoff")
	isTaken := sys.Exists(in.linkPath()) || (err == nil && !isOurProgram(other, link("")))
	if onPath && !isTaken && sys.HasModes {
		p.set(in.linkPath(), file{}, link(in.programPath("handoff")))
	}
}

// planLinkRemoval leaves any other file of that name.
func (in *Installer) planLinkRemoval(p *Plan) {
	if target, err := os.Readlink(in.linkPath()); err == nil && target == in.programPath("handoff") {
		p.set(in.linkPath(), link(target), file{})
	}
}
