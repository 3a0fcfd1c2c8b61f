//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRandomHistoriesKeepEveryPromise(t *testing.T) {
	t.Parallel()
	for seed := range uint64(size(3, 30)) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, seed)
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(strings.Join(f.steps, "\n"))
				}
			})
			for range size(50, 90) {
				f.play()
			}
			f.check()
		})
	}
}

// fleet is three machines, each with checkouts of two projects that were made from one template.
type fleet struct {
	machines []*machine
	url      string
	random   *rand.Rand
	turns    []*modelTurn
	steps    []string
	// survivors are pipes that stay open while any process of a killed sync lives.
	survivors []*os.File
}

type machine struct {
	*world
	letter    byte
	checkouts []*modelCheckout
	// excludes holds the projects of which some checkout here was excluded.
	excludes map[string]bool
	// backedUp is how many turns had been played when the home was last saved, or -1.
	backedUp int
}

type modelCheckout struct {
	project, name string
	excluded      bool
	// sessions are those that ran under its present name.
	sessions []string
}

// modelTurn says what must become of a word that only one turn holds.
type modelTurn struct {
	word, session, project                string
	machine                               *machine
	refused, excluded, forgotten, mayLack bool
}

func newFleet(t *testing.T, seed uint64) *fleet {
	first := newWorld(t)
	f := &fleet{url: first.newRemote(t, "--manual"), random: rand.New(rand.NewPCG(seed, 1))}
	for i := range 3 {
		m := &machine{world: first, letter: byte('a' + i), excludes: map[string]bool{}, backedUp: -1}
		if i > 0 {
			m.world = newWorld(t)
			m.joins(first, fmt.Sprint("machine", i), f.url, "--manual")
		}
		m.records.Store(int64(i) << 32)
		f.machines = append(f.machines, m)
		f.clone(m, &modelCheckout{project: "shop"})
		f.clone(m, &modelCheckout{project: "blog"})
	}
	return f
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (f *fleet) play() {
	actions := map[string]func(*machine, *modelCheckout){
		"clone": f.clone, "copy": f.copy, "rename": f.rename, "delete": f.delete, "change remote": f.changeRemote,
		"link": f.link, "unlink": func(m *machine, _ *modelCheckout) { m.ok(nil, "", "handoff", "unlink") },
		"work": f.work, "work too": f.work, "work more": f.work, "fork": f.fork, "resume": f.resume, "wrong clock": f.workWithWrongClock,
		"refuse": f.refuse, "exclude": f.exclude, "forget": f.forget, "back up or restore": f.backUpOrRestore,
		"killed sync": f.killInMidSync, "offline": f.offline,
		"import": func(m *machine, _ *modelCheckout) { m.importAll() },
		"push":   func(m *machine, _ *modelCheckout) { f.syncs(m, "push") },
		"pull":   func(m *machine, _ *modelCheckout) { f.syncs(m, "pull") },
		"sync":   func(m *machine, _ *modelCheckout) { f.syncs(m) },
	}
	m := pick(f.random, f.machines)
	c := pick(f.random, m.checkouts)
	action := pick(f.random, slices.Sorted(maps.Keys(actions)))
	f.steps = append(f.steps, fmt.Sprintf("%d: %c %s %s", len(f.steps)+1, m.letter, c.name, action))
	m.goTo(c.name)
	actions[action](m, c)
}

func (f *fleet) newName(c *modelCheckout) string { return fmt.Sprint(c.project, len(f.steps)) }

func (f *fleet) clone(m *machine, of *modelCheckout) {
	c := &modelCheckout{project: of.project, name: f.newName(of)}
	m.clones(c.name, "https://example.com/"+c.project)
	m.checkouts = append(m.checkouts, c)
}

func (f *fleet) copy(m *machine, of *modelCheckout) {
	c := &modelCheckout{project: of.project, name: f.newName(of), excluded: of.excluded}
	m.sh("cp -Rp . ../" + c.name)
	m.checkouts = append(m.checkouts, c)
}

func (f *fleet) rename(m *machine, c *modelCheckout) {
	m.must(os.Rename(m.dir, filepath.Join(m.dir, "..", f.newName(c))))
	c.name = f.newName(c)
	c.sessions = nil
}

func (f *fleet) delete(m *machine, c *modelCheckout) {
	m.must(os.RemoveAll(m.dir))
	m.checkouts = slices.DeleteFunc(m.checkouts, func(other *modelCheckout) bool { return other == c })
	f.clone(m, c)
}

func (f *fleet) changeRemote(m *machine, c *modelCheckout) {
	m.sh("git remote set-url origin " + pick(f.random, []string{"git@example.com:", "https://example.com/", "https://example.org/"}) + c.project)
}

func (f *fleet) link(m *machine, c *modelCheckout) {
	if other := pick(f.random, m.checkouts); other != c && other.project == c.project {
		m.ok(nil, "", "handoff", "link", "../"+other.name)
	}
}

func (f *fleet) newSession(m *machine, c *modelCheckout) string {
	c.sessions = append(c.sessions, fmt.Sprintf("%c-%04d", m.letter, len(f.steps)))
	return c.sessions[len(c.sessions)-1]
}

// finish plays a session's next turn, and ends it.
func (f *fleet) finish(m *machine, c *modelCheckout, session string) {
	turn := &modelTurn{word: fmt.Sprintf("%sword%04d", c.project, len(f.steps)), session: session, project: c.project, machine: m, excluded: c.excluded}
	f.turns = append(f.turns, turn)
	m.turn(session, turn.word, "a.go")
	m.hook("SessionEnd", session)
}

func (f *fleet) work(m *machine, c *modelCheckout) {
	session := f.newSession(m, c)
	briefing, _ := m.hook("SessionStart", session)
	m.lacks(briefing, otherProject(c)+"word")
	f.finish(m, c, session)
}

func otherProject(c *modelCheckout) string { return strings.Replace("shopblog", c.project, "", 1) }

func (f *fleet) workWithWrongClock(m *machine, c *modelCheckout) {
	m.skew = 365 * 24 * time.Hour
	f.work(m, c)
	m.skew = 0
}

func (f *fleet) fork(m *machine, c *modelCheckout) {
	if len(c.sessions) > 0 {
		from := pick(f.random, c.sessions)
		session := f.newSession(m, c)
		m.forks(from, session)
		f.finish(m, c, session)
	}
}

func (f *fleet) resume(m *machine, c *modelCheckout) {
	if len(c.sessions) > 0 {
		session := pick(f.random, c.sessions)
		m.hook("SessionStart", session, "source=resume")
		f.finish(m, c, session)
	}
}

func (f *fleet) refuse(m *machine, c *modelCheckout) {
	m.refuse()
	f.work(m, c)
	f.turns[len(f.turns)-1].refused = true
	m.ok(nil, "", "handoff-write", "--archive", "on")
	m.backedUp = -1 // a home from before would not know of it
}

func (f *fleet) exclude(m *machine, c *modelCheckout) {
	m.sync("exclude")
	c.excluded = true
	m.excludes[c.project] = true
	m.backedUp = -1
}

// forget may run on any machine. It waits until all have the session's turns, as a user who has seen them there would.
func (f *fleet) forget(m *machine, _ *modelCheckout) {
	if len(f.turns) == 0 {
		return
	}
	chosen := pick(f.random, f.turns)
	if m.run(nil, "", "handoff-search", "--forget", chosen.session, "--yes").code != 0 {
		return // it has not come here, or is another project's
	}
	f.steps[len(f.steps)-1] += " " + chosen.session
	f.syncs(m)
	for _, turn := range f.turns {
		turn.forgotten = turn.forgotten || turn.session == chosen.session
	}
}

func (f *fleet) backUpOrRestore(m *machine, _ *modelCheckout) {
	f.outliveSurvivors(m)
	if m.backedUp < 0 {
		m.sh(`rm -rf "$HOME/backup"; mkdir -p "$HOME/.claude/handoff"; cp -Rp "$HOME/.claude/handoff" "$HOME/backup"`)
		m.backedUp = len(f.turns)
		return
	}
	f.syncs(m)
	m.sh(`rm -rf "$HOME/.claude/handoff"; mv "$HOME/backup" "$HOME/.claude/handoff"`)
	for _, turn := range f.turns[m.backedUp:] {
		turn.mayLack = turn.mayLack || (turn.machine == m && m.excludes[turn.project])
	}
	m.backedUp = -1
}

func (f *fleet) syncs(m *machine, args ...string) {
	f.outliveSurvivors(m)
	m.sync(args...)
}

func (f *fleet) offline(m *machine, _ *modelCheckout) {
	f.outliveSurvivors(m)
	m.must(os.Rename(f.url, f.url+".offline"))
	m.contains(m.run(nil, "", "handoff-sync").stderr, "cannot be reached")
	m.must(os.Rename(f.url+".offline", f.url))
}

func (f *fleet) killInMidSync(m *machine, _ *modelCheckout) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(5+f.random.IntN(90))*time.Millisecond)
	defer cancel()
	open, held, err := os.Pipe()
	m.must(err)
	defer held.Close()
	f.survivors = append(f.survivors, open)
	cmd := m.command(ctx, nil, "", "handoff-sync")
	cmd.ExtraFiles = []*os.File{held}
	_ = cmd.Run()
}

