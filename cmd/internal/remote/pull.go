package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

// received is how far each other machine's branch has been taken in. It lies in the archive, so
// that all comes again if that is deleted.
type received struct {
	Version  int               `json:"v"`
	Machines map[string]cursor `json:"machines"`
}

// cursor is the last commit of a branch that was taken in, and its pack's header.
type cursor struct {
	Tip string `json:"tip"`
	header
}

func (s *Sync) receivedPath() string { return filepath.Join(archive.Dir(s.p.Home), ".received.json") }

func (s *Sync) readReceived() (known received) {
	if store.ReadVersion(s.receivedPath(), version, &known) != nil || known.Machines == nil {
		known.Machines = map[string]cursor{} // taking a pack in twice changes nothing
	}
	known.Version = version
	return known
}

// outdated names the machines whose last pack was of an earlier format.
func (r received) outdated() (names []string) {
	for _, c := range r.Machines {
		if c.Format < version {
			names = append(names, cleanName(c.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// arrival is what is new on one machine's branch. All of it has been checked.
type arrival struct {
	machine   string
	commits   []string
	last      header
	entries   int
	rewritten bool
	// tombstones and checkouts are taken in before any line.
	tombstones []policy.Tombstone
	checkouts  map[string]policy.Identity
}

func (s *Sync) pull(tips map[string]string) error {
	arrived, err := s.fetch(tips, s.readReceived())
	if err != nil {
		return err
	}
	return s.receive(arrived)
}

// fetch reads every new pack before any is taken in, so that a bad one changes nothing here.
func (s *Sync) fetch(tips map[string]string, known received) (arrived []arrival, err error) {
	machines := slices.DeleteFunc(slices.Sorted(maps.Keys(tips)), func(machine string) bool {
		return machine == s.sent.Machine || tips[machine] == known.Machines[machine].Tip
	})
	if len(machines) == 0 {
		return nil, nil
	}
	if err := s.git.fetch(machines); err != nil {
		return nil, err
	}
	for _, machine := range machines {
		a, err := s.check(machine, known.Machines[machine])
		name := cmp.Or(known.Machines[machine].Name, machine)
		switch {
		case errors.Is(err, errNewer):
			s.result.Notices = append(s.result.Notices,
				"the machine "+name+" is skipped, since a newer handoff wrote its branch; upgrade this one")
		case errors.Is(err, errWrongKey):
			return nil, fmt.Errorf("nothing was taken from %s: %w", s.git.shown(), err)
		case err != nil:
			return nil, fmt.Errorf("nothing was taken from %s, since a pack of the machine %s is damaged: %w. "+
				"Delete the branch %s there, and that machine sends it again", s.git.shown(), name, err, branchPrefix+machine)
		case len(a.commits) > 0:
			arrived = append(arrived, a)
		}
	}
	return arrived, nil
}

func (s *Sync) check(machine string, known cursor) (a arrival, err error) {
	a = arrival{machine: machine, last: known.header, checkouts: map[string]policy.Identity{}}
	if a.commits, err = s.git.after(machine, known.Tip); err != nil {
		return a, err
	}
	err = s.eachPack(a.commits, func(i int, h header, entries []archive.News) error {
		begins := i == 0 && h.Number == 1
		if h.Machine != machine || (!begins && h.Number != a.last.Number+1) {
			return errors.New("it is out of its place")
		}
		a.rewritten = a.rewritten || (begins && known.Tip != "")
		a.last = h
		for _, news := range entries {
			if news.Tombstone != nil {
				a.tombstones = append(a.tombstones, *news.Tombstone)
			} else {
				a.checkouts[news.Checkout.ID] = *news.Checkout
			}
			if news.Tombstone != nil || news.Rules != nil || len(news.Lines) > 0 {
				a.entries++
			}
		}
		return nil
	})
	return a, err
}

func (s *Sync) eachPack(commits []string, visit func(i int, h header, entries []archive.News) error) error {
	from, err := s.git.openFiles()
	if err != nil {
		return err
	}
	defer from.close()
	for i, commit := range commits {
		h, entries, err := s.readPack(from, commit)
		if err == nil {
			err = visit(i, h, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// receive moves a machine's cursor only once all of its news is in.
func (s *Sync) receive(arrived []arrival) (err error) {
	var tombstones []policy.Tombstone
	for _, a := range arrived {
		tombstones = append(tombstones, a.tombstones...)
		for _, identity := range a.checkouts {
			if _, err := s.p.Policy().Receive(cleanName(a.last.Name), identity); err != nil {
				return err
			}
		}
	}
	if s.result.Forgotten, err = forget.Received(s.p, tombstones); err != nil {
		return err
	}
	known := s.readReceived()
	for _, a := range arrived {
		if err := s.takeIn(a); err != nil {
			return err
		}
		if a.rewritten { // the old branch held what is now forgotten
			err = s.git.collect()
		}
		known.Machines[a.machine] = cursor{a.commits[len(a.commits)-1], a.last}
		if err = errors.Join(err, store.WriteJSON(s.receivedPath(), known)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sync) takeIn(a arrival) error {
	in := s.newIncoming(a)
	advance := s.Progress("receiving from "+in.name, int64(a.entries))
	err := s.eachPack(a.commits, func(_ int, _ header, entries []archive.News) error {
		for _, news := range entries {
			if err := in.take(news); err != nil {
				return err
			}
			advance(1)
		}
		return nil
	})
	for _, grew := range in.grown {
		if grew {
			s.result.Received++
		}
	}
	return err
}
