package migrate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// oldDigest is what version 1 folded a session's events into.
type oldDigest struct {
	Dir      string    `json:"dir"`
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Ending   string    `json:"ending"`
	Omitted  int       `json:"omitted_requests"`
	Requests []struct {
		Text string `json:"text"`
	} `json:"requests"`
	Said []struct {
		By        string `json:"by"`
		Turn      int    `json:"turn"`
		Sentences []struct {
			Text string `json:"text"`
		} `json:"sentences"`
	} `json:"said"`
	Reply     string `json:"reply"`
	LastWords string `json:"last_words"`

	Decisions []string `json:"decisions"`
	Files     []struct {
		Path string `json:"path"`
	} `json:"files"`
	Commits      []transcript.Commit `json:"commits"`
	PullRequests []string            `json:"pull_requests"`
	Todos        []transcript.Todo   `json:"todos"`
	Plan         string              `json:"plan_file"`
	Check        *struct {
		Command     string `json:"command"`
		Output      string `json:"output"`
		Failed      bool   `json:"failed"`
		Unknown     bool   `json:"outcome_unknown"`
		Masked      bool   `json:"masked"`
		EditsFollow bool   `json:"edits_follow"`
	} `json:"last_check"`
}

// events returns some that come to the same.
func (d *oldDigest) events() (events []transcript.Event) {
	convert := func(all []transcript.Event) (converted []transcript.Event) {
		for _, e := range all {
			e.Dir = d.Dir
			e.Time = cmp.Or(e.Time, d.End)
			converted = append(converted, convertEvent(e)...)
		}
		return converted
	}
	return withFacts(convert(d.words()), convert(d.facts()))
}

func (d *oldDigest) words() (words []transcript.Event) {
	for i, request := range d.Requests {
		turn := i + 1 + min(i, 1)*d.Omitted
		words = append(words, transcript.Event{Kind: transcript.Request, Text: request.Text, Time: d.Start})
		for _, m := range d.Said {
			var sentences []string
			for _, s := range m.Sentences {
				sentences = append(sentences, s.Text)
			}
			if m.Turn == turn && text.InList("model answer", m.By) {
				words = append(words, transcript.Event{
					Kind:    transcript.Reply,
					Text:    strings.Join(sentences, "\n"),
					MidTurn: m.By == "model",
				})
			}
		}
	}
	if len(d.Said) == 0 { // the first release kept only the last replies
		replies := []transcript.Event{{Kind: transcript.Reply, Text: d.Reply}, {Kind: transcript.Reply, Text: d.LastWords}}
		at := len(words)
		if strings.Contains(d.Ending, "no reply") {
			at = max(0, at-1)
		}
		words = slices.Insert(words, at, replies...)
	}
	if strings.Contains(d.Ending, "middle of a turn") {
		words = append(words, transcript.Event{Kind: transcript.Call})
	}
	return words
}

func (d *oldDigest) facts() (facts []transcript.Event) {
	add := func(tool transcript.Tool, output string) {
		tool.Outcome = cmp.Or(tool.Outcome, transcript.Succeeded)
		facts = append(facts, transcript.Event{Kind: transcript.Result, Tool: &tool, Text: output})
	}
	for _, decision := range d.Decisions {
		if question, answer, asked := strings.Cut(decision, " → "); asked {
			add(transcript.Tool{Action: transcript.AskUser, Answers: []transcript.Answer{{Question: question, Answer: answer}}}, "")
		} else if plan := text.Between(decision, `approved the plan "`, `"`); plan != "" {
			add(transcript.Tool{Action: transcript.ProposePlan, Subject: plan}, "")
		} else if call, denied := strings.CutPrefix(decision, "denied "); denied {
			call, reason, _ := strings.Cut(call, ", saying: ")
			add(transcript.Tool{Subject: call, Outcome: transcript.Denied}, reason)
		}
	}
	for _, f := range d.Files {
		add(transcript.Tool{Action: transcript.EditFile, Path: f.Path}, "")
	}
	for _, c := range d.Commits {
		add(transcript.Tool{Action: "commit", Commit: c.Hash, Subject: c.Subject, Path: c.Dir}, "")
	}
	if c := d.Check; c != nil {
		check := transcript.Tool{Action: transcript.RunShell, Command: redact.Text(c.Command)}
		check.Shell = &transcript.Shell{
			Check:        check.Command,
			Masked:       c.Masked || strings.ContainsAny(c.Command, "|;"),
			Detached:     c.Unknown,
			ChangesAfter: c.EditsFollow,
		}
		if c.Failed {
			check.Outcome = transcript.Failed
		}
		add(check, c.Output)
	}
	if len(d.Todos) > 0 {
		add(transcript.Tool{Action: transcript.SetTodos, Todos: d.Todos}, "")
	}
	for _, url := range d.PullRequests {
		facts = append(facts, transcript.Event{Kind: transcript.PullRequest, Text: url})
	}
	return append(facts, transcript.Event{Kind: transcript.Plan, Text: d.Plan})
}
