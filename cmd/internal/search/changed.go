package search

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// File returns the sessions that changed a file or a directory, newest first, each with the request and the reason.
func (s *Searcher) File(path string) ([]Hit, error) {
	name, err := s.nameOf(path)
	if err != nil {
		return nil, err
	}
	names := []string{name}
	// An old name that is in use again is another file's from the rename on.
	until := map[string]time.Time{}
	for _, former := range s.Project.Git.FormerNames(name) {
		names = append(names, former.From)
		if sys.Exists(filepath.Join(s.Project.Store.Root, former.From)) {
			until[former.From] = former.Until
		}
	}
	found, err := s.gather(changing(names))
	return s.hits(found, usualLookups, func(f Found, session *session) (int, []Part) {
		turn := -1
		subject := ""
		for _, name := range names {
			if last := session.lastChange(name, until[name]); last > turn {
				turn = last
				subject = filepath.Base(name)
			}
		}
		if turn < 0 || (turn > 0 && turn <= f.Copied.Turns) {
			return 0, nil
		}
		return session.why(turn, subject)
	}), err
}

func changing(names []string) func(*index.Index) ([]Found, error) {
	return func(ix *index.Index) ([]Found, error) {
		var lines []string
		for _, name := range names {
			lines = append(lines, text.Line(name))
		}
		sessions, err := ix.Changed(lines)
		return unranked(sessions), err
	}
}

// lastChange returns the last turn that changed a file or directory, by a time if that is set. It is 0 if only git saw that, and -1 for none.
func (s *session) lastChange(name string, by time.Time) int {
	turn := -1
	for changed, in := range s.files {
		wasAskedInTime := in > 0 && in <= len(s.requests) && s.requests[in-1].Time.Before(by)
		isInTime := by.IsZero() || s.end.Before(by) || wasAskedInTime
		if isInTime && (changed == name || strings.HasPrefix(changed, name+"/")) {
			turn = max(turn, in)
		}
	}
	return turn
}

// nameOf names a file as the index does. A path that is nothing here may be meant from the project's root.
func (s *Searcher) nameOf(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	fromRoot := filepath.Join(s.Project.Store.Root, path)
	if !filepath.IsAbs(path) && !sys.Exists(abs) && sys.Exists(fromRoot) {
		abs = fromRoot
	}
	root := s.Project.Store.Root
	if other := repo.Find(filepath.Dir(abs)); other.InGit() && (s.AllProjects || sys.Same(other.Main, s.Project.Store.Main)) {
		root = other.Root
	}
	return (&session{Root: root}).relative(abs), nil
}

// why returns the request behind a turn and the model's account of it, by preference where it names subject.
// With no turn it takes the last that does name it.
func (s *session) why(turn int, subject string) (int, []Part) {
	for _, part := range slices.Backward(s.parts) {
		if turn == 0 && strings.Contains(part.Text, subject) {
			turn = part.Turn
		}
	}
	turn = cmp.Or(turn, s.turns)
	return turn, append(s.requestsBehind(turn), s.account(turn, subject)...)
}

// requestsBehind returns a turn's request. A "yes" is no reason, so the request before that comes too.
func (s *session) requestsBehind(turn int) (parts []Part) {
	for _, part := range slices.Backward(s.parts) {
		isRequest := part.Speaker == byUser || part.Speaker == aPlan
		if !isRequest || part.Turn > turn {
			continue
		}
		substantial := len(part.Text) >= 20
		if substantial || parts == nil {
			parts = slices.Insert(parts, 0, part)
		}
		if substantial {
			break
		}
	}
	return parts
}

// account returns what the model said of a turn, if anything.
func (s *session) account(turn int, subject string) []Part {
	var reason Part
	for _, part := range s.turn(turn) {
		named := strings.Contains(reason.Text, subject)
		if part.Speaker == byModel && (!named || strings.Contains(part.Text, subject)) {
			reason = part
		}
	}
	if reason.Text == "" {
		return nil
	}
	q := query.Parse(subject)
	weights := query.Weights{}
	for _, term := range q.Terms {
		weights[term] = 1
	}
	reason.Text = q.Excerpt(shown(reason.Text), weights, sentenceBytes)
	return []Part{reason}
}
