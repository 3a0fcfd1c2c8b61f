package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Summary is what a start needs of a session, in a file of its own.
type Summary struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Agent   string `json:"agent,omitempty"`
	// Clone and Worktree say where it ran, and Previous which session it took over from.
	Clone    string `json:"clone,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	Previous string `json:"previous,omitempty"`
	Branch   string `json:"branch,omitempty"`

	// Machine names the one that sent it, and Root is the checkout there. Both are empty for our own.
	Machine string `json:"machine,omitempty"`
	Root    string `json:"root,omitempty"`

	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Ended is as in its state, and Ending as in its digest.
	Ended      string    `json:"ended,omitempty"`
	Ending     string    `json:"ending,omitempty"`
	Requests   int       `json:"requests,omitempty"`
	Real       bool      `json:"real,omitempty"`
	Unattended bool      `json:"unattended,omitempty"`
	NotesTime  time.Time `json:"notes_time,omitzero"`

	digest.Highlights
}

// State describes the session as its own state would, for when that is gone.
func (s *Summary) State() journal.State {
	ended := cmp.Or(s.Ended, journal.NotRecorded)
	if s.Machine != "" && s.Ended == "" {
		ended = journal.OpenAbroad
	}
	return journal.State{
		Machine: s.Machine, Root: s.Root,
		ID: s.ID, Agent: s.Agent, Worktree: s.Worktree, Branch: s.Branch, Previous: s.Previous, Unattended: s.Unattended,
		Started: s.Start, Active: s.End, Ended: ended, Settled: true,
		Requests: s.Requests, Real: s.Real, NotesTime: s.NotesTime,
	}
}

func (p Project) summaryPath(id string) string { return filepath.Join(p.Dir, "summaries", id+".json") }

// Summary returns a session's, or nil.
func (p Project) Summary(id string) *Summary {
	s := &Summary{}
	if !agent.ValidID(id) || store.ReadJSON(p.summaryPath(id), s) != nil || s.ID != id {
		return nil
	}
	return s
}

// HasSummary reports whether a session has one.
func (p Project) HasSummary(id string) bool { return sys.Exists(p.summaryPath(id)) }

// SetSummary commits, since a summary must never tell of more than the file holds, and replaces the session's summary.
func (w *Writer) SetSummary(s *Summary) error {
	p := w.project
	s.Version = Version
	content := codec.Append(nil, s)
	w.Mark.Summary = text.Hash(string(content))[:8]
	if err := w.Commit(); err != nil {
		return err
	}
	old, _, err := sys.Read(p.summaryPath(s.ID), store.MaxNotes)
	if newer := store.CheckVersion(p.summaryPath(s.ID), []byte(old), Version); newer != nil || old == string(content) {
		return newer
	}
	if errors.Is(err, fs.ErrNotExist) {
		if err := p.enrol(s); err != nil {
			return err
		}
	}
	return sys.Swap(p.summaryPath(s.ID), content)
}

func (p Project) dropSummary(id string) error {
	if err := os.Remove(p.summaryPath(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// The roll has a line of fixed width for each summary, in the order in which they were first made.
// So its size counts the sessions, and its end names the newest, however many there are.
const rollWidth = 176

func (p Project) rollPath() string { return filepath.Join(p.Dir, "roll") }

func (p Project) enrol(s *Summary) error {
	file, _, err := sys.Open(p.rollPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("v=1 %d %s %s", s.End.Unix(), cmp.Or(s.Clone, "-"), s.ID)
	_, err = fmt.Fprintf(file, "%-*s\n", rollWidth-1, line)
	return errors.Join(err, file.Close())
}

// Count returns about how many sessions have a summary.
func (p Project) Count() int { return int(sys.Size(p.rollPath()) / rollWidth) }

// Recent returns the summaries of at most n of a clone's newest sessions, newest first.
func (p Project) Recent(clone string, n int) (summaries []*Summary) {
	type entry struct {
		end int64
		id  string
	}
	var entries []entry
	roll, _, _ := sys.Read(p.rollPath(), 64<<20) // none, if it cannot be read
	for line := range strings.Lines(roll) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[2] == clone {
			end, _ := strconv.ParseInt(fields[1], 10, 64) // 0 sorts last
			entries = append(entries, entry{end, fields[3]})
		}
	}
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.end, a.end) })
	for _, e := range entries {
		repeated := slices.ContainsFunc(summaries, func(s *Summary) bool { return s.ID == e.id })
		if len(summaries) == n {
			break
		}
		if s := p.Summary(e.id); s != nil && !repeated {
			summaries = append(summaries, s)
		}
	}
	slices.SortStableFunc(summaries, func(a, b *Summary) int { return b.End.Compare(a.End) })
	return summaries
}
