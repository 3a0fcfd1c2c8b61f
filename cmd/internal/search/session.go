package search

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Who spoke, or what happened.
const (
	byUser    = "user"
	byModel   = "model"
	aPlan     = "plan"
	aCommit   = "commit"
	someNotes = "notes"
	aSummary  = "summary"
	anError   = "error"
	aCommand  = "ran"
	anEdit    = "edited"
)

// Part is one thing that was said or done.
type Part struct {
	Speaker string    `json:"speaker"`
	Turn    int       `json:"turn"`
	Time    time.Time `json:"time,omitzero"`
	Text    string    `json:"text"`
}

// session is an archived session, as parts in order.
type session struct {
	archive.Head
	branch string
	end    time.Time
	turns  int
	parts  []Part
	// files and commits give the last turn that changed each, or 0 if only git saw it.
	files   map[string]int
	commits map[digest.Commit]int
}

func readSession(project archive.Project, id string) (*session, error) {
	s := &session{Head: archive.Head{ID: id}, files: map[string]int{}, commits: map[digest.Commit]int{}}
	_, err := archive.Read(project.SessionPath(id), 0, s.addLine)
	return s, err
}

// inTurn yields the sessions of found, of which it reads a few at a time side by side.
// One that has gone since it was found has no parts.
func inTurn(found []Found, expected int) iter.Seq2[Found, *session] {
	return func(yield func(Found, *session) bool) {
		for group := range slices.Chunk(found, min(expected, 5)) {
			sessions := make([]*session, len(group))
			var reading sync.WaitGroup
			for i, f := range group {
				sessions[i] = &session{}
				reading.Go(func() {
					_ = sys.Guard(func() (err error) {
						sessions[i], err = readSession(f.In, f.ID)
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

func (s *session) addLine(line archive.Line) {
	switch {
	case line.Head != nil:
		s.Agent = line.Head.Agent
		s.Root = line.Head.Root
	case line.Event != nil:
		s.moveTo(line.Event.Time, line.Event.Branch)
		s.addEvent(*line.Event)
	case line.Notes != nil:
		s.moveTo(line.Notes.Time, line.Notes.Branch)
		s.say(someNotes, line.Notes.Text)
		s.say(someNotes, line.Notes.Rules)
	case line.Git != nil:
		s.branch = cmp.Or(s.branch, line.Git.Branch)
		s.addGit(line.Git.Git)
	case line.Digest != nil:
		s.moveTo(line.Digest.End, "")
		s.say(aSummary, line.Digest.Markdown())
		for _, file := range line.Digest.Files {
			s.files[s.relative(file.Path)] += 0
		}
	default:
		s.say(aSummary, line.Observed)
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
		s.turns++
		// The agent pastes an approved plan into a new session as if the user had typed it.
		if strings.HasPrefix(e.Text, "Implement the following plan") {
			s.say(aPlan, e.Text)
		} else {
			s.say(byUser, e.Text)
		}
	case transcript.Reply, transcript.PullRequest:
		s.say(byModel, e.Text)
	case transcript.Call:
		s.say(aPlan, e.Text)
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
	case tool.Command != "":
		s.addCommand(e)
	}
}

func (s *session) addCommand(e transcript.Event) {
	var d digest.Digest
	if strings.Contains(e.Tool.Command, "git") {
		d.Add(e)
	}
	if len(d.Commits) == 0 && !strings.Contains(e.Tool.Command, "gh pr create") {
		s.say(aCommand, text.Clip(e.Tool.Command, 300))
		s.say(anError, e.Text)
		return
	}
	s.say(aCommit, e.Tool.Command+"\n"+e.Text)
	for _, c := range d.Commits {
		s.commits[digest.Commit{Hash: c.Hash, Subject: c.Subject}] = s.turns
	}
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
