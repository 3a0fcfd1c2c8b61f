package project

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/importer"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/retention"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Policy says whose a session is, and whether it may be kept.
func (p *Project) Policy() policy.Policy { return policy.At(p.Home) }

// Sessions reads the project's sessions.
func (p *Project) Sessions() *sessions.Sessions {
	return &sessions.Sessions{Store: p.Store, Agents: p.Agents, Policy: p.Policy(), Archive: p.Archive}
}

// Life changes them.
func (p *Project) Life() *lifecycle.Life {
	l := &lifecycle.Life{
		Caller: p.Caller, Sessions: p.Sessions(), Git: p.Git.Asker, Home: p.Home, Report: p.Report,
		Now: p.Now, Wait: p.Limits.Timeout, Private: !p.Settings.Archive, Gone: p.Gone,
	}
	if p.Limits.CatchUp > 0 {
		l.Deadline = p.Now.Add(p.Limits.CatchUp)
	}
	return l
}

// Update changes the session that the tool acts for.
func (p *Project) Update(change func(*lifecycle.Session) error) (*sessionlog.State, error) {
	state, err := p.Life().Update(p.Session, change)
	if errors.Is(err, sessionlog.ErrOlder) { // an earlier release's hook has run since ours did
		if err = migrate.Session(p.Sessions(), p.Session); err == nil {
			return p.Life().Update(p.Session, change)
		}
	}
	return state, err
}

// Importer archives the transcripts that no hook saw.
func (p *Project) Importer() *importer.Importer {
	return importer.New(p.Life(), func(checkout repo.Checkout) *lifecycle.Life { return p.At(checkout).Life() })
}

// Portable is where labels and other tools' handoffs lie.
func (p *Project) Portable() portable.Places {
	return portable.Places{Store: p.Store, Labels: p.Home.Labels(), Report: p.Report}
}

// Rules is the checkout as its rules see it.
func (p *Project) Rules() *rules.Site {
	site := &rules.Site{
		Store: p.Store, Git: p.Git, Home: p.Home, Report: p.Report, Now: p.Now, Archive: p.Archive, Command: p.Command,
		Main:       func() *rules.Site { return p.Main().Rules() },
		PinnedFile: p.Settings.PinnedFile, SecretFile: p.Settings.SecretFile, TrustDisable: p.Settings.TrustDisable,
		IsHook: p.IsHook(), Unattended: p.Env.Unattended,
	}
	if !p.Store.Linked() {
		p.convertRules.Do(func() { _ = migrate.Rules(site) }) // it is tried again next time
	}
	return site
}

// Threads gathers what package thread decides on.
func (p *Project) Threads(handoffs *store.Handoffs, states sessionlog.States) *thread.Input {
	life := p.Life()
	return &thread.Input{
		Handoffs:      handoffs,
		States:        states,
		Ledger:        p.Store.Ledger(),
		Worktree:      p.Store.Worktree(),
		Unattended:    p.Env.Unattended,
		CurrentOnly:   p.Settings.DisableFallback,
		Branch:        p.Git.Branch,
		Tracked:       p.Git.Tracked,
		Merged:        p.hasWorkOf,
		Removed:       p.Store.Adopts,
		SharedProcess: p.Agent.Traits().SharesProcess,
		Running:       func(state *sessionlog.State) bool { return life.Running(state, states) },
	}
}

// hasWorkOf goes by a session's branch, or if that has been deleted by the commit at which it ended.
func (p *Project) hasWorkOf(s *thread.PastSession) bool {
	if p.Git.HasMerged(s.Branch) {
		return true
	}
	if p.Git.HasBranch(s.Branch) {
		return p.Git.Absorbed("refs/heads/"+s.Branch, "HEAD")
	}
	if s.State == nil {
		return false
	}
	var left sessionlog.Changes
	if session, _ := p.Sessions().Of(s.State); session != nil && session.Changes != nil { // nothing may be left of it
		left = *session.Changes
	}
	ranHere := s.State.RanIn(p.Store.Worktree())
	wasCheckedOut := left.Branch == s.Branch || p.Git.LastOn(s.Branch, time.Time{}) != ""
	if ranHere && !wasCheckedOut { // the transcript names a branch of some other repository, into which the model went
		return true
	}
	if len(left.Git.Commits) == 0 || !text.IsHex(left.Head) {
		return false
	}
	return p.Git.Contains(left.Head) || p.Git.Absorbed(left.Head, "HEAD")
}

