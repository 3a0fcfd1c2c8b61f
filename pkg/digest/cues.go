package digest

import (
	"strings"
	"sync"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Cues are what the wording and shape of a sentence suggest about it. The words are English;
// text in any other language is judged by its place and its age alone.
type Cues int

// The cues. States store them, so a new one takes a new bit.
const (
	Cause      Cues = 1 << iota // it gives a reason
	Decision                    // it makes or explains a choice
	State                       // it says what works, fails or remains
	Constraint                  // it asks for something to be so, or not
	Finding                     // it announces what was really the case
	Retraction                  // it takes something back
	Guess
	Narration // it only says what the model is about to do
	DeadEnd   // it tells of something that was tried and failed
	Standing  // it is meant for later sessions too
	Title
	KeySection   // it stands under a heading such as Goal or Decisions
	Fragment     // a table's row or a line of code
	Noise        // all that its message held was logs or code
	Introduction // it ends in a colon, and so needs what follows
)

// Has reports whether c holds any of cues.
func (c Cues) Has(cues Cues) bool { return c&cues != 0 }

// Each phrase matches at the start of a word. One that ends in a space must end a word too.
var phrases = [...]struct {
	cue Cues
	any []string
}{
	{Cause, []string{
		"because", "since ", "root cause", "issue is", "issue was", "problem is", "problem was", "bug is", "bug was", "fix is",
		"fix was", "cause is", "cause was", "error is", "issues are", "found it", "turns out", "caused", "causing", "which means",
		"this means", "so that", "fix:", "fixed ", "wait ", "i notice", "key finding", "my mistake", "is wrong", "due to", "that's why",
	}},
	{Decision, []string{
		"instead", "rather than", "decid", "decision", "chose", "agreed", "going with", "go with", "skip", "keep", "kept",
		"defer", "postpon", "for now", "revert", "switch", "trade-off", "tradeoff", "by design", "on purpose", "intentional",
		"no change", "not valid", "accept", "leave it", "short answer", "verdict", "recommend", "we'll use", "settled on",
	}},
	{State, []string{
		"fail", "pass ", "passes", "passed", "passing", "still ", "not yet", "haven't", "uncommitted", "untracked", "committed",
		"pushed", "remain", "unaddressed", "can't", "cannot", "doesn't", "won't", "never ", "unavailable", "broken",
		"next step", "next up", "left to", "blocked",
	}},
	{Constraint, []string{
		"don't", "dont ", "do not", "never", "always", "must", "should", "only ", "no ", "not ", "please", "prefer", "make sure",
		"user wants", "user clarified", "user answer", "user said", "goal",
	}},
	{Finding, []string{
		"root cause", "real issue", "real problem", "real cause", "real bug", "actual issue", "actual problem", "actual cause",
		"found it", "found the issue", "found the bug", "found the problem", "turns out", "turned out",
	}},
	{Retraction, []string{
		"my mistake", "my bad", "i was wrong", "i was mistaken", "i misread", "i misunderstood", "scratch that", "correction:",
		"that was wrong", "that was incorrect", "i spoke too soon", "i stand corrected",
	}},
	{Guess, []string{
		"might ", "may be", "maybe", "perhaps", "probably", "possibl", "likely", "could be", "i suspect", "i think", "i wonder",
		"seems ", "must be", "what if", "unless ", "hmm",
	}},
	{DeadEnd, []string{
		"didn't work", "did not work", "doesn't work", "does not work", "won't work", "didn't help", "did not help", "dead end",
		"tried ", "reverted", "reverting", "rolled back", "gave up", "abandon", "ruled out", "no effect", "made it worse",
		"not viable", "backed out", "didn't fix", "did not fix",
	}},
	{Standing, []string{
		"never ", "always ", "from now on", "going forward", "in future", "in the future", "every time", "whenever ", "don't ever",
		"do not ever", "under no circumstances", "as a rule", "remember to", "remember that", "at all times",
	}},
}

func cuesOf(sentence string) (cues Cues) {
	index := phraseIndex()
	words := normal(sentence)
	for start := 0; start+3 < len(words); start += strings.IndexByte(words[start:], ' ') + 1 {
		for _, phrase := range index[slotOf(words[start:])] {
			if strings.HasPrefix(words[start:], phrase.text) {
				cues |= phrase.cue
			}
		}
	}
	if strings.HasSuffix(sentence, ":") {
		cues |= Introduction
	}
	if isNarration(words, cues.Has(Introduction)) {
		cues |= Narration
	}
	return cues
}

// phraseIndex files the phrases by their first three bytes, which spares trying each at every word.
var phraseIndex = sync.OnceValue(func() *[256][]cuePhrase {
	index := new([256][]cuePhrase)
	for _, group := range phrases {
		for _, phrase := range group.any {
			index[slotOf(phrase)] = append(index[slotOf(phrase)], cuePhrase{phrase, group.cue})
		}
	}
	return index
})

func slotOf(s string) byte { return s[0]*31 + s[1]*7 + s[2] }

type cuePhrase struct {
	text string
	cue  Cues
}

// normal writes a sentence's English words in lower case, with a space after each.
func normal(sentence string) string {
	b := make([]byte, 0, len(sentence)+1)
	b = append(b, strings.ReplaceAll(sentence, "’", "'")...)
	for i, c := range b {
		switch c {
		case ',', '.', ';', '!', '?', '(', ')', '"':
			b[i] = ' '
		default:
			if 'A' <= c && c <= 'Z' {
				b[i] = c + 'a' - 'A'
			}
		}
	}
	return string(append(b, ' '))
}

func isNarration(words string, introduces bool) bool {
	const fillers = "good great ok okay perfect excellent done now first next also then so alright right and finally"
	rest := strings.TrimSpace(words)
	opensWithNow := false
	for rest != "" {
		word, after, _ := strings.Cut(rest, " ")
		if !text.InList(fillers, word) {
			break
		}
		opensWithNow = opensWithNow || word == "now"
		rest = strings.TrimSpace(after)
	}
	announces := opensWithNow && introduces
	return rest == "" || announces || text.HasAnyPrefix(rest, "let me", "let's", "i'll start", "i'll now", "i'll check", "i'll read",
		"i'll look", "i'll begin", "i need to check", "i have a ", "i have the ", "i have all", "i have every", "i have enough", "i now have")
}
