package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxPin = 64 << 10

// verdict says how far a document's rules can be trusted.
type verdict struct {
	sealed bool // its bytes verify
	carry  bool // its rules may go into the next document
	bind   bool
	why    string // if they do not bind: the reason, and the fix
}

func (s *Session) key(create bool) ([]byte, error) {
	if s.Settings.TrustDisable {
		return nil, errors.New("HANDOFF_TRUST_DISABLE is set")
	}
	return s.Store.Key(s.Settings.SecretFile, create)
}

// tracked reports whether git tracks a handoff of this project.
func (s *Session) tracked(e *store.Entry) bool {
	name, inside := repo.Within(s.Store.Root, e.Path)
	return inside && strings.HasPrefix(name, ".claude/handoff_") && s.git.tracking().Tracked(name)
}

// judge decides on the current handoff of this session's root.
func (s *Session) judge(e *store.Entry) (v verdict) {
	write := s.Command("handoff-write")
	trust := "check them, then run " + write + " --trust"
	key, keyErr := s.key(false)
	sealErr := seal.Verify(key, e.Raw)
	v.sealed = keyErr == nil && sealErr == nil
	switch gitErr := s.git.tracking().Err; {
	case s.tracked(e):
		v.why = "git tracks " + store.CurrentPath + ", so it may have come with a clone; if it is yours, run git rm --cached on it"
	case s.Settings.TrustDisable:
		// Nothing is sealed, so carrying them grants nothing.
		v.why, v.carry = "HANDOFF_TRUST_DISABLE is set; unset it, "+trust, true
	case keyErr != nil:
		v.why = keyErr.Error()
	case errors.Is(sealErr, seal.ErrTampered):
		v.why = fmt.Sprintf("%v; if the edit is yours, run %s --restamp, or else --trust", sealErr, write)
	case sealErr != nil:
		v.why = sealErr.Error() + "; " + trust
	case !s.Store.HasRoot(e.Root):
		v.why = "it was sealed for another project, or before this one moved; " + trust
	case !e.RulesMarked && e.Rules != "":
		v.why = "its markers are out of order; " + trust
	case slices.Contains(s.Store.Ledger().Retired, e.Meta.ID):
		v.why = "it is an older handoff that was copied back; " + trust
	case gitErr != nil && s.Store.InGit():
		v.why, v.carry = "git could not say whether it is tracked ("+gitErr.Error()+"); make git work here", true
	default:
		v.carry, v.bind = true, true
	}
	return v
}

// rulesSource returns the handoff that holds the project's rules, and whose root judges it.
// A worktree uses the main checkout's until it has Notes or rules of its own.
func (s *Session) rulesSource(current *store.Entry) (*store.Entry, *Session) {
	if s.Store.Linked() && (current == nil || !current.Curated() && current.Rules == "" && current.Meta.Draft == "") {
		if main, _ := s.main().Store.Current(); main != nil && (current == nil || main.Rules != "") { // a damaged one has no rules
			return main, s.main()
		}
	}
	return current, s
}

// standing is the rules as a session should be told them.
type standing struct {
	binding, reference []string
	why                string
}

func (s *Session) standing(current *store.Entry) (st standing) {
	source, owner := s.rulesSource(current)
	if source == nil || source.Pin == "" && source.Rules == "" {
		return st
	}
	v := owner.judge(source)
	add := func(binds bool, lines []string) {
		if binds {
			st.binding = append(st.binding, lines...)
		} else {
			st.reference = append(st.reference, lines...)
		}
	}
	add(v.bind && source.PinMarked, pinLines(source.Pin))
	add(v.bind, ruleLines(source))
	if st.why = v.why; v.bind && len(st.reference) > 0 {
		st.why = "the pin is tracked by git or not known to be yours; check it, untrack it, then run " + s.Command("handoff-write") + " --trust"
	}
	return st
}

// pinLines writes the pin's headings as plain lines, which cannot end the section that it is shown in.
func pinLines(pin string) (lines []string) {
	var fence text.Fence
	substance := false
	for line := range strings.SplitSeq(pin, "\n") {
		if title := strings.TrimLeft(line, "#"); !fence.Feed(line) && title != line && strings.HasPrefix(title, " ") {
			lines = append(lines, "**"+strings.TrimSpace(title)+"**")
		} else if strings.TrimSpace(line) != "" {
			lines, substance = append(lines, line), true
		}
	}
	if fence.Open != "" {
		lines = append(lines, fence.Open)
	}
	if !substance {
		return nil
	}
	return lines
}

func ruleLines(e *store.Entry) (lines []string) {
	for _, rule := range rulesOf(e) {
		lines = append(lines, "- "+rule.String())
	}
	return lines
}

// sign renders a document and seals it. Without a key it is still published, and binds nothing.
func (s *Session) sign(doc *document.Document) string {
	key, err := s.key(true)
	if err != nil {
		if !s.Settings.TrustDisable {
			s.TellOnce("the handoff is not sealed, so its rules will not bind: " + err.Error())
		}
		return doc.Render()
	}
	return seal.Sign(key, doc.Render())
}
