package thread_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// fields reads "id key=value flag ..." as the tables below write a handoff or a session.
type fields map[string]string

func parse(spec string) fields {
	words := strings.Fields(spec)
	f := fields{"id": words[0]}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		f[key] = cmp.Or(value, "yes")
	}
	return f
}

func (f fields) is(key string) bool { return f[key] != "" }

func (f fields) number(key string) int {
	n, _ := strconv.Atoi(f[key])
	return n
}

// time counts in minutes.
func (f fields) time(key string) time.Time {
	if !f.is(key) {
		return time.Time{}
	}
	return epoch.Add(time.Duration(f.number(key)) * time.Minute)
}

// handoff has Notes unless it is bare, and a thread of its own unless one is named.
func handoff(f fields) *store.Handoff {
	doc := &document.Document{Time: f.time("at"), Session: f["by"], Notes: "notes", Observed: "work"}
	doc.Meta = document.Meta{ID: f["id"], Thread: cmp.Or(f["thread"], f["id"]), Branch: f["on"], Unattended: f.is("script"), Slight: f.is("slight")}
	if f.is("bare") {
		doc.Notes = ""
	}
	return &store.Handoff{Document: doc}
}

// session is real unless it is slight or empty.
func session(f fields) sessionlog.State {
	state := sessionlog.State{
		ID: f["id"], PID: f.number("pid"), Parent: f["parent"], ParentTime: f.time("loaded"),
		Thread: f["thread"], Follows: f["follows"], Claimed: f["claimed"],
	}
	state.Status = sessionlog.Status{
		Active: f.time("at"), Started: f.time("started"), Branch: f["on"], Worktree: f["in"], Reason: f["ended"],
		NotesTime: f.time("wrote"), Unattended: f.is("script"), Real: !f.is("slight") && !f.is("empty"),
	}
	if f.is("ended") {
		state.Phase = sessionlog.Ended
	}
	if !f.is("empty") {
		state.Requests = 1
	}
	return state
}

// input reads handoffs (the first is current unless it is old), sessions and circumstances, each split by commas.
func input(handoffs, sessions, circumstances string) *thread.Input {
	all := map[string]fields{}
	c := parse("- " + circumstances)
	in := &thread.Input{
		Handoffs: &store.Handoffs{}, Unattended: c.is("script"), CurrentOnly: c.is("current-only"),
		Ledger:  store.Ledger{Cutoffs: map[string]time.Time{}, Discarded: strings.Fields(c["discarded"]), Spent: strings.Fields(c["spent"])},
		Branch:  func() string { return c["on"] },
		Tracked: func(h *store.Handoff) bool { return all[h.Meta.ID].is("tracked") },
		Merged:  func(s *thread.PastSession) bool { return all[s.ID].is("merged") },
		Removed: func(worktree string) bool { return worktree == "gone" },
		Running: func(s *sessionlog.State) bool { return s.ID == "me" || all[s.ID].is("running") },
	}
	if c.is("cutoff") {
		in.Ledger.Cutoffs[store.AnyBranch] = c.time("cutoff")
	}
	if branch, minute, found := strings.Cut(c["discard"], "@"); found {
		in.Ledger.Cutoffs[branch] = fields{"at": minute}.time("at")
	}
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
	for i, spec := range split(handoffs) {
		f := parse(spec)
		all[f["id"]] = f
		if i == 0 && !f.is("old") {
			in.Handoffs.Current = handoff(f)
		} else {
			in.Handoffs.History = append(in.Handoffs.History, handoff(f))
		}
	}
	for _, spec := range split(sessions) {
		f := parse(spec)
		all[f["id"]] = f
		in.States = append(in.States, session(f))
	}
	return in
}

func describe(c thread.Choice) string {
	var parts []string
	if c.Notes != nil {
		parts = append(parts, c.Notes.Meta.ID)
	}
	if c.Later != nil {
		parts = append(parts, "later="+c.Later.Name())
	}
	if c.Slight != nil {
		parts = append(parts, "slight="+c.Slight.Name())
	}
	return strings.Join(parts, " ")
}

type row struct{ name, handoffs, sessions, circumstances, want string }

