package text_test

import (
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

func TestHead(t *testing.T) {
	for _, c := range []struct {
		s    string
		n    int
		want string
	}{
		{"abc", 3, "abc"},
		{"abc", 0, ""},
		{"a😀b", 4, "a"},
		{"a😀b", 5, "a😀"},
		{"😀", 3, ""},
		{"a\x9a\x9a\x9a\x9a\x9a", 5, "a\x9a\x9a\x9a\x9a"}, // a caller that takes heads until none is left must get some
	} {
		if got := text.Head(c.s, c.n); got != c.want {
			t.Errorf("Head(%q, %d) = %q, want %q", c.s, c.n, got, c.want)
		}
	}
}
