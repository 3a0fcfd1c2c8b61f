package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// collectEvery is after how many packs the mirror's loose objects are packed.
const collectEvery = 1000

// outgoing gathers news into packs, and pushes each by itself, so that a backlog keeps its progress.
type outgoing struct {
	*Sync
	entries bytes.Buffer
	// onceSent are the changes to what we know of the branch, for when the pack has gone.
	onceSent []func()
	// replaces is the tip whose place the next pack takes, if the branch begins anew. Until it has, kept is what is stored.
	replaces string
	kept     *sent
}

// push sends what is new. The tombstones go first and by themselves, so that they arrive whatever else fails.
func (s *Sync) push() error {
	projects := archive.Projects(s.p.Home)
	s.archiveSessions(projects)
	out := &outgoing{Sync: s}
	if err := cmp.Or(out.addTombstones(), out.flush()); err != nil {
		return err
	}
	changes := s.changes(projects)
	if s.sent.HoldsForgotten {
		if err := out.beginAnew(); err != nil {
			return err
		}
		changes = s.changes(projects)
	}
	if err := out.addCheckouts(projects); err != nil {
		return err
	}
	advance := s.Progress("sending", int64(len(changes)))
	for _, c := range changes {
		if err := out.addSession(c); err != nil {
			return err
		}
		advance(1)
	}
	if s.sent.Tip == "" { // an empty pack lets the next machine try its key
		return out.send()
	}
	return out.flush()
}

// addIfNew adds news unless the same has gone under that name.
func (o *outgoing) addIfNew(name string, identity any, news archive.News) error {
	hash := text.Hash(installd.JSON(identity))
	if o.sent.Hashes[name] == hash {
		return nil
	}
	o.onceSent = append(o.onceSent, func() { o.sent.Hashes[name] = hash })
	return o.add(news)
}

// addTombstones sends those of every project: what has travelled can be forgotten from anywhere, and they hold no words.
func (o *outgoing) addTombstones() error {
	change, _ := o.p.Policy().Forgetting()
	if o.sent.Hashes["tombstones"] == change {
		return nil
	}
	for _, t := range o.p.Policy().Tombstones() {
		if !t.IsForgotten() {
			continue
		}
		t.Private = false
		t.Withheld = nil
		name := "tombstone " + t.Session
		if o.sent.Sessions[t.Session].Gone && o.sent.Hashes[name] != text.Hash(installd.JSON(t.Records)) {
			o.sent.HoldsForgotten = true
		}
		if err := o.addIfNew(name, t.Records, archive.News{Tombstone: &t}); err != nil {
			return err
		}
	}
	o.onceSent = append(o.onceSent, func() { o.sent.Hashes["tombstones"] = change })
	return nil
}

// beginAnew replaces our branch with one that has only the tombstones. It is the only forced push, and
// succeeds only while the remote has the branch where we left it.
func (o *outgoing) beginAnew() error {
	held := map[string]bool{}
	for _, folder := range archive.Folders(o.p.Home) {
		for _, id := range folder.Sessions() {
			held[id] = true
		}
	}
	for id, done := range o.sent.Sessions {
		isMissing := done.Gone && !held[id] && !archive.IsShell(id)
		if isMissing && !o.p.Policy().Tombstone(id).IsForgotten() {
			return o.rename() // the branch has the only copy of a session
		}
	}
	before := o.sent
	o.sent = before.emptied()
	o.replaces = before.Tip
	o.kept = &before
	err := cmp.Or(o.addTombstones(), o.send())
	o.kept = nil
	o.replaces = ""
	if err == nil {
		return o.git.collect()
	}
	o.sent = before
	o.entries.Reset()
	o.onceSent = nil
	if !errors.Is(err, errRefused) {
		return err
	}
	o.sent.HoldsForgotten = false
	o.result.Notices = append(o.result.Notices, "the remote refused a forced push, "+
		"so it keeps old, encrypted packs of what you forgot; your machines forget it all the same")
	return o.saveSent()
}