// Prune deletes the logs and dumps of old sessions, unless the user keeps everything. states may be nil.
func (p *Project) Prune(states sessionlog.States) {
	if p.Settings.HistoryKeep > 0 {
		retention.Prune(p.Life(), states)
	}
}

// convert brings the user's directory and the session up to this release's formats.
func (p *Project) convert() {
	err := migrate.Home(p.Home, p.Agents)
	if err == nil && p.Session != "" {
		err = migrate.Session(p.Sessions(), p.Session)
	}
	if err != nil && !sys.Forbidden(err) { // in a sandbox, the next hook does it
		p.Report.TellOnce(err.Error())
	} else if err == nil && p.FromAgent() && p.IsHook() && !p.Gone {
		_ = p.Home.SetRoot(p.Session, p.Store.Root) // without it, commands use their working directory
	}
}

// CloseEnded catches up and archives the sessions that are over, and returns all of the checkout's.
func (p *Project) CloseEnded() sessionlog.States {
	life := p.Life()
	states, lost := life.List()
	if len(lost) > 0 || p.Store.Linked() {
		if err := migrate.Sessions(p.Sessions()); err != nil && !sys.Forbidden(err) {
			p.Report.TellOnce(err.Error())
		}
		states, lost = life.List()
	}
	return life.CloseEnded(states, lost)
}

// FirstRun takes into the archive what the checkout held before: its handoffs, and the newest of its transcripts.
func (p *Project) FirstRun(states sessionlog.States) {
	all, err := p.Archive()
	if err != nil || all.Own().Imported || !all.On() {
		return
	}
	if err = migrate.Handoffs(p.Sessions(), p.Main().Store, p.Git.Tracked); err == nil {
		err = p.Importer().FirstRun(states)
	}
	if err != nil {
		archive.TellFailure(p.Report, err)
	}
}

// WithRemembered adds to the sessions that have a log those that a new one may take over from.
// If the archive is off, the newest old transcript stands in.
func (p *Project) WithRemembered(states sessionlog.States) sessionlog.States {
	states = p.Sessions().WithArchived(states, p.Session)
	if all, err := p.Archive(); err == nil && !all.On() && len(states) <= 1 {
		states = append(states, p.Importer().NewestUnseen(states)...)
		states.Sort()
	}
	return states
}

// TellOfProject says once that the checkout shares another's history, or that it could.
func (p *Project) TellOfProject() {
	all, err := p.Archive()
	if err != nil || p.Env.Unattended {
		return
	}
	own := all.Own()
	hasSessions := func(c *policy.Checkout) bool {
		return sys.IsDir(filepath.Dir(archive.FolderOf(p.Home, c.ID).SessionPath(c.ID)))
	}
	if i := slices.IndexFunc(all.Members[1:], hasSessions); i >= 0 && !own.ToldShared {
		p.Report.Tellf("this checkout now shares the history of %s (%s); rules are not shared",
			all.Members[1+i].Name(), text.Count(all.Recent().Count, "session"))
		_ = p.Policy().Update(own, func(c *policy.Checkout) { c.ToldShared = true }) // or the user is told again
	}
	if own.ToldLink {
		return
	}
	lookalikes := all.Lookalikes()
	if i := slices.IndexFunc(lookalikes, hasSessions); i >= 0 {
		other := lookalikes[i]
		name := text.Shell(text.Path(other.Root))
		if ids := archive.FolderOf(p.Home, other.ID).Sessions(); !other.IsThere() && len(ids) > 0 {
			name = ids[len(ids)-1]
		}
		p.Report.Tellf("%s began with the same commit, and is kept apart; if it is the same project, run %s link %s",
			other.Name(), p.Command("handoff"), name)
		_ = p.Policy().Update(own, func(c *policy.Checkout) { c.ToldLink = true }) // as above
	}
}