func check(t *testing.T, rows []row, decide func(*thread.Input, *sessionlog.State) string) {
	for _, r := range rows {
		in := input(r.handoffs, r.sessions, r.circumstances)
		if got := decide(in, cmp.Or(in.States.Of("me"), &sessionlog.State{ID: "me"})); got != r.want {
			t.Errorf("%s: got %q, want %q", r.name, got, r.want)
		}
	}
}

func from(source string) func(*thread.Input, *sessionlog.State) string {
	return func(in *thread.Input, me *sessionlog.State) string { return describe(thread.Choose(in, source, me)) }
}

func TestTheThreadBehindNotesFromAShell(t *testing.T) {
	check(t, []row{
		{"the last session before them", "A at=5", "b at=4 slight, a at=3", "", "b"},
		{"a session wrote them", "A at=5 by=w", "a at=3", "", ""},
		{"a later session is reported on", "A at=5", "b at=6, a at=3", "", ""},
		{"talk after them", "A at=5", "b at=6 slight, a at=3", "", "a"},
		{"a script's", "A at=5", "b at=4 script, a at=3", "", "a"},
		{"nothing was asked", "A at=5", "b at=4 empty, a at=3", "", "a"},
		{"before the cutoff", "A at=5", "a at=3", "cutoff=4", ""},
		{"no Notes", "", "a at=3 slight", "", ""},
	}, func(in *thread.Input, me *sessionlog.State) string {
		return thread.Choose(in, agent.Startup, me).Through
	})
}

func TestDiscardedTalkIsNotLoaded(t *testing.T) {
	check(t, []row{{"the one before it is", "", "b at=4 slight, a at=3 slight", "discarded=b", "slight=a"}}, from(agent.Startup))
}

func TestNotesAtStartup(t *testing.T) {
	check(t, []row{
		{"nothing", "", "", "", ""},
		{"the current handoff beats a newer one of its thread", "A at=1 thread=T, B at=2 thread=T", "", "", "A"},
		{"a thread's newest in the history", "A at=1 thread=T old, B at=3 thread=T, C at=2 thread=T", "", "", "B"},
		{"a snapshot hides no Notes", "S at=2 bare slight thread=T, A at=1 thread=T", "", "", "A"},
		{"discarded", "A at=2 thread=T, B at=1 thread=T", "", "discarded=A", ""},
		{"spent", "A at=2, B at=1", "", "spent=A", "B"},
		{"a merged branch counts", "", "c at=3 on=sloe, b at=2 on=quince merged, a at=1 on=main", "on=main", "later=b"},
		{"before the cutoff", "A at=1", "", "cutoff=1", ""},
		{"the history is switched off", "A at=1 old", "", "current-only", ""},
		{"and so is the branch's", "A at=2 on=x, B at=1 on=y", "", "current-only on=y", "A"},
		{"one that came with a clone", "A at=2 tracked, B at=1", "", "", "B"},
		{"a person's first", "A at=2 script, B at=1", "", "", "B"},
		{"a loop continues itself", "A at=1, C at=3, B at=2 script", "", "script", "B"},
		{"but not past newer Notes", "A at=2, B at=1 script", "", "script", "A"},
		{"this branch's", "A at=3 on=x, S at=2 on=y bare slight, B at=1 on=y", "", "on=y", "B"},
		{"no branch is checked out", "A at=2 on=x, B at=1", "", "", "A"},
		{"the best is on this branch already", "A at=1 on=y thread=T old, B at=2 on=y thread=T", "", "on=y", "B"},
		{"the branch's are a script's", "A at=2 on=x, B at=1 on=y script", "", "on=y", "A"},
		{"all are a script's", "A at=2 on=x script, B at=1 on=y script", "", "on=y", "B"},
		{"the branch's are discarded", "A at=2 on=x, B at=1 on=y", "", "on=y discarded=B", "A"},
		{"the branch's are before the cutoff", "A at=2 on=x, B at=1 on=y", "", "on=y cutoff=1", "A"},
		{"a discard leaves another branch its own", "A at=2 on=x thread=T, B at=1 on=y thread=T", "", "on=y discarded=A discard=x@2", "B"},
		{"and brings back nothing older on this one", "A at=3 on=x thread=T, B at=2 on=x thread=T, C at=1 on=y", "", "on=x discarded=A discard=x@3", ""},
		{"but spares another thread", "A at=2 on=x, B at=1 on=x", "", "on=x discarded=A discard=x@2", "B"},
		{"and newer Notes from elsewhere", "B at=3 on=y, A at=2 on=x", "", "on=x discarded=A discard=x@2", "B"},
		{"nothing older follows spent Notes", "A at=2 on=x thread=T, B at=1 on=x thread=T", "", "on=x spent=A", ""},
		{"of another branch, it does", "A at=2 on=x thread=T, B at=1 on=y thread=T", "", "on=y spent=A", "B"},
		{"and so does something newer", "A at=3 on=x, B at=2 on=y, C at=1 on=y", "", "on=y spent=C", "B"},
		{"the branch's are tracked", "A at=2 on=x, B at=1 on=y tracked", "", "on=y", "A"},
	}, from(agent.Startup))
}

