package seal_test

import (
	"fmt"

	"github.com/handoff-toolkit/handoff/pkg/seal"
)

func Example() {
	key := []byte("the content of handoff_secret")
	doc := seal.Sign(key, "# A handoff\n")
	fmt.Println(seal.Verify(key, doc))
	fmt.Println(seal.Verify(key, "Edited.\n"+doc))
	// Output:
	// <nil>
	// it was edited after it was sealed, or sealed with another key
}
