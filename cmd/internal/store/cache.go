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

const (
	cachePrefix = ".ctx_sl_"
	maxCache    = 2 << 10
)

func (s *Store) cachePath(id string) string { return filepath.Join(s.SessionsDir(), cachePrefix+id) }

func (s *Store) isCache(name string) bool {
	return s.Cache(strings.TrimPrefix(name, cachePrefix), time.Time{}).Window > 0
}

// Cache returns the status line's figures for a session, or the zero Cache.
func (s *Store) Cache(id string, now time.Time) meter.Cache {
	content, modified, err := sys.Read(s.cachePath(id), 2*maxCache)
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

// SaveCache adds the figures in one append, which a reader sees whole or not at all, and the
// last of them count. Replacing the file costs more than the rest of the tool, so that waits
// until it is full.
func (s *Store) SaveCache(id string, c meter.Cache) error {
	record := fmt.Appendf(nil, "v=1\nwindow=%d\ntokens=%d\npct=%d\nat=%d\nmodel=%s\n", c.Window, c.Tokens, c.Percent, c.At, c.Model)
	return s.inSessionsDir(func(dir string) error {
		file, info, err := sys.Open(s.cachePath(id), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
		if err == nil && info.Size()+int64(len(record)) <= maxCache {
			_, err = file.Write(record)
			return errors.Join(err, file.Close())
		}
		if err == nil {
			file.Close()
		}
		return sys.Replace(s.cachePath(id), dir, record, 0o600)
	})
}

// DropCache forgets the figures.
func (s *Store) DropCache(id string) {
	_ = os.Remove(s.cachePath(id)) // usually there is none
}
