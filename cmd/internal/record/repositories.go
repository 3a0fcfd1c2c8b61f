package record

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
)

const maxRepositories = 8

// otherRepositories returns those, beside the project's own, in which a session may have changed
// something. git is already being asked about each.
func otherRepositories(p *project.Project, d *digest.Digest, ranShell bool) (others []*project.Project) {
	dirs := slices.Clone(d.Dirs)
	for _, f := range d.Files[max(0, len(d.Files)-200):] {
		dirs = append(dirs, filepath.Dir(f.Path))
	}
	if ranShell {
		dirs = append(dirs, innerRepositories(p)...)
	}
	slices.Sort(dirs)
	roots := []string{p.Store.Root}
	for _, dir := range slices.Compact(dirs) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(p.Store.Root, dir)
		}
		if dir == p.Store.Root || !sys.IsDir(dir) || len(others) == maxRepositories {
			continue
		}
		checkout := repo.Find(dir)
		// A repository around the project, such as one for dotfiles, is not the session's work.
		_, around := repo.Within(checkout.Root, p.Store.Root)
		if checkout.InGit() && !around && !slices.Contains(roots, checkout.Root) {
			roots = append(roots, checkout.Root)
			other := p.At(checkout)
			other.Git.Start(project.Status)
			others = append(others, other)
		}
	}
	return others
}

// innerRepositories returns those directly under the root, which a command can change without entering.
func innerRepositories(p *project.Project) (dirs []string) {
	entries, _ := os.ReadDir(p.Store.Root) // none, if it cannot be read
	for _, entry := range entries[:min(200, len(entries))] {
		if entry.IsDir() && sys.Exists(filepath.Join(p.Store.Root, entry.Name(), ".git")) {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs
}
