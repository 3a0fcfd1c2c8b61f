package policy

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Checkout is the record of one copy of a project, with its worktrees. A session belongs to the one in which it ran.
type Checkout struct {
	Version int `json:"v"`
	Identity
	// Machine names the one that it is on, unless that is this one.
	Machine string `json:"machine,omitempty"`

	// IDPath is where it carried its id when it was last seen. It is empty if that could not be written.
	IDPath string `json:"id_path,omitempty"`
	InGit  bool   `json:"in_git,omitempty"`
	// OriginStamp tells whether Origin still holds.
	OriginStamp string `json:"origin_stamp,omitempty"`
	// Places are the roots that it and its worktrees have had.
	Places []Place `json:"places,omitempty"`

	Archive Switch `json:"archive,omitzero"`
	Sync    Switch `json:"sync,omitzero"`

	// Imported means that what was there before the first run has been looked at, and
	// Backlog counts the old transcripts that are still to be archived.
	Imported bool `json:"imported,omitempty"`
	Backlog  int  `json:"backlog,omitempty"`
	// Erased is the last change of the tombstones that its own files have been searched for.
	Erased string `json:"erased,omitempty"`
	// ToldShared and ToldLink mean that the user has heard of its project, and of one that it might join.
	ToldShared bool `json:"told_shared,omitempty"`
	ToldLink   bool `json:"told_link,omitempty"`

	// Dir holds its files.
	Dir string `json:"-"`
}

// Identity is the part of a checkout's record that says which project it belongs to. It travels by sync.
type Identity struct {
	ID     string      `json:"id"`
	Root   string      `json:"root"`
	Origin repo.Origin `json:"origin,omitzero"`
	// Links maps each checkout that the user has joined it to, to that one's Unlinked at the time.
	Links map[string]int `json:"links,omitempty"`
	// Unlinked counts the times that the user has parted it from the others.
	Unlinked int `json:"unlinked,omitempty"`
}

// Place is a root, and when it was a checkout's.
type Place struct {
	Path string `json:"path"`
	Period
}

// Name is what people call it.
func (c *Checkout) Name() string { return text.Line(path.Base(filepath.ToSlash(c.Root))) }

// IsThere reports whether a checkout is on this machine, and still where it was last seen.
func (c *Checkout) IsThere() bool {
	if c.IDPath == "" {
		return c.Machine == "" && sys.IsDir(c.Root) && c.stillAt(c.Root)
	}
	return readID(c.IDPath) == c.ID
}

func (c *Checkout) stillAt(root string) bool {
	return slices.ContainsFunc(c.Places, func(p Place) bool { return p.Path == root && p.Until.IsZero() })
}

// FormerRoots returns the paths from which it has moved.
func (c *Checkout) FormerRoots() (roots []string) {
	for _, place := range c.Places {
		if !place.Until.IsZero() {
			roots = append(roots, place.Path)
		}
	}
	return roots
}

// Roots returns the directories in which it is checked out now.
func (c *Checkout) Roots() (roots []string) {
	if !c.IsThere() {
		return nil
	}
	for _, place := range c.Places {
		if place.Until.IsZero() && sys.IsDir(place.Path) {
			roots = append(append(roots, place.Path), repo.Find(place.Path).Worktrees()...)
		}
	}
	slices.Sort(roots)
	return slices.DeleteFunc(slices.Compact(roots), func(root string) bool {
		here := repo.Find(root)
		_, holdsID := repo.Within(here.CommonDir, c.IDPath)
		lostItsID := c.InGit && c.IDPath != "" && !holdsID
		return !sys.IsDir(root) || here.Root != root || lostItsID
	})
}

func readID(path string) string {
	id, _, _ := sys.Read(path, 1<<10) // none, if it cannot be read
	return strings.TrimSpace(id)
}

// ValidID reports whether text can be a checkout's id, and so a file's name.
func ValidID(id string) bool { return text.IsHex(id) && len(id) <= 64 }

func (p Policy) dir(names ...string) string {
	return p.home.Path(append([]string{"handoff", "clones"}, names...)...)
}

