package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

const cachePrefix = ".ctx_sl_"

func (s *Store) cachePath(id string) string { return filepath.Join(s.SessionsDir(), cachePrefix+id) }

func (s *Store) isCache(name string) bool {
	return s.Cache(strings.TrimPrefix(name, cachePrefix), time.Time{}).Window > 0
}

// Cache returns the status line's figures for a session, or the zero Cache.
func (s *Store) Cache(id string, now time.Time) meter.Cache {
	content, modified, err := sys.Read(s.cachePath(id), 4<<10)
	if err != nil || !strings.HasSuffix(content, "\n") {
		return meter.Cache{}
	}
	c := meter.Cache{Percent: -1, Age: now.Sub(modified)}
	for line := range strings.Lines(content) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		n, _ := strconv.ParseInt(value, 10, 64) // 0 is unknown
		switch key {
		case "window":
			c.Window = n
		case "tokens":
			c.Tokens = n
		case "pct":
			c.Percent = n
		case "at":
			c.At = n
		case "model":
			c.Model = value
		}
	}
	return c
}

// SaveCache replaces the figures. The file is disposable, so it is renamed with no sync.
func (s *Store) SaveCache(id string, c meter.Cache) error {
	content := fmt.Sprintf("v=1\nwindow=%d\ntokens=%d\npct=%d\nat=%d\nmodel=%s\n", c.Window, c.Tokens, c.Percent, c.At, c.Model)
	return s.inSessionsDir(func(string) error {
		temp := s.cachePath(id) + "." + strconv.Itoa(os.Getpid())
		file, _, err := sys.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		_, err = file.WriteString(content)
		if err = errors.Join(err, file.Close()); err == nil {
			// Renaming over a file makes ext4 flush it, which costs more than the whole tool.
			_ = os.Remove(s.cachePath(id))
			err = os.Rename(temp, s.cachePath(id))
		}
		if err != nil {
			_ = os.Remove(temp)
		}
		return err
	})
}

// DropCache forgets the figures.
func (s *Store) DropCache(id string) {
	_ = os.Remove(s.cachePath(id)) // usually there is none
}
