package record

import (
	"cmp"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Subagents' files alone hold their edits.

// readSubagent reads one that has just reported, so that its work stands in the turn that started it.
func (r *Recorder) readSubagent(id string) {
	query := r.subagentQuery()
	query.Subagents = []string{id}
	query.OnlyNamed = true
	for _, t := range r.Agent.Transcripts(query) {
		r.readSubagentFile(t, id)
	}
}

func (r *Recorder) readAllSubagents() {
	query := r.subagentQuery()
	for _, reading := range r.State.Subagents {
		if reading.Agent != "" {
			query.Subagents = append(query.Subagents, reading.Agent)
		}
	}
	slices.Sort(query.Subagents)
	for _, t := range r.Agent.Transcripts(query) {
		r.readSubagentFile(t, "")
	}
}

func (r *Recorder) subagentQuery() agent.Query {
	r.Log.LoadSubagents()
	return agent.Query{Parent: r.State.Transcript, Session: r.State.Reading.Position.Setting.Session}
}

func (r *Recorder) readSubagentFile(t agent.Transcript, id string) {
	state := r.State
	reading := state.Subagents[t.Session]
	size := sys.Size(t.Path)
	if size == reading.Size {
		return
	}
	file, err := sys.OpenAny(t.Path)
	if err != nil {
		return // it is tried again
	}
	defer file.Close()
	offset := reading.Position.Offset
	if offset > size || (offset > 0 && sys.TailHash(file, offset) != reading.TailHash) {
		reading.Position = agent.Position{}
		if r.known == nil {
			r.known = r.Log.Known()
		}
	}
	reading.Agent = cmp.Or(reading.Agent, id)
	reading.Size = size
	if state.Subagents == nil {
		state.Subagents = map[string]sessionlog.Reading{}
	}
	state.Subagents[t.Session] = reading // so that one which names itself is not read again
	wasSkipping := r.skipping
	reading.Position.Skim = true
	err = r.Agent.Read(sys.From(file, reading.Position.Offset), &reading.Position, func(e transcript.Event) bool {
		e.Subagent = true
		r.take(e)
		return true
	})
	r.skipping = wasSkipping
	if err != nil {
		reading.Position.Damaged++
	}
	r.sanitise(&reading.Position)
	reading.TailHash = sys.TailHash(file, reading.Position.Offset)
	state.Subagents[t.Session] = reading
}
