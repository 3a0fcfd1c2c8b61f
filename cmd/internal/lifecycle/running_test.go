package lifecycle

import (
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

func TestPause(t *testing.T) {
	server := agent.Traits{SharesProcess: true}
	silent := agent.Traits{StopsSilently: true}
	for name, c := range map[string]struct {
		traits agent.Traits
		busy   bool
		last   transcript.Kind
		want   sessionlog.Phase
	}{
		"an open terminal":        {want: sessionlog.Running},
		"a usage limit":           {busy: true, last: transcript.APIError, want: sessionlog.AtLimit},
		"idle in a server":        {traits: server, want: sessionlog.Idle},
		"at work in a server":     {traits: server, busy: true, want: sessionlog.Running},
		"interrupted in a server": {traits: server, busy: true, last: transcript.Interrupt, want: sessionlog.Idle},
		"silent in mid-turn":      {traits: silent, busy: true, want: sessionlog.Stalled},
		"silent between turns":    {traits: silent, want: sessionlog.Running},
	} {
		if got := pause(c.traits, c.busy, c.last); got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestSessionOfProcess(t *testing.T) {
	state := func(id string, pid int, phase sessionlog.Phase, at int64) sessionlog.State {
		return sessionlog.State{ID: id, PID: pid, Attached: time.Unix(at, 0), Status: sessionlog.Status{Phase: phase}}
	}
	states := sessionlog.States{
		state("earlier", 1, sessionlog.Running, 1), state("open", 1, sessionlog.Stalled, 2),
		state("ended", 1, sessionlog.Ended, 3), state("other", 2, sessionlog.Running, 4),
	}
	if got := SessionOfProcess(states, 1, ""); got != "open" {
		t.Errorf("it chose %q", got)
	}
}
