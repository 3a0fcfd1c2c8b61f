package policy

import (
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
)

func checkout(id, remote string, roots ...string) Identity {
	return Identity{ID: id, Root: "/" + id, Origin: repo.Origin{Remote: remote, RootCommits: roots}}
}

func TestJoined(t *testing.T) {
	with := func(i Identity, change func(*Identity)) Identity {
		change(&i)
		return i
	}
	shop := checkout("a", "host/shop", "r1")
	linked := with(checkout("b", "", "r2"), func(i *Identity) { i.Links = map[string]int{"a": 0} })
	for name, c := range map[string]struct {
		a, b Identity
		want bool
	}{
		"one remote and root":      {shop, checkout("b", "host/shop", "r0", "r1"), true},
		"a fork":                   {shop, checkout("b", "host/fork", "r1"), false},
		"a template":               {checkout("a", "", "r1"), checkout("b", "", "r1"), false},
		"a remote that was reused": {shop, checkout("b", "host/shop", "r2"), false},
		"a shallow clone":          {shop, with(checkout("b", "host/shop", "r9"), func(i *Identity) { i.Origin.Shallow = true }), true},
		"a clone of the other":     {shop, checkout("b", repo.PathURL("/a"), "r1"), true},
		"unlinked":                 {shop, with(checkout("b", "host/shop", "r1"), func(i *Identity) { i.Unlinked = 1 }), false},
		"linked":                   {shop, linked, true},
		"linked, and since parted": {with(shop, func(i *Identity) { i.Unlinked = 1 }), linked, false},
	} {
		if Joined(c.a, c.b) != c.want || Joined(c.b, c.a) != c.want {
			t.Errorf("%s: it should be %t both ways", name, c.want)
		}
	}
}

func TestTheStrictestHolds(t *testing.T) {
	off := Switch{Off: []Period{{}}}
	for name, c := range map[string]struct {
		own, other Checkout
		defaults   Switch
		tombstone  Tombstone
		why        Refusal
		sends      bool
	}{
		"by default":                 {sends: true},
		"off for all":                {defaults: off, why: ArchiveOff},
		"on here, and off for all":   {own: Checkout{Archive: Switch{Own: true}}, defaults: off, sends: true},
		"on here, and off in a link": {own: Checkout{Archive: Switch{Own: true}}, other: Checkout{Archive: off}, why: ArchiveOff},
		"a link is excluded":         {other: Checkout{Sync: off}},
		"a private session":          {tombstone: Tombstone{Private: true}, why: PrivateSession},
		"a forgotten one goes on":    {tombstone: Tombstone{Forgotten: time.Unix(1, 0)}, sends: true},
	} {
		v := decide([]*Checkout{&c.own, &c.other}, Defaults{Archive: c.defaults}, c.tombstone)
		if v.Why != c.why || v.MaySend() != c.sends {
			t.Errorf("%s: refusal %d, sends %t", name, v.Why, v.MaySend())
		}
	}
}

func TestWhatWasSaidWhileOffStaysOut(t *testing.T) {
	var s Switch
	s.TurnOff(time.Unix(10, 0))
	s.turnOn(time.Unix(20, 0))
	if s.IsOff() || s.WasOff(time.Unix(9, 0)) || !s.WasOff(time.Unix(15, 0)) || s.WasOff(time.Unix(21, 0)) {
		t.Errorf("%+v", s)
	}
}
