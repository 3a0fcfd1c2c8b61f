package record_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// fakeAgent reads the format of package transcript, and knows of no other file.
type fakeAgent struct{ agent.Agent }

func (fakeAgent) Traits() agent.Traits { return agent.Traits{} }

func (fakeAgent) Transcripts(agent.Query) []agent.Transcript { return nil }

func (fakeAgent) Read(r io.Reader, c *transcript.Cursor, visit func(transcript.Event) bool) error {
	return transcript.Read(r, c, visit)
}

func TestSessionEndHasLimitsWithinTheAgents(t *testing.T) {
	limits := project.LimitsFor(agent.SessionEnd)
	if limits.CatchUp == 0 || limits.CatchUp+limits.Timeout >= 1500*time.Millisecond {
		t.Errorf("the limits are %+v", limits)
	}
}

func TestCatchUpStopsAtItsLimitAndGoesOnLater(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a1.jsonl")
	turn := `{"type":"user","message":{"content":"go on"},"padding":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	const turns = 20
	if err := os.WriteFile(path, []byte(strings.Repeat(turn, turns)), 0o600); err != nil {
		t.Fatal(err)
	}
	requestsRead := func(limit time.Duration) int {
		p, err := project.Open(project.Options{
			Session: "a1", Agent: fakeAgent{}, Agents: agent.All{fakeAgent{}},
			Env: agent.Env{ProjectDir: dir}, Hook: agent.Hook{Session: "a1", Transcript: path},
			Home: home.Home{Dir: t.TempDir()}, Settings: &project.Settings{Archive: true}, Limits: project.Limits{CatchUp: limit},
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		state, err := record.Update(p, "a1", func(r *record.Recorder) error { return r.CatchUp(nil) })
		if err != nil {
			t.Fatal(err)
		}
		return state.Requests
	}
	if n := requestsRead(time.Nanosecond); n == 0 || n >= turns {
		t.Errorf("out of time, it read %d of %d requests", n, turns)
	}
	if n := requestsRead(0); n != turns {
		t.Errorf("with no limit, it went on to %d of %d requests", n, turns)
	}
}
