//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// withReftable makes the world's project anew in that format. NEW_GIT may name a git that knows it.
func (w *world) withReftable(t *testing.T) {
	if git := os.Getenv("NEW_GIT"); git != "" {
		bin := filepath.Join(w.home, "git")
		w.must(errors.Join(os.Mkdir(bin, 0o700), os.Symlink(git, filepath.Join(bin, "git"))))
		w.env["PATH"] = bin + ":" + w.env["PATH"]
	}
	if w.run(nil, "", "sh", "-ec", "rm -rf .git; git init -q --ref-format=reftable").code != 0 {
		t.Skip("set NEW_GIT to git 2.45 or later; .ci/run does")
	}
}

const firstCommit = "git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm first"

func TestAPulledCommitIsNotTheSessions(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, *world){
		"files":     func(*testing.T, *world) {},
		"no reflog": func(_ *testing.T, w *world) { w.sh("git config core.logAllRefUpdates false; rm -r .git/logs") },
		"reftable":  func(t *testing.T, w *world) { w.withReftable(t); w.sh(firstCommit) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			prepare(t, w)
			w.hook("SessionStart", "a1")
			w.prompt("a1", "catch up and release")
			w.sh("git clone -q . ../theirs; cd ../theirs; touch theirs.go; git add .; git commit -qm 'By a colleague'")
			w.sh("git pull -q ../theirs main; touch mine.go; git add mine.go; git commit -qm 'By our script'")
			w.call("a1", "Bash", map[string]string{"command": "./release.sh"})("ok")
			w.hook("SessionEnd", "a1")
			report := w.observed("a1")
			w.contains(report, "By our script", "mine.go")
			w.lacks(report, "By a colleague", "theirs.go")
		})
	}
}

func TestAReftableShowsACherryPick(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withReftable(t)
	w.sh(firstCommit + "; git checkout -qb side; echo side >a.go; git commit -qam side; git checkout -q main; echo main >a.go; git commit -qam main")
	w.hook("SessionStart", "a1")
	w.turn("a1", "bring the fix over", "b.go")
	w.sh("git cherry-pick side >/dev/null 2>&1 || true")
	w.hook("SessionEnd", "a1")
	w.contains(w.takenUp(), "in the middle of a cherry-pick", "conflicts in a.go")
}

func TestAReftablesFirstCommitIsLearnt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withReftable(t)
	w.works("a1", "plant the quince", "quince.go")
	w.sh(firstCommit)
	w.works("a2", "water it", "water.go")
	w.sh("git clone -q . ../clone")
	w.goTo("clone")
	w.has("quince")
}

func TestSyncFollowsTheRemotesHash(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{{"sha256", "sha1"}, {"sha1", "sha256"}} {
		w := newWorld(t)
		remote := filepath.Join(w.home, "remote.git")
		w.sh("git init -q --bare --object-format=" + c[0] + " " + text.Shell(remote) + "; git config --global init.defaultObjectFormat " + c[1])
		w.sync("init", "--manual", remote)
		w.works("a1", "plant the quince", "quince.go")
		w.contains(w.sync("push", "--json"), `"sent":1`)
	}
}