func TestSessionsAtStartup(t *testing.T) {
	check(t, []row{
		{"the newest", "", "b at=2, a at=1", "", "later=b"},
		{"not a running one, another worktree's or one with Notes", "", "d at=4 running, c at=3 in=w, b at=2 wrote=2, a at=1", "", "later=a"},
		{"Notes that its state does not know of", "A at=1 by=a", "a at=2", "", "A"},
		{"discarded", "", "b at=2, a at=1", "discarded=b", "later=a"},
		{"before the cutoff", "", "b at=2 slight, a at=1", "cutoff=2", ""},
		{"this branch's", "", "b at=2 on=x, a at=1 on=y", "on=y", "later=a"},
		{"a removed worktree's", "", "a at=1 in=gone", "", "later=a"},
		{"discarded on its branch", "", "a at=1 on=x", "on=y discard=x@1", ""},
		{"or on this one", "", "a at=1 on=x", "on=y discard=y@1", ""},
		{"after the Notes", "A at=1", "a at=2", "", "A later=a"},
		{"before the Notes", "A at=2", "a at=1", "", "A"},
		{"it loaded them, whatever the clock says", "A at=2", "a at=1 parent=A", "", "A later=a"},
		{"a script hides no person", "", "b at=2 script, a at=1", "", "later=a"},
		{"nor follows a person's Notes", "A at=1", "b at=2 script", "", "A"},
		{"a script alone", "", "b at=2 script", "", "later=b"},
		{"a script after a script's Notes", "A at=1 script", "b at=2 script", "", "A later=b"},
		{"a script's Notes hide no person", "A at=2 script", "a at=1", "", "A later=a"},
		{"a script sees scripts", "", "b at=2 script, a at=1", "script", "later=b"},
		{"known only from its snapshot", "S at=2 by=s bare, A at=1", "", "", "A later=S"},
		{"a snapshot before the Notes", "A at=2, S at=1 by=s bare", "", "", "A"},
		{"its state wins over its snapshot", "S at=2 by=s bare", "s at=1", "", "later=s"},
		{"only its newest snapshot counts", "S at=2 by=s bare on=x, R at=1 by=s bare on=y", "", "on=y", "later=S"},
		{"a slight one, if there is nothing else", "", "b at=2 empty, a at=1 slight", "", "slight=a"},
		{"a slight one hides no real one", "", "b at=2 slight, a at=1", "", "later=a"},
		{"nor Notes", "A at=1", "b at=2 slight", "", "A"},
	}, from(agent.Startup))
}

