package sessions

import "testing"

func TestComplete(t *testing.T) {
	ids := []string{"abcd", "abcd1", "abcd2", "wxyz9", "wxyz9"}
	for start, want := range map[string]string{"abcd": "abcd", "wxyz": "wxyz9", "wxy": "wxy", "none": "none"} {
		if got, err := Complete(start, ids); got != want || err != nil {
			t.Errorf("%s: %q, %v", start, got, err)
		}
	}
	if _, err := Complete("abcd", ids[1:]); err == nil {
		t.Error("a start that two ids have was taken")
	}
}
