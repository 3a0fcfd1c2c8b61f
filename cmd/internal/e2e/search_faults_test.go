//go:build unix

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func (w *world) search(args ...string) string {
	return w.ok(nil, "", append([]string{"handoff-search"}, args...)...)
}

// found returns the sessions of a search, in order.
func (w *world) found(args ...string) string {
	var hits []struct{ Session string }
	w.must(json.Unmarshal([]byte(w.run(nil, "", append([]string{"handoff-search", "--json"}, args...)...).stdout), &hits))
	var ids []string
	for _, hit := range hits {
		ids = append(ids, hit.Session)
	}
	return strings.Join(ids, " ")
}

func (w *world) ranks(want string, args ...string) {
	if got := w.found(args...); got != want {
		w.Fatalf("%q finds %q, not %q", args, got, want)
	}
}

func inWorlds(t *testing.T, tests map[string]func(*world)) {
	t.Helper()
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(newWorld(t)) })
	}
}

func TestWhatIsSearched(t *testing.T) {
	inWorlds(t, map[string]func(*world){
		"any spelling": func(w *world) {
			decomposed := norm.NFD.String("결제 모듈, résumé détaillé")
			w.prompt("a1", "ＯＡｕｔｈ２ と ｴｸｽﾎﾟｰﾄ over grpc; "+decomposed)
			for _, words := range []string{"oauth2", "エクスポート", "ｇｒｐｃ", "결제", `"résumé détaillé"`, norm.NFD.String(`"결제 모듈"`)} {
				w.contains(w.search(words), "ＯＡｕｔｈ２ と ｴｸｽﾎﾟｰﾄ", decomposed)
			}
		},
		"the history that the briefing has": func(w *world) {
			w.personWorked()
			w.must(cmp.Or(os.RemoveAll(w.path(".git")), os.Remove(w.transcript("p1"))))
			w.contains(w.takenUp(), "mend the lexer")
			w.ranks("p1", "lexer")
		},
		"a subagent's report": func(w *world) {
			w.prompt("a1", "find the leak")
			w.call("a1", "Agent", map[string]string{"description": "look"})("The leak is in the sapodilla pool: its reaper never closes idle handles")
			w.call("a1", "Agent", map[string]string{"description": "look on"})("Async agent launched successfully.")
			w.prompt("a1", "<task-notification><task-id>t1</task-id><status>completed</status><result>The medlar cache leaks too</result></task-notification>")
			w.reply("a1", "Found it; see above", smallModel, 1000)
			w.contains(w.search("sapodilla", "reaper"), "subagent: The leak is in the sapodilla pool")
			w.contains(w.search("medlar"), "subagent: The medlar cache leaks too")
			w.ranks("", "launched")
		},
		"its name": func(w *world) {
			w.prompt("a1", "move the tables")
			for range 2 {
				w.append(w.transcript("a1"), `{"type":"custom-title","customTitle":"jujube-migration","sessionId":"a1"}`+"\n")
			}
			w.counts(w.search("jujube"), 1, "title: jujube-migration")
		},
		"the answer beside a phrase": func(w *world) {
			w.prompt("a1", "the build says Workspace Trust Required")
			w.prompt("a1", "so why does it fail on the server?")
			w.reply("a1", "The server lacks the quince flag.", smallModel, 1000)
			w.prompt("b1", "does it fail on the server?")
			w.contains(w.search(`why does the server fail with "Workspace Trust Required"`), "quince flag")
			w.ranks("a1", `server "Workspace Trust Required"`)
		},
	})
}

func TestTheSourceComesFirst(t *testing.T) {
	const question = "why did we drop the tamarind cache"
	after := func(later func(w *world)) func(*world) {
		return func(w *world) {
			w.past("a1", "9 main user why are prices stale?",
				"9 main model The stale values come from the tamarind cache, which is never told of a price change. I dropped it")
			for i := range 5 {
				w.past(fmt.Sprint("o", i), fmt.Sprintf("8 main user mend part %d of the parser", i), "8 main model It is mended.")
			}
			later(w)
			w.ranks("a1 b1", question)
			w.ranks("a1", "--limit", "1", question)
		}
	}
	looksItUp := func(command string) func(*world) {
		return after(func(w *world) {
			w.prompt("b1", question+"?")
			w.bash("b1", command+" tamarind cache", "a1 …")
			w.reply("b1", "We dropped the tamarind cache since it was stale.", smallModel, 1000)
		})
	}
	inWorlds(t, map[string]func(*world){
		"before a summary": after(func(w *world) {
			for i := range 2 {
				w.prompt("b1", "tidy the lexer")
				w.compaction("b1")
				w.record("b1", "user", fmt.Sprintf(`"isCompactSummary":true,"message":{"content":`+
					`"Part %d: an earlier session dropped the tamarind cache. The tamarind cache stays dropped"}`, i))
			}
		}),
		"before a search":          looksItUp("handoff-search"),
		"before the other command": looksItUp("handoff search"),
		"before the question": after(func(w *world) {
			w.prompt("b1", question+"?")
			w.reply("b1", "I cannot tell from the code why the tamarind cache was dropped.", smallModel, 1000)
		}),
		"and not its fork": func(w *world) {
			shared := []string{"9 main user write a quince importer", "9 main edit quince.go"}
			w.past("fork", append(shared, "8 main user now the medlar export")...)
			w.ranks("fork", "quince")
			w.past("origin", shared...)
			w.ranks("origin", "quince")
			w.ranks("origin", "--file", "quince.go")
			w.ranks("fork", "medlar")
		},
	})
}

