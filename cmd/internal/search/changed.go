package search

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// File returns the sessions that changed a file or a directory, newest first, each with the request and the reason.
func (s *Searcher) File(path string) ([]Hit, error) {
	name, err := s.nameOf(path)
	if err != nil {
		return nil, err
	}
	found, err := s.gather(func(ix *index.Index) ([]Found, error) {
		sessions, err := ix.Changed(text.Line(name))
		return unranked(sessions), err
	})
	return s.hits(found, usualLookups, func(_ Found, session *session) (int, []Part) {
		turn := 0
		for changed, in := range session.files {
			if changed == name || strings.HasPrefix(changed, name+"/") {
				turn = max(turn, in)
			}
		}
		return session.why(turn, filepath.Base(name))
	}), err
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

// Commit returns the session that made a commit, and why. After a rebase it goes by the subject.
func (s *Searcher) Commit(rev string) ([]Hit, error) {
	const shortHash = 7
	wanted, err := s.Project.Git.Commit(rev)
	if err != nil {
		if wanted.Hash = strings.ToLower(rev); len(rev) < shortHash || !text.IsHex(wanted.Hash) {
			return nil, fmt.Errorf("git knows no commit %q here", rev)
		}
	}
	subject := text.Line(redact.Text(wanted.Subject))
	hits, err := s.committed(wanted.Hash[:shortHash], func(c digest.Commit) bool {
		return c.Hash != "" && (strings.HasPrefix(wanted.Hash, c.Hash) || strings.HasPrefix(c.Hash, wanted.Hash))
	})
	if len(hits) > 0 || err != nil || subject == "" {
		return hits, err
	}
	hits, err = s.committed(subject, func(c digest.Commit) bool { return text.Line(c.Subject) == subject })
	if len(hits) > 0 {
		s.Project.Report.Warnf("no session recorded that hash, so this goes by the commit's subject")
	}
	return hits, err
}

func (s *Searcher) committed(part string, matches func(digest.Commit) bool) ([]Hit, error) {
	found, err := s.gather(func(ix *index.Index) ([]Found, error) {
		sessions, err := ix.Committed(part)
		return unranked(sessions), err
	})
	return s.hits(found, usualLookups, func(_ Found, session *session) (int, []Part) {
		var made digest.Commit
		turn := -1
		for c, in := range session.commits {
			if matches(c) && in > turn {
				made = c
				turn = in
			}
		}
		if turn < 0 {
			return 0, nil
		}
		turn, parts := session.why(turn, made.Subject)
		return turn, append(parts, Part{Speaker: aCommit, Turn: turn, Text: text.Head(made.Hash, 7) + " " + made.Subject})
	}), err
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
	var parts []Part
	// "yes" or "commit it" is no reason, so the request before it comes too.
	for _, part := range slices.Backward(s.parts) {
		isRequest := part.Speaker == byUser || part.Speaker == aPlan
		if !isRequest || part.Turn > turn {
			continue
		}
		if substantial := len(part.Text) >= 20; substantial || parts == nil {
			parts = slices.Insert(parts, 0, part)
			if substantial {
				break
			}
		}
	}
	var reason Part
	for _, part := range s.turn(turn) {
		named := strings.Contains(reason.Text, subject)
		if part.Speaker == byModel && (!named || strings.Contains(part.Text, subject)) {
			reason = part
		}
	}
	if reason.Text != "" {
		q := query.Parse(subject)
		weights := query.Weights{}
		for _, term := range q.Terms {
			weights[term] = 1
		}
		reason.Text = q.Excerpt(shown(reason.Text), weights, sentenceBytes)
		parts = append(parts, reason)
	}
	return turn, parts
}
