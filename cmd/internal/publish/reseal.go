package publish

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

// refreshPin keeps the sealed copy of the pin in step with the file while Notes stay current.
func refreshPin(p *project.Project, current *store.Handoff) error {
	ourFormat := current.Meta.Version > 0 && current.CheckVersion() == nil
	if !ourFormat || rules.ReadPin(p.Rules()).Hash() == current.Meta.Pin || rules.WhyUntrusted(p.Rules(), current) != "" {
		return nil
	}
	_, err := amend(p, func(a amendment) (*Written, error) {
		if a.handoffs.Current == nil || a.handoffs.Current.Raw != current.Raw {
			return nil, nil // a newer write has read the pin
		}
		rules.CopyPin(p.Rules(), current.Document)
		return a.rewrite(current)
	})
	return err
}

// Restamp seals the current handoff again after an edit to its Rules or Notes. Like the bash
// tool it only warns when it refuses, and then returns no path.
func Restamp(p *project.Project) (*Written, error) {
	written, err := amend(p, amendment.restamp)
	if err != nil && written == nil {
		p.Report.Tellf("the handoff was not sealed again: %v", err)
		return &Written{Result: skipped}, nil
	}
	return written, err
}

func (a amendment) restamp() (*Written, error) {
	p := a.p
	path := a.locked.CurrentPath()
	raw, _, err := sys.Read(path, store.MaxDocument)
	if err != nil {
		return nil, err
	}
	if p.Settings.TrustDisable {
		return &Written{Result: kept, Path: path}, nil
	}
	key, err := rules.Key(p.Rules(), false)
	if err != nil {
		return nil, err
	}
	sealed, err := seal.Restamp(key, raw, p.Session, p.Now)
	if err != nil && strings.HasSuffix(raw, "\r\n") {
		return nil, fmt.Errorf("%w: its line ends are now CRLF; save it with LF, or run handoff-write --trust", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check it, then run handoff-write --trust", err)
	}
	doc, err := document.Parse(sealed)
	if err != nil {
		return nil, err
	}
	h := &store.Handoff{Document: doc, Path: path, Raw: sealed}
	if err := h.CheckVersion(); err != nil {
		return nil, err
	}
	if err := a.locked.Rewrite(path, sealed); err != nil {
		return nil, err
	}
	rules.Current(p.Rules(), h)
	keep(p, doc, nil)
	return &Written{Result: amended, Path: path, ID: doc.Meta.ID}, copyToMain(p, doc)
}

// Trust seals the pin and the rules for this root on the user's word, and returns them all as added.
func Trust(p *project.Project) (*Written, error) { return amend(p, amendment.trust) }

func (a amendment) trust() (*Written, error) {
	p := a.p
	key, err := rules.Key(p.Rules(), true)
	if err != nil {
		return nil, err
	}
	current := a.handoffs.Current
	if current != nil && p.Git.Tracked(current) {
		return nil, fmt.Errorf("git tracks %s, so it can never bind; if it is yours, run git rm --cached on it first", current.Path)
	}
	if current != nil && current.CheckVersion() != nil {
		return nil, current.CheckVersion()
	}
	pin := rules.ReadPin(p.Rules())
	book, err := rules.Update(p.Rules(), current, func(b *rules.Book) {
		if source := rules.CopyToTrust(b, a.handoffs); source != nil {
			b.TakeEdits(source)
		}
		b.TakeOtherMachines()
		b.SealAll()
	})
	if err := cmp.Or(err, pin.Approve(key)); err != nil {
		return nil, err
	}
	if current == nil && pin.Body == "" && len(book.Rules) == 0 {
		return nil, ErrNoHandoff
	}
	doc := a.documentToTrust()
	rules.CopyPin(p.Rules(), doc)
	book.CopyTo(doc)
	written := &Written{Result: amended, Path: a.locked.CurrentPath(), ID: doc.Meta.ID}
	if doc.PinMarked {
		written.RulesAdded = rules.PinLines(document.Neutralise(doc.Pin))
	}
	written.RulesAdded = append(written.RulesAdded, rules.Lines(book.Items())...)
	content := rules.Sign(p.Rules(), doc)
	keep(p, doc, nil)
	return written, a.locked.Publish(content, current)
}

// documentToTrust returns the newest handoff as this root's own, or else an empty one.
func (a amendment) documentToTrust() *document.Document {
	all := a.handoffs.All()
	if len(all) == 0 || a.p.Git.Tracked(all[0]) {
		return emptyDocument(a.p)
	}
	doc := all[0].Document
	doc.Name = filepath.Base(a.p.Store.Root)
	doc.Root = a.p.Store.Root
	doc.InGit = a.p.Store.InGit()
	return doc
}
