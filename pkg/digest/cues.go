package digest

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Cues are what the wording and shape of a sentence suggest about it. They only rank it, and never label it.
type Cues int

// The cues of wording.
const (
	Cause      Cues = 1 << iota // it gives a reason
	Decision                    // it makes or explains a choice
	State                       // it says what works, fails or remains
	Constraint                  // it asks for something to be so, or not
	Guess
	Narration // it only says what the model is about to do
	Standing  // it reads like a wish for later sessions too

	// The cues of shape, which hold in any language.

	Title
	KeySection   // it stands under a heading such as Goal or Decisions
	Item         // of a list
	Row          // of a table
	Code         // or a line of a log
	Introduction // it ends in a colon, and so needs what follows
)

// Has reports whether c holds any of cues.
func (c Cues) Has(cues Cues) bool { return c&cues != 0 }

// Each phrase is matched at the start of a word, and one that ends in a space must end a word too.
// Those of scripts without spaces are matched anywhere.
var phrases = [...]struct {
	cue          Cues
	words, dense string
}{
	{
		Cause,
		"because|since |root cause|issue is|issue was|problem is|problem was|bug is|bug was|fix is|fix was|cause is|cause was|" +
			"error is|issues are|found it|found the|turns out|turned out|caused|causing|which means|this means|so that|fix:|fixed |" +
			"wait |i notice|key finding|my mistake|i was wrong|is wrong|due to|that's why|real issue|real problem|porque|causa |weil ",
		"原因|ため|ので|問題は|因为|由于|问题是|导致|발견|원인|때문",
	},
	{
		Decision,
		"instead|rather than|decid|decision|chose|agreed|going with|go with|skip|keep|kept|defer|postpon|for now|revert|switch|" +
			"trade-off|tradeoff|by design|on purpose|intentional|no change|not valid|accept|leave it|short answer|verdict|recommend|" +
			"we'll use|settled on|tried |gave up|ruled out|didn't work|did not work|em vez|en lugar|statt ",
		"代わり|方針|採用|ではなく|决定|改用|而不是|建议|결정|대신",
	},
	{
		State,
		"fail|pass |passes|passed|passing|still |not yet|haven't|uncommitted|untracked|committed|pushed|remain|unaddressed|can't|" +
			"cannot|doesn't|won't|never |unavailable|broken|next step|next up|left to|blocked|falh|falta|ainda |pendente",
		"失敗|未|まだ|残|完了|失败|还没|完成|실패|아직|완료|남은",
	},
	{
		Constraint,
		"don't|dont |do not|never|always|must|should|only |no |not |please|prefer|make sure|user wants|user clarified|user answer|" +
			"user said|goal|não |nunca|sempre|siempre|jamais|toujours|nicht|niemals|immer |никогда|всегда|не ",
		"ないで|必ず|絶対|禁止|不要|别|必须|一律|마세요|말고|말아|반드시|항상|절대",
	},
	{Guess, "might |may be|maybe|perhaps|probably|possibl|likely|could be|i suspect|i think|i wonder|seems |must be|what if|unless |hmm", "かもしれ"},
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
	if utf8.RuneCountInString(sentence) < len(sentence) && strings.ContainsFunc(sentence, text.IsDense) {
		for _, group := range phrases {
			if text.ContainsAny(sentence, strings.Split(group.dense, "|")...) {
				cues |= group.cue
			}
		}
	}
	if introduces(sentence) {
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
		for phrase := range strings.SplitSeq(group.words, "|") {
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

// normal writes a sentence's words in lower case, with a space after each.
func normal(sentence string) string {
	b := append(append(make([]byte, 0, len(sentence)+1), sentence...), ' ')
	for i, c := range b {
		switch {
		case c >= 'a' && c < utf8.RuneSelf:
		case c >= utf8.RuneSelf:
			return strings.ToLower(string(b[:i]) + punctuation().Replace(string(b[i:])))
		case c >= 'A' && c <= 'Z':
			b[i] = c + 'a' - 'A'
		case c != ' ' && strings.IndexByte(",.;!?()\"*\n", c) >= 0:
			b[i] = ' '
		}
	}
	return string(b)
}

var punctuation = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("’", "'", ",", " ", ".", " ", ";", " ", "!", " ", "?", " ", "(", " ", ")", " ", `"`, " ", "*", " ", "\n", " ")
})

func introduces(sentence string) bool {
	return strings.HasSuffix(sentence, ":") || strings.HasSuffix(sentence, "：")
}

func isNarration(words string, isIntroduction bool) bool {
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
	announces := opensWithNow && isIntroduction
	opensAStep := false
	for _, intent := range []string{"i'll ", "i will ", "i need to ", "i'm going to "} {
		if step, found := strings.CutPrefix(rest, intent); found {
			verb, _, _ := strings.Cut(strings.TrimPrefix(step, "now "), " ")
			opensAStep = text.InList("start begin check read open look see run search find inspect examine", verb)
		}
	}
	return rest == "" || announces || opensAStep ||
		text.HasAnyPrefix(rest, "let me", "let's", "i have a ", "i have the ", "i have all", "i have every", "i have enough", "i now have")
}
