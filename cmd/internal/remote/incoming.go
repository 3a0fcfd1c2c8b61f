package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
)

var errGap = errors.New("the start of a session is missing here")

// incoming takes one machine's entries into the archive. Taking one twice changes nothing.
type incoming struct {
	*Sync
	machine, name string
	// projects is by the sender's id for each.
	projects  map[string]archive.Project
	news      map[archive.Project]*archive.Machine
	grown     map[string]bool
	forgotten []forget.Session
}

func (s *Sync) newIncoming(a arrival) *incoming {
	return &incoming{
		Sync: s, machine: a.machine, name: cleanName(a.last.Name),
		projects: map[string]archive.Project{}, news: map[archive.Project]*archive.Machine{}, grown: map[string]bool{},
	}
}

// projectOf finds the same repository here, at whatever path. Failing that it makes the project, which a later clone joins.
func (in *incoming) projectOf(e entry) (archive.Project, error) {
	if known, found := in.projects[e.Project]; found {
		return known, nil
	}
	// A project that was sent before its first commit had no origin to go by.
	candidates := slices.DeleteFunc(in.archive.Projects(), func(other archive.Project) bool {
		return other.ID != e.Project && !other.Info().Origin.Same(e.Info.Origin)
	})
	here := in.archive.Project(e.Project)
	var err error
	if len(candidates) > 0 && !slices.Contains(candidates, here) {
		here = candidates[0]
	} else if len(here.Info().Origin.RootCommits) == 0 && in.archive.On() {
		err = here.SetInfo(e.Info)
	}
	in.projects[e.Project] = here
	return here, err
}

func (in *incoming) newsOf(here archive.Project) *archive.Machine {
	if in.news[here] == nil {
		in.news[here] = new(here.Machine(in.machine))
		in.news[here].Name = in.name
	}
	return in.news[here]
}

func (in *incoming) take(e entry) error {
	here, err := in.projectOf(e)
	switch {
	case err != nil:
		return err
	case e.Forgotten:
		in.forget(here, e.Session)
	case !here.On():
	case e.Rules != nil:
		in.newsOf(here).Rules = *e.Rules
	default:
		return in.takeSession(here, e)
	}
	return nil
}

func (in *incoming) forget(here archive.Project, id string) {
	if !here.Buried(id) {
		in.result.Forgotten++
	}
	if here.SharedName(archive.NoSession) == id {
		id = archive.NoSession
	}
	in.forgotten = append(in.forgotten, forget.Session{ID: id, In: here})
}

func (in *incoming) takeSession(here archive.Project, e entry) error {
	e.Head.ID = e.Session
	e.Head.Machine = in.name
	w, err := here.Open(e.Head, in.p.Limits.Timeout)
	if err != nil {
		return err
	}
	defer w.Close()
	// A session that is ours, or that another machine has sent, keeps its one writer.
	anothers := !w.IsNew() && w.Mark.From != in.machine
	if anothers || w.Mark.Tombstone != "" {
		return nil
	}
	held := w.Mark.Received - e.After
	if held < 0 {
		return errGap
	}
	w.Mark.From = in.machine
	for _, line := range e.Lines[min(held, len(e.Lines)):] {
		w.Receive(line)
		in.grown[here.ID+e.Session] = true
	}
	in.noteNews(in.newsOf(here), e)
	if e.Summary == nil || held > len(e.Lines) {
		return w.Commit()
	}
	summary := *e.Summary
	summary.ID = e.Session
	summary.Machine = in.name
	summary.Root = cmp.Or(summary.Worktree, e.Head.Root)
	summary.Clone = ""
	summary.Worktree = ""
	return w.SetSummary(&summary)
}

func (in *incoming) noteNews(news *archive.Machine, e entry) {
	switch summary := e.Summary; {
	case summary == nil:
	case summary.Real:
		news.Remember(archive.Pointer{Session: e.Session, Time: summary.End})
	case summary.Requests > 0 && !summary.End.Before(news.Slight.Time):
		news.Slight = archive.Pointer{Session: e.Session, Time: summary.End}
	}
	for _, raw := range e.Lines {
		var line archive.Line
		isNotes := bytes.HasPrefix(raw, []byte(`{"notes":`)) && json.Unmarshal(raw, &line) == nil && line.Notes != nil
		if isNotes && line.Notes.Text != "" && line.Notes.Time.After(news.Notes.Time) {
			news.Notes = archive.Pointer{Session: e.Session, Time: line.Notes.Time}
		}
	}
}

func (in *incoming) finish() (err error) {
	in.result.Received += len(in.grown)
	for here, news := range in.news {
		err = errors.Join(err, here.SetMachine(in.machine, *news))
	}
	return errors.Join(err, forget.Abroad(in.p, in.forgotten))
}
