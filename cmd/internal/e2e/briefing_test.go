//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// answers ends a turn of the session a1.
func (w *world) answers(reply string) {
	w.reply("a1", reply, smallModel, 1000)
}

// says adds a sentence between two calls.
func (w *world) says(sentence string) {
	w.answers(sentence)
	w.call("a1", "Read", map[string]string{"file_path": "a.go"})("")
}

func (w *world) fails(command, output string) {
	id := fmt.Sprint("toolu_", w.records.Load()+1)
	w.call("a1", "Bash", map[string]string{"command": command})
	w.record("a1", "user", `"message":{"content":[{"type":"tool_result","is_error":true,"tool_use_id":"`+id+`","content":`+installd.JSON(output)+"}]}")
}

// sentence is plain, and has words that no other has.
func sentence(turn, n int) string {
	return fmt.Sprintf("Part k%dx%d reads the m%dy%d column of table t%[1]dz%[2]d.", turn, n, turn, n)
}

func sentences(turn, count int) string {
	var all []string
	for n := range count {
		all = append(all, sentence(turn, n))
	}
	return strings.Join(all, " ")
}

func (w *world) longSession(turns int) {
	for turn := range turns {
		w.prompt("a1", fmt.Sprintf("Look into stage s%d of the importer.", turn))
		w.answers(sentences(turn, 8))
	}
}

func (w *world) longJapaneseSession() {
	for turn := range 40 {
		w.prompt("a1", fmt.Sprintf("段階%dの取り込み処理を調べてください。", turn))
		w.edit("a1", "a.go")
		w.answers(strings.Repeat(fmt.Sprintf("段階%dでは列の型が一致せず、変換の順序を見直す必要がありました。", turn), 8))
	}
	w.hook("Stop", "a1")
	w.crash('a')
}

func (w *world) afterKill() string {
	w.crash('a')
	return w.briefing()
}

func (w *world) afterExit() string {
	w.hook("SessionEnd", "a1")
	return w.briefing()
}

// later is the briefing after some more sessions.
func (w *world) later(sessions int) string {
	w.hook("SessionEnd", "a1")
	for range sessions {
		w.works(fmt.Sprint("b", w.records.Add(1)), fmt.Sprint("Work on item ", w.records.Load(), " of the list."), "a.go")
	}
	return w.briefing()
}

func part(briefing, heading string) string {
	_, rest, _ := strings.Cut(briefing, "### "+heading+"\n")
	body, _, _ := strings.Cut(rest, "\n\n")
	return body
}

// playEachSession begins the session a1, and has it edit a file.
func playEachSession(t *testing.T, cases map[string]func(w *world)) {
	for name, play := range cases {
		cases[name] = func(w *world) {
			w.hook("SessionStart", "a1")
			w.edit("a1", "a.go")
			play(w)
		}
	}
	playEach(t, cases)
}

func TestABriefingQuotesFaithfully(t *testing.T) {
	typed := func(request string) func(*world) {
		return func(w *world) {
			w.prompt("a1", "An older request.")
			w.answers("Done.")
			w.hook("UserPromptSubmit", "a1", "prompt="+request)
			w.record("a1", "user", `"origin":{"kind":"human"},"message":{"content":`+installd.JSON(request)+"}")
			w.answers("I see.")
			briefing := w.afterExit()
			quoted := strings.NewReplacer("\n", "\n    ", "<", "«", ">", "»").Replace(request)
			w.contains(strings.NewReplacer("<", "«", ">", "»").Replace(part(briefing, "Where it stands")), `Latest: "`+quoted+`"`)
			w.lacks(briefing, "Cut to fit", "[…]")
		}
	}
	playEachSession(t, map[string]func(*world){
		"a paste":           typed("It warns:" + strings.Repeat("\nwarning: could not parse the price column, skipping record X", 4)),
		"rows":              typed("quince,4\n40417\n40418\n[warn] medlar skipped\nsloe,2"),
		"a list":            typed("Do these:\n1. Rename the quince flag\n2. Rename the medlar flag\n3. Rename the sloe flag"),
		"the client's tag":  typed("<task-notification> is the tag that we must parse"),
		"the client's note": typed("[Request interrupted] is what the proxy logs"),
		"an element":        typed("Why does <tick>quince</tick> break the parser?"),
		"each cut is marked": func(w *world) {
			w.longSession(30)
			for line := range strings.Lines(w.afterKill()) {
				if n := strings.Count(line, "Part k"); n > 0 && n < 8 {
					w.contains(line, "[…]")
				}
			}
		},
		"no label from wording": func(w *world) {
			w.prompt("a1", "The job hangs on big files, never finishes at all. I tried the medlar one and it never worked.")
			w.says("I renamed the flag because the linter rejects underscores.")
			w.answers("Found it. The loader decides which file to read.")
			w.contains(w.afterExit(), "While working: I renamed the flag", "answered: Found it.")
			w.lacks(w.later(2), "said earlier", "Dead end", "Decided")
		},
		"an option that was passed over": func(w *world) {
			w.prompt("a1", "Where shall it go?")
			w.answers("1. Go with the quince store, because it is fast.\n2. Use the medlar table.\nWhich one?")
			w.prompt("a1", "2")
			w.longSession(30)
			if briefing := w.afterKill(); strings.Contains(briefing, "quince store") {
				w.contains(briefing, "medlar table")
			}
			w.lacks(w.later(1), "quince store")
		},
	})
}

