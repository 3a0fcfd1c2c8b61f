package record

import (
	"errors"
	"io/fs"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// facts returns the session's facts, reading its transcript again if the journal lost some.
func (r *Recorder) facts() (*journal.Facts, error) {
	facts, err := r.journal.Facts()
	if err != nil || facts.Damaged == 0 || r.file == nil {
		return facts, err
	}
	r.State.Dump.From = r.State.Reading.Cursor.Offset
	r.State.Rebuilt = FromTranscript
	r.restart()
	if err := r.CatchUp(nil); err != nil {
		return nil, err
	}
	if facts, err = r.journal.Facts(); err != nil {
		return nil, err
	}
	facts.Damaged = 0
	return facts, r.journal.Fold(facts)
}

// Facts returns a session's facts: from its journal, which is repaired if need be and state with it,
// or once that is gone from the archive, or from its transcript.
func Facts(p *project.Project, state *journal.State) (*journal.Facts, error) {
	facts, err := journal.ReadFacts(p.Store, state.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return factsElsewhere(p, state)
	}
	if err != nil || facts.Damaged == 0 {
		return facts, err
	}
	var whole *journal.Facts
	repaired, repairErr := Update(p, state.ID, func(r *Recorder) (err error) {
		r.openTranscript()
		whole, err = r.facts()
		return err
	})
	if repairErr == nil {
		*state = *repaired
		facts = whole
	}
	return facts, nil
}

func factsElsewhere(p *project.Project, state *journal.State) (*journal.Facts, error) {
	if state.Transcript != "" {
		facts := &journal.Facts{}
		ScanFile(p.AgentOf(state), state.Transcript, func(e transcript.Event) bool {
			facts.Digest.Add(e)
			return true
		})
		return facts, nil
	}
	all, err := p.Archive()
	if err != nil {
		return nil, err
	}
	contents, err := all.Contents(state.ID)
	if summary := all.Summary(state.ID); summary != nil {
		contents.Facts.Digest.Ending = summary.Ending // the archive leaves out the reads that show it
	}
	return &contents.Facts, err
}

// Checkpoint catches the session up and records the working tree. If ended is set, it closes the session.
// Follow it with [Recorder.Archive] then.
func (r *Recorder) Checkpoint(ended string) (*journal.Facts, error) {
	if err := r.CatchUp(endOfDump(ended)); err != nil {
		return nil, err
	}
	facts, err := r.facts()
	if err != nil {
		return nil, err
	}
	state := r.State
	if ended != "" {
		state.Ended = text.Head(ended, 40)
	}
	if state.Settled || state.Worktree != r.p.Worktree() || r.p.Gone {
		state.Settled = state.Settled || (ended != "" && r.p.Adopts(state.Worktree))
		return facts, nil
	}
	changes := changesOf(r.p, state, facts)
	if changes == nil {
		// If git ran out of time, the next load asks again.
		state.Settled = ended != "" && !r.p.Git.TimedOut()
		return facts, nil
	}
	state.Settled = ended != ""
	state.Branch = changes.Branch
	facts.Changes = changes
	r.journal.SetChanges(changes)

	// With no shell command, the changes that git sees are someone else's.
	if mayHaveRunShell(state) && changes.Any() {
		state.Real = true
	}
	return facts, nil
}

func endOfDump(ended string) func(*dump.Writer) {
	why := "the session ended (" + text.Head(text.Line(ended), 40) + ")"
	switch ended {
	case "":
		return nil
	case journal.Halted, journal.Idle, journal.Stalled:
		return nil // the session may go on
	case journal.Killed:
		why = "the session was killed or crashed"
	}
	return func(w *dump.Writer) { w.End(why) }
}
