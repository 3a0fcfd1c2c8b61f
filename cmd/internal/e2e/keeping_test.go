//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// goTo makes a directory beside the project the one where the client is started and commands run.
func (w *world) goTo(name string) {
	w.dir = filepath.Join(filepath.Dir(w.project), name)
	w.launch = w.dir
	w.must(os.MkdirAll(w.dir, 0o755))
}

// finds reports whether a search from here, with any flags, finds a word.
func (w *world) finds(word string, flags ...string) bool {
	return w.run(nil, "", append([]string{"handoff-search", word}, flags...)...).code == 0
}

// has checks which words a search from here finds, and which, after a minus, it does not.
func (w *world) has(words ...string) {
	for _, word := range words {
		if word, lacks := strings.CutPrefix(word, "-"); w.finds(word) == lacks {
			w.Fatalf("in %s, whether %q is found should be %t", w.dir, word, !lacks)
		}
	}
}

// filesWith lists the files of ours that hold a word, in the home and in every checkout.
func (w *world) filesWith(word string) string {
	const script = `find "$1" -type f \( -path '*/.claude/handoff*' -o -path '*/.claude/handovers/*' -o -path '*/.cache/*' \) -exec grep -ail "$2" {} + || true`
	return w.ok(nil, "", "sh", "-c", script, "sh", filepath.Dir(w.home), word)
}

func (w *world) keepsNowhere(word string) {
	if files := w.filesWith(word); files != "" {
		w.Fatalf("%q is in:\n%s", word, files)
	}
}

func (w *world) importAll() { w.run(nil, "", "handoff-search", "--import") }

func (w *world) forget(session string) { w.ok(nil, "", "handoff-search", "--forget", session, "--yes") }

func (w *world) refuse() { w.ok(nil, "", "handoff-write", "--archive", "off") }

// start returns the briefing of a new session that does nothing, and what the user is told.
func (w *world) start() (briefing, told string) {
	session := fmt.Sprint("z", w.records.Add(1))
	briefing, told = w.hook("SessionStart", session)
	w.hook("SessionEnd", session)
	return briefing, told
}

func (w *world) briefing() string {
	briefing, _ := w.start()
	return briefing
}

// forks copies a session's records under a new id, as the client does.
func (w *world) forks(from, session string) {
	w.write(w.transcript(session), strings.ReplaceAll(w.read(w.transcript(from)), `"sessionId":"`+from+`"`, `"sessionId":"`+session+`"`))
	w.hook("SessionStart", session, "source=fork")
}

// clones makes a checkout of the project with a remote, or none, and goes there.
func (w *world) clones(name, remote string) {
	w.goTo(name)
	w.sh("git clone -q ../project . && git remote remove origin")
	if remote != "" {
		w.sh("git remote add origin " + remote)
	}
}

const shopURL = "https://example.com/team/shop.git"

func playEach(t *testing.T, cases map[string]func(w *world)) {
	t.Parallel()
	for name, play := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newWorld(t))
		})
	}
}

