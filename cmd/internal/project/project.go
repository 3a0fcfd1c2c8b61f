// Package project opens the project that a run of a tool works on: its root, its files, git and
// the time limits. It hands each of the packages above it the part that that needs. Start at [Open].
package project

import (
	"cmp"
	"path/filepath"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNothingToDo ends a tool at once, with no output and status 0.
var ErrNothingToDo = lifecycle.ErrAnswered

// Options describe one run of a tool.
type Options struct {
	lifecycle.Caller
	Agents   agent.All
	Home     home.Home
	Settings *Settings
	Limits   Limits
	// Program is how this tool was started, which tells two installed copies apart.
	Program string
	// Command spells one of our tools as the model must type it.
	Command func(tool string) string
}

// Limits bound how long a run may take.
type Limits struct {
	// Timeout is for git, and for each lock.
	Timeout time.Duration
	// CatchUp is for reading transcripts; zero is no limit.
	CatchUp time.Duration
}

// LimitsFor returns the limits for a hook, or for a command if there is no event.
func LimitsFor(event agent.Event) Limits {
	switch event {
	case agent.SessionEnd: // the agent allows 1.5 s, and the next load catches up
		return Limits{Timeout: 700 * time.Millisecond, CatchUp: 400 * time.Millisecond}
	case agent.Prompt, agent.ToolDone: // the user is waiting
		return Limits{Timeout: 2 * time.Second}
	default:
		return Limits{Timeout: 10 * time.Second}
	}
}

// Project is one checkout, as one run of a tool sees it.
type Project struct {
	Options
	Report sys.Reporter
	Now    time.Time
	Store  *store.Store
	Git    *store.Git
	// Archive returns the project's part of the archive, and with it the checkout's record, which is made
	// at first sight. It fails if there is none and the home directory cannot be written to.
	Archive func() (archive.Project, error)
	// Gone means that the session's own root has been deleted, and this is the main checkout.
	Gone bool
	// MovedFrom is the root of the project that the session has just left for this one, if any.
	MovedFrom string

	main *Project
	// known means that this release has seen the session before.
	known        bool
	convertRules *sync.Once
}

// Find finds the project, and converts nothing. It starts no process.
func Find(o Options, r sys.Reporter) (*Project, error) {
	if o.Session != "" && !agent.ValidID(o.Session) {
		return nil, agent.InvalidID(o.Session)
	}
	p := &Project{Options: o, Report: r, Now: time.Now().UTC()}
	checkout, err := p.findCheckout()
	if err != nil {
		return nil, err
	}
	return p.At(checkout), nil
}

// Open is Find for a tool that reads or writes sessions. It first converts what an earlier release stored.
func Open(o Options, r sys.Reporter) (*Project, error) {
	p, err := Find(o, r)
	if err != nil {
		return nil, err
	}
	if !p.known {
		p.convert()
	}
	if p.Env.PID != 0 && p.Agent.Traits().HidesSession {
		p.findSession()
	}
	return p, nil
}

// findSession goes by the agent's process: for a command, and for an end under an id that no other hook had.
func (p *Project) findSession() {
	strayEnd := p.Hook.Event == agent.SessionEnd && !sys.Exists(sessionlog.Path(p.Store, p.Session))
	if p.Session != "" && !strayEnd {
		return
	}
	states, _ := sessionlog.List(p.Store)
	id := lifecycle.SessionOfProcess(states, p.Env.PID, sys.ProcessStart(p.Env.PID))
	p.Session = cmp.Or(id, p.Session)
	if strayEnd && id != "" {
		p.Hook = agent.Hook{Event: agent.SessionEnd, Session: id, Cwd: p.Hook.Cwd, Reason: p.Hook.Reason}
	}
}

// At returns the same run in another checkout.
func (p *Project) At(checkout repo.Checkout) *Project {
	other := *p
	other.Store = p.Home.Store(checkout)
	other.main = nil
	other.convertRules = &sync.Once{}
	other.Git = store.NewGit(other.Store, p.Limits.Timeout, other.PinName)
	other.Archive = sync.OnceValues(other.openArchive)
	return &other
}

func (p *Project) openArchive() (archive.Project, error) {
	if migrate.Unconverted(p.Home) {
		if err := migrate.Home(p.Home, p.Agents); err != nil {
			return archive.Project{}, err
		}
	}
	checkout, err := p.Policy().Identify(p.Store)
	if err != nil {
		return archive.Project{}, err
	}
	return archive.Open(p.Home, p.Policy().Project(checkout)), nil
}

// Main returns the main checkout of a linked worktree, and otherwise p.
func (p *Project) Main() *Project {
	if !p.Store.Linked() {
		return p
	}
	if p.main == nil {
		p.main = p.At(p.Store.MainCheckout())
		p.main.Archive = p.Archive
	}
	return p.main
}

// As acts for another session of the same project.
func (p *Project) As(session string) *Project {
	other := *p
	other.Session = session
	return &other
}

// Skill spells one of our skills as the user types it.
func (p *Project) Skill(name string) string { return p.Agent.Traits().SkillPrefix + name }

// ShortPath writes a path for a reader: from the root, if it lies inside.
func (p *Project) ShortPath(path string) string {
	name, _ := p.Store.Name(path)
	if !filepath.IsAbs(path) {
		name = path
	}
	return text.Path(name)
}

// PinName returns the pin's path: from the root if it lies inside the project, and otherwise absolute.
func (p *Project) PinName() (name string, inside bool) { return p.Store.Name(p.Settings.PinnedFile) }

// DraftPath names the session's draft: the usual one, unless its agent cannot write there.
func (p *Project) DraftPath() string {
	usual := p.Home.DraftPath(p.Session)
	dir := p.Hook.DraftsDir
	if !p.FromAgent() {
		state, _ := sessionlog.ReadState(p.Store, p.Session)
		dir = state.DraftsDir
	}
	if dir == "" || sys.Exists(usual) {
		return usual
	}
	return filepath.Join(dir, filepath.Base(usual))
}
