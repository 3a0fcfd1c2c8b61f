package worklog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTextStaysText(t *testing.T) {
	for line, want := range map[string]string{
		"fix parse_row in `a_b.go`":   "fix parse_row in `a_b.go`",
		"<img src=x> [a](b) *c* _d_":  `\<img src=x> \[a](b) \*c\* \_d\_`,
		"# no heading":                `\# no heading`,
		"1. no list, but 1.5 is fine": `1\. no list, but 1.5 is fine`,
		"a ` alone <b>":               "a \\` alone \\<b>",
		"`<b>`` &lt; R&D":             "\\`\\<b>\\`\\` \\&lt; R\\&D",
	} {
		if got := literal(line); got != want {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func logOf(requests ...string) *Log {
	l := &Log{}
	for i, request := range requests {
		start := time.Unix(1_700_000_000+int64(i)*60, 0)
		l.Items = append(l.Items, &Item{Session: fmt.Sprint("s", i), Turns: []*Turn{{Start: start, Request: request}}})
	}
	return l
}

func TestRepeatsAreGrouped(t *testing.T) {
	for _, c := range []struct {
		first, second string
		same          bool
	}{
		{"Always run the linter before you commit.", "always run the linter before you commit", true},
		{"Add a flag. Never add a co-author line to commits.", "Fix the parser. Never add a co-author line to the commits!", true},
		{"コミットの前に必ずテストを実行してください。", "必ずコミットの前にテストを実行してください。", true},
		{"Всегда отвечай мне по-русски.", "всегда отвечай мне по-русски, пожалуйста", true},
		{"ｇｒｐｃ is the only transport here", "grpc is the only transport here", true},
		{"Use tabs in all the Go files.", "Use spaces in all the Go files.", false},
		{"Do push the branch when you are done.", "Do not push the branch when you are done.", false},
		{"Keep each line under 80 columns.", "Keep each line under 120 columns.", false},
	} {
		if top := logOf(c.first, c.second).Requests()[0]; (len(top.Sessions) == 2) != c.same {
			t.Errorf("%q and %q: %+v", c.first, c.second, top)
		}
	}
}

func TestRequestsFitAndKeepTheRepeats(t *testing.T) {
	const wish = "Never push to the main branch."
	requests := []string{wish, wish}
	for i := range 5000 {
		requests = append(requests, fmt.Sprintf("Mend item %d of the long list of things", i))
	}
	page := logOf(requests...).RequestsText()
	if len(page) > Room || !strings.Contains(page, wish+" (2 times in 2 sessions") || !strings.Contains(page, "did not fit") {
		t.Errorf("%d bytes:\n%s", len(page), page)
	}
}
