// Package policy answers whose a session is, and whether it may be kept or sent. It is the only code
// that reads a switch or a tombstone. Its records lie outside the archive, and outlast a checkout that
// is gone. Start at [Policy.Identify], and then [Policy.Project] and [Project.Decide].
package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Version is that of its records.
const Version = 2

// Policy is one user's records.
type Policy struct{ home home.Home }

// At touches nothing on disk.
func At(h home.Home) Policy { return Policy{h} }

// Period is a stretch of time. It is still open while Until is zero.
type Period struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Holds reports whether a time lies in it.
func (p Period) Holds(t time.Time) bool {
	return !t.Before(p.From) && (p.Until.IsZero() || !t.After(p.Until))
}

// Switch is the user's choice on keeping or on sending. What was said while it was off stays out for good.
type Switch struct {
	// Own means that it was switched on for this checkout, whatever holds for the others.
	Own bool     `json:"own,omitempty"`
	Off []Period `json:"off,omitempty"`
}

// IsOff reports whether it is off now.
func (s Switch) IsOff() bool {
	return slices.ContainsFunc(s.Off, func(p Period) bool { return p.Until.IsZero() })
}

// WasOff reports whether it was off at a time.
func (s Switch) WasOff(t time.Time) bool {
	return slices.ContainsFunc(s.Off, func(p Period) bool { return p.Holds(t) })
}

// TurnOff opens a period, unless one is open.
func (s *Switch) TurnOff(now time.Time) {
	if !s.IsOff() {
		s.Off = append(s.Off, Period{From: now})
	}
}

// takeOver adds what another switch has refused up to now.
func (s *Switch) takeOver(other Switch, now time.Time) {
	for _, p := range other.Off {
		p.Until = cmp.Or(p.Until, now)
		if !slices.Contains(s.Off, p) {
			s.Off = append(s.Off, p)
		}
	}
}

func (s *Switch) turnOn(now time.Time) {
	for i, p := range s.Off {
		s.Off[i].Until = cmp.Or(p.Until, now)
	}
}

// Defaults hold for each checkout that has no choice of its own.
type Defaults struct {
	Version int    `json:"v"`
	Archive Switch `json:"archive"`
}

func (p Policy) defaultsPath() string { return p.home.Path("handoff", "policy.json") }

// Defaults that cannot be understood are off.
func (p Policy) Defaults() (d Defaults) {
	err := store.ReadVersion(p.defaultsPath(), Version, &d)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !sys.NotDir(err) {
		d.Archive = Switch{Off: []Period{{}}}
	}
	return d
}

// SetDefault turns archiving on or off for every checkout that has no choice of its own.
func (p Policy) SetDefault(on bool, now time.Time) error {
	d := p.Defaults()
	if on {
		d.Archive.turnOn(now)
	} else {
		d.Archive.TurnOff(now)
	}
	d.Version = Version
	return store.WriteJSON(p.defaultsPath(), d)
}

// Refusal says why nothing of a session is kept.
type Refusal int

// The refusals.
const (
	None Refusal = iota
	ArchiveOff
	PrivateSession
)

// Verdict says what may become of one session.
type Verdict struct {
	Why Refusal
	// Keep and Send are the strictest of the project's switches.
	Keep, Send Switch
	// Tombstone is empty unless the session was refused or forgotten.
	Tombstone Tombstone
}

// decide is a function of the records alone.
func decide(members []*Checkout, defaults Defaults, t Tombstone) Verdict {
	v := Verdict{Tombstone: t}
	for _, c := range members {
		v.Keep.Off = append(v.Keep.Off, c.Archive.Off...)
		v.Send.Off = append(v.Send.Off, c.Sync.Off...)
	}
	if !members[0].Archive.Own {
		v.Keep.Off = append(v.Keep.Off, defaults.Archive.Off...)
	}
	switch {
	case t.Private:
		v.Why = PrivateSession
	case v.Keep.IsOff():
		v.Why = ArchiveOff
	}
	return v
}

// MaySend reports whether anything of the session may leave this machine now.
func (v Verdict) MaySend() bool { return v.Why == None && !v.Send.IsOff() }
