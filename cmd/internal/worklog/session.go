package worklog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/intake"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Turn is a request and what came of it. One that goes on past midnight is continued by one with no request.
type Turn struct {
	Start, End   time.Time
	Request      string
	Reply        string
	Files        []string
	Commits      []Commit
	PullRequests []string
	branches     []string
}

type session struct {
	id     string
	status sessionlog.Status
	lines  []sessionlog.Line
	end    time.Time
	turns  []*Turn
}

// counted holds the records, commits and pull requests that some session has had.
type counted map[string]bool

func (c counted) isNew(key string) bool {
	was := c[key]
	c[key] = true
	return !was
}

// readSessions gives what a fork has copied to the session that does not know it for a copy, or else to the one that ended first.
func readSessions(in archive.Project, since time.Time, unstored intake.Unstored) (all []*session) {
	seen := counted{}
	for _, folder := range in.Folders {
		for _, id := range append(folder.ActiveSince(since), unstored.In(folder)...) {
			if !archive.IsShell(id) && seen.isNew("session "+id) {
				lines, _ := unstored.Lines(folder, id) // one that has just been forgotten has none
				all = append(all, newSession(id, lines))
			}
		}
	}
	slices.SortFunc(all, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.copies(), b.copies()), a.end.Compare(b.end), cmp.Compare(a.id, b.id))
	})
	for _, s := range all {
		s.findTurns(seen)
	}
	// Git shows a session the commits of those beside it too, so their own word comes first.
	for _, s := range all {
		s.addGits(seen)
	}
	return all
}

func newSession(id string, lines []sessionlog.Line) *session {
	s := &session{id: id, lines: lines}
	for _, line := range lines {
		s.status = *cmp.Or(line.Status, &s.status)
		if line.Event != nil && line.Event.Time.After(s.end) {
			s.end = line.Event.Time
		}
	}
	s.end = cmp.Or(s.end, s.status.Active)
	return s
}

func (s *session) events() (all []transcript.Event) {
	for _, line := range s.lines {
		if line.Event != nil {
			all = append(all, *line.Event)
		}
	}
	return append(all, s.status.Unfinished...)
}

// copies is 1 if it begins with what it knows to be another's.
func (s *session) copies() int {
	i := slices.IndexFunc(s.lines, func(line sessionlog.Line) bool { return line.Event != nil })
	if i >= 0 && s.lines[i].Event.Copied {
		return 1
	}
	return 0
}

func (s *session) findTurns(seen counted) {
	at := cmp.Or(s.status.Started, s.end)
	own := counted{}
	for _, e := range s.events() {
		at = cmp.Or(e.Time, at)
		record := e.Record + e.Time.String()
		hasIdentity := e.Record != "" && !e.Time.IsZero()
		isOthers := hasIdentity && own.isNew(record) && !seen.isNew(record)
		if isOthers {
			delete(own, record)
		} else if tellsOfWork(e) {
			s.add(e, at, seen)
		}
	}
}

func tellsOfWork(e transcript.Event) bool {
	return slices.Contains([]transcript.Kind{transcript.Request, transcript.Reply, transcript.Result, transcript.PullRequest}, e.Kind)
}

func (s *session) add(e transcript.Event, at time.Time, seen counted) {
	if last := len(s.turns) - 1; e.Replaces && last >= 0 && s.turns[last].isBare() {
		s.turns = s.turns[:last]
	}
	if e.Kind == transcript.Request || s.turns == nil || dayOf(at) > dayOf(s.turns[len(s.turns)-1].Start) {
		s.turns = append(s.turns, &Turn{Start: at})
	}
	turn := s.turns[len(s.turns)-1]
	turn.End = at
	if e.Branch != "" && !e.Subagent {
		turn.branches = slices.Compact(append(turn.branches, e.Branch))
	}
	switch {
	case e.Kind == transcript.Request:
		turn.Request = safe(e.Text)
	case e.Kind == transcript.Reply:
		turn.Reply = e.Text
	case e.Kind == transcript.PullRequest:
		turn.addPullRequest(e.Text, seen)
	case e.Tool.Edits() && e.Tool.Outcome == transcript.Succeeded:
		turn.addFile(s.status.Root, e.Tool.Path)
	case e.Tool.Shell != nil:
		s.addCommand(turn, e, seen)
	}
}

