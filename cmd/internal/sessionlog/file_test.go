package sessionlog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

func appendRequests(t *testing.T, path string, from, to int) {
	t.Helper()
	f, err := OpenFile(path, "s", time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for i := from; i < to; i++ {
		f.Add(Line{Event: &transcript.Event{Kind: transcript.Request, Text: fmt.Sprint("request ", i), Dir: "/app"}})
	}
	if err := f.Commit(); err != nil {
		t.Fatal(err)
	}
}

func TestACutLogKeepsWhatWasCommitted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendRequests(t, path, 0, 2)
	committed := sys.Size(path)
	appendRequests(t, path, 2, 4)
	whole, _, _ := sys.Read(path, 1<<20)
	for cut := committed; cut < int64(len(whole)); cut += 7 {
		if err := os.WriteFile(path, []byte(whole[:cut]), 0o600); err != nil {
			t.Fatal(err)
		}
		appendRequests(t, path, 9, 10)
		got := ""
		_, damaged, err := Read(path, 0, func(line Line) { got += line.Event.Text + line.Event.Dir + " " })
		if got != "request 0/app request 1/app request 9/app " || damaged > 0 || err != nil {
			t.Fatalf("cut at %d: %q, %d damaged, %v", cut, got, damaged, err)
		}
	}
}

func TestTheCacheChangesNoFact(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	for round := range 4 {
		appendRequests(t, path, 400*round, 400*(round+1))
		cached, err := Fold(path, filepath.Join(dir, "cache"))
		fresh, freshErr := Fold(path, filepath.Join(t.TempDir(), "cache"))
		if err = cmp.Or(err, freshErr); err != nil || cached.Digest.Markdown() != fresh.Digest.Markdown() {
			t.Fatalf("round %d differs: %v", round, err)
		}
	}
	if !sys.Exists(filepath.Join(dir, "cache")) {
		t.Error("no cache was written")
	}
}
