package archive

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// A folder's days are a cache, so that a week's sessions are found without listing all the others. Each day in UTC
// has a file, with the id of each session that was at some time last active on it.

func (f Folder) daysPath(name string) string { return filepath.Join(f.Dir, "days", name) }

// complete names the file that says that no session is missing from them.
const complete = ".complete"

// day is empty for a nil summary.
func (s *Summary) day() string {
	if s == nil {
		return ""
	}
	return slices.MaxFunc([]time.Time{s.Active, s.End}, time.Time.Compare).UTC().Format(time.DateOnly)
}

func (f Folder) listOnDay(s *Summary) error {
	if err := sys.MakeDirs(f.daysPath("")); err != nil {
		return err
	}
	file, _, err := sys.Open(f.daysPath(s.day()), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + s.ID) // after a write that was cut short, it still has its own line
	return errors.Join(err, file.Close())
}

// ActiveSince returns the sessions that did anything from a time on, and a few from just before.
func (f Folder) ActiveSince(since time.Time) (ids []string) {
	first := since.UTC().Format(time.DateOnly)
	if !sys.Exists(f.daysPath(complete)) {
		return f.listAllDays(first)
	}
	for _, day := range sys.Names(f.daysPath("")) {
		if day >= first {
			listed, _, _ := sys.Read(f.daysPath(day), 64<<20) // what cannot be read has none
			ids = append(ids, strings.Fields(listed)...)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool {
		return !agent.ValidID(id) || !sys.Exists(f.SessionPath(id))
	})
}

// listAllDays makes the cache whole, and returns the sessions from a day on.
func (f Folder) listAllDays(first string) (ids []string) {
	var err error
	all := f.Sessions()
	for _, id := range all {
		s := f.Summary(id)
		if s == nil {
			continue
		}
		err = cmp.Or(err, f.listOnDay(s))
		if s.day() >= first {
			ids = append(ids, id)
		}
	}
	if err == nil && len(all) > 0 {
		_ = sys.Swap(f.daysPath(complete), nil) // or this is done again
	}
	return ids
}
