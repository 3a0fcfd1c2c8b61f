package publish

import (
	"errors"
	"fmt"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// changeRules moves the rules stated in notes, which may be nil, to the project's, and ends those that are being closed.
func changeRules(p *project.Project, current *store.Handoff, merger *carry.Merger, notes *document.Notes, written *Written) (*rules.Book, error) {
	book, err := rules.Update(p.Rules(), current, func(b *rules.Book) {
		before := b.Items()
		after, refused := merger.Rules(before, notes)
		if refused != nil {
			p.Report.Tellf("%s refused, since Rules may take 3 KB in all; new Notes keep the text. "+
				"Make room with --close ID", text.Count(len(refused), "rule"))
		}
		b.Set(after, p.Now)
		written.RulesAdded = carry.Difference(carry.Texts(after), carry.Texts(before))
		written.RulesDropped = carry.Difference(carry.Texts(before), carry.Texts(after))
	})
	if sys.Forbidden(err) {
		return book, nil // in a sandbox the sealed copy in the project has them, and the next start takes them in
	}
	if err != nil {
		return book, fmt.Errorf("the rules could not be saved, so nothing was written: %w", err)
	}
	return book, nil
}

// refreshCopy puts the rules into the handoff that stays current, where the bash tool and people look for them.
func (a amendment) refreshCopy(book *rules.Book) (*Written, error) {
	current := a.handoffs.Current
	if current == nil || !a.locked.Holds(current) {
		return &Written{Result: amended}, nil
	}
	book.CopyTo(current.Document)
	return a.rewrite(current)
}

// errNoNotes means that there are no Notes for a change of rules to leave in place.
var errNoNotes = errors.New("no Notes")

// onlyRules changes the rules, and leaves the Notes as they are.
func onlyRules(p *project.Project, r Request) (*Written, error) {
	return amend(p, func(a amendment) (*Written, error) {
		if !a.handoffs.Current.Curated() || !a.locked.Holds(a.handoffs.Current) {
			return nil, errNoNotes
		}
		written, err := a.close(carry.NewMerger(p.Now, r.Close), r.notes)
		if rest := r.notes.Markdown(); err == nil && strings.Contains(rest, "\n") {
			p.Report.Tellf("text under Rules that is not a list item does not become a rule, nor does a refused one. This was not saved: %s",
				text.Line(rest))
		}
		return written, err
	})
}

// AddRules states rules, and ends the items in closing. It leaves the Notes as they are.
func AddRules(p *project.Project, texts, closing []string) (*Written, error) {
	raw := "## Rules\n"
	for _, rule := range texts {
		raw += "- " + text.Line(rule) + "\n"
	}
	notes, err := carry.ParseNotes(raw)
	if err != nil {
		return nil, err
	}
	if mustWait(p) {
		earlier, _ := ReadDraft(p) // there is usually none
		r := waitedWith(p.DraftPath())
		r.Close = append(r.Close, closing...)
		return Notes(p, earlier+"\n"+raw, r)
	}
	written, err := amend(p, func(a amendment) (*Written, error) {
		return a.close(carry.NewMerger(p.Now, closing), notes)
	})
	if err == nil && len(notes.Sections) > 0 {
		return nil, errors.New("not every rule was added; handoff-load rules lists those that there are")
	}
	return written, err
}

// Close ends carried items and rules without writing new Notes.
func Close(p *project.Project, ids []string) (*Written, error) {
	return amend(p, func(a amendment) (*Written, error) {
		trial := carry.NewMerger(p.Now, ids)
		trial.Merge(rules.Current(p.Rules(), a.handoffs.Current).Items(), nil)
		if h := a.loaded(); h != nil {
			trial.CloseIn(new(*h.Document))
		}
		if unknown := trial.Unknown(); len(unknown) > 0 {
			return nil, fmt.Errorf("no carried item or rule has the id %s, so nothing was closed; handoff-load show lists them",
				strings.Join(unknown, ", "))
		}
		return a.close(carry.NewMerger(p.Now, ids), nil)
	})
}

func (a amendment) close(merger *carry.Merger, stated *document.Notes) (written *Written, err error) {
	var changes Written
	book, err := changeRules(a.p, a.handoffs.Current, merger, stated, &changes)
	if err != nil {
		return nil, err
	}
	loaded := a.loaded()
	closedInNotes := loaded != nil && merger.CloseIn(loaded.Document)
	if closedInNotes && loaded != a.handoffs.Current {
		if written, err = a.rewrite(loaded); err != nil {
			return nil, err
		}
	}
	if written == nil || len(changes.RulesAdded)+len(changes.RulesDropped) > 0 {
		written, err = a.refreshCopy(book)
	}
	if err != nil {
		return nil, err
	}
	written.RulesAdded = changes.RulesAdded
	written.RulesDropped = changes.RulesDropped
	rules.TellChanges(a.p.Rules(), written.RulesAdded, written.RulesDropped)
	return written, nil
}
