package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// oldLine is a line of version 1 of the archive, or of a session's state.
type oldLine struct {
	Head     *oldHead            `json:"session"`
	Mark     *oldMark            `json:"mark"`
	Event    *transcript.Event   `json:"event"`
	Git      *sessionlog.Changes `json:"git"`
	Notes    *oldNotes           `json:"notes"`
	Digest   *oldDigest          `json:"digest"`
	Observed string              `json:"observed"`

	Baseline *sessionlog.Baseline `json:"baseline"`
	Changes  *sessionlog.Changes  `json:"changes"`
}

type oldHead struct {
	Agent   string `json:"agent"`
	Machine string `json:"machine"`
	Root    string `json:"root"`
}

type oldMark struct {
	Reading   oldReading `json:"reading"`
	Tombstone string     `json:"tombstone"`
	Previous  string     `json:"previous"`
	From      string     `json:"from"`
}

type oldNotes struct {
	document.Meta
	Time  time.Time `json:"time"`
	Text  string    `json:"text"`
	Rules string    `json:"rules"`
}

type oldSummary struct {
	sessionlog.Status
	Clone  string    `json:"clone"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Ended  string    `json:"ended"`
	Ending string    `json:"ending"`
}

const oldCommit = `{"v":1`

// readOld returns the lines that were committed, and the last that commits them.
func readOld(path string) (lines []oldLine, commit []byte) {
	content, _, _ := sys.Read(path, 1<<30) // what cannot be read holds nothing
	committed := 0
	for raw := range strings.Lines(content) {
		var line oldLine
		parsed := codec.Parse([]byte(raw), &line) == nil
		if parsed {
			lines = append(lines, line)
		}
		if strings.HasPrefix(raw, oldCommit) && json.Valid([]byte(raw)) {
			committed = len(lines)
			commit = []byte(raw)
		}
	}
	return lines[:committed], commit
}

func lastMark(path string) (mark oldMark) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return mark
	}
	defer file.Close()
	_, _ = sys.LastLine(file, info.Size(), oldCommit+`,"mark"`, func(raw []byte) (bool, error) { // with none, it is empty
		return json.Unmarshal(raw, &oldLine{Mark: &mark}) == nil, nil
	})
	return mark
}

// setEnded takes the word in which version 1 held both our phases and the agent's reasons.
func setEnded(status *sessionlog.Status, ended string) {
	switch ended {
	case "", "open abroad":
		status.Phase = sessionlog.Running
	case "not recorded":
		status.Phase = sessionlog.Unknown
	case "halted":
		status.Phase = sessionlog.AtLimit
	case "killed", "idle", "stalled", "moved":
		status.Phase = sessionlog.Phase(ended)
	default:
		status.Phase = sessionlog.Ended
		status.Reason = ended
	}
}

// convertSession returns ordinary lines for those of an archived session. summary may be nil.
func convertSession(old []oldLine, head oldHead, summary *oldSummary, waiting agent.Position) (lines []sessionlog.Line) {
	var words, facts []transcript.Event
	var dir, branch string
	for _, line := range old {
		switch {
		case line.Event != nil:
			dir = cmp.Or(line.Event.Dir, dir)
			branch = cmp.Or(line.Event.Branch, branch)
			line.Event.Dir = dir
			line.Event.Branch = branch
			words = append(words, convertEvent(*line.Event)...)
		case line.Digest != nil:
			facts = line.Digest.events()
		case line.Git != nil:
			lines = append(lines, sessionlog.Line{Git: line.Git})
		case line.Notes != nil:
			line.Notes.Version = 1
			doc := &document.Document{
				Time:  line.Notes.Time,
				Root:  head.Root,
				Meta:  line.Notes.Meta,
				Notes: line.Notes.Text,
				Rules: line.Notes.Rules,
			}
			lines = append(lines, archive.NotesLine(doc))
		case line.Observed != "":
			lines = append(lines, sessionlog.Line{Notes: &sessionlog.Notes{Root: head.Root, Observed: line.Observed}})
		}
	}
	events := withFacts(words, facts)
	status := sessionlog.Status{}
	if summary != nil {
		status = summary.Status
		status.Started = summary.Start
		status.Active = summary.End
		setEnded(&status, summary.Ended)
		// Version 1 kept no call that only read.
		if n := len(events); n > 0 && events[n-1].Kind == transcript.Reply && strings.Contains(summary.Ending, "middle of a turn") {
			events = append(events, callBefore(events[n-1]))
		}
	}
	status.Agent = cmp.Or(status.Agent, head.Agent)
	status.Root = cmp.Or(status.Root, status.Worktree, head.Root)
	status.Unfinished = (&sessionlog.State{Log: "old", Reading: sessionlog.Reading{Position: waiting, Size: 1}}).Standing().Unfinished
	lines = append(asLines(events), lines...)
	if summary != nil || len(events) > 0 {
		lines = append(lines, sessionlog.Line{Status: &status})
	}
	return lines
}

func asLines(events []transcript.Event) (lines []sessionlog.Line) {
	for i := range events {
		lines = append(lines, sessionlog.Line{Event: &events[i]})
	}
	return lines
}

// convertArchive moves each session to the folder of the checkout in which it ran.
func (m *oldHome) convertArchive() error {
	spares := m.readSpares()
	for _, p := range oldProjects(m.home) {
		for _, id := range p.sessions() {
			if err := m.moveSession(p, id, spares); err != nil {
				return fmt.Errorf("session %s: %w", id, err)
			}
		}
		if err := cmp.Or(m.moveRules(p), removeProject(m.home, p)); err != nil {
			return err
		}
	}
	for _, c := range m.policy.Checkouts() {
		if err := os.RemoveAll(filepath.Join(c.Dir, "spares")); err != nil {
			return err
		}
	}
	return nil
}

// removeProject takes away last what marks the directory as an old one.
func removeProject(h home.Home, p oldProject) error {
	for _, name := range []string{"sessions", "summaries", "machines"} {
		if err := os.RemoveAll(filepath.Join(p.dir, name)); err != nil {
			return err
		}
	}
	_ = home.RemoveIndex(h.IndexPath(p.id)) // a forget removes every index
	return os.RemoveAll(p.dir)
}

// readSpares returns the copies of Notes that lay beside the archive, which have all that a handoff records, by their lines' ids.
func (m *oldHome) readSpares() map[string]sessionlog.Line {
	spares := map[string]sessionlog.Line{}
	for _, c := range m.policy.Checkouts() {
		for _, name := range sys.Names(filepath.Join(c.Dir, "spares")) {
			if h, err := store.ReadHandoff(filepath.Join(c.Dir, "spares", name)); err == nil {
				line := archive.NotesLine(h.Document)
				spares[line.ID] = line
			}
		}
	}
	return spares
}

func (m *oldHome) moveSession(p oldProject, id string, spares map[string]sessionlog.Line) error {
	path := p.sessionPath(id)
	if _, err := sessionlog.StateAt(path); errors.Is(err, store.ErrNewer) {
		return err
	}
	old, _ := readOld(path)
	mark := lastMark(path)
	if mark.Tombstone != "" || len(old) == 0 {
		return nil
	}
	head := *cmp.Or(old[0].Head, &oldHead{})
	summary := &oldSummary{}
	if store.ReadJSON(filepath.Join(p.dir, "summaries", id+".json"), summary) != nil {
		summary = nil
	}
	reading := mark.Reading.convert()
	lines := convertSession(old, head, summary, reading.Position)
	for i, line := range lines {
		if spare, found := spares[line.ID]; found {
			lines[i] = spare
		}
	}
	owner, wronglyKept, err := m.ownerOf(p, head, mark, summary, lines)
	if err != nil {
		return err
	}
	if mark.From != "" {
		lines = archive.Received(lines, head.Machine)
	} else if id == "_shell" {
		id = archive.ShellID(owner.ID)
	}
	project := archive.Open(m.home, m.policy.Project(owner))
	write := project.Restore
	if wronglyKept { // its own checkout may have refused it
		write = project.Write
	}
	return write(id, wait, func(w *archive.Writer) error {
		w.Durable = true
		w.Merge(lines)
		w.State.Reading = sessionlog.Reading{Size: reading.Size, Unnamed: unnamedUntil(lines)}
		return nil
	})
}

// otherMachinesCheckout stands for one that version 1 knew only by its project and its path.
func otherMachinesCheckout(machine, root string, origin repo.Origin) policy.Identity {
	return policy.Identity{ID: text.Hash(machine + root), Root: root, Origin: origin}
}

// ownerOf goes by where the session ran. wronglyKept means that another checkout had taken it in.
func (m *oldHome) ownerOf(
	p oldProject, head oldHead, mark oldMark, summary *oldSummary, lines []sessionlog.Line,
) (c *policy.Checkout, wronglyKept bool, err error) {
	if mark.From != "" {
		c, err = m.policy.Receive(head.Machine, otherMachinesCheckout(mark.From, cmp.Or(head.Root, p.Name), p.Origin))
		return c, false, err
	}
	began := time.Now()
	var dirs []string
	for _, line := range slices.Backward(lines) {
		if line.Event != nil && filepath.IsAbs(line.Event.Dir) && !slices.Contains(dirs, line.Event.Dir) {
			dirs = append(dirs, line.Event.Dir)
			began = line.Event.Time
		}
	}
	var keeper *policy.Checkout
	if summary != nil {
		keeper, _ = m.policy.Checkout(summary.Clone) // it may be gone
	}
	if keeper == nil && filepath.IsAbs(head.Root) {
		keeper, _ = m.policy.Owner(head.Root, began)
	}
	ranThere := slices.ContainsFunc(dirs, func(dir string) bool {
		owner, _ := m.policy.Owner(dir, began)
		if keeper == nil {
			return false
		}
		return dir == keeper.Root || (owner != nil && owner.ID == keeper.ID)
	})
	if len(dirs) > 0 && !ranThere {
		dir := dirs[len(dirs)-1]
		owner, here := m.policy.Owner(dir, began)
		if owner == nil && sys.IsDir(dir) {
			owner, err = m.policy.Identify(m.home.Store(here))
		}
		if owner != nil || err != nil {
			return owner, keeper != nil && err == nil && owner.ID != keeper.ID, err
		}
	}
	if keeper != nil {
		return keeper, false, nil
	}
	c = m.policy.New(text.Hash(p.id + head.Root))
	return c, false, m.policy.Update(c, func(c *policy.Checkout) {
		c.Root = cmp.Or(head.Root, p.Name)
		c.Origin = p.Origin
		c.Archive = readSwitch(p.dir)
	})
}

type oldMachine struct {
	Name  string        `json:"name"`
	Rules archive.Rules `json:"rules"`
}

func (m *oldHome) moveRules(p oldProject) error {
	for _, name := range sys.Names(filepath.Join(p.dir, "machines")) {
		var old oldMachine
		machine := text.Between(name, "", ".json")
		if !policy.ValidID(machine) || store.ReadJSON(filepath.Join(p.dir, "machines", name), &old) != nil {
			continue
		}
		c, err := m.policy.Receive(old.Name, otherMachinesCheckout(machine, p.Name, p.Origin))
		if err != nil {
			return err
		}
		old.Rules.Machine = machine
		if err := archive.FolderOf(m.home, c.ID).SetRules(old.Rules); err != nil {
			return err
		}
	}
	return nil
}
