package claudecode_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/agent/claudecode"
)

func TestCompaction(t *testing.T) {
	const model = "claude-opus-5-5"
	const perModel = `{"autoCompactWindow":500000,"modelSettings":{"claude-opus-5-5":{"autoCompactWindow":300000}}}`
	for _, c := range []struct {
		name, model, users, projects string
		variables                    map[string]string
		want                         agent.Compaction
	}{
		{name: "a model that waits for the API to refuse", model: "claude-sonnet-4-5"},
		{name: "nothing set", model: model, want: agent.Compaction{Usual: 400_000, Reserve: 33_000}},
		{name: "a model that compacts early by itself", model: "claude-opus-5-6[1m]", want: agent.Compaction{Usual: 400_000, Reserve: 33_000}},
		{name: "set for this model", model: model + "[1m]", users: perModel, want: agent.Compaction{Window: 300_000, Usual: 400_000, Reserve: 33_000}},
		{name: "set for another", model: "claude-sonnet-5", users: perModel, want: agent.Compaction{Window: 500_000, Usual: 400_000, Reserve: 33_000}},
		{name: "saved on Windows", model: model, users: "\ufeff" + perModel + "\r\n", want: agent.Compaction{Window: 300_000, Usual: 400_000, Reserve: 33_000}},
		{
			name: "the project's wins", model: model, users: perModel, projects: `{"autoCompactWindow":150000}`,
			want: agent.Compaction{Window: 150_000, Usual: 400_000, Reserve: 33_000},
		},
		{
			name: "variables win", model: model, users: perModel,
			variables: map[string]string{"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "120000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "33"},
			want:      agent.Compaction{Window: 120_000, Percent: 33, Reserve: 20_000},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := settingsIn(t, t.TempDir(), c.users)
			root := filepath.Dir(settingsIn(t, t.TempDir(), c.projects))
			claude := claudecode.New(func(name string) string { return c.variables[name] }, config)
			if got := claude.Compaction(root, c.model); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

// settingsIn makes a .claude directory that holds settings, and returns it.
func settingsIn(t *testing.T, parent, settings string) string {
	t.Helper()
	dir := filepath.Join(parent, ".claude")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "settings.json"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}
