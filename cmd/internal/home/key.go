package home

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

const keyName = "handoff_secret"

// KeyPath returns where the signing key is, given HANDOFF_SECRET_FILE.
func (h Home) KeyPath(override string) string {
	switch {
	case override != "":
		return override
	case h.BashHome != "":
		return filepath.Join(h.BashHome, keyName)
	}
	return h.defaultKeyPath()
}

// defaultKeyPath is the one place that no project's settings can choose. The bash tool ignored
// CLAUDE_CONFIG_DIR, so its key is used where it lies.
func (h Home) defaultKeyPath() string {
	path := h.Path(keyName)
	if !h.CustomDir || h.UserHome == "" || sys.Exists(path) {
		return path
	}
	if old := filepath.Join(h.UserHome, ".claude", keyName); sys.Exists(old) {
		return old
	}
	return path
}

// Key returns the signing key, creating it if asked. It refuses one that the project could have supplied.
func (h Home) Key(checkout repo.Checkout, override string, create bool) ([]byte, error) {
	path := h.KeyPath(override)
	if path != h.defaultKeyPath() {
		if checkout.Holds(path) || !filepath.IsAbs(path) {
			return nil, fmt.Errorf("the key %s is inside the project or not an absolute path; unset HANDOFF_SECRET_FILE or CLAUDE_HOME, or point it elsewhere", path)
		}
	}
	return ReadKey(path, create)
}

// ReadKey reads a key file and repairs its mode.
func ReadKey(path string, create bool) ([]byte, error) {
	if create && !sys.Exists(path) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("cannot create the key: %w", err)
		}
	}
	content, _, err := sys.Read(path, 64<<10)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no key at %s; run handoff-install", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the key: %w", err)
	}
	if info, err := os.Lstat(path); err == nil && sys.HasModes && info.Mode().Perm()&0o077 != 0 {
		if err := os.Chmod(path, 0o600); err != nil {
			return nil, fmt.Errorf("the key is open to others: %w", err)
		}
	}
	content = strings.TrimRight(content, "\n")
	if content == "" {
		return nil, fmt.Errorf("the key %s is empty; delete it and run handoff-install", path)
	}
	return []byte(content), nil
}

func createKey(path string) error {
	dir := filepath.Dir(path)
	if err := sys.MakeDirs(dir); err != nil {
		return err
	}
	// Two first writers must end up with one key.
	unlock, err := sys.LockDir(dir, 10*sys.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	if sys.Exists(path) {
		return nil
	}
	return sys.Replace(path, dir, []byte(NewKey()), 0o600)
}

// NewKey returns the content of a new key file.
func NewKey() string {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it cannot fail
	return hex.EncodeToString(secret) + "\n"
}
