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

// Exists reports whether a file is a dump, and so ours to delete.
func Exists(path string) bool {
	return Size(path) > 0 && string(sys.Head(path, len(title))) == title
}

// Size returns that of a dump, or 0 if anything else stands in its place.
func Size(path string) int64 {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// Flush adds what has been collected to the dump at a path, and then provisional, which the next
// Flush replaces. A new dump begins with header. Hold the session's log, whose next commit makes the
// new length count: whatever a killed hook leaves here is cut off and written again.
func (w *Writer) Flush(path string, header func() string, provisional []byte) error {
	asCommitted := w.Size == w.Length+int64(len(provisional)) && w.Len() == 0
	if asCommitted && Size(path) == w.Size {
		return nil
	}
	data := w.Bytes()
	if w.Length == 0 {
		data = append([]byte(header()), data...)
	}
	if err := writeTail(path, w.Length, append(data, provisional...)); err != nil {
		return err
	}
	w.Length += int64(len(data))
	w.Size = w.Length + int64(len(provisional))
	w.Reset()
	return nil
}

// writeTail makes data the end of a file from offset on.
func writeTail(path string, offset int64, data []byte) error {
	file, size, err := open(path)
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
