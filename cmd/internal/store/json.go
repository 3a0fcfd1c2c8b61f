package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNewer is a stored file of a later format than this release knows. It is never rewritten.
var ErrNewer = errors.New("was written by a newer handoff, and was left as it is; upgrade this one")

// CheckVersion fails if some JSON, which came from path, has a "v" above known.
func CheckVersion(path string, content []byte, known int64) error {
	if version, _ := jsonparser.GetInt(content, "v"); version > known { // 0 if it has none
		return fmt.Errorf("%s %w", path, ErrNewer)
	}
	return nil
}

// ReadJSON reads a file of ours that is at version 1.
func ReadJSON(path string, into any) error { return ReadVersion(path, 1, into) }

// ReadVersion reads a file of ours that is at some version, or at an earlier one.
func ReadVersion(path string, known int64, into any) error {
	content, _, err := sys.Read(path, MaxDocument)
	if err != nil {
		return err
	}
	opening := content
	if strings.HasPrefix(content, `{"v":`) { // as in all that we write
		opening = text.Head(content, 32)
	}
	if err := CheckVersion(path, []byte(opening), known); err != nil {
		return err
	}
	return codec.ParseString(content, into)
}

// WriteJSON replaces a file of ours, and waits for the disk.
func WriteJSON(path string, from any) error {
	content, err := json.Marshal(from)
	if err != nil {
		return err
	}
	if err := sys.MakeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	return sys.Replace(path, filepath.Dir(path), append(content, '\n'), 0o600)
}

// LockDir creates one of our directories under the user's home, and locks it.
func LockDir(dir string) (unlock func(), err error) {
	if err := sys.MakeDirs(dir); err != nil {
		return nil, err
	}
	return sys.Lock(filepath.Join(dir, ".lock"), 30*sys.ShortWait)
}
