// Package publish makes every write of a handoff: new Notes, the snapshot at an exit, and
// changes to a handoff in place. Start at [Notes] and [Automatic].
package publish

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Request is a wish to publish a handoff.
type Request struct {
	Close    []string
	Takeover bool
	Label    string
	Export   bool

	notes *document.Notes // nil for a snapshot alone
	// hash is of the Notes as they were handed in, and stated of each item in them.
	hash   string
	stated []string
	// automatic writes never displace anything of value.
	automatic bool
}

// The results of a write.
const (
	published = "published"
	beside    = "beside" // in the history, since another handoff stays current
	amended   = "amended"
	exported  = "exported"
	kept      = "kept"
	skipped   = "skipped"
)

// Written is the outcome of a write.
type Written struct {
	Path         string   `json:"path"`
	Result       string   `json:"result"`
	ID           string   `json:"id,omitempty"`
	Export       string   `json:"export,omitempty"`
	Label        string   `json:"label,omitempty"`
	RulesAdded   []string `json:"rules_added,omitempty"`
	RulesDropped []string `json:"rules_dropped,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

func outcome(result string, h *store.Handoff) *Written {
	if h == nil {
		return &Written{Result: result}
	}
	return &Written{Result: result, Path: h.Path, ID: h.Meta.ID}
}

// write is one write in progress.
type write struct {
	Request
	p        *project.Project
	state    sessionlog.State
	observed func() string
	locked   *store.LockedHandoffs
	handoffs *store.Handoffs
	book     *rules.Book
	written  Written
	// recorded waits until the session's own record is committed and archived.
	recorded func() error
}

// Notes publishes Notes as they were handed in.
func Notes(p *project.Project, raw string, r Request) (written *Written, err error) {
	if r.notes, err = carry.ParseNotes(raw); err != nil {
		return nil, err
	}
	if mustWait(p) {
		return wait(p, raw, r)
	}
	r.hash = text.Hash(r.notes.Markdown())
	r.stated = append(carry.Hashes(r.notes), r.hash) // never empty, which means unknown
	if masked := strings.Count(r.notes.Markdown(), "[REDACTED") - strings.Count(raw, "[REDACTED"); masked > 0 {
		p.Report.Tellf("%s in the Notes or rules looked secret, and now read [REDACTED]", text.Count(masked, "value"))
	}
	if carry.OnlyRules(r.notes) && !r.Export && r.Label == "" {
		if written, err := onlyRules(p, r); !errors.Is(err, errNoNotes) {
			return written, err
		}
	}
	return Snapshot(p, r)
}

// Snapshot writes a handoff, and makes it current unless that would displace another session's.
func Snapshot(p *project.Project, r Request) (*Written, error) {
	// Ignored is asked by itself, so that a git status that never ends cannot stop Notes from being saved.
	p.Git.Start(store.AskStatus, store.AskRecent, store.AskTracking, store.AskIgnored)
	p.KeepSessionsPrivate()
	w := &write{p: p, Request: r}
	unobserved := w.observe()
	written, err := w.run()
	// The Notes matter more than the record of the session that wrote them.
	if unrecorded := cmp.Or(unobserved, w.recorded()); unrecorded != nil {
		p.Report.Tellf("the session's own record could not be brought up to date: %v", unrecorded)
	}
	return written, err
}

func (w *write) run() (_ *Written, err error) {
	if w.locked, err = w.p.LockHandoffs(); err != nil {
		return nil, err
	}
	defer w.locked.Close()
	w.handoffs = w.p.Store.Handoffs(store.All)
	if w.automatic && (w.mustKeep(w.handoffs.Current) || w.hidesLoss()) {
		return outcome(kept, w.handoffs.Current), nil
	}
	goesBeside, err := w.conflict()
	if err != nil {
		return nil, err
	}
	doc, err := w.compose(goesBeside)
	if err != nil {
		return nil, err
	}
	w.written.ID = doc.Meta.ID
	content := rules.Sign(w.p.Rules(), doc)
	put := w.makeCurrent
	if goesBeside {
		put = w.putBeside
	}
	if err := put(doc, content); err != nil {
		return nil, err
	}
	_ = w.recorded() // what follows needs its locks; the caller reports its failure
	keep(w.p, doc, w.stated)
	w.finish(doc)
	return &w.written, nil
}

// putBeside files a handoff in the history. The one that stays current gets any change of rules.
func (w *write) putBeside(doc *document.Document, content string) (err error) {
	w.written.Result = beside
	w.written.Path, err = w.locked.AddToHistory(content, doc.Time)
	if err != nil || len(w.written.RulesAdded)+len(w.written.RulesDropped) == 0 {
		return err
	}
	if _, err := (amendment{w.p, w.locked, w.handoffs}).refreshCopy(w.book); err != nil {
		w.p.Report.Tellf("the rules are saved, but their copy in the current handoff is not: %v", err)
	}
	return nil
}

func (w *write) makeCurrent(doc *document.Document, content string) error {
	w.written.Result = published
	w.written.Path = w.locked.CurrentPath()
	if current := w.handoffs.Current; supersedes(doc, current) {
		return w.locked.Publish(content, current)
	}
	return w.locked.Publish(content, nil)
}

// supersedes reports whether doc says all that old does, so that the history need not keep that.
func supersedes(doc *document.Document, old *store.Handoff) bool {
	if old == nil || old.Curated() || old.CheckVersion() != nil {
		return false
	}
	hasItsRules := old.Rules == "" || old.Rules == doc.Rules
	hasItsWork := !old.HasWork() || old.Session == doc.Session
	return hasItsRules && hasItsWork
}

// finish does what can fail without losing the handoff.
func (w *write) finish(doc *document.Document) {
	p := w.p
	if !p.IsHook() {
		for _, warning := range w.written.Warnings {
			p.Report.Tellf("warning: %s", warning)
		}
	}
	rules.TellChanges(p.Rules(), w.written.RulesAdded, w.written.RulesDropped)
	exportHash, err := w.export(doc)
	err = errors.Join(err, copyToMain(p, doc))
	if w.notes != nil && p.Session != "" {
		// In a sandbox this fails, and the session is found by the handoff that it wrote.
		_, _ = p.Update(func(r *lifecycle.Session) error {
			lifecycle.Wrote(r.State, doc)
			r.State.Export = cmp.Or(exportHash, r.State.Export)
			return nil
		})
	}
	p.Prune(nil)
	if err = errors.Join(err, pruneHistory(p, w.locked)); err != nil {
		p.Report.Tellf("the handoff is saved, but: %v", err)
	}
}

func copyToMain(p *project.Project, doc *document.Document) error {
	hasWork := doc.Observed != "" && !doc.Meta.Slight
	if !p.Store.Linked() || (doc.Notes == "" && !hasWork) {
		return nil
	}
	inFallback := p.Main().Git.Tracking().Tracked(store.HistoryPath)
	if err := p.Store.CopyToMain(doc, inFallback, int(p.Settings.HistoryKeep)); err != nil {
		return fmt.Errorf("its copy did not reach the main checkout: %w", err)
	}
	return nil
}
