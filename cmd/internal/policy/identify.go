package policy

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// maxPlaces bounds a record whose worktrees come and go.
const maxPlaces = 200

// originTime is for git to say where a checkout came from.
const originTime = 3 * time.Second

// Identify returns the record of a checkout, which is made at first sight and kept up to date.
// It fails if there is none and the home directory cannot be written to.
func (p Policy) Identify(s *store.Store) (*Checkout, error) {
	known, err := p.Checkout(readID(s.IDPath()))
	if err != nil {
		return nil, err
	}
	isThisOne := isAt(known, s) && known.stillAt(s.Root)
	if isThisOne && known.isCurrent(s.Checkout) && !known.missesRefusal() {
		return known, nil
	}
	c, err := p.record(s)
	if err != nil && isAt(known, s) {
		return known, nil // in a sandbox, what was known still serves
	}
	return c, err
}

// isAt goes by where the id is, which is the same for all worktrees, even those of a bare clone.
func isAt(c *Checkout, s *store.Store) bool {
	return c != nil && c.IDPath != "" && sys.Same(c.IDPath, s.IDPath())
}

func (c *Checkout) isCurrent(here repo.Checkout) bool {
	return c.OriginStamp == here.OriginStamp(c.Origin)
}

func (p Policy) record(s *store.Store) (*Checkout, error) {
	unlock, err := p.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	p.mendIndex()
	now := time.Now().UTC()
	c, since, err := p.recognise(s, now)
	if err != nil {
		return nil, err
	}
	if !isAt(c, s) || readID(s.IDPath()) != c.ID {
		c.Root = s.Main
		c.InGit = s.InGit()
		c.Erased = "" // it may be a copy, made before the original was searched
		c.IDPath = ""
		if s.WriteID(c.ID) == nil {
			c.IDPath = s.IDPath()
		}
	}
	c.AddPlace(s.Main, since)
	c.AddPlace(s.Root, since)
	c.takeRefusal()
	p.refresh(c, s.Checkout, now)
	return c, p.Save(c)
}

// AddPlace notes that a root is the checkout's from some time on, which may be unknown.
func (c *Checkout) AddPlace(root string, since time.Time) {
	if c.stillAt(root) {
		return
	}
	if len(c.Places) == maxPlaces {
		c.Places = slices.Delete(c.Places, 1, 2)
	}
	c.Places = append(c.Places, Place{root, Period{From: since}})
}

func (c *Checkout) leave(root string, at time.Time) {
	for i, place := range c.Places {
		if place.Path == root && place.Until.IsZero() {
			c.Places[i].Until = at
		}
	}
}

// refresh asks git again if it has to. What the project refused while the checkout was part of it stays refused.
func (p Policy) refresh(c *Checkout, here repo.Checkout, now time.Time) {
	if c.isCurrent(here) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), originTime)
	defer cancel()
	origin, err := here.Origin(ctx)
	if err != nil && here.InGit() && !errors.Is(err, repo.ErrNoGit) {
		return // it is asked again next time
	}
	if origin.Remote != c.Origin.Remote && c.Origin.Remote != "" {
		p.part(p.find(c, false), now)
	}
	c.Origin = origin
	c.OriginStamp = here.OriginStamp(origin)
}

// recognise tells a checkout that has moved, or lost its id, from a copy and from a new one.
// since is when it came to its root, if another was there before.
func (p Policy) recognise(s *store.Store, now time.Time) (c *Checkout, since time.Time, err error) {
	id := readID(s.IDPath())
	marked, err := p.Checkout(id)
	if err != nil || isAt(marked, s) {
		return marked, since, err
	}
	last := p.lastAt(s.Main)
	moved := marked != nil && marked.Machine == "" && readID(marked.IDPath) != marked.ID
	switch {
	case moved:
		c = marked
	case last != nil && marked == nil && last.outlives(s):
		return last, since, nil
	case marked == nil && ValidID(id): // another Claude directory of the user's gave it
		c = p.New(id)
	default:
		c = p.New(home.NewID())
	}
	if last != nil && last.ID != c.ID {
		since = now
		if born := s.Born(); !moved && !born.IsZero() && born.Before(now) {
			since = born
		}
		last.leave(s.Main, since)
		// What was kept outside the project under this path is the other's too.
		_ = os.Rename(s.FallbackDir(), filepath.Join(last.Dir, "files-"+home.NewID())) // usually there is nothing
		err = p.Save(last)
	}
	if moved && c.Root != s.Main {
		c.leave(c.Root, now)
		err = cmp.Or(err, p.home.Store(s.MainCheckout()).InheritLedger(c.Root))
	}
	return c, since, err
}

