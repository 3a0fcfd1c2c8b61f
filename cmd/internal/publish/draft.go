package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ErrNoSession means that a draft was asked for outside a session.
var ErrNoSession = errors.New("a draft belongs to a session: run this from the agent, or pass --session-id")

// ReadDraft returns the Notes that the model wrote for this session.
func ReadDraft(p *project.Project) (string, error) {
	if p.Session == "" {
		return "", ErrNoSession
	}
	path := p.DraftPath()
	raw, _, err := sys.Read(path, store.MaxNotes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no draft: write the Notes to %s first", path)
	}
	return sys.Text(p.Report, path, raw), err
}

// HasDraft reports whether the session has a draft.
func HasDraft(p *project.Project) bool {
	return p.Session != "" && sys.Exists(p.DraftPath())
}

// Draft publishes the session's draft, and then removes it.
func Draft(p *project.Project, r Request) (*Written, error) {
	raw, err := ReadDraft(p)
	if err != nil {
		return nil, err
	}
	written, err := Notes(p, raw, r)
	if err != nil {
		return nil, fmt.Errorf("%w. The draft is kept, and the next hook will try to publish it", err)
	}
	if draft := p.DraftPath(); written.Result != waiting {
		// In a sandbox this fails, and the next hook sees that it was published.
		_ = os.Remove(draft)
		_ = os.Remove(requestPath(draft))
	}
	return written, nil
}

// Rescue keeps Notes that came on stdin and could not be published, and says where.
func Rescue(p *project.Project, raw string, cause error) error {
	if p.Home.MakeDraftsDir() != nil || strings.TrimSpace(raw) == "" {
		return cause
	}
	path := p.Home.DraftPath(p.Session)
	if p.Session == "" || sys.Exists(path) {
		path = p.Home.DraftPath("unsaved." + text.Hash(raw))
	}
	if sys.Replace(path, p.Home.DraftsDir(), []byte(redact.Text(raw)), 0o600) != nil {
		return cause
	}
	return fmt.Errorf("%w. The Notes are kept in %s", cause, path)
}

// LeftDraft publishes a draft of this session that no command did.
func LeftDraft(p *project.Project) {
	if !HasDraft(p) {
		return
	}
	if raw, err := ReadDraft(p); err == nil {
		if strings.TrimSpace(raw) == "" {
			return // the model may be about to fill it
		}
		if h := publishedAlready(p, raw); h != nil {
			finishSandboxedWrite(p, h)
			return
		}
	}
	draft := p.DraftPath()
	written, err := Draft(p, waitedWith(draft))
	if err != nil {
		p.Report.TellOnce("the draft " + draft + " could not be published: " + err.Error())
		return
	}
	paths := slices.DeleteFunc([]string{written.Path, written.Export, written.Label}, func(path string) bool {
		return path == ""
	})
	p.Report.Tellf("a draft that was waiting is now saved in %s", strings.Join(paths, " and "))
}

func publishedAlready(p *project.Project, raw string) *store.Handoff {
	notes, err := carry.ParseNotes(raw)
	h := p.Store.Handoffs(20).NotesBy(p.Session)
	if err != nil || h == nil || h.Meta.Draft != text.Hash(notes.Markdown()) {
		return nil
	}
	return h
}

// finishSandboxedWrite does what a command that could write only inside the project had to leave.
func finishSandboxedWrite(p *project.Project, h *store.Handoff) {
	_, err := p.Update(func(r *lifecycle.Session) error {
		if r.State.NotesTime.Before(h.Time) {
			lifecycle.Wrote(r.State, h.Document)
		}
		return nil
	})
	if err = errors.Join(err, copyToMain(p, h.Document), os.Remove(p.DraftPath())); err != nil {
		p.Report.TellOnce("tidying up after the last handoff failed: " + err.Error())
	}
}

// LeftDrafts publishes the drafts of this session and of this checkout's dead ones.
// It reports whether there were any.
func LeftDrafts(p *project.Project, states sessionlog.States) (found bool) {
	ids := p.Home.Drafts()
	for _, state := range states {
		if state.DraftsDir != "" && sys.Exists(filepath.Join(state.DraftsDir, state.ID+".md")) {
			ids = append(ids, state.ID)
		}
	}
	for _, id := range ids {
		state := states.Of(id)
		dead := state != nil && state.Worktree == p.Store.Worktree() && !p.Life().Running(state, states)
		if id == p.Session || dead {
			LeftDraft(p.As(id))
			found = true
		}
	}
	return found
}
