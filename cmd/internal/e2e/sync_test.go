//go:build unix

package e2e

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// newRemote makes an empty repository, and sets w up to sync with it.
func (w *world) newRemote(t *testing.T, flags ...string) (path string) {
	path = filepath.Join(t.TempDir(), "remote.git")
	w.ok(nil, "", "git", "init", "-q", "--bare", path)
	w.sync(append([]string{"init", "--name", "laptop", path}, flags...)...)
	return path
}

func (w *world) sync(args ...string) string {
	return w.ok(nil, "", append([]string{"handoff-sync"}, args...)...)
}

// anotherMachine has a home of its own, and a clone of the project at another path.
func (w *world) anotherMachine(t *testing.T) *world {
	other := newWorld(t)
	other.project = filepath.Join(filepath.Dir(other.project), "elsewhere")
	other.ok(nil, "", "git", "clone", "-q", w.project, other.project)
	other.launch, other.dir = other.project, other.project
	return other
}

func (w *world) joins(first *world, name, url string, flags ...string) {
	w.ok(nil, first.sync("key"), append([]string{"handoff-sync", "init", "--key", "-", "--name", name, url}, flags...)...)
}

// works plays a session of one turn to its end.
func (w *world) works(session, prompt string, files ...string) {
	w.hook("SessionStart", session)
	w.turn(session, prompt, files...)
	w.hook("SessionEnd", session)
}

func (w *world) archived() string {
	return w.readAll(filepath.Join(w.home, ".claude", "handoff", "archive", "*", "sessions", "*.jsonl"))
}

func TestSyncGoesThereAndBack(t *testing.T) {
	t.Parallel()
	laptop := newWorld(t)
	desktop := laptop.anotherMachine(t)
	laptop.works("a-first", "plan the refunds", "plan.md")
	url := laptop.newRemote(t, "--manual")
	laptop.hook("SessionStart", "a-second")
	laptop.sh("git checkout -qb refunds && git add . && git commit -qm 'Add the ledger'")
	laptop.call("a-second", "Bash", map[string]string{"command": "git commit -qm 'Add the ledger'"})("")
	laptop.turn("a-second", "round half to even", "round.go")
	laptop.ok(laptop.in("a-second"), notesAndRule+"## Don't do\n- Floats lose cents.\n", "handoff-write", "--notes", "-")
	laptop.contains(laptop.sync("status"), "2 waiting to go")
	laptop.contains(laptop.sync("push"), "Sent 2 sessions")

	desktop.joins(laptop, "desktop", url, "--manual")
	briefing, _ := desktop.hook("SessionStart", "b-third")
	desktop.contains(briefing, "Finish the lexer.", "round half to even", "on the machine `laptop`", "still open", "plan the refunds",
		"missing here", "Add the ledger", "left uncommitted on `laptop`, and so not here: round.go", "Never touch the schema.", "another machine")
	desktop.lacks(briefing, "provenance verified", laptop.project, "broken premise")
	desktop.contains(desktop.ok(nil, "", "handoff-search", "half", "even"), "a-second")

	desktop.contains(desktop.ok(nil, "", "handoff-write", "--trust"), "Never touch the schema.")
	desktop.turn("b-third", "add the audit log", "audit.go")
	rule := regexp.MustCompile(`\[(\w+)\] Never touch`).FindStringSubmatch(desktop.read(".claude/handoff_current.md"))
	desktop.ok(desktop.in("b-third"), "## Next step\nShip it.\n", "handoff-write", "--notes", "-", "--close", rule[1])
	desktop.hook("SessionEnd", "b-third")
	desktop.sync()
	laptop.contains(laptop.sync("status"), "desktop: pushed just now, 2 updates waiting to come")
	laptop.sync("pull")
	briefing, _ = laptop.hook("SessionStart", "c-fourth")
	laptop.contains(briefing, "Ship it.", "Floats lose cents.", "add the audit log", "on the machine `desktop`", "audit.go", "round half to even")
	laptop.lacks(briefing, "Never touch the schema.")

	host, _ := os.Hostname()
	everything := laptop.ok(nil, "", "sh", "-ec", `cd "$1"; git for-each-ref; git cat-file --batch-all-objects --batch`, "sh", url)
	laptop.contains(everything, "age-encryption.org")
	laptop.lacks(everything, "refunds", "round", "a-second", "laptop", "desktop", "project", "Test <", "example.com", "@"+host, laptop.home, "lexer")
}

