// Package session is the policy of handoff: it catches sessions up, publishes handoffs, carries
// items from one to the next, and decides what a new session is given.
package session

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Session is one run of a tool in a project, on behalf of a client session if ID is set.
type Session struct {
	*cli.Call
	ID    string
	Store *store.Store
	Now   time.Time

	gone     bool          // the session's root has been deleted, and Store is the main checkout's
	deadline time.Time     // for catching up; zero for none
	patience time.Duration // for git, and for each lock
	git      *git
	main     func() *Session
}

// Open finds the session and its project. id is from the command line, if there was one.
func Open(c *cli.Call, id string) (*Session, error) {
	s := &Session{Call: c, ID: cmp.Or(id, c.Payload.Session, c.Env.Session), Now: time.Now().UTC(), patience: 10 * time.Second}
	if s.ID != "" && !claudecode.ValidID(s.ID) {
		return nil, claudecode.InvalidID(s.ID)
	}
	switch c.Payload.Event {
	case claudecode.SessionEnd: // the client allows 1.5 s, and the next load catches up
		s.deadline, s.patience = s.Now.Add(400*time.Millisecond), 700*time.Millisecond
	case claudecode.UserPromptSubmit: // the user is waiting
		s.patience = 2 * time.Second
	}
	project, err := s.findProject()
	if err != nil {
		return nil, err
	}
	s.use(project)
	return s, nil
}

func (s *Session) use(project repo.Project) {
	s.Store = store.Open(project, s.Env)
	s.git = newGit(s)
	s.main = sync.OnceValue(func() *Session {
		main := *s
		main.use(project.MainCheckout())
		return &main
	})
}

// as acts for another session of the same project.
func (s *Session) as(id string) *Session {
	other := *s
	other.ID = id
	return &other
}

// fromClient reports whether the client itself is speaking of this session.
func (s *Session) fromClient() bool { return s.ID != "" && s.ID == s.Payload.Session }

func (s *Session) findProject() (repo.Project, error) {
	p, user := s.Payload, store.OpenUser(s.Env)
	recorded := ""
	if s.ID != "" {
		recorded = user.RootOf(s.ID)
	}
	// Hooks are told where the client was launched. Commands are not, and run wherever the model went.
	known := []string{recorded, s.Env.ProjectDir}
	if s.fromClient() {
		known = []string{s.Env.ProjectDir, p.ProjectDir, recorded}
	}
	if p.Source != "" && p.Source != claudecode.Compact {
		known = []string{s.Env.ProjectDir}
	}
	candidates := append(slices.Clip(known), p.Cwd)
	vanished := slices.ContainsFunc(known, func(dir string) bool { return dir != "" && s.IsHook() && !sys.IsDir(dir) })
	if !vanished {
		candidates = append(candidates, ".")
	}
	i := slices.IndexFunc(candidates, sys.IsDir)
	if i < 0 {
		return repo.Project{}, cli.ErrSilent
	}
	project := repo.Find(candidates[i])
	if s.Settings.FollowWorktree && p.Cwd != candidates[i] && project.InGit() && sys.IsDir(p.Cwd) {
		if here := repo.Find(p.Cwd); here.Linked() && here.Main == project.Main || candidates[i] == recorded && here.Root == project.Main {
			project = here
		}
	}
	if s.Settings.Anchor == "common" {
		project = project.MainCheckout()
	}
	if s.Settings.Debug {
		s.Warnf("root=%q anchor=%q in_git=%t", project.Root, candidates[i], project.InGit())
	}
	s.gone = vanished && p.Event == claudecode.SessionEnd
	if s.fromClient() && s.IsHook() && !s.gone && recorded != project.Root {
		_ = user.SetRoot(s.ID, project.Root) // without it, commands use their working directory
	}
	return project, nil
}

// worktree is how a State names this root.
func (s *Session) worktree() string {
	if s.Store.Linked() {
		return s.Store.Root
	}
	return ""
}

// running reports whether a session's client is alive and has started no other since.
func (s *Session) running(state *store.State, all []store.State) bool {
	if state.ID == s.ID {
		return true
	}
	if state.Ended != "" || state.PID == 0 || slices.ContainsFunc(all, func(other store.State) bool {
		return sameClient(&other, state) && other.Attached.After(state.Attached)
	}) {
		return false
	}
	// The client's sandbox hides every process from a command, its own client included.
	if !s.IsHook() && s.Env.PID != 0 && sys.ProcessStart(s.Env.PID) == "" {
		return true
	}
	return state.ProcessStart != "" && sys.ProcessStart(state.PID) == state.ProcessStart
}

func sameClient(a, b *store.State) bool { return a.PID == b.PID && a.ProcessStart == b.ProcessStart }

func (s *Session) projectsDir() string {
	return cmp.Or(s.Settings.ProjectsDir, s.Env.UserDir("projects"))
}

func fileSize(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}