func TestABriefingSaysWhereItStands(t *testing.T) {
	queue := func(w *world, operation, content string) {
		w.record("a1", "queue-operation", `"operation":"`+operation+`"`+content)
	}
	playEachSession(t, map[string]func(*world){
		"that comes first": func(w *world) {
			w.bash("a1", "go test ./... && git commit -am one", "[main 1234567] one")
			w.prompt("a1", "Port the importer.")
			w.says("The reader is ported.")
			w.fails("git push", "rejected")
			briefing := w.afterKill()
			w.contains(part(briefing, "Where it stands"), "Port the importer.", "The reader is ported.", "`git push` (failed: rejected)")
			w.contains(strings.Join(regexp.MustCompile(`### .*`).FindAllString(briefing, 4), " "), "### Where it stands ### Files changed ### Commits ### Last check")
			w.contains(briefing, "ACTION:")
		},
		"old turns starve nothing": func(w *world) {
			w.longSession(80)
			w.prompt("a1", "Port the importer.")
			for n := range 60 {
				w.says(sentence(99, n))
			}
			w.counts(w.afterKill(), 60, "Part k99x")
		},
		"a long request is whole": func(w *world) {
			w.longSession(30)
			w.prompt("a1", sentences(99, 70))
			w.contains(w.afterKill(), sentences(99, 70))
		},
		"announcements go first": func(w *world) {
			w.longSession(18)
			w.prompt("a1", "Read it all.")
			for n := range 12 {
				w.says(fmt.Sprint([]string{"Let me open", "Now I need to open", "Next I will read"}[n%3], " the file number ", n, "."))
			}
			w.answers("It is read.")
			w.longSession(4)
			w.lacks(w.afterKill(), "the file number")
		},
		"a request that had left the queue": func(w *world) {
			w.prompt("a1", "Port the importer.")
			queue(w, "enqueue", `,"content":"Then drop the quince table."`)
			w.answers("Ported.")
			queue(w, "dequeue", "")
			w.contains(w.afterKill(), `Latest: "Then drop the quince table."`, "has no reply")
		},
		"a question in mid-turn": func(w *world) {
			w.prompt("a1", "Port the importer.")
			w.edit("a1", "b.go")
			queue(w, "enqueue", `,"content":"Is it fast?"`)
			queue(w, "remove", "")
			w.answers("It is ported, and fast.")
			briefing := w.afterExit()
			w.contains(part(briefing, "Where it stands"), "Port the importer.", "Is it fast?", "ported, and fast")
			w.lacks(briefing, "No answer", "ACTION:")
		},
		"an answer in the user's own words": func(w *world) {
			id := fmt.Sprint("toolu_", w.records.Load()+1)
			w.call("a1", "AskUserQuestion", nil)
			w.record("a1", "user", `"message":{"content":[{"type":"tool_result","is_error":true,"tool_use_id":"`+id+`","content":"The user doesn't want to `+
				`proceed with this tool use. To tell you how to proceed, the user said:\nNeither, use the quince table"}]}`)
			briefing := w.afterKill()
			w.contains(briefing, "answered the model's question", "Neither, use the quince table")
			w.lacks(briefing, "unanswered")
		},
		"each kind of check": func(w *world) {
			w.fails("make -C web lint", "error: quince")
			w.bash("a1", "make -j 4 -C web lint", "fine")
			w.fails("go test ./...", "--- FAIL: TestSloe")
			w.bash("a1", "golangci-lint run", "0 issues.")
			checks := part(w.afterKill(), "Last check")
			w.contains(checks, "`go test ./...` failed", "TestSloe", "`golangci-lint run` exited 0", "-C web lint` exited 0")
			w.lacks(checks, "quince")
		},
		"the run that started last": func(w *world) {
			w.bash("a1", "npm run lint", "Command running in background with ID: b1.")
			w.bash("a1", "npm run lint", "fine")
			w.prompt("a1", "<task-notification><task-id>b1</task-id><status>failed</status></task-notification>")
			w.lacks(part(w.afterKill(), "Last check"), "failed")
		},
		"a plan is no to-do": func(w *world) {
			w.call("a1", "Write", map[string]string{"file_path": w.home + "/.claude/plans/quince.md"})("")
			w.call("a1", "ExitPlanMode", map[string]string{"plan": "# Quince"})("User has approved your plan.")
			briefing := w.afterKill()
			w.contains(briefing, "Plan file, approved: ")
			w.lacks(briefing, "Open to-dos")
		},
		"a command that still runs": func(w *world) {
			w.bash("a1", "npm start", "Command running in background with ID: b1. Output is being written to: /tmp/b1.output")
			next := func(from, to string) string {
				w.hook("SessionEnd", from, "reason=clear")
				briefing, _ := w.hook("SessionStart", to, "source=clear")
				w.turn(to, "more", "a.go")
				return briefing
			}
			next("a1", "a2")
			w.contains(next("a2", "a3"), "task b1, output in /tmp/b1.output")
			w.prompt("a3", "<task-notification><task-id>b1</task-id><status>completed</status></task-notification>")
			w.lacks(next("a3", "a4"), "b1.output")
		},
	})
}

