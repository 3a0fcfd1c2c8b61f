package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ReadDraft returns the Notes that the model wrote for this session.
func (s *Session) ReadDraft() (string, error) {
	if s.ID == "" {
		return "", errors.New("a draft belongs to a session: run this from Claude Code, or pass --session-id")
	}
	path := s.Store.DraftPath(s.ID)
	raw, _, err := sys.Read(path, store.MaxNotes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no draft: write the Notes to %s first", path)
	}
	return raw, err
}

// PublishNotes publishes raw with the rest of w.
func (s *Session) PublishNotes(raw string, w Write) (written *Written, err error) {
	if w.Notes, err = parseNotes(raw); err != nil {
		return nil, err
	}
	w.Hash = text.Hash(w.Notes.Markdown())
	return s.Publish(w)
}

// CurrentNotes returns the Notes that are current.
func (s *Session) CurrentNotes() (string, error) {
	current, err := s.Store.Current()
	if !current.Curated() {
		return "", errors.Join(err, errors.New("there are no Notes to check: add --notes or --draft"))
	}
	return current.Notes, nil
}

// Lint says what would stop a reader with no context from starting on some Notes.
func (s *Session) Lint(raw string) ([]string, error) {
	notes, err := parseNotes(raw)
	if err != nil {
		return nil, err
	}
	return drift.Lint(s.Store.Root, notes), nil
}

// PublishDraft publishes the session's draft, and then removes it.
func (s *Session) PublishDraft(w Write) (*Written, error) {
	raw, err := s.ReadDraft()
	if err != nil {
		return nil, err
	}
	written, err := s.PublishNotes(raw, w)
	if err != nil {
		return nil, fmt.Errorf("%w. The draft is kept, and the next hook will try to publish it", err)
	}
	// In the sandbox this fails, and the next hook sees that it was published.
	_ = os.Remove(s.Store.DraftPath(s.ID))
	return written, nil
}

// Rescue keeps Notes that came on stdin and could not be published, and says where.
func (s *Session) Rescue(raw string, cause error) error {
	if s.Store.MakeDraftsDir() != nil || strings.TrimSpace(raw) == "" {
		return cause
	}
	path := s.Store.DraftPath(s.ID)
	if s.ID == "" || sys.Exists(path) {
		path = s.Store.DraftPath("unsaved." + text.Hash(raw))
	}
	if sys.Replace(path, s.Store.DraftsDir(), []byte(redact.Text(raw)), 0o600) != nil {
		return cause
	}
	return fmt.Errorf("%w. The Notes are kept in %s", cause, path)
}

// publishLeftDraft is the emergency write: a draft that no command published.
func (s *Session) publishLeftDraft() {
	path := s.Store.DraftPath(s.ID)
	if s.ID == "" || !sys.Exists(path) {
		return
	}
	raw, err := s.ReadDraft()
	notes, parseErr := parseNotes(raw)
	if err == nil && strings.TrimSpace(raw) == "" {
		return // the model may be about to fill it
	}
	if err == nil && parseErr == nil {
		hash := text.Hash(notes.Markdown())
		if e := s.Store.Shelf(20).Find(func(e *store.Entry) bool { return e.Session == s.ID && e.Curated() }); e != nil && e.Meta.Draft == hash {
			s.finishSandboxedWrite(e)
			return
		}
	}
	written, err := s.PublishDraft(Write{})
	if err != nil {
		s.TellOnce("the draft " + path + " could not be published: " + err.Error())
		return
	}
	s.Tellf("a draft that was left behind is now saved in %s", written.Path)
}

// finishSandboxedWrite does what a command that could write only inside the project had to leave.
func (s *Session) finishSandboxedWrite(e *store.Entry) {
	_, err := s.record(s.ID, func(r *recorder) error {
		if r.state.NotesTime.Before(e.Time) {
			r.wrote(e.Document)
		}
		return nil
	})
	if err = errors.Join(err, s.copyToMain(e.Document), os.Remove(s.Store.DraftPath(s.ID))); err != nil {
		s.TellOnce("tidying up after the last handoff failed: " + err.Error())
	}
}

// publishLeftDrafts publishes the drafts of this session and of this project's dead ones.
// It reports whether there were any.
func (s *Session) publishLeftDrafts(states []store.State) (found bool) {
	for _, id := range s.Store.Drafts() {
		i := slices.IndexFunc(states, func(state store.State) bool { return state.ID == id })
		if id == s.ID || i >= 0 && states[i].Worktree == s.worktree() && !s.running(&states[i], states) {
			s.as(id).publishLeftDraft()
			found = true
		}
	}
	return found
}
