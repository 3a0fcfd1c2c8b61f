//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/install"
)

var long = flag.Bool("long", false, "run the seeded tests at full size, and those that compile from scratch")

// size returns how often to repeat something.
func size(usual, full int) int {
	if *long {
		return full
	}
	return usual
}

// builtVariable hands the programs to a copy of this test that runs inside a namespace.
const builtVariable = "E2E_BUILT"

var built = os.Getenv(builtVariable)

func TestMain(m *testing.M) {
	if built != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "handoff-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	built = dir
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

func source(names ...string) string {
	root, _ := filepath.Abs("../../..")
	return filepath.Join(append([]string{root}, names...)...)
}

var build = sync.OnceValue(func() error {
	if os.Getenv(builtVariable) != "" {
		return nil
	}
	// go test caches a result until a file that the test itself looked at changes.
	for _, dir := range []string{"cmd", "pkg", "install.d"} {
		_ = filepath.WalkDir(source(dir), func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
	cmd := exec.Command("go", install.BuildArgs(built)...) // as an install does, whose cache then serves
	cmd.Dir, cmd.Env = source(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})
