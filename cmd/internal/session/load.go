package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// maxLoaded is how much of the history a load reads, so that it is no slower when nothing is pruned.
const maxLoaded = maxThreads + 28

// Load writes the briefing. Given a session's payload, it also records that session's start.
func (s *Session) Load() (*Briefing, error) {
	go s.git.status() //nolint:errcheck // Whoever needs the answer gets the error.
	go s.git.tracking()
	shelf := s.Store.Shelf(maxLoaded)
	s.guardSessions()
	source, me := cmp.Or(s.Payload.Source, claudecode.Startup), &store.State{ID: s.ID}
	var before *store.Changes
	if s.fromClient() {
		var err error
		if *me, err = s.record(s.ID, func(r *recorder) (err error) { before, err = r.start(source); return err }); errors.Is(err, cli.ErrSilent) {
			return nil, err
		} else if err != nil {
			s.TellOnce("this session cannot be recorded: " + err.Error())
		}
		_ = s.Store.MakeDraftsDir() // the client makes it otherwise
	}
	states := s.settle()
	if s.fromClient() && s.publishLeftDrafts(states) {
		shelf, states = s.Store.Shelf(maxLoaded), s.settle()
	}
	v := s.newView(shelf, states)
	me = cmp.Or(v.stateOf(s.ID), me)

	var c choice
	var b *Briefing
	switch fresh := source == claudecode.Clear || source == claudecode.Compact; {
	case s.Settings.Load == "once" && !fresh && s.fromClient():
		b = &Briefing{}
	case source == claudecode.Resume || source == claudecode.Fork:
		b = v.meanwhile(me, before)
		if source == claudecode.Fork {
			c.notes = v.forkedFrom(me)
		}
	default:
		c = v.choose(source, me)
		b = v.brief(c, source, me)
	}
	if s.IsHook() && b.Message != "" {
		s.Tellf("%s", b.Message)
	}
	if s.fromClient() {
		v.remember(c, source, b)
		s.pruneSessions(states)
	}
	return b, nil
}

// start records a SessionStart. For a session that was open before, it returns the working tree as that left it.
func (r *recorder) start(source string) (*store.Changes, error) {
	state := r.state
	// With both the plugin and the settings hooks installed, two copies answer each event.
	loader := text.Hash(os.Args[0])
	if r.IsHook() && state.Loader != loader && state.Source == source && r.Now.Sub(state.Attached).Abs() < 10*time.Second {
		return nil, cli.ErrSilent
	}
	state.Attached, state.Source, state.Loader = r.Now, source, loader
	state.Started, state.Forked = cmp.Or(state.Started, r.Now), state.Forked || source == claudecode.Fork
	if r.Payload.Model != "" {
		state.Usage.Observe(transcript.Event{Kind: transcript.Model, Model: text.Head(r.Payload.Model, 200)})
	}
	switch source {
	case claudecode.Compact:
		_, err := r.checkpoint("")
		r.compacted()
		return nil, err
	case claudecode.Resume, claudecode.Fork:
		if err := r.catchUp(nil); err != nil {
			return nil, err
		}
		facts, err := r.facts()
		if err != nil {
			return nil, err
		}
		if facts.Changes == nil && facts.Baseline != nil {
			return &store.Changes{Head: facts.Baseline.Head, Branch: state.Branch}, nil
		}
		return facts.Changes, nil
	}
	return nil, nil
}

// forkedFrom returns the Notes that the forked conversation was continuing.
func (v *view) forkedFrom(me *store.State) *store.Entry {
	if origin := v.justCleared(me); origin != nil && me.PID != 0 {
		return v.continuedBy(origin)
	}
	return v.newest()
}

// remember records what the session was given. The briefing stands even if this fails.
func (v *view) remember(c choice, source string, b *Briefing) {
	_, err := v.record(v.ID, func(r *recorder) error {
		if source == claudecode.Fork && c.notes != nil {
			r.adopt(c.notes.Document)
		} else if source != claudecode.Resume {
			r.offer(c)
		}
		r.state.Meter.Rules, r.state.Meter.RulesFresh = fileSize(r.state.Transcript)+1, source == claudecode.Compact
		if facts, err := r.journal.Facts(); err == nil && facts.Baseline == nil && source != claudecode.Compact {
			r.journal.SetBaseline(v.baseline())
		}
		return nil
	})
	if err != nil {
		v.TellOnce("this session cannot be recorded: " + err.Error())
	}
	if !v.IsHook() || v.Settings.Load == "once" && b.Text == "" {
		return
	}
	v.announceRules(b.Rules)
	if v.Settings.Load == "once" && c.notes != nil && !c.foreign && !v.withdrawn(c.notes.Meta.ID) && (!v.Env.Unattended || c.notes.Meta.Unattended) {
		if err := v.archive(c.notes, func(l *store.Ledger) { l.Spent = append(l.Spent, c.notes.Meta.ID) }); err != nil {
			v.Tellf("the handoff was loaded but not archived: %v", err)
		}
	}
}

// offer makes a choice the session's own. Its next prompt claims it.
func (r *recorder) offer(c choice) {
	if c.later != nil && c.later.id != r.ID {
		r.state.Follows = c.later.id
	}
	if c.notes == nil {
		return
	}
	if !c.foreign {
		r.adopt(c.notes.Document)
		r.state.Offered = c.notes.Meta.ID
	}
	if c.notes.Path == filepath.Join(r.Store.Root, store.ExportPath) {
		r.state.Export = text.Hash(c.notes.Raw)
	}
	if slug := strings.TrimSuffix(filepath.Base(c.notes.Path), ".md"); c.notes.Path == r.Store.LabelPath(slug) {
		r.state.Label = slug
	}
}

// announceRules tells the user how the binding rules differ from those they last heard about.
func (v *view) announceRules(binding []string) {
	var now []string
	for _, line := range binding {
		if items, _ := document.ParseItems(line); len(items) == 1 {
			line = items[0].Text
		}
		now = append(now, line)
	}
	added, dropped := difference(now, v.ledger.Told), difference(v.ledger.Told, now)
	const most = 12
	v.tellRuleChanges(added[:min(most, len(added))], dropped[:min(most, len(dropped))])
	if more := max(0, len(added)-most) + max(0, len(dropped)-most); more > 0 {
		v.Tellf("%s more to the rules: see handoff-load show", text.Count(more, "change"))
	}
	if len(added)+len(dropped) > 0 && !v.Env.Unattended {
		_ = v.Store.UpdateLedger(func(l *store.Ledger) { l.Told = now }) // or the user is told again
	}
}

// survey looks at the project on behalf of a command.
func (s *Session) survey() (*view, *store.State) {
	go s.git.status() //nolint:errcheck // Whoever needs the answer gets the error.
	s.guardSessions()
	v := s.newView(s.Store.Shelf(everything), s.settle())
	return v, cmp.Or(v.stateOf(s.ID), &store.State{ID: s.ID})
}

func (v *view) describe(e *store.Entry) string {
	return fmt.Sprintf("%s (%s)", v.shortPath(e.Path), briefing.Age(e.Time, v.Now))
}
