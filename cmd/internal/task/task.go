// Package task names the pieces of work that a project's sessions belong to, and says which are finished.
// It is a function of its arguments. Start at [List] and [Find].
package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The states of a task.
const (
	Open = "open"
	Done = "done"
)

// Life is how long an unnamed task is listed after it was last touched.
const Life = 14 * 24 * time.Hour

// Task is one piece of work.
type Task struct {
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Updated  time.Time `json:"updated"`
	Branch   string    `json:"branch"`
	Sessions int       `json:"sessions"`

	ID string `json:"-"`
	// Named means that someone chose its name, and Steered that someone has begun it, taken it up or finished it.
	Named   bool `json:"-"`
	Steered bool `json:"-"`
	// Marked is when that last was.
	Marked time.Time           `json:"-"`
	Work   archive.TaskPointer `json:"-"`
}

// List joins what sessions have done to what the user has said of it. The newest come first.
func List(work []archive.TaskPointer, marks []sessionlog.Mark) (tasks []*Task) {
	byID := map[string]*Task{}
	get := func(id string) *Task {
		if byID[id] == nil {
			byID[id] = &Task{ID: id, State: Open}
			tasks = append(tasks, byID[id])
		}
		return byID[id]
	}
	for _, w := range work {
		t := get(w.ID)
		t.Work = t.Work.Joined(w)
	}
	for _, t := range tasks {
		t.Name = t.Work.Name
		t.Named = t.Name != ""
		t.Updated = t.Work.Time
		t.Branch = t.Work.Branch
		t.Sessions = t.Work.Count
	}
	for _, mark := range slices.SortedStableFunc(slices.Values(marks), func(a, b sessionlog.Mark) int { return a.Time.Compare(b.Time) }) {
		get(mark.Task).take(mark)
	}
	tasks = slices.DeleteFunc(tasks, func(t *Task) bool { return !t.Named && t.Sessions == 0 })
	slices.SortStableFunc(tasks, func(a, b *Task) int { return b.Updated.Compare(a.Updated) })
	nameAll(tasks)
	return tasks
}

// Archived returns a project's tasks as its archive knows them.
func Archived(p archive.Project) []*Task { return List(p.Recent().Tasks, p.Marks()) }

// Of returns a session's task, or nil.
func Of(tasks []*Task, status sessionlog.Status) *Task {
	if i := slices.IndexFunc(tasks, func(t *Task) bool { return t.ID == archive.TaskOf(status) }); i >= 0 {
		return tasks[i]
	}
	return nil
}

func (t *Task) take(mark sessionlog.Mark) {
	t.Name = cmp.Or(mark.Name, t.Name)
	t.Named = t.Name != ""
	t.Steered = true
	t.Marked = mark.Time
	t.State = Open
	if mark.Done {
		t.State = Done
	}
	if mark.Time.After(t.Updated) {
		t.Updated = mark.Time
	}
}

// nameAll gives each a name of its own. Chosen names go first, and then the older tasks, so that a name seldom changes.
func nameAll(tasks []*Task) {
	taken := map[string]bool{}
	for _, named := range []bool{true, false} {
		for _, t := range slices.Backward(tasks) {
			if t.Named != named {
				continue
			}
			name := cmp.Or(t.Name, OfBranch(t.Branch), openingOf(t.Work.Subject), agent.ShortID(t.ID))
			t.Name = name
			for n := 2; taken[strings.ToLower(t.Name)]; n++ {
				t.Name = fmt.Sprintf("%s (%d)", name, n)
			}
			taken[strings.ToLower(t.Name)] = true
		}
	}
}

// OfBranch returns a branch's name, unless that says nothing of the work on it.
func OfBranch(branch string) string {
	if text.InList("main master trunk develop HEAD", branch) {
		return ""
	}
	return branch
}

func openingOf(request string) string {
	first := append(text.Sentences(request), "")[0]
	return strings.TrimRight(text.OpeningCharacters(first, 40), ".。 ")
}

// CleanName makes a name of any text.
func CleanName(name string) string { return text.Characters(text.Line(redact.Text(name)), 80) }

// IsListed reports whether a task is among those that the user is shown by default.
func (t *Task) IsListed(now time.Time) bool {
	return t.State == Open && (t.Named || now.Sub(t.Updated) < Life)
}

// ErrUnknown is a name that no task has, or begins with.
var ErrUnknown = errors.New("no task is named")

// Find takes a name in any letter case, the start of only one, or the id of a task's last session.
func Find(tasks []*Task, name string) (*Task, error) {
	wanted := strings.ToLower(CleanName(name))
	for _, matches := range []func(*Task) bool{
		func(t *Task) bool { return strings.ToLower(t.Name) == wanted },
		func(t *Task) bool { return strings.HasPrefix(strings.ToLower(t.Name), wanted) },
		func(t *Task) bool { return len(wanted) >= 4 && strings.HasPrefix(t.Work.Session, wanted) },
	} {
		switch found := slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return !matches(t) }); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			return nil, fmt.Errorf("%q could be %s; give more of it", name, names(found))
		}
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%w %q; this project has none yet", ErrUnknown, name)
	}
	return nil, fmt.Errorf("%w %q; there are %s", ErrUnknown, name, names(tasks))
}

func names(tasks []*Task) string {
	const most = 12
	var all []string
	for _, t := range tasks[:min(most, len(tasks))] {
		all = append(all, `"`+t.Name+`"`)
	}
	if len(tasks) > most {
		all = append(all, "and more, which handoff tasks --all lists")
	}
	return strings.Join(all, ", ")
}
