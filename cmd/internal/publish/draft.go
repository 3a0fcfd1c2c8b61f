package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// ReadDraft returns the Notes that the model wrote for this session.
func ReadDraft(p *project.Project) (string, error) {
	if p.Session == "" {
		return "", errors.New("a draft belongs to a session: run this from Claude Code, or pass --session-id")
	}
	path := p.Home.DraftPath(p.Session)
	raw, _, err := sys.Read(path, store.MaxNotes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no draft: write the Notes to %s first", path)
	}
	return raw, err
}

// HasDraft reports whether the session has a draft.
func HasDraft(p *project.Project) bool {
	return p.Session != "" && sys.Exists(p.Home.DraftPath(p.Session))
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
	// In a sandbox this fails, and the next hook sees that it was published.
	_ = os.Remove(p.Home.DraftPath(p.Session))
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
	written, err := Draft(p, Request{})
	if err != nil {
		p.Report.TellOnce("the draft " + p.Home.DraftPath(p.Session) + " could not be published: " + err.Error())
		return
	}
	p.Report.Tellf("a draft that was left behind is now saved in %s", written.Path)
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
	_, err := record.Update(p, p.Session, func(r *record.Recorder) error {
		if r.State.NotesTime.Before(h.Time) {
			record.Wrote(r.State, h.Document)
		}
		return nil
	})
	if err = errors.Join(err, copyToMain(p, h.Document), os.Remove(p.Home.DraftPath(p.Session))); err != nil {
		p.Report.TellOnce("tidying up after the last handoff failed: " + err.Error())
	}
}

// LeftDrafts publishes the drafts of this session and of this checkout's dead ones.
// It reports whether there were any.
func LeftDrafts(p *project.Project, states journal.States) (found bool) {
	for _, id := range p.Home.Drafts() {
		state := states.Of(id)
		dead := state != nil && state.Worktree == p.Worktree() && !p.Running(state, states)
		if id == p.Session || dead {
			LeftDraft(p.As(id))
			found = true
		}
	}
	return found
}
