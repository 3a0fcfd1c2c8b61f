package remote

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Status is where sync stands.
type Status struct {
	URL      string        `json:"url"`
	Name     string        `json:"name"`
	Manual   bool          `json:"manual"`
	Last     home.LastSync `json:"last"`
	Machines []Machine     `json:"machines"`
	Projects []Project     `json:"projects"`
	// Unpushed means that the remote lacks packs that are made already.
	Unpushed bool `json:"unpushed"`
	// Problem says why nothing is known of what is waiting to come.
	Problem string `json:"problem,omitempty"`
}

// Machine is another of the user's.
type Machine struct {
	Name     string    `json:"name"`
	LastPush time.Time `json:"last_push"`
	// Waiting counts the updates to sessions and rules that a pull would bring.
	Waiting int `json:"waiting"`
}

// Project is one of those in this machine's archive.
type Project struct {
	Name     string `json:"name"`
	Sessions int    `json:"sessions"`
	Excluded bool   `json:"excluded"`
	// Waiting counts the sessions that a push would send.
	Waiting int `json:"waiting"`
}

// Projects lists the archive's, without what is waiting.
func Projects(h home.Home) []Project {
	projects := []Project{}
	for _, in := range archive.At(h).Projects() {
		projects = append(projects, describe(in))
	}
	return projects
}

func describe(in archive.Project) Project {
	return Project{Name: text.Line(in.Info().Name), Sessions: in.Count(), Excluded: !shareable(in)}
}

// Status asks the remote, and takes nothing in.
func (s *Sync) Status() Status {
	status := Status{URL: s.git.shown(), Name: s.config.Name, Manual: s.config.Manual, Last: s.p.Home.LastSync(), Machines: []Machine{}}
	s.archiveSessions()
	waiting := map[archive.Project]int{}
	for _, c := range s.changes() {
		if c.in.Mark(c.id).From == "" {
			waiting[c.in]++
		}
	}
	for _, in := range s.archive.Projects() {
		project := describe(in)
		project.Waiting = waiting[in]
		status.Projects = append(status.Projects, project)
	}
	known := s.readReceived()
	tips, err := s.git.branches(s.Patience)
	var arrived []arrival
	if err == nil {
		status.Unpushed = tips[s.sent.Machine] != s.sent.Tip
		arrived, err = s.fetch(tips, known)
	}
	status.Problem = strings.Join(s.result.Notices, "; ")
	if err != nil {
		status.Problem = err.Error()
	}
	for _, a := range arrived {
		delete(known.Machines, a.machine)
		status.Machines = append(status.Machines, Machine{cleanName(a.last.Name), a.last.Time, a.entries})
	}
	for _, c := range known.Machines {
		status.Machines = append(status.Machines, Machine{cleanName(c.Name), c.Time, 0})
	}
	slices.SortFunc(status.Machines, func(a, b Machine) int { return b.LastPush.Compare(a.LastPush) })
	return status
}