func TestASessionThatOnlyTalkedArrives(t *testing.T) {
	t.Parallel()
	laptop := newWorld(t)
	desktop := laptop.anotherMachine(t)
	url := laptop.newRemote(t, "--manual")
	desktop.joins(laptop, "desktop", url, "--manual")
	next := func(session string) string {
		laptop.sync()
		desktop.sync()
		briefing, _ := desktop.hook("SessionStart", session)
		return briefing
	}
	laptop.works("a1", "How should refunds be rounded?")
	desktop.contains(next("b1"), "a brief one, on the machine `laptop`", "How should refunds be rounded?")

	laptop.works("c1", "Write the rounding of refunds.", "round.go")
	laptop.works("d1", "From now on never use floats for money.")
	desktop.contains(next("e1"), "round.go", "### The user said earlier", "From now on never use floats for money.")
}

func TestAnExcludedProjectStays(t *testing.T) {
	t.Parallel()
	laptop := newWorld(t)
	desktop := laptop.anotherMachine(t)
	laptop.works("a1", "a private matter", "a.go")
	url := laptop.newRemote(t, "--manual")
	laptop.sync("exclude")
	laptop.sync()
	desktop.joins(laptop, "desktop", url, "--manual")
	desktop.lacks(desktop.archived(), "a private matter")
	laptop.sync("include")
	laptop.sync()
	desktop.sync()
	desktop.contains(desktop.archived(), "a private matter")

	laptop.sync("off")
	laptop.contains(laptop.run(nil, "", "handoff-sync").stderr, "sync is off")
	laptop.contains(laptop.archived(), "a private matter")
}

func TestForgettingReachesTheSender(t *testing.T) {
	t.Parallel()
	laptop := newWorld(t)
	desktop := laptop.anotherMachine(t)
	laptop.works("a-one", "the embarrassing part", "a.go")
	laptop.ok(nil, "## Next step\nThe embarrassing step.\n", "handoff-write", "--notes", "-")
	url := laptop.newRemote(t, "--manual")
	laptop.sync()
	old := strings.Fields(laptop.ok(nil, "", "git", "ls-remote", url))[0]
	desktop.joins(laptop, "desktop", url, "--manual")
	desktop.hook("SessionStart", "b1")
	desktop.hook("SessionEnd", "b1")
	desktop.ok(nil, "", "handoff-search", "--forget-project", "--yes")
	desktop.sync()
	laptop.sync()
	desktop.sync()
	laptop.lacks(laptop.ok(nil, "", "git", "-C", url, "rev-list", "--all"), old)
	for _, w := range []*world{laptop, desktop} {
		w.lacks(w.run(nil, "", "grep", "-rl", "embarrassing", ".claude", w.home+"/.claude/handoff").stdout, "/")
		if w.run(nil, "", "git", "-C", w.home+"/.claude/handoff/sync/mirror.git", "cat-file", "-e", old).code == 0 {
			t.Errorf("%s still holds the old packs", w.home)
		}
	}
}

// serveGit serves a repository through git http-backend, on the loopback.
func serveGit(t *testing.T, dir string) string {
	server := httptest.NewServer(&cgi.Handler{
		Path: "/usr/bin/git", Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	})
	t.Cleanup(server.Close)
	return server.URL
}

// settles waits for the pushes that hooks have left running.
func (w *world) settles() {
	w.sync("off")
	for _, name := range []string{"queue", "lock"} {
		unlock, err := sys.Lock(filepath.Join(w.home, ".claude", "handoff", "sync", name), time.Minute)
		w.must(err)
		unlock()
	}
}

func syncIsHandsFree(t *testing.T, laptop *world) {
	dir := t.TempDir()
	laptop.ok(nil, "", "git", "init", "-q", "--bare", dir+"/r.git")
	url := serveGit(t, dir) + "/r.git"
	desktop := laptop.anotherMachine(t)
	desktop.ok(nil, "", "handoff-install")
	laptop.sync("init", "--name", "laptop", url)
	desktop.joins(laptop, "desktop", url)
	defer laptop.settles()
	defer desktop.settles()

	laptop.startClient(t, "--allowedTools", "Write").ask("add a retry loop", creates(laptop.path("fetch.go")), do(says("It retries twice.")))
	eventually(func() bool { return strings.Contains(desktop.sync("status"), "waiting to come") })
	desktop.contains(desktop.startClient(t).ask("go on"), "add a retry loop", "It retries twice.", "`fetch.go`", "on the machine `laptop`")
	desktop.contains(desktop.ok(nil, "", "handoff-install", "--doctor"), "last sync: just now")
}
