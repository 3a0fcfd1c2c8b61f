package claudecode

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Transcripts implements [agent.Agent].
func (a *Agent) Transcripts(q agent.Query) []agent.Transcript {
	switch {
	case q.Parent != "":
		return ofSubagents(q)
	case q.Beside != "":
		return agent.NewestFirst(inDir(filepath.Dir(q.Beside), false))
	case q.All:
		return agent.NewestFirst(a.ofAllProjects())
	case q.Root != "":
		return agent.NewestFirst(a.ofProject(q.Root))
	}
	return agent.NewestFirst(a.ofSession(q.Session))
}

func (a *Agent) ofSession(session string) (found []agent.Transcript) {
	dirs, _ := os.ReadDir(a.projectsDir()) // none, if it cannot be read
	for _, dir := range dirs {
		path := filepath.Join(a.projectsDir(), dir.Name(), session+".jsonl")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, agent.Transcript{Session: session, Path: path, Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return found
}

func (a *Agent) ofProject(root string) (found []agent.Transcript) {
	name := projectName(root)
	dirs, _ := os.ReadDir(a.projectsDir()) // none, if it cannot be read
	for _, dir := range dirs {
		// The client cuts a long name, and adds a hash.
		if filed := driveInUpperCase(dir.Name()); strings.HasPrefix(filed, text.Head(name, 200)) {
			found = append(found, inDir(filepath.Join(a.projectsDir(), dir.Name()), filed == name)...)
		}
	}
	return found
}

func inDir(dir string, exact bool) (found []agent.Transcript) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		session := text.Between(file.Name(), "", ".jsonl")
		if !agent.ValidID(session) || strings.HasPrefix(session, "agent-") {
			continue
		}
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() {
			path := filepath.Join(dir, file.Name())
			found = append(found, agent.Transcript{
				Session:  session,
				Path:     path,
				Size:     info.Size(),
				Modified: info.ModTime(),
				Exact:    exact,
			})
		}
	}
	return found
}

// projectName is the client's name for the directory that holds a project's transcripts.
func projectName(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if unit < 128 && text.IsAlnum(byte(unit)) {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	return driveInUpperCase(string(name))
}

// driveInUpperCase undoes the "c:" with which some editors start the client.
func driveInUpperCase(name string) string {
	if strings.Index(name, "--") == 1 {
		return strings.ToUpper(name[:1]) + name[1:]
	}
	return name
}

func ofSubagents(q agent.Query) (found []agent.Transcript) {
	dir := filepath.Join(strings.TrimSuffix(q.Parent, ".jsonl"), "subagents")
	for _, id := range q.Subagents {
		name := "agent-" + id + ".jsonl"
		// Older clients kept them beside the session's own file, where only the ids tell whose they are.
		for _, path := range []string{filepath.Join(dir, name), filepath.Join(filepath.Dir(q.Parent), name)} {
			if agent.ValidID(id) && sys.Exists(path) {
				found = append(found, agent.Transcript{Session: name, Path: path})
				break
			}
		}
	}
	if q.OnlyNamed {
		return found
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl") {
			name, _ := filepath.Rel(dir, path) // it lies inside
			found = append(found, agent.Transcript{Session: filepath.ToSlash(name), Path: path})
		}
		return nil // most sessions have no such directory
	})
	return found
}

func (a *Agent) ofAllProjects() (found []agent.Transcript) {
	dirs, _ := os.ReadDir(a.projectsDir()) // none, if it cannot be read
	for _, dir := range dirs {
		found = append(found, inDir(filepath.Join(a.projectsDir(), dir.Name()), false)...)
	}
	return found
}
