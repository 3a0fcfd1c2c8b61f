package index_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

func entry(id string, texts ...string) index.Entry {
	e := index.Entry{Session: index.Session{ID: id, Size: 1, Passages: len(texts)}}
	for _, s := range texts {
		e.Rows = append(e.Rows, index.Row{Prose: query.Indexed(s)})
	}
	return e
}

func everything(index.Session) bool { return true }

// Whatever is typed, it is no syntax, and a text is found by its own words.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{`a" OR "b`, "NEAR(a b, 2) NOT c*", "user: ^x {a}: -y", `"" "*" "数据"`, "x\x00y \xff'; DROP TABLE passage"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		q := query.Parse(typed)
		err := index.Use(filepath.Join(t.TempDir(), "index.db"), func(err error) { t.Fatal(err) }, func(ix *index.Index) error {
			if err := ix.Update([]index.Entry{entry("s", typed)}); err != nil {
				return err
			}
			ranked, weights, err := ix.Rank(q, everything)
			isPlain := len(q.Terms) > 0 && len(q.Phrases) == 0 && text.Only(q.Terms[0], "")
			if isPlain && len(ranked) != 1 {
				t.Errorf("%q does not find itself", typed)
			}
			if excerpt := q.Excerpt(typed, weights, 20); len(excerpt) > 20 {
				t.Errorf("the excerpt is %q", excerpt)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestUpdateReplacesASession(t *testing.T) {
	err := index.Use(filepath.Join(t.TempDir(), "a?b#c%20.db"), func(err error) { t.Fatal(err) }, func(ix *index.Index) error {
		grown := entry("s", "alpha", "gamma", "delta")
		if err := ix.Update([]index.Entry{entry("s", "alpha", "beta")}); err != nil {
			return err
		}
		if err := ix.Update([]index.Entry{grown}); err != nil {
			return err
		}
		for word, want := range map[string]string{"alpha": "[0]", "beta": "", "gamma": "[1]", "delta": "[2]"} {
			ranked, _, err := ix.Rank(query.Parse(word), everything)
			got := ""
			for _, r := range ranked {
				for _, p := range r.Best {
					got += fmt.Sprint([]int{p.Number})
				}
			}
			if got != want {
				t.Errorf("%s is in %q (%v)", word, got, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
