package dump

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Path returns where a session's dump is.
func Path(s *store.Store, id string) string { return PathIn(s.SessionsDir(), id) }

// PathIn names a session's dump in any directory.
func PathIn(dir, id string) string { return filepath.Join(dir, store.DumpPrefix+id+".md") }

// Exists reports whether a session has a dump that we or the bash tool wrote.
func Exists(s *store.Store, id string) bool {
	file, _, err := sys.Open(Path(s, id), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(title))
	_, _ = file.Read(start) // too short is not ours
	return string(start) == title
}

// WriteTail makes data the end of a session's dump from offset on. Hold the session's journal.
func WriteTail(s *store.Store, id string, offset int64, data []byte) error {
	file, size, err := open(Path(s, id))
	if err != nil {
		return err
	}
	defer file.Close()
	// The part that needs new space goes first, so that a full disk leaves the file as it was.
	overlap := max(0, min(size-offset, int64(len(data))))
	if _, err := file.WriteAt(data[overlap:], offset+overlap); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	if _, err := file.WriteAt(data[:overlap], offset); err != nil {
		return err
	}
	if end := offset + int64(len(data)); end < size {
		return file.Truncate(end)
	}
	return nil
}

// open removes a symlink that stands in the dump's place, and never follows it.
func open(path string) (file *os.File, size int64, err error) {
	file, info, err := sys.Open(path, os.O_RDWR|os.O_CREATE)
	if errors.Is(err, sys.ErrNotRegular) && os.Remove(path) == nil {
		file, info, err = sys.Open(path, os.O_RDWR|os.O_CREATE)
	}
	if err != nil {
		return nil, 0, err
	}
	if info.Mode().Perm()&0o077 != 0 {
		_ = file.Chmod(0o600) // some file systems have no modes
	}
	return file, info.Size(), nil
}

// Share makes a worktree's dump and the main checkout's one file, where hard links work:
// the bash tool kept it in the worktree, and scripts look for it there.
func Share(s *store.Store, id string) {
	dir := s.WorktreeSessionsDir()
	if dir == "" || os.Link(Path(s, id), PathIn(dir, id)) == nil || sys.Exists(Path(s, id)) {
		return
	}
	_ = os.Link(PathIn(dir, id), Path(s, id))
	_ = os.Link(bashCursorPath(dir, id), bashCursorPath(s.SessionsDir(), id))
}

// Files returns the paths that may hold a session's dump. shared says that it ran in this worktree.
func Files(s *store.Store, id string, shared bool) []string {
	var paths []string
	if Exists(s, id) {
		paths = append(paths, Path(s, id))
	}
	if shared && s.WorktreeSessionsDir() != "" {
		paths = append(paths, PathIn(s.WorktreeSessionsDir(), id))
	}
	return append(paths, bashCursorPath(s.SessionsDir(), id))
}

// End returns about the last n bytes of a session's dump, fit to show.
func End(s *store.Store, id string, n int64) string {
	file, info, err := sys.Open(Path(s, id), os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	tail := make([]byte, min(info.Size(), n))
	read, _ := file.ReadAt(tail, info.Size()-int64(len(tail))) // use what there is
	return ForReading(string(tail[:read]))
}
