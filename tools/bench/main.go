//go:build unix

// Command bench times the tools as whole processes, and prints the table of docs/performance.md.
// It needs git, bash, jq, rg and 2.5 GB of temporary space.
//
//	go run ./tools/bench [-rounds 201] [-only PART,...] [-against FOLDER]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/handoff-toolkit/handoff/tools/internal/workshop"
)

var (
	rounds     = flag.Int("rounds", 201, "runs of each short process")
	only       = flag.String("only", "hooks,agents,large,sessions,tasks,first,digest,memory,search,log,sync,projects,archived,against", "the parts to run")
	otherBuild = flag.String("against", "", "a folder of programs, such as an earlier release's, to set the per-turn ones against")
)

func main() {
	flag.Parse()
	workshop.Main(func(scratch string) (err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("%v", p)
			}
		}()
		b := &bench{dir: scratch}
		must(os.WriteFile(b.path("empty.go"), []byte("package main\n\nfunc main() {}\n"), 0o600))
		must(workshop.Build(b.path("linked"), b.path("empty.go")))
		must(workshop.Build(b.path("linked"), workshop.Programs))
		// The installer copies them too, and a copy starts faster than the file that the linker wrote.
		must(os.CopyFS(scratch, os.DirFS(b.path("linked"))))
		fmt.Printf("%s %s/%s, %d cores, %s, %s\n\n| Run | Median | Against | Goal | Met |\n|---|---|---|---|---|\n",
			runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), version("git"), version("jq"))
		parts := map[string]func(){
			"hooks":    b.hooks,
			"large":    b.large,
			"sessions": b.sessions,
			"tasks":    b.tasks,
			"first":    b.first,
			"digest":   b.digest,
			"memory":   b.memory,
			"search":   b.search,
			"log":      b.log,
			"agents":   b.agents,
			"sync":     b.sync,
			"projects": b.projects,
			"archived": b.archived,
			"against":  b.against,
		}
		for name := range strings.SplitSeq(*only, ",") {
			parts[name]()
		}
		return nil
	})
}

func version(program string) string {
	out, err := exec.Command(program, "--version").Output()
	must(err)
	return strings.TrimSpace(string(out))
}

