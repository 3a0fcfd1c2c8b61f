//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

const module = "github.com/handoff-toolkit/handoff"

func needsLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("this compiles everything again, so it needs -long; .ci/run gives that")
	}
}

// goVariables let the go command work in a throwaway home, with the caller's caches and no network.
func (w *world) goVariables() (vars []string, moduleCache string) {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	w.must(err)
	dirs := strings.Split(string(out), "\n")
	vars = []string{
		"PATH=" + filepath.Join(dirs[0], "bin") + ":/usr/bin:/bin", "GOCACHE=" + dirs[1], "GOMODCACHE=" + dirs[2],
		"GOPROXY=off", "GOSUMDB=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file",
	}
	w.ok(vars, "", "sh", "-ec", "go telemetry off") // or it writes to the home in the background
	return vars, dirs[2]
}

// origin commits the source as it stands to a new repository, and returns its path.
func (w *world) origin() string {
	dir := filepath.Join(w.home, "origin")
	w.must(os.Mkdir(dir, 0o700))
	w.ok(nil, "", "sh", "-ec", `cd "$1"; cp -R cmd pkg install.d tools docs go.mod go.sum README.md LICENSE "$2"
		cd "$2"; git init -q; git add .; git commit -qm source; git tag "$3"`, "sh", source(), dir, "v"+installd.Version)
	return dir
}

// savesAndLoads uses only what the installer laid down.
func (w *world) savesAndLoads() {
	bin, vars := filepath.Join(w.home, ".claude", "bin"), []string{"PATH=/usr/bin:/bin"}
	w.ok(vars, notesOn("the lexer")+"## Rules\n- Keep it small.\n", bin+"/handoff-write", "--notes", "-")
	w.contains(w.ok(vars, "", bin+"/handoff-load"), "Finish the lexer.", "provenance verified")
	w.contains(w.ok(vars, "", bin+"/handoff-install", "--doctor"), "ok      rehearsal")
	for _, program := range installd.Programs {
		w.contains(w.ok(vars, "", filepath.Join(bin, program), "--version"), installd.Version)
	}
	w.contains(w.ok(vars, "", bin+"/handoff", "search", "lexer"), "Finish the lexer.")
	w.contains(w.ok(vars, "", bin+"/handoff", "log", "--html", "-"), "<title>")
	w.contains(w.run(vars, "", bin+"/handoff", "sync", "status").stderr, "sync is off")
}

func TestInstallFromAClone(t *testing.T) {
	needsLong(t)
	t.Parallel()
	w := newWorld(t)
	vars, _ := w.goVariables()
	w.ok(vars, "", "sh", "-ec", `cd; git clone -q "$1" clone; cd clone; go run ./cmd/handoff-install
		test -z "$(git status --porcelain)"; cd; rm -rf clone "$1"`, "sh", w.origin())
	w.savesAndLoads()
}

func TestInstallFromGoInstall(t *testing.T) {
	needsLong(t)
	t.Parallel()
	w := newWorld(t)
	vars, cache := w.goVariables()
	w.ok(nil, "", "git", "config", "--global", "url.file://"+w.origin()+".insteadOf", "https://"+module)
	vars = append(vars, "GOPRIVATE="+module, "GOPROXY=file://"+cache+"/cache/download", "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw")
	w.ok(vars, "", "sh", "-ec", "go install "+module+"/cmd/...@v"+installd.Version)
	w.sh("~/go/bin/handoff-install; rm -rf ~/go ~/origin")
	w.savesAndLoads()
}

func TestInstallFromAnArchive(t *testing.T) {
	needsLong(t)
	t.Parallel()
	w := newWorld(t)
	vars, _ := w.goVariables()
	// Two builds in different directories must give the same bytes.
	w.ok(vars, "", "sh", "-ec", `cd; git clone -q "$1" clone
		for dir in "$1" clone; do (cd "$dir"; go run ./tools/release -targets "$2"); done
		cmp "$1"/dist/*.tar.gz clone/dist/*.tar.gz`, "sh", w.origin(), runtime.GOOS+"/"+runtime.GOARCH)
	archive := w.readAll(filepath.Join(w.home, "clone", "dist", "*.tar.gz"))
	w.contains(w.read(filepath.Join(w.home, "clone", "dist", "SHA256SUMS")), fmt.Sprintf("%x  handoff_", sha256.Sum256([]byte(archive))))

	// The marketplace in it is the one that the real client's tests install.
	w.ok(nil, "", "sh", "-ec", `cd; tar xzf clone/dist/*.tar.gz; mv handoff_* unpacked; rm -rf clone origin
		PATH=/usr/bin:/bin; unpacked/bin/handoff-install --plugin market
		diff -r -x README.md -x LICENSE -x docs unpacked market
		unpacked/bin/handoff-install; rm -rf unpacked market`)
	w.savesAndLoads()
}

func TestLinkedInstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The installer links to nothing temporary, so the programs go in the source tree's ignored bin.
	if err := os.MkdirAll(source("bin"), 0o755); err != nil {
		t.Skipf("the source tree is read-only: %v", err)
	}
	dir, err := os.MkdirTemp(source("bin"), "linked")
	w.must(err)
	t.Cleanup(func() { os.RemoveAll(dir); os.Remove(source("bin")) })
	if out := w.ok(nil, "", "sh", "-ec", `cp "$1"/handoff* "$2"; "$2"/handoff-install --link`, "sh", built, dir); strings.Contains(out, "is a temporary directory") {
		t.Skip("the source tree lies in a temporary directory")
	}
	w.contains(w.sh("readlink ~/.claude/bin/handoff-load"), filepath.Base(dir)+"/handoff-load")
	w.savesAndLoads()
	w.ok(nil, "", "sh", "-ec", `~/.claude/bin/handoff-install --uninstall; test ! -e ~/.claude/bin; test -x "$1"/handoff-load`, "sh", dir)
}

func TestRecallOnCapturedTranscripts(t *testing.T) {
	needsLong(t)
	t.Parallel()
	w := newWorld(t)
	vars, _ := w.goVariables()
	table := w.ok(vars, "", "sh", "-ec", `cd "$1"; go run -trimpath ./tools/recall pkg/testdata/claude-code/transcripts`, "sh", source())
	w.contains(table, "compacted.jsonl", "killed.jsonl", "tools.jsonl")
}