// addCheckouts sends who each checkout is, and its rules.
func (o *outgoing) addCheckouts(projects []archive.Project) error {
	for _, project := range projects {
		verdict := project.Decide("")
		for _, c := range project.Members {
			if c.Machine != "" || !verdict.MaySend() {
				continue
			}
			news := archive.News{Checkout: &c.Identity}
			if roots := c.Roots(); len(roots) > 0 {
				if book, err := rules.ReadBook(o.p.At(repo.Find(roots[0])).Rules()); err == nil && len(book.Rules)+len(book.Closed) > 0 {
					news.Rules = new(book.Shared(func(added time.Time) bool { return !verdict.Send.WasOff(added) }))
				}
			}
			if marks := archive.MarksOf(c); len(marks) > 0 {
				news.Rules = cmp.Or(news.Rules, &archive.Rules{})
				news.Rules.Marks = slices.DeleteFunc(marks, func(m sessionlog.Mark) bool {
					return verdict.Send.WasOff(m.Time)
				})
			}
			saysNothing := news.Rules == nil && c.Links == nil && !sys.IsDir(archive.FolderOf(o.p.Home, c.ID).Dir)
			if saysNothing {
				continue
			}
			if err := o.addIfNew("checkout "+c.ID, news, news); err != nil {
				return err
			}
		}
	}
	return nil
}

// addSession sends the lines that were written on this machine. A long session goes in parts.
func (o *outgoing) addSession(c change) error {
	path := c.folder.SessionPath(c.id)
	done := o.sent.Sessions[c.id]
	state, err := sessionlog.StateAt(path)
	if errors.Is(err, store.ErrNewer) {
		o.result.Notices = append(o.result.Notices, err.Error())
	}
	verdict := c.project.Decide(c.id)
	if err != nil || !verdict.MaySend() {
		return nil //nolint:nilerr // One that cannot be read has nothing to send.
	}
	if state.Log != done.Log {
		done = progress{Log: state.Log, Gone: done.Gone}
	}
	var lines []sessionlog.Line
	var said time.Time
	done.Size, _, err = sessionlog.Read(path, done.Size, func(line sessionlog.Line) {
		said = cmp.Or(line.Time(), said)
		if line.From == "" && !verdict.Send.WasOff(said) {
			lines = append(lines, line)
		}
	})
	if len(lines) > 0 {
		o.result.Sent++
		done.Gone = true
		o.sent.Sessions[c.id] = progress{o.sent.Sessions[c.id].Log, o.sent.Sessions[c.id].Size, true}
	}
	for len(lines) > 0 && err == nil {
		n := 0
		for size := o.entries.Len(); n < len(lines) && size < packBytes; n++ {
			size += len(codec.Append(nil, &lines[n]))
		}
		err = o.add(archive.News{Checkout: &c.owner.Identity, Session: c.id, Lines: lines[:n]})
		lines = lines[n:]
	}
	o.onceSent = append(o.onceSent, func() { o.sent.Sessions[c.id] = done })
	return err
}

func (o *outgoing) add(news archive.News) error {
	if err := text.WriteJSON(&o.entries, news); err != nil || o.entries.Len() < packBytes {
		return err
	}
	return o.send()
}

// flush sends what has gathered, if anything.
func (o *outgoing) flush() error {
	if o.entries.Len() > 0 {
		return o.send()
	}
	if o.onceSent == nil {
		return nil
	}
	return o.noteSent()
}

func (o *outgoing) noteSent() error {
	for _, note := range o.onceSent {
		note()
	}
	o.onceSent = nil
	o.entries.Reset()
	return o.saveSent()
}

// send pushes one pack. The commit is noted first, so that after a kill it is known for ours.
func (o *outgoing) send() error {
	number := o.sent.Packs + 1
	pack, err := seal(o.key, header{
		Machine: o.sent.Machine,
		Name:    o.config.Name,
		Number:  number,
		Time:    time.Now().UTC(),
	}, o.entries.Bytes())
	if err != nil {
		return err
	}
	tip, err := o.git.commit(o.sent.Tip, pack)
	if err != nil {
		return fmt.Errorf("storing a pack: %w", err)
	}
	stored := cmp.Or(o.kept, &o.sent)
	const most = 64 // of pushes that keep failing
	if stored.Tried == nil || len(stored.Tried) == most {
		stored.Tried = map[string]int{}
	}
	stored.Tried[tip] = number
	if err := store.WriteJSON(o.p.Home.SyncPath("sent.json"), stored); err != nil {
		return err
	}
	if err := o.git.push(tip, o.sent.Machine, o.replaces); err != nil {
		return err
	}
	o.kept = nil
	o.replaces = ""
	o.sent.Tip = tip
	o.sent.Packs = number
	o.sent.Tried = nil
	o.result.Bytes += int64(len(pack))
	if number%collectEvery == 0 {
		err = o.git.collect()
	}
	return cmp.Or(o.noteSent(), err)
}
