package install

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

func TestPowerShellRunsAHook(t *testing.T) {
	pwsh := os.Getenv("PWSH_BIN")
	if pwsh == "" || runtime.GOOS == "windows" {
		t.Skip("set PWSH_BIN to PowerShell on a system with sh; .ci/run does")
	}
	for _, dir := range []string{"home dir/.claude/bin", "it's $here/bin"} {
		root := t.TempDir()
		userHome := filepath.Join(root, "home dir")
		spelled := newCommands(filepath.Join(root, dir), userHome).forAgent("codex")
		inSh := spelled.hook(installd.Hooks[0])
		spelled.powerShell = true
		run := func() string {
			cmd := exec.Command(pwsh, spelled.shell(spelled.hook(installd.Hooks[0]))[1:]...)
			cmd.Env = []string{"HOME=" + userHome, "PATH=/usr/bin:/bin", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
			cmd.Stdin = strings.NewReader("payload")
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%s: %v", cmd.Args, err)
			}
			return string(out)
		}
		if err := errors.Join(os.MkdirAll(spelled.bin, 0o700), os.MkdirAll(userHome, 0o700)); err != nil {
			t.Fatal(err)
		}
		run() // a missing program must not block the prompt
		if err := os.WriteFile(spelled.bin+"/handoff-load", []byte("#!/bin/sh\necho \"$* $(cat)\"; exit 2\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := run(); got != "--agent codex payload\n" {
			t.Errorf("the hook printed %q", got)
		}
		if !spelled.runs(inSh, installd.Hooks[0]) {
			t.Errorf("an upgrade would not respell %s", inSh)
		}
	}
}
