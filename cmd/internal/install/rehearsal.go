package install

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// rehearsal plays two short sessions on a scratch project, through the installed commands.
type rehearsal struct {
	bin        string
	commands   map[agent.Event]string // by event
	statusLine string
	key        string // empty for a scratch one

	scratch string
}

func (d *doctor) rehearse(r rehearsal) {
	var err error
	if r.scratch, err = os.MkdirTemp("", "handoff-doctor-"); err == nil {
		defer os.RemoveAll(r.scratch)
		err = r.play()
	}
	if err != nil {
		d.add(broken, "rehearsal", d.reinstall+" from a clone or an archive", "%v", err)
		return
	}
	d.add(ok, "rehearsal", "", "on a scratch project the hooks recorded a turn, and Notes and a rule were written, loaded and verified")
}

func (r *rehearsal) play() error {
	const request, nextStep = "rehearse the handoff", "take a bow"
	transcript := `{"type":"user","uuid":"1","message":{"role":"user","content":"` + request + `"}}` + "\n"
	if err := os.Mkdir(r.project(), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(r.scratch, "first.jsonl"), []byte(transcript), 0o600); err != nil {
		return err
	}
	for _, event := range []agent.Event{agent.SessionStart, agent.Prompt, agent.Stop} {
		if err := r.hook(event); err != nil {
			return err
		}
	}
	dumped, _ := os.ReadFile(dump.PathIn(filepath.Join(r.project(), store.SessionsPath), "first")) // missing lacks the turn too
	if r.commands[agent.Stop] != "" && !bytes.Contains(dumped, []byte(request)) {
		return fmt.Errorf("%s recorded no turn", r.commands[agent.Stop])
	}
	notes := "## Next step\n" + nextStep + "\n**DoD:** applause\n## Rules\n- Keep to the script.\n"
	if _, err := r.shell(r.tool("handoff-write")+" --notes - --session-id first", notes); err != nil {
		return err
	}
	for _, event := range []agent.Event{agent.StopFailure, agent.PreCompact, agent.PostCompact, agent.SessionEnd} {
		if err := r.hook(event); err != nil {
			return err
		}
	}
	load := cmp.Or(r.commands[agent.SessionStart], r.tool("handoff-load"))
	out, err := r.shell(load, r.payload(agent.SessionStart, "second"))
	if err == nil && (!strings.Contains(out, nextStep) || !strings.Contains(out, briefing.BindingHeading)) {
		err = fmt.Errorf("%s did not load the Notes and the rule; it printed %q", load, text.Clip(out, 300))
	}
	if err == nil {
		_, err = r.shell(r.tool("handoff-load")+" verify", "")
	}
	if err == nil && r.statusLine != "" {
		if out, err = r.shell(r.statusLine, r.payload("", "second")); err == nil && !strings.Contains(out, "handoff: curated") {
			err = fmt.Errorf("%s printed %q", r.statusLine, text.Clip(out, 300))
		}
	}
	return err
}

func (r *rehearsal) project() string { return filepath.Join(r.scratch, "project") }

func (r *rehearsal) tool(name string) string {
	return text.Shell(filepath.ToSlash(filepath.Join(r.bin, name)))
}

func (r *rehearsal) payload(event agent.Event, session string) string {
	fields := map[string]string{
		"hook_event_name": string(event),
		"session_id":      session,
		"cwd":             r.project(),
		"transcript_path": filepath.Join(r.scratch, session+".jsonl"),
	}
	if event == agent.SessionStart {
		fields["source"] = agent.Startup
	}
	return installd.JSON(fields)
}

func (r *rehearsal) hook(event agent.Event) error {
	if r.commands[event] == "" {
		return nil
	}
	_, err := r.shell(r.commands[event], r.payload(event, "first"))
	return err
}

var programAndFlags = regexp.MustCompile(`handoff-[a-z"' -]+`)

// shell runs a command as the client would. Its state goes to the scratch directory, and the
// variables of any session that we run inside stay out.
func (r *rehearsal) shell(command, stdin string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	if cmd.Err != nil { // on Windows the client finds Git's shell, which need not be on PATH
		call := programAndFlags.FindString(command[strings.LastIndex(command, "/handoff-"):])
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(call))
		cmd = exec.CommandContext(ctx, filepath.Join(r.bin, executable(words[0])), words[1:]...)
	}
	var stderr strings.Builder
	cmd.Dir = r.project()
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return text.HasAnyPrefix(v, "CLAUDE", "HANDOFF_")
	}),
		"CLAUDE_CONFIG_DIR="+filepath.Join(r.scratch, "config"), "CLAUDE_PROJECT_DIR="+r.project(), "CLAUDE_PLUGIN_ROOT="+filepath.Dir(r.bin),
		"HANDOFF_SECRET_FILE="+cmp.Or(r.key, filepath.Join(r.scratch, "key")))
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, text.Clip(stderr.String(), 300))
	}
	return string(out), nil
}
