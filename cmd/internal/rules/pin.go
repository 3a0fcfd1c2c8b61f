package rules

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/seal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxPin = 64 << 10

// Pin is the user's file of standing rules.
type Pin struct {
	Body string
	// Owner is the checkout that holds it. A worktree with none has the main checkout's.
	Owner *Site

	name   string
	path   string
	inside bool
}

// ReadPin reads the pin. If it cannot be read, the user is told and its Body is empty.
func ReadPin(p *Site) Pin {
	pin := Pin{Owner: p}
	pin.name, pin.inside = p.Store.Name(p.PinnedFile)
	var err error
	if pin.inside {
		pin.path = filepath.Join(p.Store.Root, pin.name)
		pin.Body, _, err = p.Store.ReadProjectFile(pin.name, maxPin)
	} else {
		pin.path = pin.name
		pin.Body, _, err = sys.Read(pin.path, maxPin)
	}
	pin.Body = sys.Text(p.Report, pin.name, pin.Body)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && p.Store.Linked():
		return ReadPin(p.Main())
	case missing:
	case err != nil && (!p.Store.LinkInTheWay() || sys.Exists(pin.path)):
		p.Report.TellOnce("the pin was left out: " + err.Error())
	case strings.Contains(pin.Body, "\x00"):
		p.Report.TellOnce("the pin was left out: " + pin.name + " is not UTF-8 text")
		pin.Body = ""
	}
	pin.Body = strings.TrimSpace(redact.Text(text.Printable(pin.Body)))
	return pin
}

// Hash identifies the pin's content in a document. It is empty for no pin.
func (pin Pin) Hash() string {
	if pin.Body == "" {
		return ""
	}
	return text.Hash(pin.Body)
}

// approval identifies one content of the pin in the ledger. Only the key's holder can compute it.
func (pin Pin) approval(key []byte) string { return text.Hash(seal.Sign(key, pin.path+"\n"+pin.Body)) }

// Approve records the user's word that this content is theirs.
func (pin Pin) Approve(key []byte) error {
	return pin.Owner.Store.UpdateLedger(func(l *store.Ledger) { l.Pins = append(l.Pins, pin.approval(key)) })
}

// isUsers wants positive evidence: git's word that it is untracked, or the user's approval.
func (pin Pin) isUsers() bool {
	if pin.inside && pin.Owner.Git.Tracking().Untracked(pin.name) {
		return true
	}
	key, err := Key(pin.Owner, true)
	return err == nil && !pin.tracked() && slices.Contains(pin.Owner.Store.Ledger().Pins, pin.approval(key))
}

func (pin Pin) tracked() bool { return pin.inside && pin.Owner.Git.Tracking().Tracked(pin.name) }

// tellOutside explains why the pin is left out: a project's settings chose its path, and could have chosen any file.
func (pin Pin) tellOutside(p *Site) {
	p.Report.TellOnce("the pin " + text.Path(pin.name) + " lies outside the project and was left out; check it, then run handoff-write --trust")
}

// WatchPin keeps a copy of the pin outside the checkout. If the pin has been deleted, it says once where that is.
func WatchPin(p *Site) {
	checkout, err := p.checkout()
	if err != nil {
		return
	}
	pin := ReadPin(p)
	path := filepath.Join(checkout.Dir, "pin.md")
	last, _, _ := sys.Read(path, 2*maxPin) // most projects have none
	switch deleted := strings.TrimSuffix(path, ".md") + ".deleted.md"; {
	case pin.Body != "" && pin.inside && last != pin.Body+"\n":
		_ = sys.Swap(path, []byte(pin.Body+"\n")) // it is tried again at the next start
	case last != "" && !sys.Exists(pin.path) && os.Rename(path, deleted) == nil:
		p.Report.Tellf("the pin %s is gone, and binds no more; its last copy is %s", text.Path(pin.name), text.Path(deleted))
	}
}

// CopyPin copies the pin into a document, marked as binding only if it is known to be the user's.
func CopyPin(p *Site, doc *document.Document) {
	pin := ReadPin(p)
	doc.Pin = pin.Body
	doc.PinSource = pin.name
	doc.Meta.Pin = pin.Hash()
	doc.PinMarked = pin.Body != "" && pin.isUsers()
	switch {
	case pin.Body == "" || doc.PinMarked:
	case !pin.inside:
		doc.Pin = ""
		pin.tellOutside(p)
	case p.IsHook:
	case pin.tracked():
		p.Report.Tellf("the pin does not bind, because git tracks it; if it is yours, run git rm --cached %s",
			text.Shell(text.Path(pin.name)))
	default:
		p.Report.Tellf("the pin does not bind until you check it and run handoff-write --trust")
	}
}

// PinLines writes the pin's headings as plain lines, which cannot end the section that it is shown in.
// A pin that holds only headings has no lines.
func PinLines(pin string) (lines []string) {
	var fence text.Fence
	hasText := false
	for line := range strings.SplitSeq(pin, "\n") {
		title := strings.TrimLeft(line, "#")
		isHeading := !fence.Feed(line) && title != line && strings.HasPrefix(title, " ")
		if isHeading {
			lines = append(lines, "**"+strings.TrimSpace(title)+"**")
		} else if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
			hasText = true
		}
	}
	if !hasText {
		return nil
	}
	if fence.Open != "" {
		lines = append(lines, fence.Open)
	}
	return lines
}
