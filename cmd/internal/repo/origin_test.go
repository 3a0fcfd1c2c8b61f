package repo

import "testing"

func TestARemoteHasOneSpelling(t *testing.T) {
	want := bareURL("/app", "https://example.com/team/shop")
	for url, same := range map[string]bool{
		"git@example.com:team/shop.git":             true,
		"ssh://git@EXAMPLE.com:2222/team/shop.git/": true,
		"https://me:secret@example.com/team/shop":   true,
		"https://example.com/me/shop":               false,
		"https://example.org/team/shop":             false,
	} {
		if got := bareURL("/app", url); (got == want) != same {
			t.Errorf("%s is %s", url, got)
		}
	}
}
