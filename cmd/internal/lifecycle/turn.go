package lifecycle

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// archiveEvery is how many lines make a turn's hook archive them, so that the end of a long session has little left to do.
const archiveEvery = 1000

// Prompted notes that a turn has begun, which claims the handoff that the session loaded.
func (s *Session) Prompted() {
	l := s.life
	s.claim()
	s.State.Busy = true
	s.State.Turn = text.Head(l.Hook.PromptID, 64)
	if l.Hook.Prompt != "" && !l.Env.SavesNothing {
		record.Prompted(s.State, sessionlog.Prompt{Text: l.Hook.Prompt, Time: l.Now, Disputed: l.Hook.PromptIsDisputed})
	}
	s.openTranscript()
}

// BeginsTurn reports whether a hook between tool calls is the first of its turn, as where no prompt began that.
func (l *Life) BeginsTurn(state *sessionlog.State) bool {
	if turn := text.Head(l.Hook.PromptID, 64); turn != "" {
		return turn != state.Turn
	}
	return !state.Busy
}

// Glance returns the caller's state with the transcript's latest figures. It takes no lock and stores nothing,
// and says whether storing is due, or would spare the next hook much reading.
func (l *Life) Glance() (state sessionlog.State, worthStoring bool) {
	const much = 32 << 10
	traits := l.Agent.Traits()
	state, known := sessionlog.ReadState(l.Store, l.Session)
	state.Transcript = cmp.Or(l.Hook.Transcript, state.Transcript)
	unread := sys.Size(state.Transcript) - max(state.Usage.Read, state.Reading.Position.Offset)
	awaitsCompaction := traits.CompactsSilently || state.Reminders.Asked > 0
	// Any record may show that, or that a person is there after all.
	needsAll := awaitsCompaction || state.Unattended || l.Env.Unattended
	hasMuchToRead := needsAll && unread > much
	if !known || traits.Spools || hasMuchToRead {
		return state, true
	}

	r := record.Recorder{State: &state, Agent: l.Agent}
	defer r.Close()
	switch {
	case unread == 0 || r.Open(0) != nil:
	case needsAll:
		r.ReadUsage()
	default:
		r.GlanceAtUsage()
	}
	return state, state.Phase != sessionlog.Running
}

// Gauge brings the session's figures up to date. Once it has been asked for Notes, no compaction may be passed over.
func (s *Session) Gauge() error {
	if s.State.Reminders.Asked > 0 || s.isSpooled() {
		return s.Reader().CatchUpTurn(nil)
	}
	s.openTranscript()
	s.ReadUsage()
	return nil
}

func (s *Session) claim() {
	s.State.Active = s.life.Now
	s.State.Claimed = cmp.Or(s.State.Offered, s.State.Claimed)
}

// Stopped records the turn that has just ended.
func (s *Session) Stopped() error {
	l := s.life
	state := s.State
	stop := sessionlog.Stop{Time: l.Now, Why: dump.Finished, Reply: l.Hook.Reply, Prompt: l.Hook.PromptID}
	if l.Hook.Event == agent.StopFailure {
		stop.Why = "API error (" + cmp.Or(l.Hook.Error, "unknown") + ")"
	}
	if l.Env.SavesNothing {
		stop.Reply = ""
	}
	s.claim()
	err := s.Reader().CatchUpTurn(&stop)
	state.Turns++
	state.Busy = false
	state.Usage.Learn(cmp.Or(text.Head(l.Hook.Model, 200), state.Usage.Model), l.Hook.Context.Window)
	endsOnError := state.Reading.Failed && l.Hook.Reply == ""
	if l.Hook.Event == agent.StopFailure || endsOnError {
		state.Phase = sessionlog.AtLimit
	}
	// The first turn may end before the file exists.
	missing := state.Turns > 2 && state.LacksTranscript()
	if l.Env.SavesNothing || missing {
		l.Report.TellOnce("this session has no transcript, so the next one will learn little more than what git shows; " +
			l.Agent.Traits().SkillPrefix + "handoff still saves Notes")
	}
	if err == nil && state.Lines-state.Archived >= archiveEvery {
		if err := s.Archive(nil, false); err != nil {
			state.Archived = state.Lines - 1 // so it is not tried at every turn
			archive.TellFailure(l.Report, err)
		}
	}
	return err
}

// Compacted forgets every figure from before a compaction.
func (l *Life) Compacted(state *sessionlog.State) {
	state.Usage.Compact(state.Progress())
	state.Usage.Tokens = 0
	sessionlog.DropContext(l.Store, state.ID)
}

// Wrote notes that the session has saved Notes.
func Wrote(state *sessionlog.State, doc *document.Document) {
	state.Continue(doc.Meta, time.Now().UTC())
	state.NotesTime = doc.Time
	state.Worked = false
	state.Reminders.Calls = 0
	state.Reminders.NotesTokens = state.Usage.Tokens
	state.Real = true
	state.Label = ""
}
