package record

import (
	"errors"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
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

// Transcripts returns all that the agent has, or those that may be a project's and its worktrees'. The newest come first.
func Transcripts(p *project.Project, all bool) []agent.Transcript {
	if insideProject(p, p.Env.TranscriptsDir) {
		return nil
	}
	if all {
		return p.Agent.Transcripts(agent.Query{All: true})
	}
	found := p.Agent.Transcripts(agent.Query{Root: p.Store.Main})
	for _, root := range p.Store.Worktrees() {
		if _, below := repo.Within(p.Store.Main, root); !below {
			found = append(found, p.Agent.Transcripts(agent.Query{Root: root})...)
		}
	}
	return agent.NewestFirst(found)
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

// Take brings a session's file in the archive up to date, and returns its path. That is empty if there is none.
func (in *Intake) Take(t agent.Transcript) (kept string, err error) {
	p := in.projectOf(t)
	if p == nil {
		return "", nil
	}
	all, err := p.Archive()
	if err != nil {
		return "", err
	}
	if !all.On() {
		return "", ErrArchiveOff
	}
	mark := all.Mark(t.Session)
	previous := in.previous[p.Store.Root]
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
	if !sys.Exists(all.SessionPath(t.Session)) {
		return "", err
	}
	in.previous[p.Store.Root] = t.Session
	return all.SessionPath(t.Session), err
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
	if t.Exact && !in.p.Store.Linked() && len(in.p.Store.Worktrees()) == 0 {
		return in.p
	}
	dir := in.p.Home.RootOf(t.Session)
	if dir == "" {
		dir = firstDir(in.p.Agent, t)
	}
	if !filepath.IsAbs(dir) {
		return nil
	}
	checkout := repo.Find(dir)
	if !in.allProjects && !sys.Same(checkout.Main, in.p.Store.Main) {
		return nil
	}
	if in.checkouts[checkout.Root] == nil {
		in.checkouts[checkout.Root] = in.p.At(checkout)
	}
	return in.checkouts[checkout.Root]
}

func firstDir(a agent.Agent, t agent.Transcript) (dir string) {
	ScanFile(a, t.Path, func(e transcript.Event) bool {
		dir = e.Dir
		return dir == ""
	})
	return dir
}
