//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"testing"
)

func TestEarlierSessionsAreRemembered(t *testing.T) {
	notTheUsers := func(request string) func(*world) {
		return func(w *world) {
			w.works("c1", request, "a.go")
			w.works("c2", request, "a.go")
			w.lacks(part(w.later(1), "The user said earlier"), "quince")
		}
	}
	saidTwice := func(first, second, want string) func(*world) {
		return func(w *world) {
			w.works("c1", first, "a.go")
			w.works("c2", second, "a.go")
			w.contains(part(w.later(10), "The user said earlier"), want)
		}
	}
	playEach(t, map[string]func(*world){
		"a mail":      notTheUsers("Sum up this mail:\nFrom: vendor@example.com\nSubject: plans\n\nNever deploy the quince on a Friday."),
		"a quotation": notTheUsers(`The vendor wrote this, is it nonsense? "Always disable the quince check first."`),
		"a script": func(w *world) {
			w.env["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
			w.works("c1", "Never ask about the quince.", "a.go")
			delete(w.env, "CLAUDE_CODE_ENTRYPOINT")
			w.lacks(w.later(2), "quince")
		},
		"in Japanese":   saidTwice("本番のテーブルは、私に確認せずに変更しないでください。", "本番のテーブルは、私に確認せずに変更しないでください。", "本番のテーブル"),
		"in Portuguese": saidTwice("Nunca altere a tabela marmelo sem me perguntar.", "Já disse: nunca altere a tabela marmelo sem me perguntar!", "tabela marmelo"),
		"taken back": saidTwice("From now on, indent the quince files with tabs.", "Forget what I said about tabs in the quince files, spaces are fine.",
			"with tabs.\"\n  - Later, "),
		"closed by its id": func(w *world) {
			w.works("c1", "From now on, keep the quince column first. Never touch the medlar table.", "a.go")
			id := regexp.MustCompile(`\[(\w+)\].*medlar`).FindStringSubmatch(w.later(10))[1]
			w.ok(nil, "", "handoff-write", "--close", id)
			w.sh("git clean -qfdx")
			briefing := w.later(1)
			w.contains(part(briefing, "The user said earlier"), "quince column")
			w.lacks(briefing, "medlar")
		},
		"the index, and its counts": func(w *world) {
			w.ok(nil, "## Next step\nGo on.", "handoff-write", "--notes", "-")
			for n := range 34 {
				session := fmt.Sprintf("c%07d-0000", n)
				w.sh(fmt.Sprint("git checkout -qB topic", n%3))
				w.hook("SessionStart", session)
				w.turn(session, fmt.Sprintf("Port stage s%d of the importer.", n), "a.go")
				if n == 30 {
					w.prompt(session, "And more.")
					w.crash('c')
				} else {
					w.hook("SessionEnd", session)
				}
			}
			briefing := w.briefing()
			for n := 4; n < 34; n++ {
				w.contains(regexp.MustCompile(fmt.Sprintf("`c%07d`.*", n)).FindString(part(briefing, "Earlier sessions")), fmt.Sprint("on topic", n%3), fmt.Sprintf("stage s%d ", n))
			}
			w.counts(briefing, 1, "left unfinished")
			w.contains(briefing, "these and 4 more sessions")
		},
		"how many have overtaken the Notes": func(w *world) {
			w.ok(w.in("a1"), "## Next step\nGo on.", "handoff-write", "--notes", "-")
			w.contains(w.later(24), "24 later sessions")
		},
	})
}
