package query_test

import (
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/query"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ typed, terms, phrases string }{
		{"why did we drop the cache?", "drop|cache", ""},
		{"what did we do", "what|did|we|do", ""},
		{`foo* AND NEAR(bar) -baz col:x "odd`, "foo|near|bar|baz|col|x|odd", ""},
		{`fix “Connection   refused” "*"`, "fix|connection|refused", "connection refused"},
		{"parseHTTPReply URLs", "parsehttpreply|urls|parse|http|reply", ""},
		{"数据库 猫 ok", "数 据|据 库|猫|ok", ""},
	} {
		q := query.Parse(c.typed)
		if strings.Join(q.Terms, "|") != c.terms || strings.Join(q.Phrases, "|") != c.phrases {
			t.Errorf("%q gave %q", c.typed, q)
		}
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct{ typed, in, want string }{
		{"dropping caches", "We dropped the cache, not the cat.", "dropped cache"},
		{"parse", "call parseV2 or sparse", "parseV2"},
		{"数据", "数学和数据", "数 据"},
	} {
		var got []string
		for _, m := range query.Parse(c.typed).Matches(c.in) {
			got = append(got, c.in[m.Start:m.End])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q in %q gave %q", c.typed, c.in, got)
		}
	}
}

func TestExcerptHoldsTheRarestWords(t *testing.T) {
	s := "cache " + strings.Repeat("filler ", 50) + "the cache was évicted early " + strings.Repeat("filler ", 50)
	got := query.Parse("cache évicted").Excerpt(s, query.Weights{"cache": 1, "évicted": 3}, 60)
	if want := "…the cache was évicted early filler filler filler…"; got != want {
		t.Errorf("got %q", got)
	}
}
