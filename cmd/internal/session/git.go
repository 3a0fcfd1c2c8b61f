package session

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// git asks each question once. Start one with go to have the answer ready when it is needed.
type git struct {
	project  repo.Project
	context  func() context.Context
	status   func() (*repo.Status, error)
	tracking func() repo.Tracking
	ignored  func() bool
	recent   func() ([]repo.Commit, error)
	since    map[string]history
	exposed  bool // git status listed the current handoff
}

type history struct {
	commits   []repo.Commit
	rewritten bool
	err       error
}

func newGit(s *Session) *git {
	g := &git{project: s.Store.Project, since: map[string]history{}}
	g.context = sync.OnceValue(func() context.Context {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(s.patience, cancel)
		return ctx
	})
	g.status = sync.OnceValues(func() (*repo.Status, error) {
		status, err := g.project.Status(g.context())
		if err == nil { // they are ignored from the first write on
			status.Changes = slices.DeleteFunc(status.Changes, func(c repo.Change) bool {
				g.exposed = g.exposed || strings.EqualFold(c.Path, store.CurrentPath)
				return c.Code == "??" && strings.HasPrefix(c.Path, ".claude/handoff_")
			})
		}
		return status, err
	})
	g.tracking = sync.OnceValue(func() repo.Tracking {
		paths := []string{store.CurrentPath, store.HistoryPath, store.SessionsPath, store.ExportPath}
		if name, inside := s.pinName(); inside {
			paths = append(paths, name)
		}
		return g.project.Track(g.context(), paths...)
	})
	g.ignored = sync.OnceValue(func() bool { return g.project.Ignores(g.context(), store.CurrentPath) })
	g.recent = sync.OnceValues(func() ([]repo.Commit, error) { return g.project.Recent(g.context(), 10) })
	return g
}

// leftOutOfStatus reports that the current handoff is there, untracked, and absent from git
// status. That is git's word that it ignores the file, and spares asking again.
func (g *git) leftOutOfStatus() bool {
	_, err := g.status()
	return err == nil && !g.exposed && g.tracking().Untracked(store.CurrentPath)
}

func (g *git) Status() (*repo.Status, error) { return g.status() }

func (g *git) Since(base string) ([]repo.Commit, bool, error) {
	h, asked := g.since[base]
	if !asked {
		h.commits, h.rewritten, h.err = g.project.Since(g.context(), base)
		g.since[base] = h
	}
	return h.commits, h.rewritten, h.err
}

func (g *git) branch() string {
	if status, err := g.status(); err == nil {
		return status.Branch
	}
	return ""
}