func TestWhyAndWhatNext(t *testing.T) {
	const request = "Make the loquat upload retry three times"
	commits := func(w *world, session, goAhead string) {
		w.prompt(session, goAhead)
		w.bash(session, "git commit -m Retry", w.sh("git add upload.go && git commit -m Retry"))
	}
	edits := func(w *world) {
		w.prompt("a1", "First tidy up the unrelated medlar notes")
		w.edit("a1", "notes.md")
		w.prompt("a1", request)
		w.edit("a1", "upload.go")
	}
	inWorlds(t, map[string]func(*world){
		"a commit goes by its files": func(w *world) {
			edits(w)
			w.prompt("a1", "What does the persimmon flag in the build script do?")
			commits(w, "a1", "yes, commit that and push it")
			why := w.search("--commit", "HEAD")
			w.contains(why, request)
			w.lacks(why, "persimmon", "medlar", "push it")
		},
		"even from another session": func(w *world) {
			edits(w)
			commits(w, "b1", "commit what is there")
			w.ranks("b1 a1", "--commit", "HEAD")
			w.contains(w.search("--commit", "HEAD"), request)
		},
		"a file goes through its renames": func(w *world) {
			edits(w)
			w.sh("git add upload.go && git commit -qm one && mkdir net && git mv upload.go net/send.go && git commit -qm two && git mv net/send.go net/post.go")
			w.contains(w.search("--file", "net/post.go"), request)
			w.sh("git commit -qm three")
			w.ranks("a1", "--file", "net/post.go")
			w.ranks("a1", "--file", "net")
		},
		"a hit leads on": func(w *world) {
			w.personWorked()
			w.contains(w.search("lexer"), "handoff pickup p1, or claude --resume p1")
			w.ok(nil, "", "handoff", "new", "the docs")
			w.hook("SessionStart", "d1")
			w.turn("d1", "write the manual", "a.md")
			w.hook("SessionEnd", "d1")
			w.must(os.Remove(w.transcript("d1")))
			w.contains(w.search("manual"), "handoff pickup 'the docs'\n")
			w.ok(nil, "", "handoff", "pickup", "p1")
			w.contains(w.takenUp(), "mend the lexer")
		},
	})
}

func TestSearchInAReadOnlyHome(t *testing.T) {
	if !canConfine() {
		t.Skip("permission bits do not apply here")
	}
	searchesWithout := func(w *world, dir string, args ...string) result {
		w.ok(nil, "", "chmod", "-R", "a-w", dir)
		defer w.ok(nil, "", "chmod", "-R", "u+w", dir)
		cmd := w.command(context.Background(), nil, "", append([]string{"handoff-search"}, args...)...)
		confine(cmd)
		return w.wait(cmd)
	}
	inWorlds(t, map[string]func(*world){
		"reads the index and the newest turns": func(w *world) {
			w.personWorked()
			w.turn("a1", "begin with the quince")
			w.search("lexer")
			w.turn("a1", "The persimmon flag should go")
			w.prompt("n1", "and so should the loquat")
			for _, word := range []string{"lexer", "quince", "persimmon", "loquat"} {
				r := searchesWithout(w, w.home, word)
				w.counts(r.stdout, 1, "user: ")
				w.lacks(r.stderr, "handoff-search")
			}
		},
		"finishes forgetting later": func(w *world) {
			w.prompt("a1", "zorblax")
			w.prompt("b1", "mend the lexer")
			w.search("zorblax")
			searchesWithout(w, filepath.Join(w.home, ".cache"), "--yes", "--forget", "a1")
			w.search("lexer")
			w.lacks(w.sh(`find "$HOME/.cache" "$HOME/.claude/handoff" -type f -exec cat {} +`), "zorblax")
		},
	})
}