// outlives reports whether the folder at a checkout's path is still that checkout, though it carries no id.
// A repository without one is a new one, whatever repository stood there before.
func (c *Checkout) outlives(s *store.Store) bool {
	lostOnlyGit := !s.InGit() && sys.IsDir(s.SessionsDir())
	return !c.InGit || c.IDPath == "" || lostOnlyGit
}

func (p Policy) lastAt(root string) *Checkout {
	for _, c := range slices.Backward(p.checkouts(p.listed(repo.PathURL(root)))) {
		if c.Root == root && c.stillAt(root) {
			return c
		}
	}
	return nil
}

// Owner returns the checkout that a session belongs to, which began in a directory at a time.
// If none is known, it returns nil and what stands there now.
func (p Policy) Owner(dir string, began time.Time) (*Checkout, repo.Checkout) {
	here := repo.Find(dir)
	start := repo.Resolve(dir)
	for root := start; ; root = filepath.Dir(root) {
		for _, c := range p.checkouts(p.listed(repo.PathURL(root))) {
			// A plain folder does not take in those below it.
			if (c.InGit || root == start) && c.heldAt(root, began, here) {
				return c, here
			}
		}
		searched := (root == here.Root || !here.InGit()) && sys.IsDir(root)
		if searched || root == filepath.Dir(root) {
			return nil, here
		}
	}
}

// heldAt reports whether a root was the checkout's at a time. here is what stands there now.
func (c *Checkout) heldAt(root string, t time.Time, here repo.Checkout) bool {
	held := slices.ContainsFunc(c.Places, func(p Place) bool { return p.Path == root && p.Holds(t) })
	if !held || !c.stillAt(root) || c.IsThere() {
		return held
	}
	// It has gone unnoticed, so another may have come since.
	replaced := here.Root == root && here.InGit() && !t.Before(here.Born())
	return !replaced
}

// Owns reports whether a session whose log lies in a checkout ran there, and did not come with a copy of the folder.
func (p Policy) Owns(c *Checkout, root string, began time.Time) bool {
	held := slices.ContainsFunc(c.Places, func(p Place) bool { return p.Path == root && p.Holds(began) })
	if held || root == "" {
		return true
	}
	owner, here := p.Owner(root, began)
	if owner != nil {
		return owner.ID == c.ID
	}
	return !sys.IsDir(root) || sys.Same(here.Main, c.Root)
}

// A refusal is also written beside the checkout's id, so that it holds under any other Claude directory.

func (c *Checkout) refusalPath() string { return c.IDPath + ".refused" }

func (c *Checkout) refusals() (archive, sync bool, since time.Time) {
	if c.IDPath == "" {
		return false, false, since
	}
	content, since, _ := sys.Read(c.refusalPath(), 1<<10) // most have none
	return strings.Contains(content, "archive"), strings.Contains(content, "sync"), since
}

func (c *Checkout) missesRefusal() bool {
	archive, sync, _ := c.refusals()
	return (archive && !c.Archive.IsOff()) || (sync && !c.Sync.IsOff())
}

func (c *Checkout) takeRefusal() {
	archive, sync, since := c.refusals()
	if archive {
		c.Archive.TurnOff(since)
	}
	if sync {
		c.Sync.TurnOff(since)
	}
}

// WriteRefusal puts the checkout's switches beside its id.
func (c *Checkout) WriteRefusal() error {
	if c.IDPath == "" || !c.IsThere() {
		return nil
	}
	content := ""
	if c.Archive.IsOff() {
		content += " archive"
	}
	if c.Sync.IsOff() {
		content += " sync"
	}
	if content == "" {
		return os.RemoveAll(c.refusalPath())
	}
	return sys.Swap(c.refusalPath(), []byte("v=1"+content+"\n"))
}
