package remote

import (
	"os"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// change is a session whose file is not as it was last looked at.
type change struct {
	project archive.Project
	folder  archive.Folder
	// owner is the checkout under which it goes.
	owner    *policy.Checkout
	id       string
	modified time.Time
}

// archiveSessions goes on after a failure: that session goes with a later push.
func (s *Sync) archiveSessions(projects []archive.Project) {
	for _, project := range projects {
		for _, c := range project.Members {
			if !project.Decide("").MaySend() {
				break
			}
			for _, root := range c.Roots() {
				place := s.p.At(repo.Find(root))
				states := place.CloseEnded()
				place.FirstRun(states)
				if err := place.Life().ArchiveRunning(states); err != nil {
					s.p.Report.Warnf("a session of %s is not up to date: %v", text.Path(root), err)
				}
			}
		}
	}
}

// changes lists those of the projects that may be sent, the newest first. It also finds out whether a file
// that has gone was written anew since, as it is when something is erased from it.
func (s *Sync) changes(projects []archive.Project) (found []change) {
	for _, project := range projects {
		goes := project.Own().Machine == "" && project.Decide("").MaySend()
		for i, folder := range project.Folders {
			owner := project.Members[i]
			if owner.Machine != "" { // a session of theirs was resumed here
				owner = project.Own()
			}
			for _, id := range folder.Sessions() {
				info, err := os.Stat(folder.SessionPath(id))
				done := s.sent.Sessions[id]
				if err != nil || info.Size() == done.Size {
					continue
				}
				if done.Gone && done.Log != "" {
					state, _ := sessionlog.StateAt(folder.SessionPath(id)) // one that cannot be read is not sent
					s.sent.HoldsForgotten = s.sent.HoldsForgotten || state.Log != done.Log
				}
				if goes {
					found = append(found, change{project, folder, owner, id, info.ModTime()})
				}
			}
		}
	}
	if len(found) > 1 {
		for i, c := range found {
			if summary := c.folder.Summary(c.id); summary != nil && !summary.Active.IsZero() {
				found[i].modified = summary.Active
			}
		}
	}
	slices.SortStableFunc(found, func(a, b change) int { return b.modified.Compare(a.modified) })
	return found
}
