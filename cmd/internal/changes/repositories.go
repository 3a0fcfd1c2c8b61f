package changes

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

const maxRepositories = 8

// otherRepositories returns those, beside the project's own, in which a session may have changed
// something. git is already being asked about each.
func otherRepositories(root string, s Session, limit time.Duration) (others []*repo.Asker) {
	dirs := slices.Clone(s.Digest.Dirs)
	for _, f := range s.Digest.Files[max(0, len(s.Digest.Files)-200):] {
		dirs = append(dirs, filepath.Dir(f.Path))
	}
	if s.RanShell {
		dirs = append(dirs, innerRepositories(root)...)
	}
	slices.Sort(dirs)
	roots := []string{root}
	for _, dir := range slices.Compact(dirs) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(root, dir)
		}
		if dir == root || !sys.IsDir(dir) || len(others) == maxRepositories {
			continue
		}
		checkout := repo.Find(dir)
		// A repository around the project, such as one for dotfiles, is not the session's work.
		_, around := repo.Within(checkout.Root, root)
		if checkout.InGit() && !around && !slices.Contains(roots, checkout.Root) {
			roots = append(roots, checkout.Root)
			other := repo.NewAsker(checkout, limit, store.OwnPrefix)
			go func() { _, _ = other.Status() }() // whoever needs the answer gets its error
			others = append(others, other)
		}
	}
	return others
}

// innerRepositories returns those directly under the root, which a command can change without entering.
func innerRepositories(root string) (dirs []string) {
	entries, _ := os.ReadDir(root) // none, if it cannot be read
	for _, entry := range entries[:min(200, len(entries))] {
		if entry.IsDir() && sys.Exists(filepath.Join(root, entry.Name(), ".git")) {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs
}
