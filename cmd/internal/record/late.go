package record

import (
	"cmp"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
)

// Some agents give the model nothing at a start, and have no event for a compaction or a change of
// session. Their briefing waits for the next hook that reaches the model.

// OwedBriefing returns the source of the briefing that the session still lacks, or nothing.
func OwedBriefing(p *project.Project) (source string, err error) {
	before, _ := journal.ReadState(p.Store, p.Session)
	wasOver := before.Ended != "" && !before.Paused()
	if before.Briefed == 0 {
		return cmp.Or(before.Source, agent.Startup), nil
	}
	if wasOver || before.PID != p.Env.PID {
		return agent.Resume, nil
	}
	state, err := Update(p, p.Session, func(r *Recorder) error {
		return r.CatchUpTurn(nil)
	})
	if state.Usage.Compacted >= state.Briefed {
		source = agent.Compact
	}
	return source, err
}

// Briefed notes that the model has what it was owed.
func Briefed(p *project.Project) error {
	_, err := Update(p, p.Session, func(r *Recorder) error {
		r.State.Briefed = r.State.Usage.Compacted + 1
		return nil
	})
	return err
}
