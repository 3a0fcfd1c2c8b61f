package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Tracking asks git which of some paths it tracks, unless its index is as it was at the last
// answer. That spares a start the process which the exit before it ran.
// The answer is kept outside the project, where a clone cannot supply one.
func (s *Store) Tracking(ctx context.Context, paths ...string) repo.Tracking {
	stamp := s.IndexStamp()
	if stamp == "" {
		return s.Track(ctx, paths...)
	}
	path := filepath.Join(s.fallbackDir(s.Root), "tracked")
	// Only the usual answer is kept: that git tracks none of them.
	none := "v=1 " + stamp + " " + text.Hash(strings.Join(paths, "\n")) + "\n"
	if known, _, _ := sys.Read(path, 1<<10); known == none {
		return s.NoneTracked()
	}
	tracking := s.Track(ctx, paths...)
	if tracking.Err == nil && len(tracking.Files) == 0 && sys.MakeDirs(filepath.Dir(path)) == nil {
		_ = os.WriteFile(path, []byte(none), 0o600) // a missing or torn answer is asked for again
	}
	return tracking
}