type bench struct {
	dir    string
	serial int
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// row prints a figure, which meets its goal by being at most that. A goal of 0 is none.
func row(name, measured string, figure float64, unit string, goal float64) {
	verdict := " | "
	if goal > 0 {
		verdict = fmt.Sprintf("%g | %s", goal, map[bool]string{true: "yes", false: "**no**"}[figure <= goal])
	}
	fmt.Printf("| %s | %s | %.2f %s | %s |\n", name, measured, figure, unit, verdict)
}

func compare(name string, s, base sample, baseName string, goal float64) {
	row(name, milliseconds(s.median()), s.over(base), "× "+baseName, goal)
}

// started makes a repository in which one session has been recorded up to the end of its transcript.
func (b *bench) started(name string, files, megabytes int) *session {
	s := newSession("main", b.path(name))
	makeRepo(s.project, files)
	run(b.hook(s, "handoff-load", "SessionStart", `,"source":"startup"`))
	s.grow(megabytes)
	run(b.stop(s)())
	return s
}

func (b *bench) hook(s *session, program, event, rest string, args ...string) *exec.Cmd {
	return asHook(s.project, s.payload(event, rest), append([]string{b.path(program)}, args...)...)
}

func (b *bench) stop(s *session) subject {
	return func() *exec.Cmd {
		s.write(s.turn)
		return b.hook(s, "handoff-stop", "Stop", `,"last_assistant_message":"`+s.lastReply+`"`)
	}
}

// end follows one more turn, so that there is always something to record.
func (b *bench) end(s *session) subject {
	return func() *exec.Cmd {
		run(b.stop(s)())
		return b.hook(s, "handoff-write", "SessionEnd", `,"reason":"prompt_input_exit"`, "--if-curated")
	}
}

// load starts a new session after s, and ends the one that it started before.
func (b *bench) load(s *session) subject {
	var previous *session
	return func() *exec.Cmd {
		if previous != nil {
			run(b.hook(previous, "handoff-write", "SessionEnd", `,"reason":"prompt_input_exit"`, "--if-curated"))
		}
		b.serial++
		previous = newSession(fmt.Sprint("next", b.serial), s.project)
		return b.hook(previous, "handoff-load", "SessionStart", `,"source":"startup"`)
	}
}

func (b *bench) saveNotes(s *session) {
	const notes = "## Files touched\n- `src0/file0.go` — anchor `package p0`\n## Next step\nGo on.\n**DoD:** it passes\n## Rules\n- Keep the schema.\n"
	run(asHook(s.project, notes, b.path("handoff-write"), "--notes", "-", "--session-id", s.id))
}

func gitStatus(s *session) subject {
	return plain(s.project, "git", "--no-optional-locks", "status", "--porcelain=v2", "--branch")
}

// perTurn returns the status line, the prompt hook and Stop.
func (b *bench) perTurn(s *session) []subject {
	status := func() *exec.Cmd { // the figures change each time, so the cache is always written
		b.serial++
		return b.hook(s, "handoff-statusline", "Status", fmt.Sprintf(`,"model":{"id":"claude-opus-5-5","display_name":"Opus 5.5"},`+
			`"context_window":{"context_window_size":1000000,"used_percentage":10,"current_usage":{"input_tokens":%d}}`, 100_000+b.serial))
	}
	prompt := func() *exec.Cmd { return b.hook(s, "handoff-stop", "UserPromptSubmit", `,"prompt":"go on"`) }
	return []subject{status, prompt, b.stop(s)}
}

// betweenCalls follows one more call of a turn that goes on.
func (b *bench) betweenCalls(s *session) subject {
	calls := `,"tool_calls":[{"tool_name":"Read","tool_response":"` + s.text(codeWords, 20_000) + `"}]`
	run(b.hook(s, "handoff-stop", "UserPromptSubmit", `,"prompt":"go on"`))
	return func() *exec.Cmd {
		s.write(func(w io.Writer) { s.tool(w, "Bash", `{"command":"ls"}`, s.text(s.prose, 500), "{}") })
		return b.hook(s, "handoff-stop", "PostToolBatch", calls)
	}
}

func (b *bench) hooks() {
	s := b.started("small", 100, 100)
	small := b.started("short", 100, 1)
	curated := b.started("curated", 100, 100)
	b.saveNotes(curated)
	const baseline = `id=$(jq -r .session_id); git rev-parse --show-toplevel`
	each := b.perTurn(s)
	empty := plain(s.project, b.path("empty"))
	startUp := plain(s.project, b.path("handoff-stop"), "--version")
	betweenCalls := b.betweenCalls(b.started("calling", 100, 100))
	t := interleave(*rounds, empty, each[0], each[1], each[2], b.stop(small), startUp, betweenCalls)
	compare("empty Go program", t[0], t[0], "empty", 0)
	compare("start-up alone: `handoff-stop --version`", t[5], t[0], "empty", 0)
	compare("`handoff-statusline`", t[1], t[0], "empty", 1.35)
	compare("`handoff-stop` at UserPromptSubmit", t[2], t[0], "empty", 1.35)
	compare("`handoff-stop` between tool calls, 20 KB payload", t[6], t[0], "empty", 1.5)
	compare("`handoff-stop` after a 20 KB turn", t[3], t[0], "empty", 1.6)
	compare("the same", t[3], t[4], "on a 1 MB transcript", 1.1)
	t = interleave(*rounds, empty, b.end(s), b.load(s), b.end(curated),
		b.load(curated), plain(s.project, "bash", "-c", baseline), gitStatus(s))
	compare("one `git status`", t[6], t[0], "empty", 0)
	compare("`handoff-load`, no Notes", t[2], t[0], "empty", 5)
	compare("`handoff-load`, Notes and rules", t[4], t[0], "empty", 5)
	compare("`handoff-write --if-curated`, publishing", t[1], t[0], "empty", 5)
	compare("`handoff-write --if-curated`, keeping Notes", t[3], t[0], "empty", 5)
	compare("baseline: bash, one jq, `git rev-parse`", t[5], t[0], "empty", 0)
}

func (b *bench) large() {
	s := b.started("large", 50_000, 100)
	t := interleave(*rounds/5+1, gitStatus(s), b.end(s), b.load(s))
	compare("`handoff-load`, 50,000 files", t[2], t[0], "`git status`", 1.3)
	compare("`handoff-write --if-curated`, 50,000 files", t[1], t[0], "`git status`", 1.3)
	slowest := t[1][len(t[1])-1]
	row("the slowest of those SessionEnds", "", slowest.Seconds(), "s", 1.5)
}

func (b *bench) sessions() {
	var loads []subject
	for _, count := range []int{20, 1000} {
		s := b.started(fmt.Sprint("after", count), 100, 0)
		for i := range count {
			s = newSession(fmt.Sprint("session", i), s.project)
			run(b.hook(s, "handoff-load", "SessionStart", `,"source":"startup"`))
			end := b.end(s)()
			if i%4 == 0 {
				b.saveNotes(s)
			}
			run(end)
		}
		loads = append(loads, b.load(s))
	}
	t := interleave(*rounds, loads...)
	compare("`handoff-load` after 1,000 sessions", t[1], t[0], "after 20", 1.1)
}

func (b *bench) tasks() {
	var loads, lists []subject
	for _, count := range []int{20, 200} {
		s := b.started(fmt.Sprint("tasks", count), 100, 0)
		for i := range count {
			run(asHook(s.project, "", b.path("handoff"), "new", fmt.Sprint("task ", i)))
			s = newSession(fmt.Sprint("task", i), s.project)
			run(b.hook(s, "handoff-load", "SessionStart", `,"source":"startup"`))
			run(b.end(s)())
		}
		loads = append(loads, b.load(s))
		lists = append(lists, plain(s.project, b.path("handoff"), "tasks"))
	}
	t := interleave(*rounds, append(loads, lists...)...)
	compare("`handoff-load` among 200 tasks", t[1], t[0], "among 20", 10)
	compare("`handoff tasks`, 200 of them", t[3], t[2], "20", 10)
}

// first times the runs that meet transcripts which no hook has seen.
func (b *bench) first() {
	project := b.path("first")
	makeRepo(project, 100)
	ours := filepath.Join(workshop.Home(project), ".claude", "handoff")
	transcripts := transcriptsOf(project)
	old := func(id string, megabytes int) *session {
		s := newSession(id, project)
		s.path = filepath.Join(transcripts, id+".jsonl")
		s.grow(megabytes)
		return s
	}
	afresh := func(s *session, program, event, rest string, args ...string) subject {
		return func() *exec.Cmd {
			must(errors.Join(os.RemoveAll(ours), os.RemoveAll(filepath.Join(project, ".claude"))))
			return b.hook(s, program, event, rest, args...)
		}
	}
	for i := range 100 {
		old(fmt.Sprint("old", i), 2)
	}
	t := interleave(*rounds/20+1, afresh(old("new", 0), "handoff-load", "SessionStart", `,"source":"startup"`))
	row("the first `handoff-load`, 100 old sessions of 2 MB", milliseconds(t[0].median()), t[0].median().Seconds(), "s", 0.3)
	t = interleave(*rounds/40+1, afresh(old("long", 100), "handoff-write", "SessionEnd", `,"reason":"other"`, "--if-curated"))
	row("SessionEnd as the only hook of a 100 MB session", milliseconds(t[0].median()), t[0].median().Seconds(), "s", 1.5)
}

func (b *bench) digest() {
	s := newSession("cold", b.path("digest"))
	must(os.Mkdir(s.project, 0o700))
	s.grow(100)
	t := interleave(*rounds/40+1, plain(s.project, "jq", "-c", ".type", s.path),
		plain(s.project, b.path("handoff-recover-tail"), "--digest", "--transcript", s.path))
	compare("cold `handoff-recover-tail --digest`", t[1], t[0], "`jq -c .type`", 0.2)
}

func (b *bench) memory() {
	s := newSession("huge", b.path("memory"))
	must(os.Mkdir(s.project, 0o700))
	s.grow(500)
	s.hugeResult(15)
	s.grow(500)
	digest := run(asHook(s.project, "", b.path("handoff-recover-tail"), "--digest", "--transcript", s.path))
	row("peak memory of `--digest`, 1 GB with a 15 MB line", "", digest, "MB", 64)
	row("peak memory of `handoff-stop` on all of that", "", run(b.stop(s)()), "MB", 64)
}
