package claudecode

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Transcript is a session's file on disk.
type Transcript struct {
	Session  string
	Path     string
	Modified time.Time
}

// FindTranscripts returns the files of one session under any project directory, newest first.
func FindTranscripts(projectsDir, session string) (found []Transcript) {
	dirs, _ := os.ReadDir(projectsDir) // none, if it cannot be read
	for _, dir := range dirs {
		path := filepath.Join(projectsDir, dir.Name(), session+".jsonl")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, Transcript{session, path, info.ModTime()})
		}
	}
	return NewestFirst(found)
}

// ProjectTranscripts returns the sessions that may have been launched in root or below it,
// newest first. Directory names are lossy, so the caller must check where each one ran.
func ProjectTranscripts(projectsDir, root string) (found []Transcript) {
	name := text.Head(projectName(root), 200)
	dirs, _ := os.ReadDir(projectsDir) // none, if it cannot be read
	for _, dir := range dirs {
		if strings.HasPrefix(dir.Name(), name) {
			found = append(found, TranscriptsIn(filepath.Join(projectsDir, dir.Name()))...)
		}
	}
	return NewestFirst(found)
}

// TranscriptsIn returns the sessions in one project directory, newest first.
func TranscriptsIn(dir string) (found []Transcript) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		session, ok := strings.CutSuffix(file.Name(), ".jsonl")
		if info, err := file.Info(); ok && err == nil && info.Mode().IsRegular() && ValidID(session) && !strings.HasPrefix(session, "agent-") {
			found = append(found, Transcript{session, filepath.Join(dir, file.Name()), info.ModTime()})
		}
	}
	return NewestFirst(found)
}

// InProjectDir reports whether the client filed a transcript under exactly this root.
func InProjectDir(transcript, root string) bool {
	return filepath.Base(filepath.Dir(transcript)) == projectName(root)
}

// NewestFirst sorts a list in place, and returns it.
func NewestFirst(list []Transcript) []Transcript {
	slices.SortFunc(list, func(a, b Transcript) int { return b.Modified.Compare(a.Modified) })
	return list
}

func projectName(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if unit < 128 && text.IsAlnum(byte(unit)) {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	return string(name)
}

// SubagentTranscripts returns the files of a session's subagents. Older clients kept them
// beside the session's own, where only the ids of agents tell whose they are.
func SubagentTranscripts(transcript string, agents []string) (paths []string) {
	_ = filepath.WalkDir(filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "subagents"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl") {
			paths = append(paths, path)
		}
		return nil // most sessions have no such directory
	})
	for _, agent := range agents {
		path := filepath.Join(filepath.Dir(transcript), "agent-"+agent+".jsonl")
		if _, err := os.Stat(path); err == nil && ValidID(agent) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
