package record

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Prompted notes that the session has had a prompt, which claims the handoff that it loaded.
func Prompted(state *journal.State, now time.Time) {
	state.Active = now
	state.Claimed = cmp.Or(state.Offered, state.Claimed)
}

// Compacted forgets every figure from before a compaction.
func Compacted(p *project.Project, state *journal.State) {
	state.Usage.Compact(sys.Size(state.Transcript))
	state.Usage.Tokens = 0
	journal.DropFigures(p.Store, state.ID)
}

// Wrote notes that the session has saved Notes.
func Wrote(state *journal.State, doc *document.Document) {
	state.Continue(doc.Meta, time.Now().UTC())
	state.NotesTime = doc.Time
	state.Worked = false
	state.Real = true
	state.Label = ""
}

// Start records a SessionStart. For a session that was open before, it returns the working
// tree as that left it.
func Start(p *project.Project, source string) (left *journal.Changes, err error) {
	_, err = Update(p, p.Session, func(r *Recorder) (err error) {
		if err := started(p, r.State, source); err != nil {
			return err
		}
		if r.State.Private {
			// The tombstone keeps an import away too, even if no other hook ever runs.
			if err := r.Archive(nil, false); err != nil {
				TellUnarchived(p, err)
			}
		}
		switch source {
		case agent.Compact:
			_, err = r.Checkpoint("")
			Compacted(p, r.State)
		case agent.Resume, agent.Fork:
			left, err = leftBehind(r)
		}
		return err
	})
	return left, err
}

func started(p *project.Project, state *journal.State, source string) error {
	// With both the plugin and the settings hooks installed, two copies answer each event.
	loader := text.Hash(p.Program)
	justAnswered := state.Source == source && p.Now.Sub(state.Attached).Abs() < 10*time.Second
	if p.IsHook() && justAnswered && state.Loader != loader {
		return project.ErrNothingToDo
	}
	state.Attached = p.Now
	state.Source = source
	state.Loader = loader
	if source == agent.Resume {
		state.Briefed = 0
	}
	state.Started = cmp.Or(state.Started, p.Now)
	if source == agent.Fork {
		state.Forked = true
	}
	if p.Hook.Model != "" {
		state.Usage.ModelID = text.Head(p.Hook.Model, 200)
	}
	return nil
}

func leftBehind(r *Recorder) (*journal.Changes, error) {
	if err := r.CatchUp(nil); err != nil {
		return nil, err
	}
	facts, err := r.facts()
	if err != nil {
		return nil, err
	}
	if facts.Changes == nil && facts.Baseline != nil {
		return &journal.Changes{Head: facts.Baseline.Head, Branch: r.State.Branch}, nil
	}
	return facts.Changes, nil
}

// noteWork keeps the counts that tell a real session from a slight one. e is a reduced event.
func noteWork(state *journal.State, e transcript.Event, replaying bool) {
	const realAfter = 3 // requests
	if !e.Subagent && e.Branch != "" {
		state.Branch = e.Branch
	}
	if e.Driver == transcript.Teammate {
		state.Teammate = true
		state.Unattended = true
	}
	switch {
	case e.Kind == transcript.Request:
		state.Requests++
		state.Real = state.Real || state.Requests >= realAfter
	case changesOrDecides(e.Tool), e.Kind == transcript.Call && e.Text != "": // the latter proposes a plan
		state.Real = true
	default:
		return
	}
	// The turn that wrote the Notes can reach the transcript after them, though not long after.
	lag := state.NotesTime.Sub(e.Time)
	tooLate := lag > time.Minute && !replaying
	if e.Time.IsZero() || lag < 0 || tooLate {
		state.Worked = true
	}
}

func changesOrDecides(tool *transcript.Tool) bool {
	if tool == nil || tool.RefusedBy != "" {
		return false
	}
	if tool.Outcome == transcript.Unknown {
		return tool.Does() == transcript.ProposePlan
	}
	decides := tool.Outcome == transcript.Denied || tool.Answers != nil || tool.Does() == transcript.ProposePlan
	commits := tool.Subject != ""
	return decides || commits || tool.Edits()
}
