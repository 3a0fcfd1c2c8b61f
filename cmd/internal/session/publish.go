package session

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// everything makes Shelf read the whole history.
const everything = 1 << 30

// Write is a request to publish a handoff.
type Write struct {
	Notes    *document.Notes // nil for a snapshot alone
	Hash     string          // of the Notes as they were handed in
	Close    []string
	Takeover bool
	Label    string
	Export   bool

	automatic bool // never displace anything of value
}

// Written is the outcome of a write.
type Written struct {
	Path string `json:"path"`
	// Result is "published", "beside" (in the history, since another handoff stays current),
	// "amended", "kept" or "skipped".
	Result       string   `json:"result"`
	ID           string   `json:"id,omitempty"`
	Export       string   `json:"export,omitempty"`
	Label        string   `json:"label,omitempty"`
	RulesAdded   []string `json:"rules_added,omitempty"`
	RulesDropped []string `json:"rules_dropped,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

// publication is one write in progress.
type publication struct {
	*Session
	Write
	state    store.State
	observed string
	cabinet  *store.Cabinet
	shelf    *store.Shelf
	written  Written
}

// Publish writes a handoff, and makes it current unless that would bury another session's.
func (s *Session) Publish(w Write) (*Written, error) {
	s.prefetch()
	go s.git.ignored() // so that a git status that never ends cannot stop Notes from being saved
	s.guardSessions()
	p := &publication{Session: s, Write: w}
	if err := p.observe(); err != nil {
		// The Notes matter more than the record of the session that wrote them.
		s.Tellf("the session's own record could not be brought up to date: %v", err)
	}
	return p.run()
}

func (s *Session) prefetch() {
	go s.git.status() //nolint:errcheck // Whoever needs the answer gets the error.
	go s.git.recent() //nolint:errcheck // Likewise.
	go s.git.tracking()
}

func unchanged(result string, current *store.Entry) *Written {
	if current == nil {
		return &Written{Result: result}
	}
	return &Written{Result: result, Path: current.Path, ID: current.Meta.ID}
}

// observe brings the writer's own record up to date.
func (p *publication) observe() (err error) {
	p.state.Unattended = p.Env.Unattended
	if p.ID == "" {
		return nil
	}
	ended, trigger := "", "handoff-write"
	switch payload := p.Payload; {
	case !p.automatic || !p.fromClient():
	case payload.Event == claudecode.PreCompact:
		trigger = "PreCompact (" + text.Head(payload.Trigger, 20) + ")"
	case payload.Event == claudecode.SessionEnd || payload.Reason != "":
		ended = cmp.Or(payload.Reason, "other")
	}
	var facts *store.Facts
	state, err := p.record(p.ID, func(r *recorder) (err error) {
		before := r.state.Reading.Record
		if facts, err = r.checkpoint(ended); r.state.Reading.Record != before || r.state.Active.IsZero() || ended == claudecode.Clear {
			r.state.Active = p.Now
		}
		if p.Payload.Event == claudecode.PreCompact {
			r.state.Trigger = text.Head(p.Payload.Trigger, 20)
		}
		return err
	})
	if err != nil {
		// In the client's sandbox a command may read the state and not write it.
		state, _ = p.Store.State(p.ID)
		facts, _ = p.Store.Facts(p.ID)
	}
	if p.state = state; p.Notes != nil {
		state.Worked = false
	}
	if facts != nil {
		p.observed = p.Session.observed(&state, facts, trigger)
	}
	return err
}

func (p *publication) run() (_ *Written, err error) {
	if p.cabinet, err = p.Session.cabinet(); err != nil {
		return nil, err
	}
	defer p.cabinet.Close()
	p.shelf = p.Store.Shelf(everything)
	current := p.shelf.Current
	if p.automatic && (current != nil && p.mustKeep(current) || current == nil && p.hidesLoss()) {
		return unchanged("kept", current), nil
	}
	beside, err := p.conflict()
	if err != nil {
		return nil, err
	}
	doc := p.compose(beside)
	if beside && !p.updateCurrentRules(doc) {
		beside = false
	}
	if err := p.put(doc, beside); err != nil {
		return nil, err
	}
	p.afterwards(doc)
	return &p.written, nil
}

// conflict reports whether the current handoff is another session's, which this write must not bury.
func (p *publication) conflict() (beside bool, err error) {
	current, state := p.shelf.Current, &p.state
	if current == nil || p.automatic || p.Takeover || current.Session == p.ID && p.ID != "" || p.Settings.OverwriteGuard == "off" || p.tracked(current) {
		return false, nil
	}
	newer := current.Curated() && !state.Started.IsZero() && current.Session != "" && current.Meta.ID != state.Parent &&
		current.Time.After(state.Started) && !current.Undated
	attended := state.Unattended && !current.Meta.Unattended && (current.Curated() || current.Observed != "" && !current.Meta.Slight)
	if !newer && !attended {
		return false, nil
	}
	reason := fmt.Sprintf("session %s published a handoff after this session (%s) began", current.Session, p.ID)
	if !newer {
		reason = fmt.Sprintf("this session (%s) is unattended, and the current handoff is an attended one's (%s)", p.ID, current.Session)
	}
	switch {
	case p.Settings.OverwriteGuard == "warn":
		p.Tellf("CROSS-SESSION OVERWRITE GUARD: %s; it moves to the history, as HANDOFF_OVERWRITE_GUARD=warn asks", reason)
		return false, nil
	case p.Notes == nil:
		return false, cli.Refusedf("CROSS-SESSION OVERWRITE GUARD: %s, so nothing was written. Save Notes beside it with --notes or --draft, or replace it with --takeover", reason)
	}
	p.Tellf("%s, so these Notes are saved beside it, in the history. /clear in this terminal loads them; --takeover would make them current", reason)
	return true, nil
}

// updateCurrentRules puts a change of rules into the handoff that stays current, since a project
// has one set. It fails if that handoff cannot be sealed again.
func (p *publication) updateCurrentRules(doc *document.Document) bool {
	current := p.shelf.Current
	if len(p.written.RulesAdded)+len(p.written.RulesDropped) == 0 {
		return true
	}
	if !p.cabinet.Holds(current) || !p.judge(current).carry {
		p.Tellf("the current handoff cannot take the new rules, so these Notes become current after all")
		return false
	}
	current.Rules, current.RulesMarked = doc.Rules, true
	return p.cabinet.Rewrite(current.Path, p.sign(current.Document)) == nil
}

func (p *publication) put(doc *document.Document, beside bool) (err error) {
	content, current := p.sign(doc), p.shelf.Current
	p.written.ID = doc.Meta.ID
	if beside {
		p.written.Result = "beside"
		p.written.Path, err = p.cabinet.Archive(content, doc.Time)
		return err
	}
	var spent *store.Entry
	if current != nil && !current.Curated() && (current.Rules == "" || current.Rules == doc.Rules) &&
		(current.Observed == "" || current.Meta.Slight || current.Session == p.ID) {
		spent = current
	}
	p.written.Result, p.written.Path = "published", p.cabinet.CurrentPath()
	if err := p.cabinet.Publish(content, spent); err != nil {
		return err
	}
	if spent == nil {
		p.retire(current)
	}
	return nil
}

// retire notes that a handoff's rules have been superseded, in case it is copied back.
func (s *Session) retire(e *store.Entry) {
	if e != nil && (e.Rules != "" || e.Pin != "") && !s.tracked(e) {
		// In the sandbox this fails, and the user is still told of any rule that comes back.
		_ = s.Store.UpdateLedger(func(l *store.Ledger) { l.Retired = append(l.Retired, e.Meta.ID) })
	}
}

// afterwards does what can fail without losing the handoff.
func (p *publication) afterwards(doc *document.Document) {
	for _, warning := range p.written.Warnings {
		if !p.IsHook() {
			p.Tellf("warning: %s", warning)
		}
	}
	p.tellRuleChanges(p.written.RulesAdded, p.written.RulesDropped)
	var exported string
	err := errors.Join(p.export(doc, &exported), p.copyToMain(doc))
	if p.Notes != nil && p.ID != "" {
		// In the sandbox this fails, and the session is found by the handoff that it wrote.
		_, _ = p.record(p.ID, func(r *recorder) error {
			r.wrote(doc)
			r.state.Export = cmp.Or(exported, r.state.Export)
			return nil
		})
	}
	p.pruneSessions(nil)
	if err = errors.Join(err, p.pruneHistory(p.cabinet)); err != nil {
		p.Tellf("the handoff is saved, but: %v", err)
	}
}

func (r *recorder) wrote(doc *document.Document) {
	r.adopt(doc)
	r.state.NotesTime, r.state.Worked, r.state.Real, r.state.Label = doc.Time, false, true, ""
}

// adopt makes a handoff the one that the session continues.
func (r *recorder) adopt(doc *document.Document) {
	r.state.Parent, r.state.Thread, r.state.ParentTime = doc.Meta.ID, doc.Meta.Thread, time.Now().UTC()
}

func (s *Session) copyToMain(doc *document.Document) error {
	if !s.Store.Linked() || doc.Notes == "" && (doc.Observed == "" || doc.Meta.Slight) {
		return nil
	}
	away := s.main().git.tracking().Tracked(store.HistoryPath)
	if err := s.Store.CopyToMain(doc, away, int(s.Settings.HistoryKeep)); err != nil {
		return fmt.Errorf("its copy did not reach the main checkout: %w", err)
	}
	return nil
}
