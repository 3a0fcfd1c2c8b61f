package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// The search index's file is known here, since forgetting must remove it without linking SQLite.

// IndexPath names a project's index.
func (h Home) IndexPath(project string) string {
	return filepath.Join(h.CacheDir(), "index", project+".db")
}

// LockIndex waits long enough for another run's indexing of a large archive.
func LockIndex(path string) (unlock func(), err error) {
	if err := sys.MakeDirs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return sys.Lock(path+".lock", 10*time.Minute)
}

// RemoveIndex deletes an index, with its free pages and its journal. Hold its lock.
func RemoveIndex(path string) error {
	return errors.Join(os.RemoveAll(path+"-journal"), os.RemoveAll(path))
}

// RemoveIndexes deletes every project's.
func (h Home) RemoveIndexes() (err error) {
	dir := filepath.Dir(h.IndexPath(""))
	for _, name := range sys.Names(dir) {
		if !strings.HasSuffix(name, ".db") {
			continue
		}
		unlock, failed := LockIndex(filepath.Join(dir, name))
		if failed == nil {
			failed = RemoveIndex(filepath.Join(dir, name))
			unlock()
		}
		err = errors.Join(err, failed)
	}
	return err
}
