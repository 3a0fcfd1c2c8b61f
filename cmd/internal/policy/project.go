package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
)

// Project is the checkouts that share one history, by today's evidence.
type Project struct {
	// Members has the checkout that was asked about first.
	Members []*Checkout

	policy   Policy
	defaults Defaults
}

// Joined reports whether two checkouts are one project by themselves, without a third between them.
func Joined(a, b Identity) bool {
	if a.linksTo(b) || b.linksTo(a) {
		return true
	}
	if a.Unlinked > 0 || b.Unlinked > 0 {
		return false
	}
	sameRemote := a.Origin.Remote != "" && a.Origin.Remote == b.Origin.Remote
	sameHistory := a.Origin.Shallow || b.Origin.Shallow || a.Origin.SharesRoot(b.Origin)
	isLinked := a.names(b) || b.names(a)
	return sameHistory && (sameRemote || isLinked)
}

func (a Identity) linksTo(b Identity) bool {
	unlinked, linked := a.Links[b.ID]
	return linked && unlinked == b.Unlinked
}

// names reports whether a's remote is the checkout b.
func (a Identity) names(b Identity) bool {
	return a.Origin.Remote != "" && a.Origin.RemotePath() == repo.PathURL(b.Root)
}

// Project returns the one that a checkout belongs to.
func (p Policy) Project(c *Checkout) Project {
	p.mendIndex()
	return Project{Members: p.find(c, true), policy: p, defaults: p.Defaults()}
}

// find follows the evidence from one checkout to the next. With fresh, it first renews what is out of date, which takes the lock.
func (p Policy) find(c *Checkout, fresh bool) []*Checkout {
	members := []*Checkout{c}
	isMember := map[string]bool{c.ID: true}
	records := map[string]*Checkout{}
	for i := 0; i < len(members); i++ {
		candidates := slices.Sorted(maps.Keys(members[i].Links))
		for _, key := range members[i].projectKeys() {
			candidates = append(candidates, p.listed(key)...)
		}
		for _, id := range candidates {
			if _, read := records[id]; !read && !isMember[id] {
				records[id] = p.candidate(id, fresh)
			}
			if other := records[id]; !isMember[id] && other != nil && Joined(members[i].Identity, other.Identity) {
				isMember[id] = true
				members = append(members, other)
			}
		}
	}
	return members
}

func (p Policy) candidate(id string, fresh bool) *Checkout {
	c, _ := p.Checkout(id) // one of a newer format is left alone
	if c == nil || !fresh || !c.InGit || !c.IsThere() {
		return c
	}
	if here := repo.Find(c.Root); here.Root == c.Root && !c.isCurrent(here) {
		_ = p.Update(c, func(c *Checkout) { p.refresh(c, here, time.Now().UTC()) }) // or the old evidence serves
	}
	return c
}

// Projects returns them all.
func (p Policy) Projects() (projects []Project) {
	seen := map[string]bool{}
	defaults := p.Defaults()
	all := p.Checkouts()
	// A checkout of this machine stands for its project, where there is one.
	slices.SortStableFunc(all, func(a, b *Checkout) int { return cmp.Compare(len(a.Machine), len(b.Machine)) })
	for _, c := range all {
		if seen[c.ID] {
			continue
		}
		project := Project{Members: p.find(p.candidate(c.ID, true), true), policy: p, defaults: defaults}
		for _, member := range project.Members {
			seen[member.ID] = true
		}
		projects = append(projects, project)
	}
	return projects
}

// Own returns the checkout that was asked about.
func (p Project) Own() *Checkout { return p.Members[0] }

// Has reports whether a checkout is a member.
func (p Project) Has(id string) bool {
	return slices.ContainsFunc(p.Members, func(c *Checkout) bool { return c.ID == id })
}

// Decide says what may become of a session, or with no id of the project's sessions as a whole.
func (p Project) Decide(session string) Verdict {
	return decide(p.Members, p.defaults, p.policy.Tombstone(session))
}

// changeAll changes the members that are on this machine.
func (p Project) changeAll(change func(*Checkout)) (err error) {
	for _, c := range p.Members {
		if c.Machine == "" {
			err = cmp.Or(err, p.policy.Update(c, change), c.WriteRefusal())
		}
	}
	return err
}

func (p Project) changeOwn(change func(*Checkout)) error {
	return cmp.Or(p.policy.Update(p.Own(), change), p.Own().WriteRefusal())
}

// SetArchive turns keeping on or off for the project.
func (p Project) SetArchive(on bool, now time.Time) error {
	if !on {
		return p.changeOwn(func(c *Checkout) { c.Archive.TurnOff(now) })
	}
	return p.changeAll(func(c *Checkout) {
		if !c.Archive.Own {
			c.Archive.takeOver(p.defaults.Archive, now)
		}
		c.Archive.Own = true
		c.Archive.turnOn(now)
	})
}

// SetExcluded keeps the project on this machine, or lets all of it go.
func (p Project) SetExcluded(excluded bool, now time.Time) error {
	if excluded {
		return p.changeOwn(func(c *Checkout) { c.Sync.TurnOff(now) })
	}
	return p.changeAll(func(c *Checkout) { c.Sync = Switch{} })
}

// Link joins two projects. Each side's checkouts get a link to the other's, so that an unlink parts only one.
func (p Project) Link(other Project) error {
	linkTo := func(members []*Checkout) func(*Checkout) {
		return func(c *Checkout) {
			if c.Links == nil {
				c.Links = map[string]int{}
			}
			for _, member := range members {
				if member.ID != c.ID {
					c.Links[member.ID] = member.Unlinked
				}
			}
			c.ToldShared = true
		}
	}
	return cmp.Or(p.changeAll(linkTo(other.Members)), other.changeAll(linkTo(p.Members)))
}

// Unlink parts the checkout from all others, until the user links it again.
func (p Project) Unlink(now time.Time) error {
	return p.changeOwn(func(c *Checkout) {
		p.policy.part(append([]*Checkout{c}, p.Members[1:]...), now)
		c.Links = nil
		c.Unlinked++
		c.ToldLink = true
	})
}

// part prepares for the first of a project's members to leave it: what was said under one's refusal
// stays refused for all. It saves the others. Hold the lock.
func (p Policy) part(members []*Checkout, now time.Time) {
	all := decide(members, Defaults{}, Tombstone{})
	if len(members) == 1 || len(all.Keep.Off)+len(all.Send.Off) == 0 {
		return
	}
	for i, c := range members {
		c.Archive.takeOver(all.Keep, now)
		c.Sync.takeOver(all.Send, now)
		if i > 0 && c.Machine == "" {
			_ = p.Save(c) // if it fails, so does saving the one that leaves
		}
	}
}

// Lookalikes returns a few checkouts that share only a root commit with the project, as those made from one template do.
func (p Project) Lookalikes() (found []*Checkout) {
	const most = 8
	for _, root := range p.Own().Origin.RootCommits {
		ids := slices.DeleteFunc(p.policy.listed(root), p.Has)
		found = append(found, p.policy.checkouts(ids[max(0, len(ids)-most):])...)
	}
	return slices.DeleteFunc(found, func(c *Checkout) bool { return c.Unlinked > 0 })
}
