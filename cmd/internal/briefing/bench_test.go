package briefing_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// turns returns a long session's requests and answers.
func turns(count int) (events []transcript.Event) {
	words := strings.Fields("the parser now keeps empty rows and a test covers it so next we should look at how retries behave when token limits apply")
	random := rand.New(rand.NewPCG(1, 2))
	say := func(kind transcript.Kind, size int) {
		said := ""
		for len(said) < size {
			said += words[random.IntN(len(words))] + " "
		}
		events = append(events, transcript.Event{Kind: kind, Text: said + "."})
	}
	for range count {
		say(transcript.Request, 150)
		say(transcript.Reply, 800)
	}
	return events
}

func fold(events []transcript.Event) *digest.Digest {
	d := &digest.Digest{}
	for _, e := range events {
		d.AddTrimmed(e)
	}
	return d
}

func BenchmarkFold(b *testing.B) {
	events := turns(5000)
	for b.Loop() {
		fold(events)
	}
}

func BenchmarkRender(b *testing.B) {
	d := fold(turns(5000))
	for b.Loop() {
		briefing.Render(&briefing.Input{Room: briefing.Usual(), Reports: reportOn(d)})
	}
}

func BenchmarkMarkdown(b *testing.B) {
	d := fold(turns(5000))
	for b.Loop() {
		_ = d.Markdown()
	}
}
