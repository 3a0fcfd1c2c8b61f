package session

import (
	"cmp"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Stop records the turn that has just ended.
func (s *Session) Stop() error {
	stop := dump.Stop{Time: s.Now, Why: dump.Finished, Reply: s.Payload.Reply, Prompt: s.Payload.PromptID}
	if s.Payload.Event == claudecode.StopFailure {
		stop.Why = "API error (" + cmp.Or(s.Payload.Error, "unknown") + ")"
	}
	first := false
	_, err := s.record(s.ID, func(r *recorder) error {
		first = r.state.Attached.IsZero() && r.state.Dump.Length == 0
		r.prompted()
		r.state.Meter.Prompts, r.state.Meter.Turns = 0, 0
		return r.catchUp(func(w *dump.Writer) { w.Stop(stop) })
	})
	if first { // no loader is wired, so nothing else prunes
		s.pruneSessions(nil)
	}
	s.publishLeftDraft()
	return err
}

// prompted notes that the session has had a prompt, which claims the handoff that it loaded.
func (r *recorder) prompted() {
	r.state.Active, r.state.Claimed = r.Now, cmp.Or(r.state.Offered, r.state.Claimed)
}

// Compacted forgets every figure from before a compaction.
func (s *Session) Compacted() error {
	_, err := s.record(s.ID, func(r *recorder) error {
		r.compacted()
		return nil
	})
	s.publishLeftDraft()
	return err
}

func (r *recorder) compacted() {
	r.state.Usage.Compact(fileSize(r.state.Transcript))
	r.state.Usage.Tokens = 0
	r.Store.DropCache(r.state.ID)
}

// Prompt runs before the model sees a prompt. It claims the loaded handoff, and returns any
// nudge and any rules that are due.
func (s *Session) Prompt() (context string, err error) {
	s.publishLeftDraft()
	config, rulesDue := s.Settings.Meter, false
	_, err = s.record(s.ID, func(r *recorder) error {
		state := r.state
		r.prompted()
		if state.Meter.StopIsMissing(r.readUsage(), config) {
			s.Tellf("the Stop hook is not running, so turns are not being recorded. Run %s --doctor for the fix", s.Command("handoff-install"))
		}
		inputs := meter.Inputs{Usage: state.Usage, Cache: s.Store.Cache(s.ID, s.Now), TranscriptSize: r.size, KnownWindow: s.Env.Window}
		figure := meter.Measure(inputs, config)
		if figure.Window > 0 && figure.Tokens > 0 {
			inputs.AutoCompact = s.Env.AutoCompactWindow(s.Store.Root)
			figure = meter.Measure(inputs, config)
		}
		rulesDue = state.Meter.RulesDue(cmp.Or(r.size, 4*figure.Tokens), state.Meter.Rearm(state.Usage), config)
		var message string
		if context, message = state.Meter.Nudge(figure, r.size, s.Env.Desktop, config); message != "" {
			s.Tellf("%s", message)
		}
		return nil
	})
	if err != nil {
		return "", err // or it would be said again at every prompt
	}
	if rulesDue {
		context = s.rulesAgain() + context
	}
	return context, nil
}

func (s *Session) rulesAgain() string {
	current, _ := s.Store.Current() // a damaged one has no rules
	rules := s.standing(current)
	if len(rules.binding) == 0 {
		if len(rules.reference) > 0 {
			s.TellOnce("rules do not bind: " + rules.why)
		}
		return ""
	}
	s.newView(nil, nil).announceRules(rules.binding)
	const room = 8000 // the nudge shares the client's cap
	return "<system-reminder>\n" + briefing.Rules(rules.binding, room, s.Command) + "</system-reminder>\n"
}

// readUsage looks for the latest figure in what no hook has read yet, from the end, and returns
// how many finished turns it passed.
func (r *recorder) readUsage() (turns int64) {
	r.openTranscript()
	usage := &r.state.Usage
	if r.size < max(usage.Read, usage.At) && r.file != nil {
		*usage = meter.Usage{ModelID: usage.ModelID} // the transcript shrank
	}
	unread := usage.Read
	if dumped := r.state.Reading.Cursor.Offset; dumped <= r.size {
		unread = max(unread, dumped)
	}
	for window := int64(256 << 10); r.file != nil && unread < r.size; window *= 8 {
		// A window that starts in mid-line costs one damaged record, which nothing here counts.
		cursor := transcript.Cursor{Offset: max(unread, r.size-window)}
		whole, found := cursor.Offset == unread, false
		var last transcript.Kind
		turns, r.searched = 0, true
		err := transcript.Read(r.from(cursor.Offset), &cursor, func(e transcript.Event) bool {
			if e.Subagent || r.foreign(e) {
				return true
			}
			usage.Observe(e)
			switch e.Kind {
			case transcript.Usage, transcript.Compaction:
				found = true
			case transcript.Request, transcript.Call, transcript.Reply, transcript.Interrupt:
				if e.Kind == transcript.Request && last == transcript.Reply {
					turns++
				}
				last = e.Kind
			default:
			}
			return true
		})
		if last == transcript.Reply {
			turns++
		}
		if usage.Read = cursor.Offset; found || whole || err != nil {
			break
		}
	}
	return turns
}

// CacheFigures keeps the status line's figures for the nudge. Figures that have not changed
// keep their place in the transcript, so a refresh cannot make one from before a compaction look new.
func (s *Session) CacheFigures(figures meter.Cache) error {
	if !s.fromClient() || figures.Window == 0 {
		return nil
	}
	old := s.Store.Cache(s.ID, s.Now)
	figures.At, figures.Age = old.At, old.Age
	if figures != old {
		figures.At = fileSize(s.Payload.Transcript)
	} else if old.Age < time.Minute {
		return nil
	}
	return s.Store.SaveCache(s.ID, figures)
}
