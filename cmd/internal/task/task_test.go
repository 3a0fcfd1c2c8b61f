package task

import (
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

func sample() []*Task {
	work := func(id, branch, subject string, at int64) archive.TaskPointer {
		return archive.TaskPointer{ID: id, Session: "session-" + id, Branch: branch, Subject: subject, Time: time.Unix(at, 0), Count: 1}
	}
	return List(
		[]archive.TaskPointer{work("a", "main", "Mend the lexer. It drops rows.", 1), work("b", "refunds", "", 2), work("c", "refunds", "", 3), work("d", "main", "", 4)},
		[]sessionlog.Mark{{Task: "d", Done: true, Time: time.Unix(6, 0)}, {Task: "d", Name: "-急ぎ/fix", Time: time.Unix(5, 0)}, {Task: "unused"}})
}

func TestList(t *testing.T) {
	var got []string
	for _, task := range sample() {
		got = append(got, task.Name+":"+task.State)
	}
	if want := "-急ぎ/fix:done|refunds (2):open|refunds:open|Mend the lexer:open"; strings.Join(got, "|") != want {
		t.Errorf("%q", got)
	}
}

func TestFind(t *testing.T) {
	for name, want := range map[string]string{"mend": "a", "REFUNDS": "b", "refunds (": "c", "-急": "d", "session-c": "c", "ref": "could be", "x": "there are"} {
		found, err := Find(sample(), name)
		if (err == nil && found.ID != want) || (err != nil && (len(want) == 1 || !strings.Contains(err.Error(), want))) {
			t.Errorf("%s: %+v, %v", name, found, err)
		}
	}
}