// outliveSurvivors waits for each git that a killed sync left at work.
func (f *fleet) outliveSurvivors(m *machine) {
	for _, open := range f.survivors {
		_, err := io.Copy(io.Discard, open)
		m.must(errors.Join(err, open.Close()))
	}
	f.survivors = nil
}

func (f *fleet) check() {
	for range 2 {
		for _, m := range f.machines {
			for _, c := range m.checkouts { // one that was renamed or copied is known again at its next start
				m.goTo(c.name)
				m.lacks(m.briefing(), otherProject(c)+"word")
			}
			f.syncs(m)
		}
	}
	for _, m := range f.machines {
		f.syncs(m)
		held := m.archived()
		for _, turn := range f.turns {
			turn.check(m, held)
			for _, c := range m.checkouts {
				if m.goTo(c.name); c.project != turn.project && f.random.IntN(8) == 0 {
					m.has("-" + turn.word)
				}
			}
		}
	}
}

func (turn *modelTurn) check(m *machine, archived string) {
	times := 0
	for line := range strings.Lines(archived) {
		// A fork's log repeats what it began with, and says so. That too must obey a refusal.
		isForksCopy := strings.Contains(line, `"copied":true`) && !turn.refused && (!turn.excluded || m == turn.machine)
		if strings.Contains(line, `"text":"`+turn.word+`"`) && !isForksCopy {
			times++
		}
	}
	isAway := m != turn.machine
	least, most := 1, 1
	switch {
	case turn.forgotten:
		m.keepsNowhere(turn.word)
		return
	case turn.refused, turn.excluded && isAway:
		least, most = 0, 0
	case turn.mayLack, isAway && turn.machine.excludes[turn.project]:
		least = 0
	}
	if times < least || times > most {
		m.Fatalf("machine %c holds %+v %d times", m.letter, *turn, times)
	}
}
