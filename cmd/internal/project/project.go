// Package project opens the project that a run of a tool works on: its root, its files, git
// (asked once for each question) and the time limits. Start at [Open].
package project

import (
	"errors"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNothingToDo ends a tool at once, with no output and status 0.
var ErrNothingToDo = errors.New("nothing to do")

// Reporter takes what the user should hear.
type Reporter interface {
	// Tellf says something that the user must see.
	Tellf(format string, args ...any)
	// TellOnce is Tellf for a condition that lasts, which a session's hooks mention only once.
	TellOnce(notice string)
	// Warnf gives a diagnostic, which the user of a hook may never see.
	Warnf(format string, args ...any)
}

// Options describe one run of a tool.
type Options struct {
	// Session is the session that the tool acts for, if any.
	Session string
	// Agent is the one that runs the tool, or whose session is being recorded.
	Agent    agent.Agent
	Agents   agent.All
	Env      agent.Env
	Hook     agent.Hook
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
	case agent.Prompt: // the user is waiting
		return Limits{Timeout: 2 * time.Second}
	default:
		return Limits{Timeout: 10 * time.Second}
	}
}

// Project is one checkout, as one run of a tool sees it.
type Project struct {
	Options
	Report Reporter
	Now    time.Time
	Store  *store.Store
	Git    *Git
	// Gone means that the session's own root has been deleted, and this is the main checkout.
	Gone bool

	// MovedFrom is the root of the project that the session has just left for this one, if any.
	MovedFrom string

	main     *Project
	identity *identity
}

// Open finds the project. It starts no process.
func Open(o Options, r Reporter) (*Project, error) {
	if o.Session != "" && !agent.ValidID(o.Session) {
		return nil, agent.InvalidID(o.Session)
	}
	p := &Project{Options: o, Report: r, Now: time.Now().UTC()}
	checkout, err := p.findCheckout()
	if err != nil {
		return nil, err
	}
	p = p.At(checkout)
	if p.Session == "" && p.Env.PID != 0 && p.Agent.Traits().HidesSession {
		p.Session = p.sessionOfProcess()
	}
	return p, nil
}

// At returns the same run in another checkout.
func (p *Project) At(checkout repo.Checkout) *Project {
	other := *p
	other.Store = p.Home.Store(checkout)
	other.main = nil
	other.identity = &identity{}
	other.Git = newGit(&other)
	return &other
}

// Main returns the main checkout of a linked worktree, and otherwise p.
func (p *Project) Main() *Project {
	if !p.Store.Linked() {
		return p
	}
	if p.main == nil {
		p.main = p.At(p.Store.MainCheckout())
		p.main.identity = p.identity
	}
	return p.main
}

// As acts for another session of the same project.
func (p *Project) As(session string) *Project {
	other := *p
	other.Session = session
	return &other
}

// With acts for a session of another agent.
func (p *Project) With(a agent.Agent) *Project {
	if a == p.Agent {
		return p
	}
	other := *p
	other.Agent = a
	return &other
}

// Skill spells one of our skills as the user types it.
func (p *Project) Skill(name string) string { return p.Agent.Traits().SkillPrefix + name }

// IsHook reports whether an agent is waiting for the answer to an event.
func (p *Project) IsHook() bool { return p.Hook.Event != "" }

// FromAgent reports whether the agent itself is speaking of this session.
func (p *Project) FromAgent() bool { return p.Session != "" && p.Session == p.Hook.Session }

// OutOfTime reports whether reading transcripts must stop.
func (p *Project) OutOfTime() bool {
	return p.Limits.CatchUp > 0 && time.Since(p.Now) > p.Limits.CatchUp
}

// ShortPath writes a path for a reader: from the root, if it lies inside.
func (p *Project) ShortPath(path string) string {
	if relative, inside := repo.Within(p.Store.Root, path); inside {
		return text.Path(relative)
	}
	return text.Path(path)
}

// PinName returns the pin's path: from the root if it lies inside the project, and otherwise absolute.
func (p *Project) PinName() (name string, inside bool) {
	name = p.Settings.PinnedFile
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.Store.Root, name)
	}
	if relative, inside := repo.Within(p.Store.Root, name); inside {
		return relative, true
	}
	return name, false
}

// Text decodes a file that a person saved, and tells them if some of it cannot be read.
func (p *Project) Text(name, content string) string {
	content = sys.Decode(content)
	if !utf8.ValidString(content) && !strings.Contains(content, "\x00") {
		p.Report.TellOnce(name + " is not in UTF-8 or UTF-16, so some characters read as \ufffd; save it as UTF-8")
	}
	return strings.ToValidUTF8(content, "\ufffd")
}
