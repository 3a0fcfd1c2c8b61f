//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// retries is the session after which each job of docs/everyday.md begins.
func (w *world) retries() {
	w.sh("git checkout -qb retry")
	w.hook("SessionStart", "a1")
	w.prompt("a1", "Make Fetch retry on 503. Never log the request body.")
	w.edit("a1", "fetch.go")
	w.sh("git add . && git commit -qm 'Retry on 503'")
	w.bash("a1", "git commit -m 'Retry on 503'", w.sh("git log -1 --format='[retry %h] %s'"))
	w.reply("a1", "Fetch now retries three times, because the gateway restarts within two seconds.", smallModel, 1000)
	w.hook("Stop", "a1")
	w.ok(w.in("a1"), "## Next step\nAdd jitter to the backoff.\n**DoD:** TestRetry passes.\n", "handoff-write", "--notes", "-")
	w.hook("SessionEnd", "a1")
}

// scenes hold what else has happened before a job, and return the machine of each block of commands.
var scenes = map[string]func(t *testing.T, w *world) []*world{
	"Hit a limit": func(_ *testing.T, w *world) []*world {
		w.hook("SessionStart", "b1")
		w.hook("UserPromptSubmit", "b1", "prompt=Add the jitter.")
		w.prompt("b1", "Add the jitter.")
		w.edit("b1", "backoff.go")
		w.record("b1", "assistant", `"isApiErrorMessage":true,"error":"rate_limit","message":{"content":[{"type":"text","text":"Usage limit reached"}]}`)
		w.hook("StopFailure", "b1", "error=rate_limit")
		return []*world{w}
	},
	"Use a second machine": func(t *testing.T, w *world) []*world {
		other := w.anotherMachine(t)
		remote := filepath.Join(w.home, "sessions.git")
		w.ok(nil, "", "git", "init", "-q", "--bare", remote)
		for _, machine := range []*world{w, other} {
			machine.ok(nil, "", "git", "config", "--global", "url."+remote+".insteadOf", "git@example.com:me/sessions.git")
			machine.env["LAPTOP"] = w.home
		}
		return []*world{w, other}
	},
	"Leave": func(_ *testing.T, w *world) []*world {
		w.ok(nil, "", "handoff-install")
		return []*world{w}
	},
}

// standInForSSH runs a command in the first machine's home.
const standInForSSH = `ssh() { shift; HOME=$LAPTOP "$@"; }` + "\n"

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	timeOrHash   = regexp.MustCompile(`([A-Z][a-z]+day,? )?\d{4}-\d\d-\d\d( \d\d:\d\d)?|just now|\d+ minutes? ago|\b[0-9a-f]{7,16}\b`)
)

// shownAs matches an output against what the page shows, in which a line of "…" stands for any lines.
func shownAs(shown, output string) bool {
	pattern := regexp.QuoteMeta(timeOrHash.ReplaceAllString(shown, "#"))
	pattern = regexp.MustCompile(`(?m)^…\n`).ReplaceAllString(pattern, `(.*\n)*`)
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(timeOrHash.ReplaceAllString(output, "#"))
}

func (w *world) types(t *testing.T, block string) {
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
		output := w.sh(standInForSSH + "exec 2>&1\n" + command)
		output = strings.NewReplacer(w.home, "~", w.project, "~/project", built, "~/.claude/bin").Replace(output)
		if !shownAs(shown, output) {
			t.Errorf("$ %s\n%s", command, output)
		}
	}
}

func TestEverydayJobs(t *testing.T) {
	t.Parallel()
	page := newWorld(t).read(source("docs/everyday.md"))
	for _, heading := range distinct(`(?m)^## .*`, page) {
		title := strings.TrimPrefix(heading, "## ")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.env["TZ"] = fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) // far from midnight
			w.retries()
			machines := []*world{w}
			if scene := scenes[title]; scene != nil {
				machines = scene(t, w)
			}
			blocks := consoleBlock.FindAllStringSubmatch(w.section("docs/everyday.md", heading), -1)
			if len(blocks) != len(machines) {
				t.Fatalf("it has %d blocks of commands for %d machines", len(blocks), len(machines))
			}
			for i, block := range blocks {
				machines[i].types(t, block[1])
			}
		})
	}
}
