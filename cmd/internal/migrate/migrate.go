// Package migrate converts what earlier releases and the bash tool stored. No other package knows those
// formats. Each conversion writes the new before it removes the old, and writing it twice changes nothing,
// so one that is killed finishes at the next run. Start at [Home] and [Session].
package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// wait is for each lock. Another run may be converting a large archive.
const wait = 5 * time.Minute

func formatPath(h home.Home) string { return h.Path("handoff", "format") }

// Home converts the user's directory, unless that is done. Refusals and tombstones go first.
func Home(h home.Home, agents agent.All) error {
	isThere := func(name string) bool { return sys.IsDir(h.Path("handoff", name)) }
	if sys.Exists(formatPath(h)) || !slices.ContainsFunc([]string{"archive", "clones", "projects"}, isThere) {
		return nil
	}
	unlock, err := sys.Lock(h.Path("handoff", "migrate.lock"), wait)
	if err != nil {
		return err
	}
	defer unlock()
	if sys.Exists(formatPath(h)) {
		return nil
	}
	m := &oldHome{home: h, policy: policy.At(h), agents: agents}
	for _, step := range []func() error{m.convertSwitch, m.convertCheckouts, m.convertTombstones, m.convertLedgers, m.convertArchive} {
		if err := step(); err != nil {
			return fmt.Errorf("what an earlier release stored could not be converted: %w", err)
		}
	}
	return sys.Replace(formatPath(h), h.Path("handoff"), []byte("v=2\n"), 0o600)
}

// Unconverted reports whether the user's directory holds an earlier release's files, and so perhaps its refusals.
func Unconverted(h home.Home) bool {
	return !sys.Exists(formatPath(h)) && (len(oldProjects(h)) > 0 || sys.Exists(filepath.Join(archive.Dir(h), "switch")))
}

type oldHome struct {
	home   home.Home
	policy policy.Policy
	agents agent.All
}

// oldProject is a directory of version 1 of the archive, which the checkouts of a project shared.
type oldProject struct {
	id, dir string
	Name    string      `json:"name"`
	Origin  repo.Origin `json:"origin"`
}

func readOldProject(h home.Home, id string) (p oldProject, found bool) {
	p = oldProject{id: id, dir: filepath.Join(archive.Dir(h), id)}
	path := filepath.Join(p.dir, "project.json")
	_ = store.ReadJSON(path, &p) // a damaged one still has its sessions
	return p, policy.ValidID(id) && (sys.Exists(path) || sys.Exists(filepath.Join(p.dir, "roll")))
}

func oldProjects(h home.Home) (projects []oldProject) {
	for _, id := range sys.Names(archive.Dir(h)) {
		if p, found := readOldProject(h, id); found {
			projects = append(projects, p)
		}
	}
	return projects
}

func (p oldProject) sessions() (ids []string) { return archive.Folder{Dir: p.dir}.Sessions() }

func (p oldProject) sessionPath(id string) string { return archive.Folder{Dir: p.dir}.SessionPath(id) }

// readSwitch takes one that cannot be understood for off.
func readSwitch(dir string) (s policy.Switch) {
	value, since, err := sys.Read(filepath.Join(dir, "switch"), 1<<10)
	if value == "v=1 on\n" {
		s.Own = true
	} else if !errors.Is(err, fs.ErrNotExist) && !sys.NotDir(err) {
		s.TurnOff(since)
	}
	return s
}

func (m *oldHome) convertSwitch() error {
	dir := archive.Dir(m.home)
	if s := readSwitch(dir); s.IsOff() {
		if err := m.policy.SetDefault(false, s.Off[0].From); err != nil {
			return err
		}
	}
	if err := os.Remove(filepath.Join(dir, "switch")); !errors.Is(err, fs.ErrNotExist) && !sys.NotDir(err) {
		return err
	}
	return nil
}

type oldCheckout struct {
	Version  int    `json:"v"`
	Project  string `json:"project"`
	Root     string `json:"root"`
	Mark     string `json:"mark"`
	InGit    bool   `json:"in_git"`
	Imported bool   `json:"imported"`
	Backlog  int    `json:"backlog"`
}

// convertCheckouts gives each its project's switches. Which project it is in now follows from the evidence.
func (m *oldHome) convertCheckouts() error {
	for _, id := range sys.Names(m.home.Path("handoff", "clones")) {
		c := m.policy.New(id)
		var old oldCheckout
		if !policy.ValidID(id) || store.ReadJSON(filepath.Join(c.Dir, "clone.json"), &old) != nil || old.Version != 1 {
			continue
		}
		project, _ := readOldProject(m.home, old.Project)
		c.Root = old.Root
		c.IDPath = old.Mark
		c.InGit = old.InGit
		c.Imported = old.Imported
		c.Backlog = old.Backlog
		c.ToldShared = true
		c.Origin = project.Origin
		c.OriginStamp = "unknown"
		c.AddPlace(old.Root, time.Time{})
		c.Archive = readSwitch(project.dir)
		if since := sys.Modified(filepath.Join(project.dir, "excluded")); !since.IsZero() {
			c.Sync.TurnOff(since)
		}
		_ = c.WriteRefusal() // the checkout may be read-only
		if err := m.policy.Update(c, func(*policy.Checkout) {}); err != nil {
			return err
		}
	}
	return nil
}

func (m *oldHome) convertTombstones() error {
	for _, p := range oldProjects(m.home) {
		for _, id := range p.sessions() {
			mark := lastMark(p.sessionPath(id))
			if mark.Tombstone == "" {
				continue
			}
			t := policy.Tombstone{Session: id, Previous: mark.Previous, Private: mark.Tombstone != "forgotten"}
			if !t.Private {
				t.Forgotten = sys.Modified(p.sessionPath(id))
			}
			learn(&t, m.agents)
			if _, err := m.policy.AddTombstone(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// learn gives an old tombstone its session's records, if the transcript is there. What was said after it was forgotten is kept.
func learn(t *policy.Tombstone, agents agent.All) {
	for _, found := range agents.Transcripts(agent.Query{Session: t.Session}) {
		agent.Scan(found.Agent, found.Path, func(e transcript.Event) bool {
			if t.Private {
				t.Learn(&t.Withheld, e)
			} else if !e.Time.After(t.Forgotten) {
				t.Learn(&t.Records, e)
			}
			return true
		})
	}
}

// retiredPath holds the handoffs whose rules the first release had replaced, until [Rules] has closed those.
func retiredPath(ledger string) string { return filepath.Join(filepath.Dir(ledger), "retired") }

func (m *oldHome) convertLedgers() error {
	dir := m.home.Path("handoff", "projects")
	for _, name := range sys.Names(dir) {
		path := filepath.Join(dir, name, "ledger.json")
		var old struct {
			store.Ledger
			Retired []string  `json:"retired"`
			Cutoff  time.Time `json:"cutoff"`
		}
		if store.ReadJSON(path, &old) != nil {
			continue
		}
		ledger := old.Ledger
		ledger.Version = 2
		if !old.Cutoff.IsZero() {
			ledger.Cutoffs = map[string]time.Time{store.AnyBranch: old.Cutoff}
			maps.Copy(ledger.Cutoffs, old.Cutoffs)
		}
		if len(old.Retired) > 0 {
			if err := sys.Swap(retiredPath(path), []byte(strings.Join(old.Retired, "\n"))); err != nil {
				return err
			}
		}
		if err := store.WriteJSON(path, ledger); err != nil {
			return err
		}
	}
	return nil
}