func TestAfterClear(t *testing.T) {
	const me = "me at=9 pid=1, "
	check(t, []row{
		{"this terminal's last session", "", me + "c at=3 pid=2, a at=1 pid=1, b at=2 pid=1, z at=0 pid=1", "", "later=b"},
		{"with no process id, the last one cleared", "", "me at=9, b at=2, a at=1 ended=clear", "", "later=a"},
		{"its own Notes", "B at=2 by=b, A at=1 by=a", me + "a at=1 pid=1", "", "A"},
		{"the Notes that it loaded", "B at=2 by=b, A at=1 by=z", me + "a at=3 pid=1 parent=A", "", "A later=a"},
		{"their thread's, if they are gone", "B at=2 by=b thread=T", me + "a at=3 pid=1 parent=A thread=T", "", "B later=a"},
		{"Notes that it took up after its own", "B at=2 by=b, A at=1 by=a", me + "a at=3 pid=1 parent=B loaded=3", "", "B later=a"},
		{"a parent with no Notes", "S at=1 by=z bare", me + "a at=3 pid=1 parent=S", "", "later=a"},
		{"discarded", "A at=1 by=a", me + "a at=1 pid=1", "discarded=A", "later=a"},
		{"spent and still pending", "A at=1 by=a", me + "a at=1 pid=1", "spent=A", "A"},
		{"spent and claimed", "A at=1 by=a", me + "a at=1 pid=1 claimed=A", "spent=A", "later=a"},
		{"claimed alone", "A at=1 by=a", me + "a at=1 pid=1 claimed=A", "", "A"},
		{"a script cannot claim a person's", "A at=1 by=a", me + "a at=1 pid=1 claimed=A script", "spent=A", "A"},
		{"but can its own", "A at=1 by=a script", me + "a at=1 pid=1 claimed=A script", "spent=A", "later=a"},
		{"saved from a shell meanwhile", "P at=2", me + "a at=3 pid=1 started=1", "", "P later=a"},
		{"and newer than its own", "P at=3, A at=2 by=a", me + "a at=3 pid=1 started=1", "", "P later=a"},
		{"or older", "P at=2, A at=3 by=a", me + "a at=3 pid=1 started=1", "", "A"},
		{"or before it began", "P at=1", me + "a at=3 pid=1 started=2", "", "later=a"},
		{"or discarded", "P at=2", me + "a at=3 pid=1 started=1", "discarded=P", "later=a"},
		{"or with no Notes", "P at=2 bare", me + "a at=3 pid=1 started=1", "", "later=a"},
		{"a slight one passes on what it was given", "", me + "b at=2 pid=1 slight follows=a, a at=1", "", "later=a slight=b"},
		{"unless that was discarded", "", me + "b at=2 pid=1 empty follows=a, a at=1", "discarded=a", ""},
		{"or is gone", "", me + "b at=2 pid=1 slight follows=a", "", "slight=b"},
		{"a slight one with Notes", "B at=2 by=b", me + "b at=2 pid=1 slight", "", "B"},
		{"no earlier session in this terminal", "A at=1 by=z", me + "a at=2 pid=2", "", "A later=a"},
	}, from(agent.Clear))
}

func TestAfterCompaction(t *testing.T) {
	check(t, []row{
		{"its own work and parent", "B at=2 by=b, A at=1 by=a", "me at=3 parent=A", "", "A later=me"},
	}, from(agent.Compact))
}

func TestForkedFrom(t *testing.T) {
	check(t, []row{
		{"what this terminal had", "B at=2 by=b, A at=1 by=a", "me at=3 pid=1, a at=1 pid=1", "", "A"},
		{"a new terminal", "B at=2 by=b, A at=1 by=a", "me at=3 pid=2, a at=1 pid=1", "", "B"},
		{"an unknown terminal", "B at=2 by=b, A at=1 by=a", "me at=3, a at=1 ended=clear", "", "B"},
	}, func(in *thread.Input, me *sessionlog.State) string { return in.ForkedFrom(me).Meta.ID })
}

func TestPrevious(t *testing.T) {
	previous := func(source string) func(*thread.Input, *sessionlog.State) string {
		return func(in *thread.Input, me *sessionlog.State) string { return thread.Choose(in, source, me).Previous() }
	}
	check(t, []row{
		{"the last session", "A at=1 by=z", "a at=2", "", "a"},
		{"the writer of the Notes", "A at=1 by=z", "", "", "z"},
		{"a slight one", "", "a at=1 slight", "", "a"},
	}, previous(agent.Startup))
	check(t, []row{
		{"the one that was cleared", "", "me pid=1, a at=1 pid=1 slight", "", "a"},
		{"unless nothing was said in it", "", "me pid=1, a at=1 pid=1 empty", "", ""},
	}, previous(agent.Clear))
}

// Asking for the branch waits for git.
func TestBranchIsNotAskedForWithoutADiscard(t *testing.T) {
	in := input("a at=1", "", "current-only")
	in.Branch = func() string {
		t.Error("it asked")
		return ""
	}
	if in.Newest() == nil || in.Outdated(epoch, "main") {
		t.Error("the Notes are hidden")
	}
}
