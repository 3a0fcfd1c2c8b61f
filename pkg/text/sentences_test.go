package text_test

import (
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

func TestSentences(t *testing.T) {
	for line, want := range map[string]string{
		"It fails. See a.go, e.g. Parse. Why?": "It fails.|See a.go, e.g. Parse.|Why?",
		"1. Run `a. B` first. then stop":       "1. Run `a. B` first.|then stop",
		`He said "stop." It stopped... Good`:   `He said "stop."|It stopped... Good`,
		"調べました。削除しますか？はい":                      "調べました。|削除しますか？|はい",
		"Это не работает. Причина в кэше.":     "Это не работает.|Причина в кэше.",
	} {
		if got := strings.Join(text.Sentences(line), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
