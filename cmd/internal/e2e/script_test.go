//go:build unix

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/seal"
)

// scriptCommands are described in testdata/script/README.md.
var scriptCommands = map[string]func(*script, []string){
	"run": (*script).runCommand, "hook": (*script).hookEvent, "say": (*script).say, "age": (*script).age,
	"statusline": (*script).statusLine, "mode": (*script).mode, "replace": (*script).replace, "fresh": (*script).fresh,
	"sh":       func(s *script, args []string) { s.runCommand([]string{"sh", "-ec", args[0]}) },
	"turn":     func(s *script, args []string) { s.turn(args[0], args[1], args[2:]...) },
	"sessions": (*script).sessions,
	"crash":    func(s *script, args []string) { s.crash(args[0][0]) },
	"launch":   func(s *script, _ []string) { s.launch = s.dir; s.ts.Setenv("T", filepath.Dir(s.transcript("x"))) },
	"export":   func(s *script, args []string) { name, value, _ := strings.Cut(args[0], "="); s.env[name] = value },
	"unset":    func(s *script, args []string) { delete(s.env, args[0]) },
	"notes": func(s *script, args []string) {
		s.write(s.ts.Getenv("WORK")+"/stdin", strings.ReplaceAll(args[1], `\n`, "\n"))
		s.runCommand(append([]string{"@" + args[0], "<" + s.ts.Getenv("WORK") + "/stdin", "handoff-write", "--notes", "-"}, args[2:]...))
	},
}

type script struct {
	*world
	ts *testscript.TestScript
}

func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range scriptCommands {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			s, _ := ts.Value("script").(*script)
			s.ts, s.failer, s.dir = ts, ts, ts.MkAbs(".")
			command(s, args)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", Cmds: commands, RequireExplicitExec: true,
		Condition: func(name string) (bool, error) { return name == "confined" && canConfine(), nil },
		Setup: func(env *testscript.Env) error {
			s := &script{world: makeWorld(t, env.WorkDir)}
			env.Cd, env.Values["script"] = s.project, s
			env.Defer(func() { s.close() })
			for name, value := range map[string]string{
				"HOME": s.home, "P": s.project, "BIN": built, "DATA": source("pkg", "testdata"), "T": filepath.Dir(s.transcript("x")),
				"DOC": ".claude/handoff_current.md", "RAW": ".claude/handoff_backups/handoff_raw_", "SETTINGS": s.home + "/.claude/settings.json",
			} {
				env.Setenv(name, value)
			}
			return nil
		},
	})
}

func (s *script) show(stdout, stderr string) {
	fmt.Fprint(s.ts.Stdout(), stdout)
	fmt.Fprint(s.ts.Stderr(), stderr)
}

