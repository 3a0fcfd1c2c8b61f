package record

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ErrArchiveOff means that a transcript's project has refused the archive.
var ErrArchiveOff = errors.New("the archive is off")

// CatchUpProject archives what the project itself holds: ended sessions, and handoffs from before the archive.
func CatchUpProject(p *project.Project) {
	FirstRun(p, CloseEnded(p))
}

// Transcripts returns all that the agents have, or those that may be a project's and its worktrees'. The newest come first.
func Transcripts(p *project.Project, all bool) []agent.Transcript {
	agents := trustedAgents(p)
	found := agents.Transcripts(agent.Query{Root: p.Store.Main})
	if all {
		return withOurs(agents.Transcripts(agent.Query{All: true}), found)
	}
	for _, root := range p.Store.Worktrees() {
		if _, below := repo.Within(p.Store.Main, root); !below {
			found = append(found, agents.Transcripts(agent.Query{Root: root})...)
		}
	}
	return agent.NewestFirst(found)
}

// withOurs adds to all what is known only of those that are filed under our root.
func withOurs(all, ours []agent.Transcript) []agent.Transcript {
	byPath := map[string]agent.Transcript{}
	for _, t := range ours {
		byPath[t.Path] = t
	}
	for i, t := range all {
		all[i] = cmp.Or(byPath[t.Path], t)
	}
	return all
}

// Intake archives transcripts, each in the project where it ran.
type Intake struct {
	p           *project.Project
	allProjects bool
	// checkouts and previous are by root. previous is the last session that was taken there.
	checkouts map[string]*project.Project
	previous  map[string]string
}

// NewIntake returns one that takes only p's own sessions, unless allProjects.
func NewIntake(p *project.Project, allProjects bool) *Intake {
	return &Intake{p, allProjects, map[string]*project.Project{p.Store.Root: p}, map[string]string{}}
}

// Plan returns a job that brings a session's file in the archive up to date. Jobs may run side by side.
// Plan the oldest first, since each is taken to follow the one before.
func (in *Intake) Plan(t agent.Transcript) (job func() error) {
	p := in.projectOf(t)
	if p == nil {
		return func() error { return nil }
	}
	all, err := p.Archive()
	if err == nil && !all.On() {
		err = ErrArchiveOff
	}
	if err != nil {
		return func() error { return err }
	}
	previous := in.previous[p.Store.Root]
	in.previous[p.Store.Root] = t.Session
	p = p.At(p.Store.Checkout) // its own, since a Project remembers answers
	return func() error { return take(p, all, t, previous) }
}

func take(p *project.Project, all archive.Project, t agent.Transcript, previous string) (err error) {
	mark := all.Mark(t.Session)
	switch state, hasState := journal.ReadState(p.Store, t.Session); {
	case mark.Tombstone != "", state.Ended == journal.Moved:
	case hasState:
		_, err = Update(p, t.Session, (*Recorder).archiveSoFar)
	case mark.Reading.Size != t.Size || !all.HasSummary(t.Session):
		if old := all.Summary(t.Session); old != nil {
			previous = old.Previous
		}
		_, err = Import(p, t, previous)
	}
	return err
}

// archiveSoFar leaves the dump and the summary alone, since the session may be in the middle of a turn.
func (r *Recorder) archiveSoFar() error {
	r.openTranscript()
	summarised := r.State.Summarised
	err := r.Archive(nil, false)
	r.State.Summarised = summarised
	return err
}

// projectOf returns nil if nothing was said in a session, or it is not ours to take.
func (in *Intake) projectOf(t agent.Transcript) *project.Project {
	dir, spoken := firstDir(t)
	dir = cmp.Or(in.p.Home.RootOf(t.Session), dir)
	if !spoken {
		return nil
	}
	checkout := repo.Find(dir)
	known := filepath.IsAbs(dir)
	ours := known && sys.Same(checkout.Main, in.p.Store.Main)
	exists := known && sys.IsDir(dir)
	switch {
	case !ours && t.Exact && !exists: // it was brought here from another path or machine
		return in.p
	case !known, !ours && !in.allProjects:
		return nil
	}
	if in.checkouts[checkout.Root] == nil {
		in.checkouts[checkout.Root] = in.p.At(checkout)
	}
	return in.checkouts[checkout.Root]
}

func firstDir(t agent.Transcript) (dir string, spoken bool) {
	dir = t.Dir
	ScanFile(t.Agent, t.Path, func(e transcript.Event) bool {
		dir = cmp.Or(dir, e.Dir)
		spoken = e.Kind == transcript.Request || e.Kind == transcript.Reply
		return !spoken
	})
	return dir, spoken
}
