package briefing

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// parseStored reads back the Observed that a document stores, in any release's layout. The facts
// stay as they were written. Files and what was said go into a Digest, to be chosen from again.
func parseStored(markdown string) (facts []digest.Section, d *digest.Digest) {
	d = &digest.Digest{}
	heading := digest.SessionHeading
	for line := range strings.Lines(markdown) {
		line = strings.TrimSpace(line)
		if title, ok := strings.CutPrefix(line, "### "); ok {
			heading = title
			continue
		}
		fact := strings.TrimPrefix(line, "- ")
		switch {
		case fact == "":
		case strings.HasPrefix(heading, "Requests"):
			addBareRequest(d, fact)
		case strings.HasPrefix(heading, "What "):
			addSaid(d, fact)
		default:
			if heading == digest.FilesHeading {
				addFile(d, fact)
			}
			if len(facts) == 0 || facts[len(facts)-1].Heading != heading {
				facts = append(facts, digest.Section{Heading: heading})
			}
			last := &facts[len(facts)-1]
			last.Facts = append(last.Facts, fact)
		}
	}
	return facts, d
}

func addFile(d *digest.Digest, fact string) {
	cut := strings.LastIndex(fact, "` (")
	if cut < 0 {
		return
	}
	f := digest.File{Path: strings.Trim(fact[:cut], "` ")}
	f.State, f.Shell = strings.CutSuffix(strings.TrimSuffix(fact[cut+len("` ("):], ")"), digest.ByShell)
	d.Files = append(d.Files, f)
}

// addBareRequest reads the first release's list of requests, which says nothing of what came of them.
func addBareRequest(d *digest.Digest, fact string) {
	if question, ok := strings.CutPrefix(fact, "in answer to: "); ok && len(d.Requests) > 0 {
		d.Requests[len(d.Requests)-1].Answers = question
	} else if label, request, ok := strings.Cut(fact, `"`); ok {
		d.Requests = append(d.Requests, digest.Request{Text: strings.TrimSuffix(request, `"`), Withdrawn: label == "Withdrawn: "})
	}
}

func addSaid(d *digest.Digest, fact string) {
	label, said, _ := strings.Cut(fact, ": ")
	switch label {
	case "The user", "Latest", "Withdrawn", "Rewound, so undone":
		d.Add(transcript.Event{Kind: transcript.Request, Text: text.Between(said, `"`, `"`), MidTurn: true})
		if n := len(d.Requests); n > 0 {
			d.Requests[n-1].Withdrawn = label == "Withdrawn"
			d.Requests[n-1].Rewound = strings.HasPrefix(label, "Rewound")
		}
	case "The model answered", "End of its last reply", "After that":
		d.Add(transcript.Event{Kind: transcript.Reply, Text: said})
	case "While working":
		d.Add(transcript.Event{Kind: transcript.Reply, Text: said, MidTurn: true})
	default:
		d.Quote(fact)
	}
}
