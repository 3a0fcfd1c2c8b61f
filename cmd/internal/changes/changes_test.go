package changes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/pkg/digest"
)

func TestWhichChangesAreTheSessions(t *testing.T) {
	root := t.TempDir()
	status := &repo.Status{}
	for _, name := range []string{"old", "touched", "edited", "new"} {
		status.Changes = append(status.Changes, repo.Change{Path: name})
		if err := os.WriteFile(filepath.Join(root, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"old", "edited"} {
		if err := os.Chtimes(filepath.Join(root, name), time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
	}
	dirty := map[string]string{"old": stamp(root, "old"), "edited": stamp(root, "edited"), "touched": "otherwise"}
	for name, baseline := range map[string]*sessionlog.Baseline{"by its baseline": {Dirty: dirty}, "by file times": {}} {
		c := comparison{git: &repo.Asker{Root: root}, period: period{time.Unix(2, 0), time.Now().Add(time.Hour)}}
		c.Session = Session{Digest: &digest.Digest{Files: []digest.File{{Path: "edited"}}}, Baseline: baseline}
		if got := strings.Join(c.uncommitted(status), " "); got != "touched edited new" {
			t.Errorf("%s: %s", name, got)
		}
	}
}