func TestASessionBelongsWhereItRan(t *testing.T) {
	playEach(t, map[string]func(*world){
		"not to a folder above": func(w *world) {
			w.clones("work/../client", "")
			w.works("a1", "the quince deal", "a.go")
			w.goTo(".")
			w.lacks(w.briefing(), "quince")
			w.importAll()
			w.has("-quince")
			w.counts(w.archived(), 1, "the quince deal")
		},
		"once after a rename": func(w *world) {
			w.works("a1", "the quince deal", "a.go")
			w.works("a2", "the medlar deal", "a.go")
			w.forget("a2")
			w.goTo(".")
			w.sh("mv project renamed")
			w.importAll()
			w.goTo("renamed")
			w.importAll()
			w.counts(w.archived(), 1, "the quince deal")
			w.has("quince", "-medlar")
		},
		"not to a copy with a new repository": func(w *world) {
			w.refuse()
			w.turn("a1", "the quince deal", "a.go")
			w.crash('a')
			w.goTo("copy")
			w.sh("cp -R ../project/. . && rm -rf .git && git init -q")
			w.start()
			w.lacks(w.archived(), "quince")
		},
		"not to another repository at its path": func(w *world) {
			w.works("a1", "the quince deal", "a.go")
			w.sh("rm -rf .git .claude a.go && sleep 0.02 && git init -q && git commit -q --allow-empty -m other")
			w.lacks(w.briefing(), "quince")
			w.has("-quince")
			w.contains(w.ok(nil, "", "handoff-search", "--all-projects", "quince"), "a1")
		},
		"not to its fork": func(w *world) {
			w.works("a1", "the quince deal", "a.go")
			w.forks("a1", "a2")
			w.turn("a2", "the medlar deal", "a.go")
			w.hook("SessionEnd", "a2")
			w.counts(w.ok(nil, "", "handoff-search", "quince"), 1, "the quince deal")
		},
		"once, whatever its clock said": func(w *world) {
			w.clones("one", shopURL)
			w.skew = time.Hour
			w.works("a1", "the quince deal", "a.go")
			w.goTo(".")
			w.sh(`mv one renamed; rm -r "$HOME/.claude/handoff/sessions"`)
			w.goTo("renamed")
			w.start()
			w.clones("two", shopURL)
			w.importAll()
			w.counts(w.archived(), 1, "the quince deal")
		},
		"through a link to the moved folder": func(w *world) {
			w.prompt("a1", "the quince deal")
			w.edit("a1", "a.go")
			w.goTo(".")
			w.sh("mv project moved && ln -s moved project")
			w.goTo("project")
			w.contains(w.briefing(), "quince")
			w.importAll()
			w.counts(w.archived(), 1, "the quince deal")
		},
		"in each worktree of a bare clone": func(w *world) {
			w.goTo(".")
			w.sh("git clone -q --bare project bare.git && cd bare.git && git worktree add -q ../one && git worktree add -q ../two")
			w.goTo("one")
			w.turn("a1", "the sloe deal", "a.go")
			w.ok(w.in("a1"), "## Next step\nPress the sloes.", "handoff-write", "--notes", "-")
			w.hook("SessionEnd", "a1")
			w.goTo("two")
			w.works("b1", "the quince deal", "a.go")
			w.sh("git worktree remove --force ../one")
			w.contains(w.ok(nil, "", "handoff-load", "list"), "Press the sloes")
			w.forget("b1")
			w.keepsNowhere("quince")
		},
	})
}

