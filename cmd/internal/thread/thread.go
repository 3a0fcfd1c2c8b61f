// Package thread decides which Notes and which earlier session a session is given. A thread is
// a chain of handoffs, each written by a session that loaded the one before.
// It touches no disk, git or clock. Start at [Choose].
package thread

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

const (
	// Life is how long a thread's newest handoff is spared, and mentioned at startup.
	Life = 14 * 24 * time.Hour
	// MaxThreads is how many threads are spared.
	MaxThreads = 100
	// MaxLoaded is how much of the history a load reads, so that it is no slower when nothing is pruned.
	MaxLoaded = MaxThreads + 28
)

// Input is a project's handoffs and sessions at one moment.
type Input struct {
	Handoffs *store.Handoffs
	States   sessionlog.States // of every worktree
	Ledger   store.Ledger
	// Worktree names this checkout as a State does.
	Worktree string
	// Unattended means that a script drives the session that asks.
	Unattended bool
	// SharedProcess means that its process may run other terminals' sessions too.
	SharedProcess bool
	// CurrentOnly keeps a new session from getting Notes out of the history.
	CurrentOnly bool

	// These are functions because each may have to wait for git or the system.
	Branch  func() string
	Tracked func(*store.Handoff) bool
	// Merged reports whether this checkout has the work of a session on another branch.
	Merged  func(*PastSession) bool
	Running func(*sessionlog.State) bool
	// Removed reports whether a worktree is gone, so that its sessions count as this checkout's.
	Removed func(worktree string) bool
}

// Withdrawn reports whether a handoff or a session must not be loaded again.
func (in *Input) Withdrawn(id string) bool {
	return slices.Contains(in.Ledger.Discarded, id) || slices.Contains(in.Ledger.Spent, id)
}

// Outdated reports whether work on a branch is no newer than what was discarded on it, or on this one.
func (in *Input) Outdated(t time.Time, branch string) bool {
	if !t.After(in.Ledger.Cutoffs[store.AnyBranch]) {
		return true
	}
	// git is asked only if something was ever discarded.
	return len(in.Ledger.Cutoffs) > 0 && (!t.After(in.Ledger.Cutoffs[branch]) || in.discardedHere(t))
}

func (in *Input) discardedHere(t time.Time) bool { return !t.After(in.Ledger.Cutoffs[in.Branch()]) }

// Heads returns the newest Notes of each thread, the current handoff first.
func (in *Input) Heads() (heads []*store.Handoff) {
	newest := map[string]*store.Handoff{}
	for _, h := range in.Handoffs.All() {
		if h.Curated() && in.supersedes(h, newest[h.Meta.Thread]) {
			newest[h.Meta.Thread] = h
		}
	}
	return only(in.Handoffs.All(), func(h *store.Handoff) bool {
		return newest[h.Meta.Thread] == h && !in.Withdrawn(h.Meta.ID)
	})
}

func (in *Input) supersedes(h, head *store.Handoff) bool {
	if head == nil {
		return true
	}
	return head != in.Handoffs.Current && h.Time.After(head.Time)
}

// Newest returns the Notes that a new session should get, or nil.
func (in *Input) Newest() *store.Handoff {
	heads := only(in.Heads(), func(h *store.Handoff) bool {
		// A discard spares the other threads of its branch. Another branch's older Notes must not take its place.
		elsewhere := len(in.Ledger.Cutoffs) > 0 && h.Meta.Branch != in.Branch()
		return h.Time.After(in.Ledger.Cutoffs[store.AnyBranch]) && (!elsewhere || !in.discardedHere(h.Time))
	})
	if in.CurrentOnly {
		return first(only(heads, func(h *store.Handoff) bool { return h == in.Handoffs.Current }))
	}
	heads = prefer(heads, func(h *store.Handoff) bool { return !in.Tracked(h) })
	return in.onThisBranch(first(prefer(heads, func(h *store.Handoff) bool {
		if in.Unattended { // a scripted loop continues itself
			return h.Meta.Unattended && h.Time.After(heads[0].Time)
		}
		return !h.Meta.Unattended
	})))
}

// onThisBranch prefers Notes that were written on the branch that is checked out. best may be nil.
func (in *Input) onThisBranch(best *store.Handoff) *store.Handoff {
	if best != nil && best.Meta.Branch == in.Branch() {
		return best
	}
	fromAfar := best != nil && best.Meta.Machine != ""
	onlyAPersons := best != nil && !best.Meta.Unattended
	return cmp.Or(in.Handoffs.Find(func(h *store.Handoff) bool {
		if !h.Curated() || h.Meta.Branch == "" || h.Meta.Branch != in.Branch() {
			return false
		}
		hidesAPerson := h.Meta.Unattended && onlyAPersons
		live := !in.Outdated(h.Time, h.Meta.Branch) && !in.Withdrawn(h.Meta.ID) && !in.spentLater(h)
		// The thread went on elsewhere, on a branch that may not be here yet.
		overtaken := fromAfar && h.Meta.Thread == best.Meta.Thread
		mayLoad := live && !hidesAPerson && !overtaken
		return mayLoad && !in.Tracked(h)
	}), best)
}

// spentLater reports whether HANDOFF_LOAD=once has used up a later handoff of the same branch.
func (in *Input) spentLater(h *store.Handoff) bool {
	return in.Handoffs.Find(func(later *store.Handoff) bool {
		return later.Meta.Branch == h.Meta.Branch && later.Time.After(h.Time) && slices.Contains(in.Ledger.Spent, later.Meta.ID)
	}) != nil
}

// ContinuedBy returns the Notes that a session last wrote or loaded, or nil.
func (in *Input) ContinuedBy(state *sessionlog.State) *store.Handoff {
	h := in.Handoffs.NotesBy(state.ID)
	if h == nil || loadedAnotherSince(state, h) {
		h = cmp.Or(in.Handoffs.ByID(state.Parent), in.Handoffs.HeadOf(state.Thread), h)
	}
	if !h.Curated() || slices.Contains(in.Ledger.Discarded, h.Meta.ID) {
		return nil
	}
	if slices.Contains(in.Ledger.Spent, h.Meta.ID) && !in.Pending(h) {
		return nil
	}
	return h
}

// loadedAnotherSince compares whole seconds, which is all that the bash tool records.
func loadedAnotherSince(state *sessionlog.State, own *store.Handoff) bool {
	return state.ParentTime.Truncate(time.Second).After(own.Time)
}

// Pending reports whether no session has both loaded a handoff and gone on to a prompt.
// A script's prompt does not count against a person's handoff.
func (in *Input) Pending(h *store.Handoff) bool {
	return !slices.ContainsFunc(in.States, func(state sessionlog.State) bool {
		mayClaim := !state.Unattended || h.Meta.Unattended
		return mayClaim && state.Claimed == h.Meta.ID
	})
}

// only returns the items that pass.
func only[T any](list []T, pass func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !pass(item) })
}

// prefer narrows a list to the items that pass, unless none does.
func prefer[T any](list []T, pass func(T) bool) []T {
	if passed := only(list, pass); len(passed) > 0 {
		return passed
	}
	return list
}

func first[T any](list []*T) *T {
	if len(list) == 0 {
		return nil
	}
	return list[0]
}
