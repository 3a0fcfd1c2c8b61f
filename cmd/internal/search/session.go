package search

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Who spoke, or what happened.
const (
	byUser     = "user"
	byModel    = "model"
	bySubagent = "subagent"
	aTitle     = "title"
	aPlan      = "plan"
	aCommit    = "commit"
	someNotes  = "notes"
	aSummary   = "summary"
	anError    = "error"
	aCommand   = "ran"
	anEdit     = "edited"
)

// Part is one thing that was said or done.
type Part struct {
	Speaker string    `json:"speaker"`
	Turn    int       `json:"turn"`
	Time    time.Time `json:"time,omitzero"`
	Text    string    `json:"text"`
	// leads marks the start of a request, of a plan or of a turn's conclusion, which is where people say why.
	leads, isCode bool
}

// session is an archived session, as parts in order.
type session struct {
	ID, Agent, Root string
	branch          string
	end             time.Time
	status          sessionlog.Status
	turns           int
	parts           []Part
	// requests are the events that began its turns.
	requests []*transcript.Event
	// files and commits give the last turn that changed each, or 0 if only git saw it.
	files   map[string]int
	commits map[digest.Commit]int
}

func (s *Searcher) read(folder archive.Folder, id string) (*session, error) {
	read := &session{ID: id, files: map[string]int{}, commits: map[digest.Commit]int{}}
	lines, err := s.unstored.Lines(folder, id)
	for _, line := range lines {
		read.status = *cmp.Or(line.Status, &read.status)
	}
	read.Agent = cmp.Or(read.status.Agent, agent.Default)
	read.Root = read.status.Root
	for _, e := range read.status.Unfinished {
		lines = append(lines, sessionlog.Line{Event: &e})
	}
	for _, line := range lines {
		read.addLine(line)
	}
	// Another machine's clock counts only as far as it agrees with what each machine had seen.
	if read.status.Machine != "" && !read.status.Active.IsZero() {
		read.end = read.status.Active
	}
	return read, err
}

// inTurn yields the sessions of found, of which it reads a few at a time side by side.
// One that has gone since it was found has no parts.
func (s *Searcher) inTurn(found []Found, expected int) iter.Seq2[Found, *session] {
	return func(yield func(Found, *session) bool) {
		for group := range slices.Chunk(found, min(expected, 5)) {
			sessions := make([]*session, len(group))
			var reading sync.WaitGroup
			for i, f := range group {
				sessions[i] = &session{}
				reading.Go(func() {
					_ = sys.Recover(func() (err error) {
						sessions[i], err = s.read(f.In, f.ID)
						return err
					})
				})
			}
			reading.Wait()
			for i, f := range group {
				if !yield(f, sessions[i]) {
					return
				}
			}
		}
	}
}

func (s *session) addLine(line sessionlog.Line) {
	switch {
	case line.Event != nil:
		s.moveTo(line.Event.Time, line.Event.Branch)
		s.addEvent(*line.Event)
	case line.Notes != nil:
		s.moveTo(line.Notes.Time, line.Notes.Meta.Branch)
		s.say(aSummary, line.Notes.Observed)
		s.say(someNotes, line.Notes.Text)
		s.say(someNotes, line.Notes.Rules)
	case line.Git != nil:
		s.branch = cmp.Or(s.branch, line.Git.Branch)
		s.addGit(line.Git.Git)
	}
}

func (s *session) moveTo(at time.Time, branch string) {
	s.branch = cmp.Or(branch, s.branch)
	if at.After(s.end) {
		s.end = at
	}
}

func (s *session) say(speaker, words string) {
	if words = strings.TrimSpace(words); words != "" {
		s.turns = max(s.turns, 1)
		s.parts = append(s.parts, Part{Speaker: speaker, Turn: s.turns, Time: s.end, Text: words})
	}
}

func (s *session) addEvent(e transcript.Event) {
	switch e.Kind {
	case transcript.Request:
		s.requests = append(s.requests, &e)
		s.turns = len(s.requests)
		if plan, isPlan := strings.CutPrefix(e.Text, digest.ApprovedPlan); isPlan {
			s.say(aPlan, plan)
		} else {
			s.say(byUser, e.Text)
		}
	case transcript.Reply, transcript.PullRequest:
		s.say(byModel, e.Text)
	case transcript.Call:
		s.say(aPlan, e.Text)
	case transcript.Title:
		s.say(aTitle, e.Text)
	case transcript.Summary:
		s.say(aSummary, e.Text)
	case transcript.Result:
		s.addResult(e)
	default:
	}
}

func (s *session) addResult(e transcript.Event) {
	tool := e.Tool
	for _, a := range tool.Answers {
		s.say(byUser, a.Question+" → "+a.Answer)
	}
	switch {
	case tool.Outcome == transcript.Denied:
		if tool.RefusedBy == "" {
			s.say(byUser, e.Text)
		}
	case tool.Edits() && tool.Outcome == transcript.Succeeded:
		path := tool.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(e.Dir, path)
		}
		s.say(anEdit, s.relative(path))
		s.files[s.relative(path)] = s.turns
	case tool.Action == transcript.Delegate:
		s.say(bySubagent, e.Text)
	case tool.Command != "":
		s.addCommand(e)
	}
}

func (s *session) addCommand(e transcript.Event) {
	shell := cmp.Or(e.Tool.Shell, &transcript.Shell{})
	if len(shell.Commits) == 0 && !strings.Contains(e.Tool.Command, "gh pr create") {
		s.say(aCommand, text.Clip(e.Tool.Command, 300))
		if e.Tool.Outcome == transcript.Failed || digest.TellsOfFailure(e.Text) {
			s.say(anError, e.Text)
		}
		return
	}
	// What is staged says nothing of why.
	said := e.Tool.Command[max(0, strings.Index(e.Tool.Command, "git commit")):]
	for _, c := range shell.Commits {
		s.commits[digest.Commit{Hash: c.Hash, Subject: c.Subject}] = s.turns
		if c.Hash != "" {
			said += "\n[commit " + c.Hash + "] " + c.Subject
		}
	}
	s.say(aCommit, said)
}

func (s *session) addGit(git digest.Git) {
	for _, path := range slices.Concat(git.Uncommitted, git.Committed) {
		s.files[path] += 0
	}
	for _, c := range git.Commits {
		s.commits[digest.Commit{Hash: c.Hash, Subject: c.Subject}] += 0
	}
}

// relative names a file the same in every worktree and clone.
func (s *session) relative(path string) string {
	name, inside := repo.Within(s.Root, path)
	if !inside && filepath.IsAbs(path) {
		name, inside = repo.Within(s.Root, repo.Resolve(path))
	}
	if !inside {
		return filepath.ToSlash(path)
	}
	if below, inWorktree := strings.CutPrefix(name, ".claude/worktrees/"); inWorktree {
		_, name, _ = strings.Cut(below, "/")
	}
	return name
}

// turn returns the parts of a turn.
func (s *session) turn(n int) []Part {
	return slices.DeleteFunc(slices.Clone(s.parts), func(p Part) bool { return p.Turn != n })
}
