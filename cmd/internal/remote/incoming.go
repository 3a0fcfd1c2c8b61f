package remote

import (
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

// incoming takes one machine's news into the archive. Taking it twice changes nothing.
type incoming struct {
	*Sync
	machine, name string
	projects      map[string]archive.Project
	grown         map[string]bool
	stripCarried  func(*sessionlog.Notes)
}

func (s *Sync) newIncoming(a arrival) *incoming {
	return &incoming{s, a.machine, cleanName(a.last.Name), map[string]archive.Project{}, map[string]bool{}, forget.Carried(s.p)}
}

func (in *incoming) take(news archive.News) error {
	if news.Checkout == nil {
		return nil
	}
	project, known := in.projects[news.Checkout.ID]
	if !known {
		c, err := in.p.Policy().Checkout(news.Checkout.ID)
		if err != nil || c == nil {
			return err
		}
		project = archive.Open(in.p.Home, in.p.Policy().Project(c))
		// The user's choices for all projects give way to those of a checkout here.
		if i := slices.IndexFunc(project.Members, func(c *policy.Checkout) bool { return c.Machine == "" && c.Archive.Own }); i > 0 {
			project.Own().Archive.Own = true
		}
		in.projects[news.Checkout.ID] = project
	}
	if news.Rules != nil && project.On() {
		news.Rules.Machine = in.machine
		return project.Folders[0].SetRules(*news.Rules)
	}
	if len(news.Lines) == 0 {
		return nil
	}
	lines := archive.Received(news.Lines, in.name)
	for _, line := range lines {
		in.place(project, line)
	}
	return project.Write(news.Session, in.p.Limits.Timeout, func(w *archive.Writer) error {
		before := w.State.Lines
		w.Merge(lines)
		in.grown[news.Session] = in.grown[news.Session] || w.State.Lines > before
		return nil
	})
}

// place orders a line by what each machine had seen, whatever its clock said: it comes before all that is done
// here from now on, and after the session that it took over from.
func (in *incoming) place(project archive.Project, line sessionlog.Line) {
	now := time.Now().UTC()
	notLater := func(t *time.Time) {
		if t.After(now) {
			*t = now
		}
	}
	if notes := line.Notes; notes != nil {
		notLater(&notes.Time)
		in.stripCarried(notes)
		for _, parent := range project.Recent().Notes {
			if parent.ID == notes.Meta.Parent && !parent.Time.Before(notes.Time) {
				notes.Time = parent.Time.Add(time.Millisecond)
			}
		}
	}
	status := line.Status
	if status == nil {
		return
	}
	notLater(&status.Started)
	notLater(&status.Active)
	notLater(&status.NotesTime)
	previous := project.Summary(status.Previous)
	followsAnother := previous != nil && previous.Machine != in.name
	if followsAnother && !previous.Active.Before(status.Active) {
		status.Active = previous.Active.Add(time.Millisecond)
	}
}
