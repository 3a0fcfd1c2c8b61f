package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// collectEvery is after how many packs the mirror's loose objects are packed.
const collectEvery = 1000

// change is a session whose file is not as it was last looked at.
type change struct {
	in archive.Project
	// id is its own, and shared the one that it goes under.
	id, shared string
	size       int64
}

func (c change) key() string { return c.in.ID + "/" + c.shared }

// push sends what is new. remoteTip is where the remote has our branch, if it has it at all.
func (s *Sync) push(remoteTip string) error {
	s.archiveSessions()
	changes := s.changes()
	lostTip := func() bool { return s.sent.Tip != "" && !s.git.has(s.sent.Tip) }
	if slices.ContainsFunc(changes, s.isWithdrawn) || (remoteTip != s.sent.Tip && lostTip()) {
		s.startOver()
		changes = s.changes()
	}
	before := s.sent.Packs
	err := s.pack(changes)
	if err != nil && lostTip() {
		s.startOver()
		err = s.pack(s.changes())
	}
	if err != nil || s.sent.Tip == remoteTip && !s.sent.Rewritten {
		return err
	}
	if err := s.git.push(s.sent.Tip, s.sent.Machine, s.sent.Rewritten); err != nil {
		return err
	}
	if !s.sent.Rewritten && before/collectEvery == s.sent.Packs/collectEvery {
		return nil
	}
	s.sent.Rewritten = false
	return cmp.Or(s.git.collect(), s.saveSent())
}

// isWithdrawn reports whether our branch holds a session that has since got a tombstone.
func (s *Sync) isWithdrawn(c change) bool {
	return s.sent.Sessions[c.key()].Lines > 0 && c.in.Buried(c.id)
}

// shareable reports whether a project may leave this machine.
func shareable(in archive.Project) bool { return in.On() && !in.Excluded() }

// checkouts returns the main checkout of each clone that may be sent, by project.
func (s *Sync) checkouts() map[string][]*project.Project {
	found := map[string][]*project.Project{}
	for _, clone := range s.p.Home.Clones() {
		// Another repository may stand at its path by now.
		if shareable(s.archive.Project(clone.Project)) && sys.IsDir(clone.Root) && project.IsAt(clone) {
			found[clone.Project] = append(found[clone.Project], s.p.At(repo.Find(clone.Root)))
		}
	}
	return found
}

// archiveSessions goes on after a failure: that session goes with a later push.
func (s *Sync) archiveSessions() {
	for _, clones := range s.checkouts() {
		for _, main := range clones {
			err := record.ArchiveAll(main)
			for _, root := range main.Store.Worktrees() {
				if sys.IsDir(root) {
					err = cmp.Or(err, record.ArchiveAll(main.At(repo.Find(root))))
				}
			}
			if err != nil {
				s.p.Report.Warnf("a session of %s is not up to date: %v", text.Path(main.Store.Root), err)
			}
		}
	}
}

// changes lists an excluded project's sessions only if they were sent, and are now forgotten.
func (s *Sync) changes() (found []change) {
	for _, in := range s.archive.Projects() {
		goes := shareable(in)
		for _, id := range in.Sessions() {
			c := change{in, id, in.SharedName(id), sys.Size(in.SessionPath(id))}
			if c.size != s.sent.Sessions[c.key()].Size && (goes || s.isWithdrawn(c)) {
				found = append(found, c)
			}
		}
	}
	return found
}

// pack commits the changes and any new rules to the mirror, and stores what has been done.
func (s *Sync) pack(changes []change) error {
	out := s.newOutgoing()
	advance := s.Progress("sending", int64(len(changes)))
	for _, c := range changes {
		if err := out.addSession(c); err != nil {
			return fmt.Errorf("session %s: %w", c.id, err)
		}
		advance(1)
	}
	if err := out.addRules(); err != nil {
		return err
	}
	if out.entries.Len() > 0 || s.sent.Tip == "" {
		if err := out.flush(); err != nil {
			return err
		}
	} else if len(changes) == 0 {
		return nil
	}
	return s.saveSent()
}

func (o *outgoing) addSession(c change) error {
	w, err := c.in.Open(archive.Head{ID: c.id}, o.p.Limits.Timeout)
	if errors.Is(err, store.ErrNewer) {
		o.result.Notices = append(o.result.Notices, err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	done := o.sent.Sessions[c.key()]
	if c.size < done.Size {
		done = progress{}
	}
	e := entry{Project: c.in.ID, Info: c.in.Info(), Session: c.shared, After: done.Lines, Summary: c.in.Summary(c.id)}
	mark := w.Mark
	var lines []json.RawMessage
	if mark.Tombstone == "" && mark.From == "" {
		e.Head, lines, c.size, err = w.Content(done.Size)
	}
	w.Close() // a hook may be waiting
	if err != nil {
		return err
	}
	o.sent.Sessions[c.key()] = progress{c.size, done.Lines + len(lines)}
	switch {
	case mark.Tombstone == archive.Forgotten:
		o.sent.Sessions[c.key()] = progress{Size: c.size}
		return o.add(entry{Project: e.Project, Info: e.Info, Session: e.Session, Forgotten: true})
	case mark.Tombstone != "", mark.From != "", c.size == done.Size:
		return nil
	}
	o.result.Sent++
	return o.addLines(e, lines)
}

// addLines splits a long session, so that no pack outgrows the limit. The summary goes with the last part.
func (o *outgoing) addLines(e entry, lines []json.RawMessage) error {
	part := e
	part.Summary = nil
	size := 0
	for _, line := range lines {
		if size > packBytes {
			if err := o.add(part); err != nil {
				return err
			}
			part.After += len(part.Lines)
			part.Lines = nil
			size = 0
		}
		part.Lines = append(part.Lines, line)
		size += len(line)
	}
	part.Summary = e.Summary
	return o.add(part)
}

func (o *outgoing) addRules() error {
	for id, clones := range o.checkouts() {
		var shared archive.Rules
		for _, p := range clones {
			if book, err := rules.ReadBook(p); err == nil {
				book.Share(&shared)
			}
		}
		encoded, _ := json.Marshal(shared) // strings and recent times cannot fail
		hash := text.Hash(string(encoded))
		neverAny := o.sent.Rules[id] == "" && len(shared.Open)+len(shared.Closed) == 0
		if neverAny || o.sent.Rules[id] == hash {
			continue
		}
		o.sent.Rules[id] = hash
		if err := o.add(entry{Project: id, Info: o.archive.Project(id).Info(), Rules: &shared}); err != nil {
			return err
		}
	}
	return nil
}
