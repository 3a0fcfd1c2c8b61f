//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// pair is two machines with clones of one project, and a repository between them.
type pair struct {
	a, b *world
	url  string
	t    *testing.T
}

func (p pair) syncBoth() {
	p.a.sync()
	p.b.sync()
	p.a.sync()
}

// joiner is a third machine that comes now.
func (p pair) joiner() *world {
	w := p.a.anotherMachine(p.t)
	w.joins(p.a, "third", p.url, "--manual")
	return w
}

func (p pair) onRemote(args ...string) string {
	return p.a.ok(nil, "", append([]string{"git", "-C", p.url}, args...)...)
}

func (p pair) refusesPushes(script string) {
	p.a.write(p.url+"/hooks/pre-receive", "#!/bin/sh\n"+script+"\n")
	p.a.must(os.Chmod(p.url+"/hooks/pre-receive", 0o700))
}

func (p pair) handsFree(w *world) {
	config := filepath.Join(w.home, ".claude", "handoff", "sync", "config.json")
	w.write(config, strings.Replace(w.read(config), `,"manual":true`, "", 1))
	p.t.Cleanup(w.settles)
}

func playEachPair(t *testing.T, cases map[string]func(p pair)) {
	t.Parallel()
	for name, play := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newWorld(t)
			p := pair{a: a, b: a.anotherMachine(t), url: a.newRemote(t, "--manual"), t: t}
			p.b.records.Store(1 << 32)
			p.b.joins(a, "desktop", p.url, "--manual")
			play(p)
		})
	}
}

func (w *world) awaits(what string, done func() bool) {
	if !eventually(done) {
		w.Fatalf("it never happened that %s", what)
	}
}

func TestSyncLosesNothing(t *testing.T) {
	afterARestore := func(less string, then func(p pair)) func(pair) {
		return func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.a.sync()
			p.a.sh(`cp -Rp "$HOME/.claude" "$HOME/backup"; cd "$HOME/backup/handoff/sync"; rm -rf ` + less)
			p.a.works("a2", "medlar", "a.go")
			p.a.sync()
			p.a.sh(`rm -rf .claude "$HOME/.claude"; mv "$HOME/backup" "$HOME/.claude"`)
			then(p)
			p.syncBoth()
			p.a.has("medlar")
			p.joiner().has("medlar")
		}
	}
	playEachPair(t, map[string]func(pair){
		"a restored home forgets":       afterARestore("nothing", func(p pair) { p.a.forget("a1") }),
		"a restored home has no mirror": afterARestore("mirror.git", func(pair) {}),
		"a restored home goes on": afterARestore("nothing", func(p pair) {
			p.a.works("a3", "sloe", "a.go")
			p.syncBoth()
			p.b.has("quince", "sloe")
		}),
		"a copied home": func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.a.sync()
			twin := p.a.anotherMachine(p.t)
			twin.ok(nil, "", "cp", "-Rp", p.a.home+"/.claude", twin.home)
			p.a.works("a2", "medlar", "a.go")
			twin.works("c1", "sloe", "a.go")
			for _, w := range []*world{p.a, twin, p.b, p.a} {
				w.sync()
			}
			for _, w := range []*world{p.a, twin, p.b} {
				for _, word := range []string{"quince", "medlar", "sloe"} {
					w.counts(w.archived(), 1, `"text":"`+word+`"`)
				}
			}
		},
		"a session resumed elsewhere": func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.syncBoth()
			p.b.write(p.b.transcript("a1"), p.a.read(p.a.transcript("a1")))
			p.b.hook("SessionStart", "a1", "source=resume")
			p.b.turn("a1", "medlar", "a.go")
			p.b.hook("SessionEnd", "a1")
			p.syncBoth()
			for _, w := range []*world{p.a, p.b} {
				w.counts(w.shown("a1"), 1, "quince")
				w.counts(w.shown("a1"), 1, "medlar")
			}
		},
		"a stale lock": func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.a.sync()

			for ref := range strings.FieldsSeq(p.onRemote("for-each-ref", "--format=%(refname)")) {
				lock := p.url + "/" + ref + ".lock"
				p.a.write(lock, "")
				p.a.must(os.Chtimes(lock, time.Time{}, time.Now().AddDate(0, 0, -1)))
			}
			p.a.works("a2", "medlar", "a.go")
			p.a.run(nil, "", "handoff-sync")
			p.syncBoth()
			p.b.has("medlar")
		},
		"a backlog goes in pieces, the newest first": func(p pair) {
			random := rand.NewChaCha8([32]byte{})
			noise := make([]byte, 1500)
			for i := range 9 {
				session := fmt.Sprint("a", i)
				for range 520 {
					_, _ = random.Read(noise)
					p.a.prompt(session, "a "+strings.Map(func(r rune) rune { return 0x4e00 + r*79 }, latin(noise)))
				}
				p.a.works(session, fmt.Sprint("quince", i), "a.go")
			}
			p.onRemote("config", "receive.maxInputSize", "5m")
			p.refusesPushes(`test ! -e once && touch once`)
			p.a.run(nil, "", "handoff-sync")
			p.b.sync("pull")
			p.b.contains(p.b.archived(), "quince8")
			p.b.lacks(p.b.archived(), "quince0")
			p.refusesPushes("true")
			p.syncBoth()
			p.b.contains(p.b.archived(), "quince0", "quince4")
		},
		"the host has refs of its own": func(p pair) {
			p.a.sh("git push -q " + text.Shell(p.url) + " HEAD:refs/pull/1/head")
			p.a.works("a1", "quince", "a.go")
			p.syncBoth()
			p.b.has("quince")
		},
		"another object format": func(p pair) {
			p.url = filepath.Join(p.t.TempDir(), "other.git")
			p.a.ok(nil, "", "git", "init", "-q", "--bare", "--object-format=sha256", p.url)
			p.a.works("a1", "quince", "a.go")
			p.a.sync("off")
			p.a.sync("init", "--manual", p.url)
			p.a.sync()
			p.joiner().has("quince")
		},
	})
}

