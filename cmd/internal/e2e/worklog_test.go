//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/worklog"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// past writes a transcript that no hook has seen. Each line is "HOURS_AGO BRANCH user|model|commit TEXT".
// Equal lines give equal records, as a fork's copies have.
func (w *world) past(session string, lines ...string) {
	noon := time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
	var at time.Time
	for _, line := range lines {
		words := strings.SplitN(line, " ", 4)
		hours, _ := strconv.Atoi(words[0])
		at = noon.Add(-time.Duration(hours) * time.Hour)
		id := text.Hash(line)
		add := func(kind, content string) {
			w.append(w.transcript(session), fmt.Sprintf(`{"type":%q,"uuid":%q,"sessionId":%q,"cwd":%s,"gitBranch":%s,"timestamp":%q,"message":{"content":%s}}`+"\n",
				kind, kind+id, session, installd.JSON(w.dir), installd.JSON(words[1]), at.Format(time.RFC3339), content))
		}
		calls := func(tool, input, output string) {
			add("assistant", fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":%q,"input":%s}]`, id, tool, input))
			add("user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":%s}]`, id, installd.JSON(output)))
		}
		switch said := installd.JSON(words[3]); words[2] {
		case "user":
			add("user", said)
		case "model":
			add("assistant", `[{"type":"text","text":`+said+"}]")
		case "edit":
			calls("Edit", `{"file_path":`+installd.JSON(w.path(words[3]))+"}", "updated")
		case "commit":
			calls("Bash", `{"command":`+installd.JSON("git commit -m "+text.Shell(words[3]))+"}", "[main "+id[:7]+"] "+words[3])
		case "pr":
			calls("Bash", `{"command":"gh pr create --fill"}`, words[3])
		}
	}
	w.must(os.Chtimes(w.transcript(session), at, at))
}

func (w *world) aWeek() {
	w.past("old", "400 main user sketch the ancient ledger", "400 main model Done.")
	shared := []string{"72 retry user make the fetcher retry", "72 retry edit fetch.go", "72 retry commit Retry on 503", "72 retry model Done."}
	w.past("origin", append(shared, "48 retry user open a pull request for it", "48 retry pr https://forge.example/app/pull/7", "48 retry model Done.")...)
	w.past("fork", append(shared, "24 jitter user add jitter instead", "24 jitter edit jitter.go")...)
}

// logged returns a line for each item.
func (w *world) logged(args ...string) (lines []string) {
	var items []worklog.Item
	w.must(json.Unmarshal([]byte(w.ok(nil, "", append([]string{"handoff-log", "--json"}, args...)...)), &items))
	for _, item := range items {
		lines = append(lines, fmt.Sprint(item.Session, " ", item.Task, " ", len(item.Requests), len(item.Commits), len(item.PullRequests)))
	}
	return lines
}

func TestLogFilters(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.aWeek()
	other := w.path("../other")
	w.must(os.Mkdir(other, 0o700))
	w.dir, w.launch = other, other
	w.past("far", "1 docs user write the manual", "1 docs edit a.md", "1 docs model Done.")
	w.dir, w.launch = w.project, w.project

	first, second, fork := "origin retry 1 1 0", "origin retry 1 0 1", "fork jitter 1 0 0"
	day := func(ago int) string { return time.Now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly) }
	for args, want := range map[string][]string{
		"":                             {first, second, fork},
		"--since 3w":                   {"old  1 0 0", first, second, fork},
		"--since " + day(3):            {second, fork},
		"--until " + day(3):            {first, second},
		"--branch retry":               {first, second},
		"--task JIT":                   {fork},
		"--agent codex":                nil,
		"--all-projects":               {first, second, fork, "far docs 1 0 0"},
		"--task retry --branch jitter": nil,
		"--agent claude --all-projects --task retry --branch retry --since " + day(3): {second},
	} {
		if got := w.logged(strings.Fields(args)...); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", args, got)
		}
	}

	page := w.ok(nil, "", "handoff-log")
	w.contains(page, "2 sessions, 3 requests, 1 commit, 1 pull request.", "### retry\n\n- make the fetcher retry (claude origin)\n  - **Commit** ",
		"**Pull request** https://forge.example/app/pull/7", "- add jitter instead (claude fork)\n  - **Unfinished:** its last turn did not finish")
	w.contains(w.ok(nil, "", "handoff-log", "--since", "today"), "Nothing was recorded in this period.")
	w.contains(w.ok([]string{"TZ=Pacific/Kiritimati"}, "", "handoff-log", "--json", "--task", "jitter"), `"day":"`+day(1)+`"`)
	for args, want := range map[string]string{
		"--since 2026-02-30": "give a date such as", "--task nope": `no task is named "nope"; there are`,
		"--since today --until 3d": "must come before", "--learn --all-projects": "cannot be combined", "--html no/such/dir": "cannot write",
	} {
		if r := w.run(nil, "", append([]string{"handoff-log"}, strings.Fields(args)...)...); r.code == 0 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %+v", args, r)
		}
	}
}

func TestLogLeavesOutWhatIsNotKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.aWeek()
	w.logged()
	w.ok(nil, "", "handoff-search", "--yes", "--forget", "origin")
	w.env["HANDOFF_ARCHIVE"] = "0"
	w.turn("p1", "the private quince deal", "a.go")
	w.hook("SessionEnd", "p1")
	delete(w.env, "HANDOFF_ARCHIVE")
	w.turn("r1", "a session that still runs", "a.go")

	for _, form := range [][]string{nil, {"--json"}, {"--requests"}, {"--html", "-"}, {"--all-projects"}} {
		page := w.ok(nil, "", append([]string{"handoff-log"}, form...)...)
		w.contains(page, "add jitter instead", "a session that still runs")
		w.lacks(page, "fetcher", "Retry on 503", "pull/7", "quince")
	}
}

func TestAWeeksLogReadsOnlyThatWeek(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.aWeek()
	want := w.logged("--since", "3w")[1:]
	// Whoever needed the old session's summary would write it again.
	summaries := filepath.Join(w.home, ".claude", "handoff", "archive", "*", "summaries", "old.json")
	paths, err := filepath.Glob(summaries)
	w.must(cmp.Or(err, os.Remove(paths[0])))
	if got := w.logged(); !slices.Equal(got, want) || w.readAll(summaries) != "" {
		t.Errorf("got %q, and the old session's summary is %q", got, w.readAll(summaries))
	}
}
