package digest_test

import (
	"fmt"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

func Example() {
	var d digest.Digest
	// handoff-recover-tail --all --json prints such events.
	d.Add(transcript.Event{Kind: transcript.Request, Text: "Fix the parser"})
	d.Add(transcript.Event{Kind: transcript.Result, Tool: &transcript.Tool{Name: "Edit", Action: transcript.EditFile, Path: "/app/parse.go", Outcome: transcript.Succeeded}})
	d.Resolve([]string{"/app"}, nil)
	fmt.Print(d.Markdown())
	// Output:
	// ### Where it stands
	// - How it ended: it stopped in the middle of a turn
	// - Latest: "Fix the parser"
	//
	// ### Files changed
	// - `parse.go` (edited)
}
