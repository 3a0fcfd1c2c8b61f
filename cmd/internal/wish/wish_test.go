package wish

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/digest"
)

// quotes makes each text a session of its own. One that begins with "!" reads like a standing wish.
func quotes(texts ...string) (all []Quote) {
	for i, typed := range texts {
		typed, standing := strings.CutPrefix(typed, "!")
		all = append(all, Quote{Instruction: digest.Instruction{Text: typed, Standing: standing}, Session: fmt.Sprint(i), Time: time.Unix(int64(i), 0)})
	}
	return all
}

func TestFind(t *testing.T) {
	for name, c := range map[string]struct {
		quotes []Quote
		want   string
	}{
		"said once":           {quotes("Port the quince importer to the queue"), ""},
		"one word differs":    {quotes("Port the quince importer to the queue", "Port the medlar importer to the queue"), ""},
		"a number differs":    {quotes("Work on item 1 of the list", "Work on item 1 of the list 2"), ""},
		"its own opposite":    {quotes("Indent the files with tabs", "Do not indent the files with tabs"), ""},
		"said again":          {quotes("Nunca altere a tabela marmelo.", "Já disse: nunca altere a tabela marmelo!"), "2×Já disse: nunca altere a tabela marmelo!"},
		"again, with no gaps": {quotes("本番のテーブルは変更しないでください。", "だから本番のテーブルは変更しないでください"), "2×だから本番のテーブルは変更しないでください"},
		"neither replaces":    {quotes("!Always run the linter first.", "!Always run the tests first."), "1×Always run the linter first.|1×Always run the tests first."},
		"taken back":          {quotes("!Indent quince files with tabs.", "Paint the walls", "Forget tabs in quince files."), "1×Indent quince files with tabs.→Forget tabs in quince files."},
	} {
		var got []string
		for _, w := range Find(c.quotes, nil) {
			line := fmt.Sprint(w.Times, "×", w.Text)
			for _, later := range w.Later {
				line += "→" + later.Text
			}
			got = append(got, line)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestAClosedWishStaysClosed(t *testing.T) {
	closed := map[string]time.Time{Key("never touch the table"): time.Unix(1, 0)}
	if found := Find(quotes("!Never touch the table.", "!Never touch the index."), closed); len(found) != 1 || !strings.Contains(found[0].Text, "index") {
		t.Errorf("%+v", found)
	}
}