// latin makes a character of each byte.
func latin(raw []byte) string {
	runes := make([]rune, len(raw))
	for i, b := range raw {
		runes[i] = rune(b)
	}
	return string(runes)
}

func TestForgettingTravels(t *testing.T) {
	afterASession := func(play func(p pair)) func(pair) {
		return func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.syncBoth()
			play(p)
			p.a.keepsNowhere("quince")
			p.b.keepsNowhere("quince")
		}
	}
	playEachPair(t, map[string]func(pair){
		"at once": afterASession(func(p pair) {
			p.handsFree(p.a)
			p.a.forget("a1")
			p.b.awaits("the tombstone came", func() bool { return p.b.sync("pull") != "" && p.b.filesWith("quince") == "" })
		}),
		"from an excluded project": afterASession(func(p pair) {
			p.b.sync("exclude")
			p.b.forget("a1")
			p.syncBoth()
		}),
		"however late the other pulls": afterASession(func(p pair) {
			p.a.works("a2", "quince too", "a.go")
			p.syncBoth()
			p.a.forget("a1")
			p.a.sync()
			p.a.sync("exclude")
			p.a.forget("a2")
			p.syncBoth()
		}),
		"to what was not pulled yet": afterASession(func(p pair) {
			p.a.works("a2", "quince too", "a.go")
			p.a.sync()
			p.handsFree(p.b)
			p.b.ok(nil, "", "handoff-search", "--forget-project", "--yes")
			p.syncBoth()
		}),
		"to a running session": afterASession(func(p pair) {
			p.a.hook("SessionStart", "a1", "source=resume")
			p.a.turn("a1", "more quince", "a.go")
			p.syncBoth()
			p.b.forget("a1")
			p.syncBoth()
			p.a.turn("a1", "medlar", "a.go")
			p.a.hook("SessionEnd", "a1")
			p.syncBoth()
			p.b.has("medlar")
		}),
		"past a host that refuses a forced push": afterASession(func(p pair) {
			p.onRemote("config", "receive.denyNonFastForwards", "true")
			p.a.forget("a1")
			p.a.contains(p.a.run(nil, "", "handoff-sync").stderr, "refuse")
			p.a.works("a2", "medlar", "a.go")
			p.syncBoth()
			p.b.has("medlar")
			p.b.contains(p.b.sync("status"), "1 session")
		}),
	})
}

func TestSyncSaysWhatHappened(t *testing.T) {
	playEachPair(t, map[string]func(pair){
		"a push keeps failing": func(p pair) {
			p.refusesPushes("exit 1")
			p.handsFree(p.a)
			told := ""
			for range 3 {
				p.a.prompt("a1", "more")
				before := p.a.run(nil, "", "cat", p.a.home+"/.claude/handoff/sync/last.json").stdout
				_, told = p.a.hook("Stop", "a1")
				p.a.awaits("the push ended", func() bool { return p.a.read(p.a.home+"/.claude/handoff/sync/last.json") != before })
			}
			p.a.contains(told, "sync keeps failing", "handoff-sync")
			_, told = p.a.hook("Stop", "a1")
			p.a.lacks(told, "sync")
			p.a.sync("pull")
			p.a.contains(p.a.sync("status"), "failed")
			p.refusesPushes("true")
			p.a.sync()
			p.a.lacks(p.a.sync("status"), "failed")
		},
		"a slow pull goes on": func(p pair) {
			p.a.works("a1", "quince", "a.go")
			p.a.sync()
			slow := filepath.Join(p.b.home, "slow")
			p.b.write(slow+"/git", "#!/bin/sh\ncase \"$*\" in *ls-remote*) until test -e \"$HOME/go\"; do sleep 0.05; done;; esac\nexec /usr/bin/git \"$@\"\n")
			p.b.must(os.Chmod(slow+"/git", 0o700))
			p.handsFree(p.b)
			_, told := p.b.hook("SessionStart", "b1", "PATH="+slow+":"+p.b.env["PATH"])
			p.b.contains(told, "goes on in the background")
			p.b.write(filepath.Join(p.b.home, "go"), "")
			p.b.awaits("a prompt told what came", func() bool {
				_, told = p.b.hook("UserPromptSubmit", "b1")
				return told != ""
			})
			p.b.contains(told, "laptop", "quince")
		},
	})
}

