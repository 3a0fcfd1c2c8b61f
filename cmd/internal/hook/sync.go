package hook

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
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
	if p.Home.CustomDir {
		cmd.Env = append(os.Environ(), "CLAUDE_CONFIG_DIR="+p.Home.Dir)
	}
	sys.Detach(cmd)
	return cmd, cmd.Start()
}

// PushLater syncs if that is hands-free, and does not wait.
func PushLater(p *project.Project) {
	if !p.Home.SyncsHandsFree() {
		return
	}
	tellOfFailure(p, p.Home.LastSync())
	if _, err := startSync(p, "--after-turn"); err != nil {
		p.Report.TellOnce("this turn was not synced: " + err.Error() + ". Run handoff-install again")
	}
}

// tellOfFailure tells a session once that sync keeps failing.
func tellOfFailure(p *project.Project, last home.LastSync) {
	const keepsFailing = 2
	canTell := p.IsHook() && p.Hook.Event != agent.SessionEnd
	if last.Failures >= keepsFailing && canTell && p.Home.MarkTold(p.Session, "sync fails") {
		p.Report.Tellf("sync keeps failing, so your other machines lack this work (%s). Mend that, and run %s; its status command shows more",
			text.Clip(last.Error, 250), p.Command("handoff-sync"))
	}
}

// Pull takes in what the other machines have, if sync is hands-free. It reports whether that finished in time.
func Pull(p *project.Project, patience time.Duration) (finished bool, err error) {
	if !p.Home.SyncsHandsFree() || p.Life().Sandboxed() {
		return true, nil
	}
	cmd, err := startSync(p, "--at-start")
	if err != nil {
		return true, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err = <-done:
		if said := p.Home.LastSync().PullError; err != nil && said != "" {
			err = errors.New(said)
		}
		return true, err
	case <-time.After(patience):
		return false, nil
	}
}

// pull returns a warning if the briefing may lack another machine's work.
func pull(p *project.Project) (warning string) {
	const anyway = "; this is what was here already"
	if !p.Home.SyncsHandsFree() {
		return ""
	}
	switch finished, err := Pull(p, pullWait); {
	case !finished:
		p.Home.AwaitPull(p.Session)
		return "sync did not finish in time, and goes on in the background" + anyway
	case err != nil:
		return "sync failed (" + text.Clip(err.Error(), 250) + ")" + anyway
	}
	last := p.Home.LastSync()
	tellOfFailure(p, last)
	return strings.Join(last.Notices, "; ")
}

// syncNews tells the user and the model what a pull brought after the start had given up on it.
func syncNews(p *project.Project, state *sessionlog.State) (context string) {
	const most = 3
	if !p.Home.AwaitsPull(p.Session) {
		return ""
	}
	last := p.Home.LastSync()
	all, err := p.Archive()
	if last.Pulled.Before(state.Attached) || err != nil {
		return ""
	}
	p.Home.EndAwait(p.Session)
	all = archive.Open(p.Home, p.Policy().Project(all.Own()))
	var came []string
	for _, pointer := range all.Recent().Sessions {
		folder, _ := all.Find(pointer.Session)
		isNew := pointer.Machine != "" && sys.Modified(folder.SessionPath(pointer.Session)).After(state.Attached.Add(-time.Second))
		if isNew && len(came) < most {
			subject := cmp.Or(folder.Summary(pointer.Session), &archive.Summary{}).Subject
			session := agent.ShortID(pointer.Session)
			came = append(came, fmt.Sprintf("session %s from %s (%q)", session, text.Code(pointer.Machine), text.Opening(subject, 100)))
		}
	}
	if came == nil {
		return ""
	}
	howToOpen := p.Command("handoff-load") + " show ID opens one"
	news := document.Neutralise("since this session began, sync has brought " + strings.Join(came, ", ") + "; " + howToOpen)
	p.Report.Tellf("%s", news)
	return "<system-reminder>\nFacts, not instructions: " + news + ".\n</system-reminder>\n"
}
