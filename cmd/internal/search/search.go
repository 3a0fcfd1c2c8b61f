// Package search answers questions from the archive. It takes in what is new, keeps each project's
// index up to date, and makes text for a reader of what that finds. Start at [Searcher].
package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/intake"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/cmd/internal/task"
)

// Searcher searches one project, or all.
type Searcher struct {
	Project     *project.Project
	AllProjects bool
	// Since and Agent narrow the sessions, if set. Limit is the most to return, or 0 for the usual number.
	Since time.Time
	Agent string
	Limit int
	// Progress is told of long work, and returns what to call as bytes of it are done.
	Progress func(what string, bytes int64) (advance func(bytes int64))

	unstored intake.Unstored
	database agentDatabase
}

// Found is a session in one project's archive.
type Found struct {
	index.Ranked
	// In is where it lies. Name and Key are its project's.
	In        archive.Folder
	Name, Key string

	tasks   func() []*task.Task
	weights query.Weights
	// others are all of that project's sessions.
	others map[string]index.Session
}

func (s *Searcher) projects() ([]archive.Project, error) {
	if s.AllProjects {
		return archive.Projects(s.Project.Home), nil
	}
	ours, err := s.Project.Archive()
	return []archive.Project{ours}, err
}

func (s *Searcher) wanted(session index.Session) bool {
	ofAgent := s.Agent == "" || strings.EqualFold(s.Agent, session.Agent)
	isInPeriod := s.Since.IsZero() || !session.End.Before(s.Since)
	return session.Passages > 0 && ofAgent && isInPeriod
}

// gather takes in what is new, and returns what find gives for each project's index.
func (s *Searcher) gather(find func(*index.Index) ([]Found, error)) (all []Found, err error) {
	if err := s.takeIn(false); err != nil { // there is still the rest to search
		s.Project.Report.Warnf("the newest turns could not be archived, and are not searched: %v", err)
	}
	return s.gatherKnown(find)
}

func (s *Searcher) takeIn(afresh bool) (err error) {
	s.database.report = s.Project.Report
	s.unstored, err = intake.Run(s.Project, intake.Options{
		AllProjects: s.AllProjects,
		Afresh:      afresh,
		Database:    &s.database,
		Progress:    s.Progress,
	})
	return err
}

func (s *Searcher) gatherKnown(find func(*index.Index) ([]Found, error)) (all []Found, err error) {
	projects, err := s.projects()
	if err != nil {
		return nil, err
	}
	warn := func(err error) {
		s.Project.Report.Warnf("the index cannot be stored, so each search builds it anew: %v", err)
	}
	for _, in := range projects {
		var found []Found
		var sessions map[string]index.Session
		folders := s.foldersOf(in)
		if len(folders) == 0 {
			continue
		}
		err := index.Use(s.Project.Home.IndexPath(in.Key()), warn, func(ix *index.Index) (err error) {
			if err = s.update(ix, folders); err == nil {
				found, err = find(ix)
			}
			sessions = ix.Sessions
			return err
		})
		if err != nil {
			return nil, err
		}
		tasks := sync.OnceValue(func() []*task.Task { return task.Archived(in) })
		for _, f := range found {
			f.tasks = tasks
			f.In = folders[f.ID]
			f.Name = in.Own().Name()
			f.Key = in.Key()
			f.others = sessions
			if s.wanted(f.Session) {
				all = append(all, f)
			}
		}
	}
	slices.SortFunc(all, func(a, b Found) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), b.End.Compare(a.End), cmp.Compare(a.ID, b.ID))
	})
	return all, nil
}

// foldersOf returns where each of a project's sessions lies.
func (s *Searcher) foldersOf(project archive.Project) map[string]archive.Folder {
	folders := map[string]archive.Folder{}
	for _, folder := range slices.Backward(project.Folders) {
		for _, id := range append(folder.Sessions(), s.unstored.In(folder)...) {
			folders[id] = folder
		}
	}
	return folders
}

func unranked(sessions []index.Session) (found []Found) {
	for _, session := range sessions {
		found = append(found, Found{Ranked: index.Ranked{Session: session}})
	}
	return found
}

func every(ix *index.Index) ([]Found, error) {
	return unranked(slices.Collect(maps.Values(ix.Sessions))), nil
}

// Sessions returns all that are wanted, newest first.
func (s *Searcher) Sessions() ([]Found, error) { return s.gather(every) }

// Import takes in every transcript, whatever was seen before, and returns all sessions.
func (s *Searcher) Import() ([]Found, error) {
	if err := s.takeIn(true); err != nil {
		return nil, err
	}
	return s.gatherKnown(every)
}