func (s *script) runCommand(args []string) {
	var vars []string
	want, stdin, confined := 0, "", false
options:
	for ; ; args = args[1:] {
		switch first := args[0]; {
		case first == "@-":
		case first == "confined":
			confined = true
		case first[0] == '-':
			want, _ = strconv.Atoi(first[1:])
		case first[0] == '<':
			stdin = s.ts.ReadFile(first[1:])
		case first[0] == '@':
			vars = append(vars, s.in(first[1:])...)
		case strings.Contains(first, "="):
			vars = append(vars, first)
		default:
			break options
		}
	}
	for _, name := range []string{"WORK", "P", "BIN", "DATA", "T", "DOC", "RAW", "SETTINGS"} {
		vars = append(vars, name+"="+s.ts.Getenv(name))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	cmd := s.command(ctx, vars, stdin, args...)
	if confined {
		confine(cmd)
	}
	r := s.wait(cmd)
	if s.show(r.stdout, r.stderr); r.code != want {
		s.Fatalf("exit status %d, want %d", r.code, want)
	}
}

func (s *script) hookEvent(args []string) { s.show(s.hook(args[0], args[1], args[2:]...)) }

func (s *script) say(args []string) {
	session, kind, args := args[0], args[1], append(args[2:], "", "", "")
	text := strings.ReplaceAll(args[0], `\n`, "\n")
	switch kind {
	case "prompt":
		s.prompt(session, text)
	case "reply":
		tokens, _ := strconv.Atoi(args[1])
		s.reply(session, text, cmp.Or(args[2], smallModel), tokens)
	case "edit":
		s.edit(session, text)
	case "bash":
		if finish := s.call(session, "Bash", map[string]string{"command": text}); args[1] != "" {
			finish(args[1])
		}
	case "read":
		s.call(session, "Read", map[string]string{"file_path": s.path(text)})(args[1])
	case "compaction":
		s.compaction(session)
	case "padding":
		kilobytes, _ := strconv.Atoi(text)
		s.record(session, "file-history-snapshot", `"snapshot":"`+strings.Repeat("x", kilobytes<<10)+`"`)
	case "raw":
		s.append(s.transcript(session), args[0]+"\n")
	default:
		s.Fatalf("unknown kind of record %q", kind)
	}
}

// age moves a handoff back in time, and seals it again.
func (s *script) age(args []string) {
	by, err := time.ParseDuration(args[1])
	s.must(err)
	doc, err := document.Parse(s.read(args[0]))
	s.must(err)
	doc.Time = doc.Time.Add(-by)
	s.write(args[0], seal.Sign(s.key(), doc.Render()))
}

func (w *world) key() []byte {
	return []byte(strings.TrimSpace(w.read(filepath.Join(w.home, ".claude", "handoff_secret"))))
}

func (s *script) statusLine(args []string) {
	session, model, window, tokens, percent := args[0], args[1], args[2], args[3], args[4]
	payload := fmt.Sprintf(`{"session_id":%q,"transcript_path":%s,"workspace":{"project_dir":%s},"model":{"id":%q,"display_name":"Model"},`+
		`"context_window":{"context_window_size":%s,"used_percentage":%s,"total_input_tokens":999999,"current_usage":{"input_tokens":0,"cache_read_input_tokens":%s}}}`,
		session, installd.JSON(s.transcript(session)), installd.JSON(s.launch), model, window, percent, tokens)
	s.show(s.ok(nil, payload, append([]string{"handoff-statusline"}, args[5:]...)...), "")
}

func (s *script) mode(args []string) {
	for _, name := range args[1:] {
		info, err := os.Lstat(s.path(name))
		s.must(err)
		got := fmt.Sprintf("%o", info.Mode().Perm())
		if info.Mode()&fs.ModeSymlink != 0 {
			got = "link"
		}
		if got != args[0] {
			s.Fatalf("%s is %s, want %s", name, got, args[0])
		}
	}
}

func (s *script) replace(args []string) {
	old, replacement := strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	s.contains(s.read(args[0]), old)
	s.write(args[0], strings.Replace(s.read(args[0]), old, replacement, 1))
}

// fresh starts over with a new home and project, in the same place.
func (s *script) fresh([]string) {
	s.close()
	s.must(cmp.Or(os.RemoveAll(s.home), os.RemoveAll(s.project)))
	s.world = makeWorld(s.ts, s.ts.Getenv("WORK"))
	s.ts.Check(s.ts.Chdir(s.project))
	s.ts.Setenv("T", filepath.Dir(s.transcript("x")))
}

// sessions plays numbered sessions in one terminal, each with an edit and ended by /clear.
func (s *script) sessions(args []string) {
	from, err := strconv.Atoi(args[1])
	s.must(err)
	to, err := strconv.Atoi(args[2])
	s.must(err)
	for i := from; i <= to; i++ {
		id := fmt.Sprint(args[0], i)
		s.hook("SessionStart", id, "source=clear")
		s.turn(id, fmt.Sprintf("Work on item %d of the list.", i), "a.go")
		s.hook("SessionEnd", id, "reason=clear")
	}
}