func TestTheOtherMachineIsToldTheTruth(t *testing.T) {
	closeRule := func(w *world) {
		rule := regexp.MustCompile(`\[(\w+)\] Never touch`).FindStringSubmatch(w.read(currentPath))
		w.ok(nil, "", "handoff-write", "--close", rule[1])
	}
	playEachPair(t, map[string]func(pair){
		"a wrong clock": func(p pair) {
			p.a.skew = 365 * 24 * time.Hour
			p.a.works("a1", "the quince deal", "a.go")
			p.a.hook("SessionStart", "c1")
			p.a.prompt("c1", "the sloe deal")
			p.a.edit("c1", "a.go")
			p.a.must(os.Chtimes(p.a.transcript("c1"), time.Time{}, time.Now().Add(p.a.skew)))
			p.a.crash('c')
			p.a.start()
			p.syncBoth()
			p.b.works("b1", "the medlar deal", "a.go")
			p.b.contains(p.b.briefing(), "- id `b1`")
			listed := p.b.ok(nil, "", "handoff-search")
			if own := strings.Index(listed, "b1 "); own < 0 || own > strings.Index(listed, "a1 ") {
				p.t.Errorf("the newest does not come first:\n%s", listed)
			}
		},
		"this branch's work": func(p pair) {
			for i, branch := range []string{"feature", "hotfix"} {
				p.a.sh("git checkout -qb " + branch + " main")
				p.a.hook("SessionStart", fmt.Sprint("a", i))
				p.a.turn(fmt.Sprint("a", i), "the "+branch, "a.go")
				p.a.sh("git commit -qam " + branch)
				p.a.hook("SessionEnd", fmt.Sprint("a", i))
			}
			p.syncBoth()
			p.b.sh("git fetch -q && git checkout -q feature")
			p.b.contains(p.b.briefing(), "- id `a0`")
		},
		"rules stay in their project": func(p pair) {
			p.a.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
			p.b.clones("shop", "")
			p.b.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
			p.syncBoth()
			closeRule(p.b)
			p.syncBoth()
			p.a.contains(p.a.briefing(), "provenance verified", "Never touch the schema.")
		},
		"rules stay in their clone": func(p pair) {
			p.a.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
			p.syncBoth()
			p.b.ok(nil, "", "handoff-write", "--trust")
			p.a.goTo("scratch")
			p.a.sh("git clone -q ../project .")
			p.a.ok(nil, notesAndRule, "handoff-write", "--notes", "-")
			closeRule(p.a)
			p.syncBoth()
			p.b.start()
			p.syncBoth()
			p.a.goTo("project")
			p.a.contains(p.a.briefing(), "provenance verified", "Never touch the schema.")
		},
		"tasks travel": func(p pair) {
			for i, name := range []string{"refunds", "fix"} {
				session := fmt.Sprint("a", i)
				p.a.ok(nil, "", "handoff", "new", name)
				p.a.hook("SessionStart", session)
				p.a.turn(session, "Begin.", "a.go")
				p.a.ok(p.a.in(session), "## Next step\nShip the "+name, "handoff-write", "--notes", "-")
				p.a.hook("SessionEnd", session)
			}
			p.a.ok(nil, "", "handoff", "done")
			p.syncBoth()
			p.b.lacks(p.b.briefing()+p.b.ok(nil, "", "handoff", "tasks"), "Ship the", "  fix ")
			p.b.ok(nil, "", "handoff", "pickup", "refunds")
			p.b.contains(p.b.briefing(), `The task: "refunds"`, "Ship the refunds")
		},
		"the pin stays": func(p pair) {
			p.a.write(".claude/handoff_pinned.md", "Mind the quince.\n")
			p.a.turn("a1", "medlar", "a.go")
			p.a.ok(p.a.in("a1"), notesAndRule, "handoff-write", "--notes", "-")
			p.a.hook("SessionEnd", "a1")
			p.syncBoth()
			p.b.contains(p.b.briefing(), "Finish the lexer")
			p.b.keepsNowhere("quince")
		},
	})
}
