package hook

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Hooks run handoff-sync as a process of its own, which may outlive them. It has no terminal, so nothing can ask for a password.

// pullWait is how long a start waits for the remote, which leaves the briefing time within three seconds.
const pullWait = 2700 * time.Millisecond

func startSync(p *project.Project, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(self), "handoff-sync"+filepath.Ext(self)), args...)
	cmd.Dir = p.Home.SyncPath("")
	sys.Detach(cmd)
	return cmd, cmd.Start()
}

// pushLater does not wait.
func pushLater(p *project.Project) {
	if !p.Home.SyncsHandsFree() {
		return
	}
	if _, err := startSync(p, "--after-turn"); err != nil {
		p.Report.TellOnce("this turn was not synced: " + err.Error() + ". Run handoff-install again")
	}
}

// pull returns a warning if the briefing may lack another machine's work.
func pull(p *project.Project) (warning string) {
	const anyway = "; this is what was here already"
	if !p.Home.SyncsHandsFree() || p.Sandboxed() {
		return ""
	}
	cmd, err := startSync(p, "--at-start")
	if err != nil {
		return "sync could not start (" + err.Error() + ")" + anyway
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err = <-done:
	case <-time.After(pullWait):
		return "sync did not finish in time, and goes on in the background" + anyway
	}
	last := p.Home.LastSync()
	if err != nil {
		return "sync failed (" + text.Clip(cmp.Or(last.Error, err.Error()), 250) + ")" + anyway
	}
	return strings.Join(last.Notices, "; ")
}
