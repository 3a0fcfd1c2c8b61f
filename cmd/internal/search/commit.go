package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Commit returns the session that made a commit, and why. After a rebase it goes by the subject.
func (s *Searcher) Commit(rev string) ([]Hit, error) {
	const shortHash = 7
	wanted, err := s.Project.Git.Commit(rev)
	if err != nil {
		wanted.Hash = strings.ToLower(rev)
		if len(rev) < shortHash || !text.IsHex(wanted.Hash) {
			return nil, fmt.Errorf("git knows no commit %q here", rev)
		}
	}
	subject := text.Line(redact.Text(wanted.Subject))
	hits, err := s.committed(wanted, wanted.Hash[:shortHash], func(c digest.Commit) bool {
		return c.Hash != "" && (strings.HasPrefix(wanted.Hash, c.Hash) || strings.HasPrefix(c.Hash, wanted.Hash))
	})
	if len(hits) > 0 || err != nil || subject == "" {
		return hits, err
	}
	hits, err = s.committed(wanted, subject, func(c digest.Commit) bool { return text.Line(c.Subject) == subject })
	if len(hits) > 0 {
		s.Project.Report.Warnf("no session recorded that hash, so this goes by the commit's subject")
	}
	return hits, err
}

// committed finds the sessions that made a commit. If none of them changed its files, those that did follow.
func (s *Searcher) committed(wanted repo.Commit, part string, matches func(digest.Commit) bool) ([]Hit, error) {
	found, err := s.gather(func(ix *index.Index) ([]Found, error) {
		sessions, err := ix.Committed(part)
		return unranked(sessions), err
	})
	explained := false
	hits := s.hits(found, usualLookups, func(f Found, session *session) (int, []Part) {
		made, turn := session.lastCommit(matches)
		if turn < 0 || (turn > 0 && turn <= f.Copied.Turns) {
			return 0, nil
		}
		changes := session.turnsBehind(wanted.Files, cmp.Or(turn, session.turns))
		explained = explained || changes != nil
		turn, parts := session.whyAll(changes, turn, made.Subject)
		return turn, append(parts, Part{Speaker: aCommit, Turn: turn, Text: text.Head(made.Hash, 7) + " " + made.Subject})
	})
	needsFiles := len(hits) > 0 && !explained && len(wanted.Files) > 0
	if !needsFiles || err != nil {
		return hits, err
	}
	found, err = s.gatherKnown(changing(wanted.Files))
	since := s.Project.Git.Before(wanted)
	found = slices.DeleteFunc(found, func(f Found) bool { return f.End.Before(since) || f.End.After(hits[0].Time) })
	return append(hits, s.hits(found, usualLookups, func(_ Found, session *session) (int, []Part) {
		changes := session.turnsBehind(wanted.Files, session.turns+1)
		if changes == nil {
			return 0, nil
		}
		return session.whyAll(changes, 0, wanted.Subject)
	})...), err
}

// lastCommit's turn is 0 if only git saw the commit, and -1 if there is none.
func (s *session) lastCommit(matches func(digest.Commit) bool) (made digest.Commit, turn int) {
	turn = -1
	for c, in := range s.commits {
		if matches(c) && in > turn {
			made = c
			turn = in
		}
	}
	return made, turn
}

// turnsBehind returns the turns that changed a commit's files, in order. With no files to go by, any counts.
// Of each file, what was changed before an earlier commit counts only if nothing was since.
func (s *session) turnsBehind(files []string, through int) (turns []int) {
	committed := 0
	for _, turn := range s.commits {
		if turn < through {
			committed = max(committed, turn)
		}
	}
	seen := map[string]bool{}
	for _, part := range slices.Backward(s.parts) {
		isOurs := slices.Contains(files, part.Text) || (files == nil && part.Turn > committed)
		isEditBefore := part.Speaker == anEdit && part.Turn <= through
		isNew := part.Turn > committed || !seen[part.Text]
		if isEditBefore && isOurs && isNew {
			seen[part.Text] = true
			turns = append(turns, part.Turn)
		}
	}
	slices.Reverse(turns)
	return slices.Compact(turns)
}

// whyAll is why for the first of some turns and the last two, or with none for another.
func (s *session) whyAll(turns []int, otherwise int, subject string) (int, []Part) {
	if turns == nil {
		return s.why(otherwise, subject)
	}
	var parts []Part
	for i, turn := range turns {
		if i == 0 || i >= len(turns)-2 {
			parts = append(parts, s.requestsBehind(turn)...)
		}
	}
	last := turns[len(turns)-1]
	return last, append(slices.Compact(parts), s.account(last, subject)...)
}