// New returns an empty record.
func (p Policy) New(id string) *Checkout {
	return &Checkout{Identity: Identity{ID: id}, Dir: p.dir(id)}
}

// Checkout returns the record with an id, or nil if there is none.
func (p Policy) Checkout(id string) (*Checkout, error) {
	if !ValidID(id) {
		return nil, nil
	}
	c := p.New(id)
	err := store.ReadVersion(filepath.Join(c.Dir, "clone.json"), Version, c)
	if errors.Is(err, store.ErrNewer) {
		return nil, err
	}
	if err != nil || c.ID != id || c.Version != Version {
		return nil, nil //nolint:nilerr // A record that is missing or damaged is made again.
	}
	return c, nil
}

func (p Policy) checkouts(ids []string) (found []*Checkout) {
	for _, id := range ids {
		if c, _ := p.Checkout(id); c != nil { // one of a newer format is left alone
			found = append(found, c)
		}
	}
	return found
}

// Checkouts returns them all.
func (p Policy) Checkouts() []*Checkout { return p.checkouts(sys.Names(p.dir())) }

// Lock guards every change of a record.
func (p Policy) Lock() (unlock func(), err error) { return store.LockDir(p.dir()) }

// Save writes a record. Hold the lock.
func (p Policy) Save(c *Checkout) error {
	c.Version = Version
	if err := p.index(c); err != nil {
		return err
	}
	return store.WriteJSON(filepath.Join(c.Dir, "clone.json"), c)
}

// Update changes a record as it is on disk now, and c with it.
func (p Policy) Update(c *Checkout, change func(*Checkout)) error {
	unlock, err := p.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := p.Checkout(c.ID)
	if err != nil {
		return err
	}
	*c = *cmp.Or(stored, c)
	change(c)
	return p.Save(c)
}

// Receive records what another machine says of one of its checkouts. One that is here too stays as it is.
func (p Policy) Receive(machine string, id Identity) (*Checkout, error) {
	c, err := p.Checkout(id.ID)
	if err != nil || (c != nil && c.Machine == "") {
		return c, err
	}
	if c != nil && bytes.Equal(codec.Append(nil, &c.Identity), codec.Append(nil, &id)) {
		return c, nil
	}
	c = p.New(id.ID)
	return c, p.Update(c, func(c *Checkout) {
		c.Identity = id
		c.Machine = machine
	})
}

// The index has a file for each path, remote, root commit and link, which lists the checkouts that have
// had it. So the cost of finding a project does not grow with the number of others.

func (p Policy) indexPath(key string) string { return p.dir("index", text.Hash(key)) }

func (p Policy) listed(key string) []string {
	ids, _, _ := sys.Read(p.indexPath(key), store.MaxDocument) // most keys have none
	return strings.Fields(ids)
}

func (c *Checkout) keys() []string {
	keys := slices.Concat(c.projectKeys(), c.Origin.RootCommits)
	for _, place := range c.Places {
		keys = append(keys, repo.PathURL(place.Path))
	}
	return keys
}

// projectKeys are those that any checkout of the same project has one of.
func (c *Checkout) projectKeys() []string {
	keys := append(slices.Sorted(maps.Keys(c.Links)), c.ID, repo.PathURL(c.Root))
	if c.Origin.Remote != "" {
		keys = append(keys, c.Origin.RemotePath())
	}
	return keys
}

func (p Policy) index(c *Checkout) error {
	if err := sys.MakeDirs(p.dir("index")); err != nil {
		return err
	}
	for _, key := range c.keys() {
		if key == c.ID || slices.Contains(p.listed(key), c.ID) {
			continue
		}
		file, _, err := sys.Open(p.indexPath(key), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
		if err != nil {
			return err
		}
		_, err = file.WriteString("\n" + c.ID)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// mendIndex makes it again if it has been deleted.
func (p Policy) mendIndex() {
	if !sys.IsDir(p.dir("index")) {
		for _, c := range p.Checkouts() {
			_ = p.index(c) // it is tried again next time
		}
	}
}
