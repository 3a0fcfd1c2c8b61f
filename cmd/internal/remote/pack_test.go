package remote

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"filippo.io/age"
)

func TestAPackOpensOnlyWholeAndWithItsKey(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	other, _ := age.GenerateX25519Identity()
	pack, err := seal(key, header{Machine: "m"}, []byte("entries"))
	if plain, unread := unseal(key, pack); err != nil || unread != nil || !bytes.HasSuffix(plain, []byte("entries")) {
		t.Fatalf("%q, %v, %v", plain, err, unread)
	}
	if _, err := unseal(other, pack); !errors.Is(err, errWrongKey) {
		t.Errorf("another key: %v", err)
	}
	for cut := range pack {
		if _, err := unseal(key, pack[:cut]); err == nil {
			t.Fatalf("its first %d bytes passed", cut)
		}
	}
}

func TestOutdatedMachinesAreNamed(t *testing.T) {
	known := received{Machines: map[string]cursor{"a": {header: header{Name: "old", Format: 1}}, "b": {header: header{Name: "new", Format: version}}}}
	if got := known.outdated(); !slices.Equal(got, []string{"old"}) {
		t.Errorf("%q", got)
	}
}
