package remote

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
)

// Status is where sync stands.
type Status struct {
	URL      string        `json:"url"`
	Name     string        `json:"name"`
	Manual   bool          `json:"manual"`
	Last     home.LastSync `json:"last"`
	Machines []Machine     `json:"machines"`
	Projects []Project     `json:"projects"`
	// Unpushed means that the last push did not get through.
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
	// Outdated means that it has not been upgraded, and so cannot read what we send, tombstones included.
	Outdated bool `json:"outdated,omitempty"`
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
func Projects(h home.Home) []Project { return describe(archive.Projects(h), nil) }

func describe(projects []archive.Project, waiting map[string]int) []Project {
	described := []Project{}
	for _, p := range projects {
		described = append(described, Project{p.Own().Name(), p.Recent().Count, !p.Decide("").MaySend(), waiting[p.Key()]})
	}
	return described
}

// Status asks the remote, and takes nothing in.
func (s *Sync) Status() Status {
	status := Status{
		URL:      s.git.shown(),
		Name:     s.config.Name,
		Manual:   s.config.Manual,
		Last:     s.p.Home.LastSync(),
		Machines: []Machine{},
	}
	projects := archive.Projects(s.p.Home)
	s.archiveSessions(projects)
	waiting := map[string]int{}
	for _, c := range s.changes(projects) {
		if summary := c.folder.Summary(c.id); summary != nil && summary.Machine == "" {
			waiting[c.project.Key()]++
		}
	}
	status.Projects = describe(projects, waiting)
	known := s.readReceived()
	tips, err := s.git.branches(s.Patience)
	var arrived []arrival
	if err == nil {
		status.Unpushed = len(s.sent.Tried) > 0 || tips[s.sent.Machine] != s.sent.Tip
		arrived, err = s.fetch(tips, known)
	}
	status.Problem = strings.Join(s.result.Notices, "; ")
	if err != nil {
		status.Problem = err.Error()
	}
	for _, a := range arrived {
		delete(known.Machines, a.machine)
		status.Machines = append(status.Machines, Machine{cleanName(a.last.Name), a.last.Time, a.entries, a.last.Format < version})
	}
	for _, c := range known.Machines {
		status.Machines = append(status.Machines, Machine{cleanName(c.Name), c.Time, 0, c.Format < version})
	}
	slices.SortFunc(status.Machines, func(a, b Machine) int { return b.LastPush.Compare(a.LastPush) })
	return status
}
