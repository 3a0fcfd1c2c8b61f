package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// What sync needs of the archive. A session belongs to the machine that recorded it; the others hold copies.

func (p Project) excludedPath() string { return filepath.Join(p.Dir, "excluded") }

// Excluded reports whether the project must stay on this machine.
func (p Project) Excluded() bool { return sys.Exists(p.excludedPath()) }

// SetExcluded keeps the project on this machine, or lets it go again.
func (p Project) SetExcluded(excluded bool) error {
	if !excluded {
		return os.RemoveAll(p.excludedPath())
	}
	return sys.Swap(p.excludedPath(), []byte("v=1\n"))
}

// SharedName returns the id under which other machines keep a session. Each machine has Notes from
// a shell of its own, so those are told apart by their first lines.
func (p Project) SharedName(id string) string {
	if id != NoSession {
		return id
	}
	head, rest, _ := bytes.Cut(sys.Head(p.SessionPath(id), 4<<10), []byte("\n"))
	first, _, _ := bytes.Cut(rest, []byte("\n"))
	if len(head) == 0 {
		return id
	}
	return id + "-" + text.Hash(string(first))
}

// Content returns the head, and the committed lines from an offset on without the marks. end is where they stop.
func (w *Writer) Content(offset int64) (head Head, lines []json.RawMessage, end int64, err error) {
	data := make([]byte, max(0, w.length-offset))
	if len(data) > 0 {
		if _, err := w.file.ReadAt(data, offset); err != nil {
			return head, nil, 0, err
		}
	}
	for line := range bytes.Lines(data) {
		if !bytes.HasPrefix(line, []byte(markOpening)) && json.Valid(line) {
			lines = append(lines, line)
		}
	}
	first, _, _ := bytes.Cut(sys.Head(w.Path(), 16<<10), []byte("\n"))
	_ = json.Unmarshal(first, &Line{Head: &head}) // a damaged head leaves it unnamed
	return head, lines, w.length, nil
}

// Receive adds a line as another machine wrote it. A kind that we do not know is kept for a later version.
func (w *Writer) Receive(line json.RawMessage) {
	w.Mark.Received++
	w.Mark.Events++
	_ = json.Compact(&w.pending, line) // it came out of valid JSON
	w.pending.WriteByte('\n')
}

// Machine is what another machine has sent of a project, in the little room that a start may read.
type Machine struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	Rules   Rules  `json:"rules,omitzero"`
	// Sessions are its newest real ones, the newest first, and Notes says where its newest Notes are.
	Sessions []Pointer `json:"sessions,omitempty"`
	Notes    Pointer   `json:"notes,omitzero"`
	// Slight is its newest session that did little, which must not push out a real one.
	Slight Pointer `json:"slight,omitzero"`
}

// Pointer leads to a session.
type Pointer struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
}

// Rules are a machine's rules for a project.
type Rules struct {
	Open []Rule `json:"open,omitempty"`
	// Closed maps a hash of each closed rule's wording to when it was closed.
	Closed map[string]time.Time `json:"closed,omitempty"`
}

// Rule is one that binds on the machine that sent it.
type Rule struct {
	Text  string    `json:"text"`
	Added time.Time `json:"added"`
}

// Remember takes a session among the newest.
func (m *Machine) Remember(session Pointer) {
	const most = 4
	others := slices.DeleteFunc(m.Sessions, func(other Pointer) bool { return other.Session == session.Session })
	others = append(others, session)
	slices.SortStableFunc(others, func(a, b Pointer) int { return b.Time.Compare(a.Time) })
	m.Sessions = others[:min(most, len(others))]
}

func (p Project) machinePath(id string) string { return filepath.Join(p.Dir, "machines", id+".json") }

// Machine is empty if nothing has come from the one with that id.
func (p Project) Machine(id string) (m Machine) {
	if store.ReadJSON(p.machinePath(id), &m) != nil {
		return Machine{}
	}
	return m
}

// Machines returns all that have sent something.
func (p Project) Machines() (machines []Machine) {
	files, _ := os.ReadDir(filepath.Join(p.Dir, "machines")) // without sync there is none
	for _, file := range files {
		if id := text.Between(file.Name(), "", ".json"); text.IsHex(id) {
			machines = append(machines, p.Machine(id))
		}
	}
	return machines
}

// SetMachine records what has come from one.
func (p Project) SetMachine(id string, m Machine) error {
	if err := store.ReadJSON(p.machinePath(id), &Machine{}); errors.Is(err, store.ErrNewer) {
		return err
	}
	m.Version = Version
	return store.WriteJSON(p.machinePath(id), m)
}
