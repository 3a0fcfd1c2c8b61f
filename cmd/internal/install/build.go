package install

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// sourceDir finds the tree that this program was built from, or else the clone that it runs in.
func sourceDir() (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	for _, dir := range []string{filepath.Join(thisFile, "..", "..", "..", ".."), repo.Find(".").Root} {
		manifest, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // unreadable is not it
		if words := strings.Fields(string(manifest)); filepath.IsAbs(dir) && len(words) > 1 && words[1] == module {
			return dir, nil
		}
	}
	return "", errors.New("there is no source to build them from; run this from a clone or an unpacked archive")
}

// BuildArgs returns the go command's arguments for building the programs from source into dir.
// They are a release's but for -trimpath, which would compile again all that "go run" just has.
func BuildArgs(dir string) []string {
	return slices.DeleteFunc(installd.BuildArgs(dir, "./cmd/..."), func(arg string) bool { return arg == "-trimpath" })
}

// builder compiles the programs from source.
type builder struct {
	warnf func(format string, args ...any)
}

// build shows its progress, since SQLite alone takes a slow machine a minute the first time.
func (b builder) build(source, out string) error {
	b.warnf("building the programs in %s; the first time takes a minute or two", source)
	list := goCommand(source, "list", "-buildvcs=false", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}", "./cmd/...")
	list.Stderr = os.Stderr // it names each module that it downloads
	listed, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	stale := strings.Fields(string(listed))
	advance := b.progress(len(stale))

	// With -v the go command names each package as it starts on it.
	cmd := goCommand(source, slices.Insert(BuildArgs(out), 1, "-v")...)
	stderr, err := cmd.StderrPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	var complaints []string
	left := len(stale)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if !slices.Contains(stale, lines.Text()) {
			complaints = append(complaints, lines.Text())
			continue
		}
		advance(1)
		left--
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, strings.Join(complaints, "\n"))
	}
	advance(int64(left))
	return nil
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return cmd
}

// progress is a bar on a terminal, and in a log a line now and then.
func (b builder) progress(total int) (advance func(int64)) {
	const every = 25
	if terminal.Is(os.Stderr) {
		return terminal.Progress("compiling", int64(total))
	}
	var done int64
	return func(more int64) {
		before := done
		done += more
		if done/every > before/every {
			b.warnf("compiling package %d of %d", done, total)
		}
	}
}