func (t *Turn) isBare() bool { return t.Reply == "" && len(t.Files)+len(t.Commits) == 0 }

func (t *Turn) addFile(root, path string) {
	if name, inside := repo.Within(root, path); inside {
		path = name
	}
	path = shown(path)
	if !slices.Contains(t.Files, path) {
		t.Files = append(t.Files, path)
	}
}

func (t *Turn) addPullRequest(url string, seen counted) {
	if url != "" && seen.isNew(url) {
		t.PullRequests = append(t.PullRequests, shown(url))
	}
}

func (s *session) addCommand(turn *Turn, e transcript.Event, seen counted) {
	turn.addPullRequest(e.Tool.Shell.PullRequest, seen)
	for _, made := range e.Tool.Shell.Commits {
		c := Commit{text.Head(made.Hash, 7), shown(made.Subject)}
		if made.Amends {
			c.Subject = s.dropLastCommit(c.Subject)
		}
		// A try whose failure did not show, as behind a pipe, is no commit of its own.
		s.drop(Commit{Subject: c.Subject})
		seen["subject "+c.Subject] = true
		if c.Hash == "" || seen.isNew(c.Hash) {
			turn.Commits = append(turn.Commits, c)
		}
	}
}

func (s *session) drop(try Commit) {
	if last := s.turns[len(s.turns)-1]; try.Subject != digest.NoSubject {
		last.Commits = slices.DeleteFunc(last.Commits, func(c Commit) bool { return c == try })
	}
}

// dropLastCommit makes way for the one that amends it, and returns that one's subject.
func (s *session) dropLastCommit(subject string) string {
	for _, turn := range slices.Backward(s.turns) {
		if last := len(turn.Commits) - 1; last >= 0 {
			if subject == digest.NoSubject {
				subject = turn.Commits[last].Subject
			}
			turn.Commits = turn.Commits[:last]
			break
		}
	}
	return subject
}

// addGits puts the commits that only git saw in the last turn, and gives the others the hashes that they lack.
func (s *session) addGits(seen counted) {
	var git *sessionlog.Changes
	for _, line := range s.lines {
		git = cmp.Or(line.Git, git)
	}
	if git == nil || s.turns == nil {
		return
	}
	for _, saw := range git.Git.Commits {
		c := Commit{text.Head(saw.Hash, 7), shown(saw.Subject)}
		if seen.isNew(c.Hash) && !s.complete(c) && !seen["subject "+c.Subject] {
			last := s.turns[len(s.turns)-1]
			last.Commits = append(last.Commits, c)
		}
	}
}

func (s *session) complete(c Commit) bool {
	for _, turn := range s.turns {
		for _, lacking := range []Commit{{Subject: c.Subject}, {Subject: digest.NoSubject}} {
			if i := slices.Index(turn.Commits, lacking); i >= 0 {
				turn.Commits[i] = c
				return true
			}
		}
	}
	return false
}

// unfinished returns what the session left open, in the words of its Notes and its to-do list where it has those.
func (s *session) unfinished() []string {
	var facts sessionlog.Facts
	var notes *sessionlog.Notes
	for _, line := range s.lines {
		facts.Add(line)
		notes = cmp.Or(line.Notes, notes)
	}
	open := []string{}
	if notes != nil && !s.status.Worked {
		if step, _, _ := strings.Cut(strings.TrimSpace(document.ParseNotes(notes.Text).Text(document.NextStep)), "\n"); step != "" {
			open = append(open, "next step: "+step)
		}
	}
	open = append(open, facts.Resolved(s.status).Unsettled()...)
	for i := range open {
		open[i] = text.Opening(shown(open[i]), 200)
	}
	return open
}
