package digest

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const pendingBytes = 700

// addSummary takes a compaction summary. What it says of the past is used only if the transcript
// begins with it, since otherwise the session's own words are there.
func addSummary(d *Digest, summary string) {
	for _, closing := range []string{
		"If you need specific details from before compaction", "Please continue the conversation from",
		"Continue the conversation from where", "The messages after this summary", "</summary>",
	} {
		summary, _, _ = strings.Cut(summary, closing)
	}
	if !strings.HasPrefix(summary, "This session is being continued") {
		d.Pending = short(summary, pendingBytes)
		return
	}
	_, summary, _ = strings.Cut(summary, "\n")
	for _, opening := range []string{"</analysis>", "<summary>", "Summary:"} {
		if _, rest, found := strings.Cut(summary, opening); found {
			summary = rest
		}
	}
	past := summary
	d.Pending = lastSentences(text.Line(summary), pendingBytes)
	if i := strings.LastIndex(summary, "Pending Tasks"); i >= 0 {
		past = summary[:i]
		pending, _, _ := strings.Cut(summary[i:], "\n8.")
		if j := strings.LastIndex(summary, "Next Step"); j > i+len(pending) {
			pending += " " + summary[j:]
		}
		d.Pending = text.Opening(text.Line(pending), pendingBytes)
	}
	if d.Messages == 0 && past != summary {
		say(d, Summariser, past)
	}
}