func TestABriefingGoesByGit(t *testing.T) {
	playEach(t, map[string]func(*world){
		"an ignored file": func(w *world) {
			w.write(".gitignore", "local.yaml\n")
			w.hook("SessionStart", "a1")
			w.turn("a1", "Set it up.", "local.yaml", "a.go")
			w.sh("git add . && git commit -qm all")
			w.bash("a1", "git commit -qam all", "")
			w.contains(w.afterExit(), "ignored by git: `local.yaml`", "committed: `a.go`")
		},
		"a transcript from before the install": func(w *world) {
			w.prompt("a1", "Write the parser.")
			w.edit("a1", "parser.go")
			w.edit("a1", "a.go")
			w.sh("git commit -qm one a.go")
			w.bash("a1", "git commit -qm one a.go", "")
			w.contains(w.briefing(), "- uncommitted: `parser.go`\n")
		},
		"work through a server": func(w *world) {
			w.works("b1", "The older work.", "a.go")
			w.hook("SessionStart", "a1")
			w.prompt("a1", "Mend the parser.")
			w.write("parser.go", "package a\n")
			w.call("a1", "mcp__files__edit_file", nil)("done")
			briefing := w.afterExit()
			w.contains(briefing, `Latest: "Mend the parser."`)
			w.contains(part(briefing, "Files changed"), "parser.go")
			w.lacks(part(briefing, "Files changed"), "a.go")
			w.contains(part(briefing, "Also uncommitted now"), "`a.go`")
		},
		"a merged branch": func(w *world) {
			for _, branch := range []string{"main", "quince", "sloe"} {
				w.sh("git checkout -qB " + branch)
				w.works("a-"+branch, "Work on "+branch, "a.go")
				w.sh("git commit -qam " + branch)
			}
			w.sh("git checkout -q main && git merge -q quince")
			briefing := w.briefing()
			w.contains(briefing, `Latest: "Work on quince"`)
			w.lacks(briefing, "broken premise")
		},
		"a new branch": func(w *world) {
			w.works("a1", "Work.", "a.go")
			w.sh("git checkout -qb quince && git commit -qam one")
			w.lacks(w.briefing(), "broken premise")
		},
	})
}

func TestSizeFollowsNeed(t *testing.T) {
	between := func(w *world, briefing string, least, most int) {
		if n := utf8.RuneCountInString(briefing); n < least || n > most {
			w.Fatalf("%d characters:\n%s", n, briefing)
		}
	}
	finish := func(w *world) {
		w.longSession(30)
		w.sh("git commit -qam done")
		w.bash("a1", "go test ./... && git commit -qam done", "ok")
		w.answers("All is committed.")
	}
	playEachSession(t, map[string]func(*world){
		"finished work": func(w *world) {
			finish(w)
			briefing := w.afterExit()
			between(w, briefing, 1000, 4500)
			w.lacks(briefing, "ACTION:", "Cut to fit")
		},
		"the same, cleared": func(w *world) {
			finish(w)
			w.hook("SessionEnd", "a1", "reason=clear")
			briefing, _ := w.hook("SessionStart", "a2", "source=clear")
			between(w, briefing, 8800, 9000)
		},
		"uncommitted work": func(w *world) {
			w.longSession(30)
			between(w, w.afterExit(), 8800, 9000)
		},
		"in Japanese": func(w *world) {
			w.longJapaneseSession()
			for limit, bytes := range map[string]int{"": 14000, "11000": 11000} {
				if n := len(w.ok([]string{"HANDOFF_SS_MAX_BYTES=" + limit}, "", "handoff-load")); n > bytes || n < bytes-300 {
					w.Fatalf("%d bytes, with room for %d", n, bytes)
				}
			}
		},
	})
}
