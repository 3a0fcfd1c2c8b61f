package codex

import (
	"strings"
	"testing"
)

func TestRunsOnce(t *testing.T) {
	for line, want := range map[string]bool{
		"codex exec hello": true, "codex e -": true, "codex -c a=b --yolo exec resume --last": true,
		"codex": false, "codex --profile exec": false, "codex app-server": false, "codex resume exec": false,
	} {
		if got := runsOnce(strings.Fields(line)); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
