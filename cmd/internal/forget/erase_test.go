package forget

import (
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/document"
)

func TestWhichHandoffsStay(t *testing.T) {
	e := &eraser{
		tombstones: map[string]policy.Tombstone{"gone": {Forgotten: time.Unix(5, 0)}},
		touched:    map[string]bool{"fork": true},
	}
	for name, c := range map[string]struct {
		doc            document.Document
		stays, changed bool
	}{
		"the forgotten session's":  {doc: document.Document{Session: "gone", Notes: "x", Time: time.Unix(4, 0)}},
		"one that it wrote since":  {doc: document.Document{Session: "gone", Notes: "x", Time: time.Unix(6, 0)}, stays: true},
		"another's":                {doc: document.Document{Session: "other", Observed: "x"}, stays: true},
		"a fork's report":          {doc: document.Document{Session: "fork", Observed: "x"}},
		"a fork's Notes, less one": {doc: document.Document{Session: "fork", Notes: "x", Observed: "x"}, stays: true, changed: true},
	} {
		if stays, changed := e.inHandoff(&policy.Checkout{}, &store.Handoff{Document: &c.doc}); stays != c.stays || changed != c.changed {
			t.Errorf("%s: stays %t, changed %t", name, stays, changed)
		}
	}
}