func TestAProjectFollowsTheEvidence(t *testing.T) {
	sharesHistory := func(prepare func(w *world)) func(*world) {
		return func(w *world) {
			w.clones("one", shopURL)
			w.works("a1", "the quince deal", "a.go")
			prepare(w)
			w.has("quince")
		}
	}
	playEach(t, map[string]func(*world){
		"a template joins nothing": func(w *world) {
			w.clones("one", "")
			w.works("a1", "the quince deal", "a.go")
			w.clones("two", "")
			_, first := w.start()
			_, second := w.start()
			w.contains(first, "handoff link ")
			w.lacks(second, "link")
			w.works("b1", "the medlar deal", "a.go")
			w.has("medlar", "-quince")
			w.ok(nil, "", "handoff-search", "--forget-project", "--yes")
			w.goTo("one")
			w.has("quince")
		},
		"new remotes part two clones": func(w *world) {
			for i, word := range []string{"quince", "medlar"} {
				w.clones(word, shopURL)
				w.works(fmt.Sprint("a", i), word, "a.go")
			}
			for _, word := range []string{"quince", "medlar"} {
				w.goTo(word)
				w.sh("git remote set-url origin https://example.com/" + word)
				w.start()
			}
			w.has("medlar", "-quince")
		},
		"a renamed remote": sharesHistory(func(w *world) {
			w.sh("git remote set-url origin https://example.com/team/store")
			w.works("a2", "more", "a.go")
			w.clones("two", "https://example.com/team/store")
		}),
		"a clone of a checkout": sharesHistory(func(w *world) {
			w.goTo("two")
			w.sh("git clone -q ../one .")
		}),
		"a remote by another name": sharesHistory(func(w *world) {
			w.sh("git config --global url.ssh://git@EXAMPLE.com:22/team/.insteadOf work:")
			w.clones("two", "work:shop")
		}),
		"an orphan branch": sharesHistory(func(w *world) {
			w.clones("two", shopURL)
			w.sh("git checkout -q --orphan pages && git commit -qm pages")
			w.start()
			w.sh("git checkout -q main")
		}),
		"link and unlink": func(w *world) {
			w.works("a1", "the quince deal", "a.go")
			w.clones("two", "")
			w.works("b1", "the medlar deal", "a.go")
			w.contains(w.ok(nil, "", "handoff", "link", "../project"), "share one history")
			w.has("quince", "medlar")
			w.refuse()
			w.goTo("project")
			w.works("a2", "the sloe deal", "a.go")
			w.has("medlar", "-sloe")
			w.ok(nil, "", "handoff", "unlink")
			w.works("a3", "the rowan deal", "a.go")
			w.importAll()
			w.has("quince", "rowan", "-medlar", "-sloe")
			w.ok(nil, "", "handoff", "link", "b1")
			w.has("medlar")
			w.contains(w.run(nil, "", "handoff", "link", "nowhere").stderr, "neither a directory nor")
		},
		"an unlinked clone stays apart": func(w *world) {
			w.clones("one", shopURL)
			w.works("a1", "the quince deal", "a.go")
			w.clones("two", shopURL)
			w.ok(nil, "", "handoff", "unlink")
			w.works("b1", "the medlar deal", "a.go")
			w.has("medlar", "-quince")
			w.clones("three", shopURL)
			w.has("quince", "-medlar")
		},
	})
}

func TestARefusalHolds(t *testing.T) {
	afterRefusing := func(then func(w *world)) func(*world) {
		return func(w *world) {
			w.works("a0", "the medlar deal", "a.go")
			w.forget("a0")
			w.refuse()
			w.works("a1", "the quince deal", "a.go")
			w.goTo(".")
			then(w)
			w.start()
			w.importAll()
			w.lacks(w.archived(), "quince", "medlar")
		}
	}
	savesNothing := func(play func(w *world)) func(*world) {
		return func(w *world) {
			play(w)
			w.keepsNowhere("quince")
		}
	}
	playEach(t, map[string]func(*world){
		"from a folder above":          afterRefusing(func(*world) {}),
		"after the folder is deleted":  afterRefusing(func(w *world) { w.sh("rm -rf project") }),
		"after the archive is deleted": afterRefusing(func(w *world) { w.sh(`rm -rf "$HOME/.claude/handoff/archive"`) }),
		"under another Claude directory": func(w *world) {
			w.refuse()
			w.env["CLAUDE_CONFIG_DIR"] = filepath.Join(w.home, "other")
			w.works("a1", "the quince deal", "a.go")
			w.lacks(w.readAll(filepath.Join(w.home, "other", "handoff", "archive", "*", "sessions", "*.jsonl")), "quince")
		},
		"when Claude Code saves nothing": savesNothing(func(w *world) {
			w.env["CLAUDE_CODE_STARTER_SAVES_NOTHING"] = "1"
			w.hook("UserPromptSubmit", "a1", "prompt=the quince deal")
			w.hook("Stop", "a1", "last_assistant_message=Quince it is.")
			w.hook("SessionEnd", "a1")
		}),
		"when Codex saves nothing": savesNothing(func(w *world) {
			for _, event := range []string{"UserPromptSubmit", "Stop"} {
				w.ok(nil, `{"hook_event_name":"`+event+`","session_id":"a1","transcript_path":null,"prompt":"quince","last_assistant_message":"quince"}`,
					"handoff-stop", "--agent", "codex")
			}
		}),
		"when no transcript ever came": savesNothing(func(w *world) {
			w.hook("UserPromptSubmit", "a1", "prompt=the quince deal")
			w.hook("Stop", "a1", "last_assistant_message=Quince it is.")
			w.hook("SessionEnd", "a1")
			w.start()
		}),
		"no file's contents, and no password": savesNothing(func(w *world) {
			w.prompt("a1", "Use PASS=quince2abc and BYPASS=cache")
			for _, command := range []string{"echo 'TENANT=quince' >> .env", "git apply <<EOF\n+quince\nEOF", "cat > a.csv <<'EOF'\nquince\nEOF"} {
				w.bash("a1", command, "")
			}
			w.bash("a1", "cat clients.csv", "quince")
			w.call("a1", "Read", map[string]string{"file_path": "clients.csv"})("quince")
			w.call("a1", "Write", map[string]string{"file_path": "clients.csv", "content": "quince"})("quince")
			w.call("a1", "Edit", map[string]string{"file_path": "clients.csv", "new_string": "quince"})("quince")
			w.hook("SessionEnd", "a1")
			w.contains(w.archived(), "BYPASS=cache", ">> .env", "git apply", "a.csv")
			w.contains(w.read(dumpPath), "clients.csv")
		}),
	})
}

