package digest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

func ran(command, output string) transcript.Event {
	return transcript.Event{Kind: transcript.Result, Text: output, Tool: &transcript.Tool{Name: "Bash", Action: transcript.RunShell, Command: command, Outcome: transcript.Succeeded}}
}

func editOf(path string, outcome transcript.Outcome) transcript.Event {
	return transcript.Event{Kind: transcript.Result, Dir: "/app", Tool: &transcript.Tool{Name: "Edit", Action: transcript.EditFile, Path: path, Outcome: outcome}}
}

func TestLongSessionKeepsFirstAndLatest(t *testing.T) {
	var d Digest
	for i := range 5000 {
		d.Add(transcript.Event{Kind: transcript.Request, Text: fmt.Sprint(i, " ", strings.Repeat("word ", 400), "the point")})
	}
	first := d.Requests[0].Text
	second := d.Requests[1].Text
	latest := d.Requests[len(d.Requests)-1].Text
	if len(d.Requests)+d.Omitted != 5000 || !strings.HasPrefix(first, "0 ") || !strings.HasPrefix(latest, "4999 ") ||
		len(second) > requestBytes || len(latest) <= requestBytes || !strings.HasSuffix(second, "the point") {
		t.Errorf("%d kept, %d omitted:\n%s\n%s\n%s", len(d.Requests), d.Omitted, first, second, latest)
	}
}

func TestWhatASessionIsForOutranksLaterRequests(t *testing.T) {
	for _, before := range [][]string{nil, {"hi"}, {"/tools:brainstorm"}, {"$plan", "go"}} {
		var d Digest
		for _, request := range append(before, "Add a hook for the end of a session") {
			d.Add(transcript.Event{Kind: transcript.Request, Text: request})
		}
		for i := range 40 {
			d.Add(transcript.Event{Kind: transcript.Request, Text: fmt.Sprint("Now rename the function number ", i)})
		}
		account := d.Account()
		purpose := account[len(before)].Excerpts[0]
		later := account[len(before)+20].Excerpts[0]
		if purpose.Worth <= later.Worth {
			t.Errorf("after %q, %+v ranks below %+v", before, purpose, later)
		}
	}
}

func TestSecretsGoBeforeShortening(t *testing.T) {
	for padding := 700; padding < 850; padding++ {
		var d Digest
		d.Add(transcript.Event{Kind: transcript.Request, Text: strings.Repeat("x", padding) + " ghp_" + strings.Repeat("Z9", 18) + " " + strings.Repeat("y", 2000)})
		if strings.Contains(d.Markdown(), "Z9") {
			t.Fatalf("part of the token is left: %s", d.Markdown())
		}
	}
}

func TestAFirstLineOfAnyLength(t *testing.T) {
	for length := 1; length < 2*longSentence; length++ {
		var d Digest
		d.Add(transcript.Event{Kind: transcript.Request, Text: strings.Repeat("x", length) + "\nMend the lexer. Then test it."})
		if got := d.Markdown(); !strings.Contains(got, "Mend the lexer. Then test it.") {
			t.Errorf("after %d characters, the second line is lost: %s", length, got)
		}
	}
}

func FuzzAdd(f *testing.F) {
	f.Add("cd a; make check | tail -3 &", "# Plan\n\n- Never use cgo. I chose X because Y.\n```go\nx := 1\n```\n| a | b |\n**Why:** 遅い。 It failed.")
	f.Add("go test ./... && git commit -m \"a b\" <<'EOF'\nx\nEOF", "[main abc1234] a b")
	f.Fuzz(func(t *testing.T, command, text string) {
		var d Digest
		for _, kind := range []transcript.Kind{transcript.Summary, transcript.Reply, transcript.Request} {
			d.Add(transcript.Event{Kind: kind, Text: text})
		}
		d.Add(ran(command, text))
		d.Add(editOf(text, transcript.Succeeded))
		d.Add(transcript.Event{Kind: transcript.Reply, Text: text})
		if h := d.Highlights(); strings.Contains(h.Subject+h.Outcome, "\n") {
			t.Errorf("a highlight has two lines: %+v", h)
		}
		for line := range strings.Lines(d.Markdown()) {
			isQuote := strings.HasPrefix(line, Indent) || strings.HasPrefix(strings.TrimLeft(line, " "), "- ")
			if line != "\n" && !isQuote && !strings.HasPrefix(line, "### ") {
				t.Errorf("text broke out of its line: %q", line)
			}
		}
	})
}
