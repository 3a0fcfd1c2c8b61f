// Package archive keeps the substance of every session for good, under the user's home: one
// append-only JSON Lines file for each session, and a small summary of it for a start to read.
// Start at [Project.Open] to write and at [Read] to read.
package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Archive is the directory of all projects.
type Archive struct{ Dir string }

// At returns the user's archive. It touches nothing on disk.
func At(h home.Home) Archive { return Archive{h.Path("handoff", "archive")} }

// Project is one project's part of the archive.
type Project struct {
	ID, Dir string
	archive Archive
}

// Project returns the project with an id.
func (a Archive) Project(id string) Project { return Project{id, filepath.Join(a.Dir, id), a} }

// Projects returns them all.
func (a Archive) Projects() (projects []Project) {
	entries, _ := os.ReadDir(a.Dir) // none, if it cannot be read
	for _, entry := range entries {
		if entry.IsDir() && text.IsHex(entry.Name()) {
			projects = append(projects, a.Project(entry.Name()))
		}
	}
	return projects
}

// Info says which project a directory of the archive is.
type Info struct {
	Version int         `json:"v"`
	Name    string      `json:"name"`
	Origin  repo.Origin `json:"origin"`
}

// Info returns what is known. It is empty if the record cannot be read.
func (p Project) Info() (info Info) {
	if store.ReadJSON(filepath.Join(p.Dir, "project.json"), &info) != nil {
		return Info{}
	}
	return info
}

// SetInfo records which project this is.
func (p Project) SetInfo(info Info) error {
	path := filepath.Join(p.Dir, "project.json")
	if err := store.ReadJSON(path, &Info{}); errors.Is(err, store.ErrNewer) {
		return err
	}
	info.Version = 1
	return store.WriteJSON(path, info)
}

const switchName = "switch"

// SetOn turns archiving on or off for every project that has no choice of its own.
func (a Archive) SetOn(on bool) error { return setSwitch(a.Dir, on) }

// SetOn turns archiving on or off for this project.
func (p Project) SetOn(on bool) error { return setSwitch(p.Dir, on) }

func setSwitch(dir string, on bool) error {
	value := "v=1 off\n"
	if on {
		value = "v=1 on\n"
	}
	if err := sys.MakeDirs(dir); err != nil {
		return err
	}
	return sys.Replace(filepath.Join(dir, switchName), dir, []byte(value), 0o600)
}

// On reports whether archiving is on for projects that have no choice of their own.
func (a Archive) On() bool { return isOn(a.Dir) }

// On reports whether the project's sessions are archived.
func (p Project) On() bool { return isOn(p.Dir, p.archive.Dir) }

// isOn takes the first switch that is there. One that cannot be understood is off.
func isOn(dirs ...string) bool {
	for _, dir := range dirs {
		if value, _, err := sys.Read(filepath.Join(dir, switchName), 1<<10); !errors.Is(err, fs.ErrNotExist) {
			return value == "v=1 on\n"
		}
	}
	return true
}

// MarkAnnounced notes that the user has been told what is kept, and reports whether that is news.
func (a Archive) MarkAnnounced() (first bool) {
	marker, err := os.OpenFile(filepath.Join(a.Dir, "announced"), os.O_CREATE|os.O_EXCL, 0o600)
	return err == nil && marker.Close() == nil
}