func TestForgottenStaysForgotten(t *testing.T) {
	goesOnAs := func(session string, begin func(w *world)) func(*world) {
		return func(w *world) {
			w.works("a1", "the quince deal", "a.go")
			w.forget("a1")
			begin(w)
			w.turn(session, "the medlar deal", "a.go")
			w.hook("SessionEnd", session)
			w.contains(w.briefing(), "medlar")
			w.importAll()
			w.has("medlar")
			w.keepsNowhere("quince")
		}
	}
	playEach(t, map[string]func(*world){
		"through a resume": goesOnAs("a1", func(w *world) { w.hook("SessionStart", "a1", "source=resume") }),
		"through a fork":   goesOnAs("a2", func(w *world) { w.forks("a1", "a2") }),
		"in later Notes and in labels": func(w *world) {
			w.turn("a1", "the deal", "a.go")
			w.ok(w.in("a1"), "## Open threads\n- Ask about the quince.", "handoff-write", "--notes", "-", "--label", "deal")
			w.hook("SessionEnd", "a1")
			w.hook("SessionStart", "b1")
			w.turn("b1", "more", "a.go")
			w.ok(w.in("b1"), "## Open threads\n- Ask about the medlar.", "handoff-write", "--notes", "-")
			w.hook("SessionEnd", "b1")
			w.contains(w.read(currentPath), "quince")
			w.forget("a1")
			w.contains(w.briefing(), "Ask about the medlar")
			w.keepsNowhere("quince")
		},
	})
}

func TestNpmPacksNothingOfOurs(t *testing.T) {
	t.Parallel()
	npm, err := exec.LookPath("npm")
	if err != nil {
		t.Skip("npm is not installed")
	}
	for _, more := range []string{"", `,"files":[".claude","a.go"]`} {
		w := newWorld(t)
		w.env["PATH"] += ":" + filepath.Dir(npm)
		w.write("package.json", `{"name":"shop","version":"1.0.0"`+more+"}")
		w.write(".npmignore", "*.log\n")
		w.turn("a1", "the quince deal", "a.go")
		w.ok(w.in("a1"), "Notes.", "handoff-write", "--notes", "-")
		w.ok(w.in("a1"), "More Notes.", "handoff-write", "--notes", "-")
		packed := w.ok(nil, "", npm, "pack", "--dry-run", "--json", "--offline", "--no-update-notifier")
		w.contains(packed, `"a.go"`)
		w.lacks(packed, ".claude")
	}
}
