package archive

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// recentTasks is how many tasks a folder's list holds.
const recentTasks = 400

// TaskPointer leads to the newest work of a task, however many other sessions have come since.
type TaskPointer struct {
	ID string `json:"id"`
	// Session is its newest real one, and Count how many it has had.
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	Branch  string    `json:"branch,omitempty"`
	Count   int       `json:"count"`
	// Subject is that of its first session, which Began then, and Name is from the front matter of its Notes.
	Subject string       `json:"subject,omitempty"`
	Began   time.Time    `json:"began,omitzero"`
	Name    string       `json:"name,omitempty"`
	Notes   NotesPointer `json:"notes,omitzero"`
	// Last holds a hash of each of its last sessions, so that none is counted twice.
	Last string `json:"last,omitempty"`
}

// TaskOf returns a session's task. One that no start has placed belongs with the others of its branch.
func TaskOf(status sessionlog.Status) string { return cmp.Or(status.Task, "branch "+status.Branch) }

// Scripts is the task of each session that a script starts, until that chooses another. It is never listed.
const Scripts = "scripts"

// CountsForTask reports whether a session's work is part of a task that people see.
func CountsForTask(status sessionlog.Status) bool {
	isScripts := status.Task == Scripts || (status.Task == "" && status.Unattended)
	return status.Real && !isScripts
}

// PointerTo describes the task of one session.
func PointerTo(s *Summary) TaskPointer {
	return TaskPointer{
		ID: TaskOf(s.Status), Session: s.ID, Time: s.Active, Branch: s.Branch, Count: 1,
		Subject: text.Opening(s.Subject, 130), Began: s.Started, Last: text.Hash(s.ID)[:5] + " ",
	}
}

// Joined adds what another pointer knows of the same task.
func (t TaskPointer) Joined(other TaskPointer) TaskPointer {
	const remembered = 60 * len("12345 ")
	older, newer := t, other
	if t.Time.After(other.Time) {
		older, newer = other, t
	}
	joined := newer
	if older.Subject != "" && (newer.Subject == "" || older.Began.Before(newer.Began)) {
		joined.Subject = older.Subject
		joined.Began = older.Began
	}
	joined.Name = cmp.Or(newer.Name, older.Name)
	joined.Count += older.Count
	for hash := range strings.FieldsSeq(older.Last) {
		if strings.Contains(newer.Last, hash) {
			joined.Count--
		} else {
			joined.Last += hash + " "
		}
	}
	joined.Last = text.Head(joined.Last, remembered)
	if older.Notes.Time.After(newer.Notes.Time) {
		joined.Notes = older.Notes
	}
	return joined
}

// addTask takes a session, with the Notes that it has just written.
func (r *recent) addTask(s *Summary, notes []NotesPointer) {
	if !CountsForTask(s.Status) {
		return
	}
	t := PointerTo(s)
	// Notes can reach the archive before the status that says whose task they are.
	for _, pointer := range slices.Concat(r.Notes, notes) {
		if pointer.Real && pointer.Session == s.ID && !pointer.Time.Before(t.Notes.Time) {
			t.Notes = pointer
			t.Name = cmp.Or(pointer.Task, t.Name)
		}
	}
	if i := slices.IndexFunc(r.Tasks, func(other TaskPointer) bool { return other.ID == t.ID }); i >= 0 {
		t = r.Tasks[i].Joined(t)
		r.Tasks = slices.Delete(r.Tasks, i, i+1)
	}
	r.Tasks = append(r.Tasks, t)
	slices.SortStableFunc(r.Tasks, func(a, b TaskPointer) int { return b.Time.Compare(a.Time) })
	r.Tasks = r.Tasks[:min(recentTasks, len(r.Tasks))]
}

type storedMarks struct {
	Version int               `json:"v"`
	Marks   []sessionlog.Mark `json:"marks"`
}

// Marks are the user's own, like rules. So they lie with the checkout's record, whether or not the archive is on.
func marksPath(c *policy.Checkout) string { return filepath.Join(c.Dir, "tasks.json") }

// MarksOf returns those that were made in one checkout.
func MarksOf(c *policy.Checkout) []sessionlog.Mark {
	var stored storedMarks
	_ = store.ReadJSON(marksPath(c), &stored) // most have none
	return stored.Marks
}

// Marks returns those of all the project's checkouts and machines.
func (p Project) Marks() (marks []sessionlog.Mark) {
	for _, c := range p.Members {
		marks = append(marks, MarksOf(c)...)
	}
	for _, theirs := range p.OtherMachinesRules() {
		marks = append(marks, theirs.Marks...)
	}
	return marks
}

// AddMark stores one in the place of its task's last.
func (p Project) AddMark(mark sessionlog.Mark) error {
	unlock, err := store.LockDir(p.Own().Dir)
	if err != nil {
		return err
	}
	defer unlock()
	var stored storedMarks
	if err := store.ReadJSON(marksPath(p.Own()), &stored); errors.Is(err, store.ErrNewer) {
		return err
	}
	if i := slices.IndexFunc(stored.Marks, func(m sessionlog.Mark) bool { return m.Task == mark.Task }); i >= 0 {
		if !mark.Time.After(stored.Marks[i].Time) {
			return nil
		}
		mark.Name = cmp.Or(mark.Name, stored.Marks[i].Name)
		stored.Marks = slices.Delete(stored.Marks, i, i+1)
	}
	return store.WriteJSON(marksPath(p.Own()), storedMarks{1, append(stored.Marks, mark)})
}
