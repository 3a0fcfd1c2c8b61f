package publish

import (
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

func TestWhatTheHistoryMustKeep(t *testing.T) {
	doc := &document.Document{Session: "a", Rules: "- One."}
	for name, c := range map[string]struct {
		old  document.Document
		kept bool
	}{
		"our own snapshot":  {document.Document{Session: "a", Observed: "work"}, false},
		"an empty one":      {document.Document{Session: "b"}, false},
		"another's work":    {document.Document{Session: "b", Observed: "work"}, true},
		"Notes":             {document.Document{Session: "a", Notes: "notes"}, true},
		"rules that differ": {document.Document{Session: "a", Rules: "- Two."}, true},
	} {
		if supersedes(doc, &store.Handoff{Document: &c.old}) == c.kept {
			t.Errorf("%s: kept should be %t", name, c.kept)
		}
	}
}

func TestPublishedMeanwhile(t *testing.T) {
	me := &sessionlog.State{Parent: "loaded", Status: sessionlog.Status{Started: time.Unix(5, 0)}}
	for name, c := range map[string]struct {
		doc  document.Document
		want bool
	}{
		"newer Notes":      {document.Document{Session: "b", Notes: "x", Time: time.Unix(6, 0)}, true},
		"older ones":       {document.Document{Session: "b", Notes: "x", Time: time.Unix(4, 0)}, false},
		"a snapshot":       {document.Document{Session: "b", Time: time.Unix(6, 0)}, false},
		"those it has had": {document.Document{Session: "b", Notes: "x", Time: time.Unix(6, 0), Meta: document.Meta{ID: "loaded"}}, false},
	} {
		if publishedMeanwhile(&store.Handoff{Document: &c.doc}, me) != c.want {
			t.Errorf("%s: it should be %t", name, c.want)
		}
	}
}
