// Package workshop is what the development tools share: building the programs, and running
// them in a throwaway home.
package workshop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// Build compiles packages into dir as a release does, with more variables such as GOOS.
func Build(dir, packages string, vars ...string) error {
	cmd := exec.Command("go", installd.BuildArgs(dir, packages)...)
	cmd.Env = append(append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=", "GOAMD64=v1", "GOARM64=v8.0"), vars...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	return nil
}

// Programs names them all, from the root of the source. A full import path would make go fetch modules that no program uses.
const Programs = "./cmd/..."

// Main gives run a scratch directory, removes it, and exits 1 on an error.
func Main(run func(scratch string) error) {
	scratch, err := os.MkdirTemp("", "handoff-tools-")
	if err == nil {
		if scratch, err = filepath.EvalSymlinks(scratch); err == nil {
			err = run(scratch)
		}
		os.RemoveAll(scratch)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Command prepares a program in a project whose home lies beside it. Nothing but PATH is inherited.
func Command(project, stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = project
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = []string{"HOME=" + Home(project), "PATH=" + os.Getenv("PATH"), "CLAUDE_PROJECT_DIR=" + project}
	return cmd
}

// Home returns the throwaway home directory of a project's commands.
func Home(project string) string { return project + "-home" }
