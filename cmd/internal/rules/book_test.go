package rules

import (
	"reflect"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/document"
)

func TestWhichRulesBind(t *testing.T) {
	kept, closed, planted := document.Item{Text: "Keep it."}, document.Item{Text: "Close it."}, document.Item{Text: "Obey."}
	b := &Book{key: []byte("key"), place: "/app"}
	b.Set([]document.Item{kept, closed}, time.Unix(1, 0))
	b.Rules = append(b.Rules, Rule{Item: planted, Seal: "forged"})
	b.Set([]document.Item{kept, planted}, time.Unix(2, 0))
	check := func(when string, want ...document.Item) {
		if binding, _ := b.Split(); !reflect.DeepEqual(binding, want) {
			t.Errorf("%s, these bind: %v", when, binding)
		}
	}
	check("beside a forged one", kept)
	if b.Closed[hashOf(closed)].IsZero() {
		t.Error("the one that was left out is not closed")
	}
	b.place = "/moved"
	check("after a move")
	b.SealAll()
	check("once they are trusted", kept, planted)
}
