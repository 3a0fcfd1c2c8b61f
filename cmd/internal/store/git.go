package store

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
)

// Git asks git each question once, and all within one time limit.
type Git struct {
	*repo.Asker
	tracking func() repo.Tracking
	ignored  func() bool
}

// NewGit starts no process. pin is the pin's path, if it lies inside the project.
func NewGit(s *Store, limit time.Duration, pin func() (name string, inside bool)) *Git {
	g := &Git{Asker: repo.NewAsker(s.Checkout, limit, OwnPrefix)}
	g.tracking = sync.OnceValue(func() repo.Tracking {
		paths := []string{CurrentPath, HistoryPath, SessionsPath, ExportPath}
		if name, inside := pin(); inside {
			paths = append(paths, name)
		}
		return s.Tracking(g.Context(), paths...)
	})
	g.ignored = sync.OnceValue(func() bool { return g.Ignores(CurrentPath) })
	return g
}

// Question is something that git can be asked ahead of time.
type Question int

// The questions.
const (
	AskStatus Question = iota
	AskTracking
	AskIgnored
	AskRecent
)

// Start asks in the background, so that the answers are ready when they are needed.
func (g *Git) Start(questions ...Question) {
	for _, question := range questions {
		go func() {
			// Whoever needs an answer gets its error.
			switch question {
			case AskStatus:
				_, _ = g.Status()
			case AskTracking:
				g.tracking()
			case AskIgnored:
				g.ignored()
			case AskRecent:
				_, _ = g.Recent()
			}
		}()
	}
}

// InferIgnored spares a process. If the current handoff is there, untracked and absent from
// git status, that is git's word that it ignores the file.
func (g *Git) InferIgnored() {
	g.ignored = func() bool {
		status, err := g.Status()
		return err == nil && !slices.Contains(status.Hidden, CurrentPath) && g.tracking().Untracked(CurrentPath)
	}
}

// Tracking says which of our files git tracks.
func (g *Git) Tracking() repo.Tracking { return g.tracking() }

// IgnoresCurrent reports whether git ignored the current handoff when it was first asked.
func (g *Git) IgnoresCurrent() bool { return g.ignored() }

// Tracked reports whether git tracks a handoff of this project, which may then have come with a clone.
func (g *Git) Tracked(h *Handoff) bool {
	name, inside := repo.Within(g.Root, h.Path)
	return inside && strings.HasPrefix(name, OwnPrefix) && g.tracking().Tracked(name)
}
