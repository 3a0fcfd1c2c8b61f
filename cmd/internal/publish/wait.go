package publish

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/drift"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/redact"
)

// A command in a sandbox can write only below the session's directory. So its Notes wait there as a
// draft, with its flags beside them, and the next hook publishes them.

const waiting = "waiting"

// waitingRequest is the file that holds those flags.
type waitingRequest struct {
	Version  int      `json:"v"`
	Close    []string `json:"close,omitempty"`
	Takeover bool     `json:"takeover,omitempty"`
	Label    string   `json:"label,omitempty"`
	Export   bool     `json:"export,omitempty"`
}

func requestPath(draft string) string { return strings.TrimSuffix(draft, ".md") + ".json" }

// mustWait is false if no hook has run, since none would come for the draft.
func mustWait(p *project.Project) bool {
	return p.Life().Sandboxed() && p.Session != "" && p.DraftPath() != p.Home.DraftPath(p.Session)
}

func wait(p *project.Project, raw string, r Request) (*Written, error) {
	draft := p.DraftPath()
	err := cmp.Or(
		sys.Swap(filepath.Join(filepath.Dir(draft), ".gitignore"), []byte("*\n")),
		store.WriteJSON(requestPath(draft), waitingRequest{1, r.Close, r.Takeover, r.Label, r.Export}),
		sys.Swap(draft, []byte(redact.Text(raw))))
	if err != nil {
		return nil, fmt.Errorf("this sandbox lets nothing be written, so the Notes are not saved: %w", err)
	}
	written := &Written{Result: waiting, Path: draft, Warnings: drift.Lint(p.Store.Root, r.notes)}
	for _, warning := range written.Warnings {
		p.Report.Tellf("warning: %s", warning)
	}
	p.Report.Tellf("the Notes are saved, and a hook will publish them")
	return written, nil
}

// waitedWith returns the flags that came with a draft, if any did.
func waitedWith(draft string) Request {
	var w waitingRequest
	if store.ReadJSON(requestPath(draft), &w) != nil || (w.Label != "" && !home.ValidLabel(w.Label)) {
		return Request{}
	}
	return Request{Close: w.Close, Takeover: w.Takeover, Label: w.Label, Export: w.Export}
}

// WaitingDraft publishes Notes that a command had to leave. Unlike a draft that the model is still working on, they are final.
func WaitingDraft(p *project.Project) {
	if p.Agent.Traits().Sandboxes && sys.Exists(requestPath(p.DraftPath())) {
		LeftDraft(p)
	}
}
