package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/carry"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

// Handoffs takes into the archive the handoffs that a checkout had before there was one.
func Handoffs(s *sessions.Sessions, main *store.Store, tracked func(*store.Handoff) bool) error {
	all, err := s.Archive()
	if err != nil {
		return err
	}
	handoffs := slices.Concat(s.Store.Handoffs(store.All).All(), s.Store.Copies(store.All))
	if s.Store.Linked() {
		handoffs = append(handoffs, main.Handoffs(store.All).All()...)
	}
	for _, h := range slices.Backward(handoffs) {
		if !tracked(h) {
			orphaned := !sys.Exists(sessionlog.Path(s.Store, h.Session))
			err = cmp.Or(err, all.KeepHandoff(archive.Handoff{Document: h.Document, Orphaned: orphaned}, wait))
		}
	}
	return err
}

// Rules starts the book of a checkout whose rules lay only in its handoffs. The first release and
// the bash tool closed a rule by leaving it out of the next handoff. Nothing is sealed that did not verify.
func Rules(site *rules.Site) error {
	if rules.HasBook(site) {
		return nil
	}
	current, _ := site.Store.Current() // a damaged one has no rules
	if current == nil {
		return nil
	}
	listed, _, _ := sys.Read(retiredPath(site.Store.LedgerPath()), store.MaxNotes) // most have none
	isRetired := func(h *store.Handoff) bool { return slices.Contains(strings.Fields(listed), h.Meta.ID) }
	handoffs := site.Store.Handoffs(store.All)
	newest := handoffs.Find(func(h *store.Handoff) bool { return !isRetired(h) })
	var standing, closed []document.Item
	if newest != nil {
		standing = carry.RulesOf(newest.Document)
	}
	for _, h := range handoffs.All() {
		if isRetired(h) || (newest != nil && h.Time.Before(newest.Time)) {
			closed = append(closed, carry.RulesOf(h.Document)...)
		}
	}
	closed = slices.DeleteFunc(closed, func(old document.Item) bool {
		return slices.ContainsFunc(standing, func(rule document.Item) bool {
			return carry.Wording(rule) == carry.Wording(old)
		})
	})
	if len(closed) > 0 && rules.WhyUntrusted(site, current) != "" {
		closed = nil // the user may yet trust them
	}
	return rules.StartBook(site, closed, current.Time)
}
