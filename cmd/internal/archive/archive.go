// Package archive keeps every session for good, under the user's home: a copy of its log, in a folder for
// the checkout in which it ran. All else in it is a cache. Start at [Open], and then [Project.Copy].
package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Dir is the directory of all folders.
func Dir(h home.Home) string { return h.Path("handoff", "archive") }

// Folder holds the sessions of one checkout.
type Folder struct{ ID, Dir string }

// FolderOf names a checkout's.
func FolderOf(h home.Home, checkout string) Folder {
	return Folder{checkout, filepath.Join(Dir(h), checkout)}
}

// Folders returns all that there are.
func Folders(h home.Home) (folders []Folder) {
	for _, name := range sys.Names(Dir(h)) {
		if policy.ValidID(name) {
			folders = append(folders, FolderOf(h, name))
		}
	}
	return folders
}

// SessionPath names a session's file.
func (f Folder) SessionPath(id string) string { return filepath.Join(f.Dir, "sessions", id+".jsonl") }

// CachePath names the cache of its facts.
func (f Folder) CachePath(id string) string { return filepath.Join(f.Dir, "digests", id+".json") }

// Sessions returns the ids of those that have a file.
func (f Folder) Sessions() (ids []string) {
	for _, name := range sys.Names(filepath.Join(f.Dir, "sessions")) {
		if id := text.Between(name, "", ".jsonl"); agent.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ShellID stands for a session, for the Notes that were saved from a plain shell in a checkout.
func ShellID(checkout string) string { return "_shell-" + checkout }

// IsShell reports whether an id is such a one.
func IsShell(id string) bool { return strings.HasPrefix(id, "_shell") }

// Project is the folders of one project's checkouts.
type Project struct {
	policy.Project
	// Folders has one for each member, in the same order.
	Folders []Folder

	policy policy.Policy
}

// Open touches nothing on disk.
func Open(h home.Home, project policy.Project) Project {
	p := Project{Project: project, policy: policy.At(h)}
	for _, c := range project.Members {
		p.Folders = append(p.Folders, FolderOf(h, c.ID))
	}
	return p
}

// Projects returns them all.
func Projects(h home.Home) (projects []Project) {
	for _, project := range policy.At(h).Projects() {
		projects = append(projects, Open(h, project))
	}
	return projects
}

// Key is the same for a project from whichever checkout it is seen.
func (p Project) Key() string {
	return slices.MinFunc(p.Folders, func(a, b Folder) int { return strings.Compare(a.ID, b.ID) }).ID
}

// Find returns the folder that holds a session, or else the one in which it would go.
func (p Project) Find(id string) (f Folder, found bool) {
	for _, f := range p.Folders {
		if agent.ValidID(id) && sys.Exists(f.SessionPath(id)) {
			return f, true
		}
	}
	return p.Folders[0], false
}

// SessionPath names a session's file.
func (p Project) SessionPath(id string) string {
	f, _ := p.Find(id)
	return f.SessionPath(id)
}

// Sessions returns the ids of all that have a file.
func (p Project) Sessions() (ids []string) {
	for _, f := range p.Folders {
		ids = append(ids, f.Sessions()...)
	}
	return ids
}

// On reports whether the project's sessions are archived.
func (p Project) On() bool { return p.Decide("").Why == policy.None }

// Announce tells the user, the first time, what is kept.
func Announce(h home.Home, report sys.Reporter) {
	if marker, err := os.OpenFile(filepath.Join(Dir(h), "announced"), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		marker.Close()
		report.Tellf("requests, replies, commands and Notes are now kept for good in %s, with secrets masked; "+
			"handoff-install --archive off stops that", text.Path(Dir(h)))
	}
}

// TellFailure gives the one line that a failure of the archive gets.
func TellFailure(report sys.Reporter, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the same cause must give the same notice, whichever file met it
	}
	report.TellOnce("the archive cannot be written (" + text.Line(err.Error()) + "), so old sessions are not pruned until it can")
}
